//! Keeps a value alive until no reader can be looking at it, and then drops it without recursion.

use std::{
    any::Any,
    cell::RefCell,
    collections::VecDeque,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, OnceLock},
};

use arc_swap::ArcSwap;

use super::{switch::Switch, table::Table};
use crate::sync;

/// Things that are only waiting to be dropped, in order.
pub(crate) type Litter = Vec<Box<dyn Any + Send + Sync>>;

/// A stretch of time. Holding it keeps all that is retired during or after it.
pub(crate) struct Generation {
    pub(super) table: Arc<Table>,
    /// The first switch after it began.
    pub(super) switch: Arc<Switch>,
    end: OnceLock<(Litter, Arc<Generation>)>,
}

impl Drop for Generation {
    fn drop(&mut self) {
        let mut end = self.end.take();
        while let Some((retired, next)) = end {
            dispose(retired);
            end = Arc::into_inner(next).and_then(|mut next| next.end.take());
        }
    }
}

/// The readers' side of the store.
pub(super) struct Generations(pub(super) ArcSwap<Generation>);

impl Generations {
    pub(super) fn new(table: Arc<Table>) -> Self {
        Self(ArcSwap::from_pointee(Generation {
            table,
            switch: Arc::default(),
            end: OnceLock::new(),
        }))
    }

    /// Ends the current generation and returns it.
    pub(super) fn advance(&self, table: Arc<Table>, retired: Litter) -> Arc<Generation> {
        let switch = self.0.load().switch.latest();
        let next = Arc::new(Generation { table, switch, end: OnceLock::new() });
        sync::switch_point();
        let ended = self.0.swap(next.clone());
        assert!(ended.end.set((retired, next)).is_ok(), "a generation ends once");
        ended
    }
}

sync::thread_local! {
    /// What this thread has yet to drop, while it is inside [`dispose`].
    static BACKLOG: RefCell<Option<VecDeque<Litter>>> = const { RefCell::new(None) };
}

/// Drops `litter`. Dropping a parent unloads its child, which comes back here; such a call only adds
/// to the backlog, so a chain of any depth needs no stack.
pub(crate) fn dispose(litter: Litter) {
    if litter.is_empty() {
        return;
    }
    // While the thread ends there is no backlog, and the closure drops the litter unrun.
    let outermost = BACKLOG.try_with(|backlog| {
        let mut backlog = backlog.borrow_mut();
        let outermost = backlog.is_none();
        backlog.get_or_insert_default().push_back(litter);
        outermost
    });
    if outermost.unwrap_or(false) {
        while let Some(litter) = BACKLOG.with(|backlog| backlog.borrow_mut().as_mut()?.pop_front())
        {
            // A destructor's panic was reported by the hook. It must not unwind into unrelated code.
            litter
                .into_iter()
                .for_each(|item| _ = panic::catch_unwind(AssertUnwindSafe(|| drop(item))));
        }
        BACKLOG.with(RefCell::take);
    }
}
