//! Changes of urgency that the planner has yet to hear of.
//!
//! A game may change thousands in a frame. They are left here, and whoever takes the manager's lock
//! next applies them first, so the frame does not wait and no decision is made without them.

use std::mem;

use crate::{
    planner::{Claim, Id, Planner},
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
        lock,
    },
};

/// A change to one claim, which is made if it is new.
pub(crate) struct Amendment {
    pub(crate) id: Id,
    pub(crate) key: u32,
    pub(crate) pins: bool,
    pub(crate) term: Term,
}

#[derive(Clone, Copy)]
pub(crate) enum Term {
    Priority(i32),
    Deadline(Option<u64>),
}

impl Amendment {
    pub(super) fn apply(self, planner: &mut Planner) {
        let old = planner.claim(self.id, self.key);
        let claim = old.unwrap_or(Claim { pins: self.pins, ..Claim::default() });
        let new = Some(match self.term {
            Term::Priority(priority) => Claim { priority, ..claim },
            Term::Deadline(deadline) => Claim { deadline, ..claim },
        });
        if new != old {
            planner.set_claim(self.id, self.key, new);
        }
    }
}

#[derive(Default)]
pub(super) struct Inbox {
    is_filled: AtomicBool,
    amendments: Mutex<Vec<Amendment>>,
}

impl Inbox {
    /// Adds `amendment`, and says how many there are now.
    pub(super) fn post(&self, amendment: Amendment) -> usize {
        let mut amendments = lock(&self.amendments);
        amendments.push(amendment);
        if amendments.len() == 1 {
            self.is_filled.store(true, SeqCst);
        }
        amendments.len()
    }

    pub(super) fn take(&self) -> Vec<Amendment> {
        if !self.is_filled.load(SeqCst) {
            return Vec::new();
        }
        let mut amendments = lock(&self.amendments);
        self.is_filled.store(false, SeqCst);
        mem::take(&mut amendments)
    }
}
