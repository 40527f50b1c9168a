//! Lets a reader go on seeing the values that slots had before they were switched.

use std::{
    iter,
    ptr::NonNull,
    sync::{Arc, OnceLock},
};

use foldhash::HashMap;

use crate::planner::Id;

/// The value that a slot had. The generation in which it was switched keeps it alive.
#[derive(Clone, Copy)]
pub(super) struct Before(pub(super) NonNull<()>);

// SAFETY: it is a shared reference to a resource, and resources are `Sync`.
unsafe impl Send for Before {}
// SAFETY: as above.
unsafe impl Sync for Before {}

/// A link in the chain of switches. The last is empty, and is filled before any slot changes.
#[derive(Default)]
pub(super) struct Switch(OnceLock<(HashMap<Id, Before>, Arc<Switch>)>);

impl Switch {
    pub(super) fn fill(&self, before: HashMap<Id, Before>) {
        assert!(self.0.set((before, Arc::default())).is_ok(), "a switch happens once");
    }

    /// The empty link that follows this one, if this one has been filled.
    pub(super) fn latest(self: &Arc<Self>) -> Arc<Self> {
        self.0.get().map_or(self, |(_, next)| next).clone()
    }

    /// What the slot had before this switch or a later one changed it, if one did.
    #[inline]
    pub(super) fn before(&self, id: impl FnOnce() -> Id) -> Option<Before> {
        self.0.get().and_then(|_| self.search(id()))
    }

    #[cold]
    fn search(&self, id: Id) -> Option<Before> {
        let mut chain = iter::successors(self.0.get(), |(_, next)| next.0.get());
        chain.find_map(|(before, _)| before.get(&id).copied())
    }
}

impl Drop for Switch {
    fn drop(&mut self) {
        let mut link = self.0.take();
        while let Some((_, next)) = link {
            link = Arc::into_inner(next).and_then(|mut next| next.0.take());
        }
    }
}
