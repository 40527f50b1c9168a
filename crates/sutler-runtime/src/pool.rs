//! The pools of the budget, as a game sees them.

use std::{
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use sutler_pack::Size;

use crate::{
    Charge, Error, ErrorKind, LoadError, Manager,
    engine::{Core, IDLE, largest_holders},
    memory::{Ledger, MAIN, PoolId, Reservation},
    planner::Lack,
    view::is_viewing,
};

/// A part of the budget with a limit of its own.
///
/// The pool `"main"` counts blocks, buffers in flight and the heap that values declare. Any other name
/// makes a pool that loaders can name in their [`Cost`](crate::Cost) and an engine can charge.
#[derive(Clone)]
pub struct Pool {
    core: Arc<Core>,
    id: PoolId,
    ledger: Arc<Ledger>,
}

impl Manager {
    /// The pool called `name`, which starts with no limit.
    pub fn pool(&self, name: &str) -> Pool {
        let mut locked = self.core().lock();
        let budget = &mut locked.planner_mut().budget;
        let id = budget.find_or_add(name);
        Pool { core: self.core().clone(), id, ledger: budget.pools()[id].clone() }
    }

    /// Sets the limit of the main pool. See [`Pool::set_limit`].
    pub fn set_budget(&self, bytes: impl Into<Option<u64>>) {
        self.pool("main").set_limit(bytes);
    }
}

impl Pool {
    /// The limit in bytes, if it has one.
    pub fn limit(&self) -> Option<u64> {
        self.ledger.is_limited().then(|| self.ledger.limit())
    }

    /// The bytes that are resident, reserved or charged.
    pub fn used(&self) -> u64 {
        self.ledger.used()
    }

    /// Changes the limit. A lower one unloads what it can at once; what is held stays, and nothing
    /// more loads until the pool is inside the limit. A higher one gives failed loads another try.
    pub fn set_limit(&self, bytes: impl Into<Option<u64>>) {
        let limit = bytes.into().unwrap_or(u64::MAX);
        let mut locked = self.core.lock();
        let raised = limit > self.ledger.limit();
        self.ledger.set_limit(limit);
        let planner = locked.planner_mut();
        if raised {
            planner.retry_failed();
        }
        drop(locked);
        while self.make_room(0) {}
        self.core.memory.heap().fit_budget();
    }

    /// Counts `bytes` of the caller's own memory, unloading what is not held to make room. It waits up
    /// to a second for running loads and other threads' views, but cannot free what a view of its own
    /// thread can see.
    pub fn charge(&self, bytes: u64) -> Result<Charge, Error> {
        let charge = self.reserve(bytes)?.into_charge();
        if self.id == MAIN {
            self.core.memory.heap().fit_budget();
        }
        Ok(charge)
    }

    pub(crate) fn reserve(&self, bytes: u64) -> Result<Reservation, Error> {
        // Otherwise the prefetches that are unloaded here would take their room straight back.
        let _pause = Pause::new(&self.core);
        let began = Instant::now();
        loop {
            if let Some(reservation) = self.ledger.reserve(bytes) {
                return Ok(reservation);
            } else if bytes > self.ledger.limit()
                || !(self.make_room(bytes) || self.await_room(began))
            {
                let text = format!(
                    "it needs {}, but {}",
                    Size(bytes),
                    largest_holders(&self.core.lock(), self.id)
                );
                return Err(Error::new(
                    "charge",
                    &self.ledger.name,
                    LoadError::new(ErrorKind::Budget, text),
                ));
            }
        }
    }

    /// Sleeps a little if a job's end or another thread's view may soon free something, and says so.
    fn await_room(&self, began: Instant) -> bool {
        let is_leaving = self.ledger.leaving() > 0 && !is_viewing();
        let may_come = (is_leaving || self.core.is_working()) && began.elapsed() < IDLE;
        may_come.then(|| thread::sleep(Duration::from_micros(200))).is_some()
    }

    fn make_room(&self, bytes: u64) -> bool {
        self.core
            .lock()
            .plan_with_uses(|planner, uses| planner.make_room(Lack { pool: self.id, bytes }, uses))
    }
}

/// Keeps the planner from admitting any load until it is dropped.
struct Pause<'a>(&'a Arc<Core>);

impl<'a> Pause<'a> {
    fn new(core: &'a Arc<Core>) -> Self {
        core.lock().planner_mut().pauses += 1;
        Self(core)
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        self.0.lock().planner_mut().pauses -= 1;
    }
}
