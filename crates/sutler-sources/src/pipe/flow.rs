//! Decides when a stream moves on and what that may cost. It has no I/O or thread of its own.

use std::{
    collections::BTreeMap,
    task::Waker,
    time::{Duration, Instant},
};

use sutler_runtime::{Charge, Memory};

use super::shelf::{Shelf, Span, Worth};

/// How far the stream is read ahead of the loads, so that reading and decoding overlap.
pub(super) const AHEAD: u64 = 2 << 20;
/// How long nothing must have happened before the stream stops waiting for the other loads.
const PATIENCE: Duration = Duration::from_millis(100);
/// The budget lends its room in steps of this size.
const LOAN: u64 = 1 << 20;

pub(super) enum Step {
    Read(Span),
    /// Until something changes, or at most for so long.
    Rest(Duration),
}

pub(super) struct Flow {
    pub(super) shelf: Shelf,
    /// How many unread bytes stay beside the budget.
    pub(super) keep_unread: u64,
    /// The reads that wait, by the chunk that each waits for and then by its ticket.
    pub(super) waiting: BTreeMap<(usize, u64), Waker>,
    /// How far the stream may be read with nothing waiting for it.
    pub(super) horizon: u64,
    /// When something was last asked for or taken.
    pub(super) last_progress: Instant,
    reads: usize,
    /// The planner cannot take a loan back, and refuses a load only when no read is running. So there
    /// is a lender, and there are loans, only while one is.
    lender: Option<Memory>,
    loans: Vec<Charge>,
    /// The most valuable thing that has been dropped.
    given_up: Worth,
}

impl Flow {
    pub(super) fn new(shelf: Shelf, keep_unread: u64) -> Self {
        Self {
            shelf,
            keep_unread,
            waiting: BTreeMap::new(),
            horizon: 0,
            last_progress: Instant::now(),
            reads: 0,
            lender: None,
            loans: Vec::new(),
            given_up: Worth::Spent,
        }
    }

    /// Hears that a read has made its claims. Its admission may have taken room that was lent.
    pub(super) fn begin_read(&mut self, memory: &Memory) {
        self.reads += 1;
        self.lender = self.lender.take().or_else(|| memory.spare(0));
        // Whether the last step's worth is dropped is for `next` to decide, which is patient.
        while !self.cover(self.excess().saturating_sub(LOAN), 0) {
            self.shelf.drop_oldest(self.cheapest());
        }
    }

    pub(super) fn end_read(&mut self) {
        self.reads -= 1;
        if self.reads == 0 {
            self.lender = None;
            self.loans.clear();
        }
    }

    /// What to do about `next`, the chunk that has yet to arrive.
    pub(super) fn next(&mut self, next: Span) -> Step {
        let patience = PATIENCE.saturating_sub(self.last_progress.elapsed());
        let is_awaited = !self.waiting.is_empty();
        let is_decoding = self.reads > self.waiting.len();
        if !is_awaited && next.start >= self.horizon {
            return Step::Rest(Duration::MAX);
        } else if is_decoding && self.shelf.bytes(Worth::Claimed) > AHEAD && !patience.is_zero() {
            return Step::Rest(patience);
        }
        // Some room stays free, or the loads that would use up what is kept could not be admitted.
        while !self.cover(self.excess(), self.excess() / 4) {
            let cheapest = self.cheapest();
            if !is_awaited {
                return Step::Rest(Duration::MAX);
            } else if cheapest > self.given_up && !patience.is_zero() {
                // The game may be in the middle of asking for it, or the workers of getting to it.
                return Step::Rest(patience);
            }
            self.given_up = self.given_up.max(cheapest);
            self.shelf.drop_oldest(cheapest);
        }
        Step::Read(next)
    }

    fn cheapest(&self) -> Worth {
        if self.shelf.bytes(Worth::Unasked) > 0 { Worth::Unasked } else { Worth::Asked }
    }

    /// The unread bytes that can stay only in the budget.
    fn excess(&self) -> u64 {
        let unread = self.shelf.bytes(Worth::Unasked) + self.shelf.bytes(Worth::Asked);
        unread.saturating_sub(self.keep_unread)
    }

    /// Borrows or returns room until the loans cover `bytes`, unless that leaves less than `headroom`.
    fn cover(&mut self, bytes: u64, headroom: u64) -> bool {
        let count = bytes.div_ceil(LOAN) as usize;
        self.loans.truncate(count);
        while self.loans.len() < count {
            let Some(lender) = &self.lender else { return false };
            let room = lender.spare(LOAN + if lender.is_limited() { headroom } else { 0 });
            let Some(loan) = room.and_then(|mut room| room.charge(LOAN).ok()) else { return false };
            self.loans.push(loan);
        }
        true
    }
}
