//! Changing saved blocks, any number of them as one step.

use std::{
    any::Any,
    cell::Cell,
    fmt, ptr,
    sync::{Arc, MutexGuard},
};

use foldhash::HashMap;

use super::{
    Saved, SavedState,
    cells::CellId,
    state::AnyState,
    store::{Held, Lease, Store},
};
use crate::Manager;
use crate::lock;

thread_local! {
    static HAS_TURN: Cell<bool> = const { Cell::new(false) };
}

/// The sole right to change a store's state.
pub(super) struct Turn<'a> {
    _guard: MutexGuard<'a, ()>,
}

impl<'a> Turn<'a> {
    #[track_caller]
    pub(super) fn take(store: &'a Store) -> Self {
        assert!(
            !HAS_TURN.replace(true),
            "saved state was changed or restored inside another change; \
             to change several blocks, make one `transaction` and `edit` each"
        );
        Self { _guard: lock(&store.turn) }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        HAS_TURN.set(false);
    }
}

/// Changes to saved blocks that happen together at [`commit`](Transaction::commit), or not at all if it is
/// dropped first. No reader and no save sees a part of them.
///
/// Transactions take turns, so keep each short. Reading, loading and saving never wait for one.
#[must_use = "nothing changes until `commit` is called"]
pub struct Transaction<'a> {
    // Dropped before the drafts, whose `Drop` is the game's code.
    _turn: Turn<'a>,
    store: &'a Store,
    drafts: HashMap<CellId, Draft>,
}

struct Draft {
    _lease: Arc<Lease>,
    /// `None` is the zero.
    state: Option<Arc<dyn AnyState>>,
}

impl Manager {
    /// Starts to change several saved blocks as one step, such as a chest and the inventory.
    ///
    /// # Panics
    /// If this thread is in a transaction already, which it would wait for for ever.
    #[track_caller]
    pub fn transaction(&self) -> Transaction<'_> {
        Transaction::new(&self.core().saves)
    }
}

impl<'a> Transaction<'a> {
    #[track_caller]
    pub(super) fn new(store: &'a Store) -> Self {
        Self { _turn: Turn::take(store), store, drafts: HashMap::default() }
    }

    /// The state that `block` will have, with this transaction's changes so far.
    #[track_caller]
    pub fn edit<S: SavedState>(&mut self, block: &Saved<S>) -> &mut S {
        let id = self.id_of(block);
        let draft =
            self.drafts.entry(id).or_insert_with(|| Draft::of(block, Some(S::clone(&block.get()))));
        let state = draft.state.get_or_insert_with(|| Arc::new(block.zero().clone()));
        let state: &mut dyn Any = Arc::get_mut(state).expect("a draft is not shared");
        state.downcast_mut().expect("a kind has one type")
    }

    /// As [`Saved::set`].
    #[track_caller]
    pub fn set<S: SavedState>(&mut self, block: &Saved<S>, state: S) {
        self.drafts.insert(self.id_of(block), Draft::of(block, Some(state)));
    }

    /// As [`Saved::reset`].
    #[track_caller]
    pub fn reset<S: SavedState>(&mut self, block: &Saved<S>) {
        self.drafts.insert(self.id_of(block), Draft::of(block, None));
    }

    /// Makes all the changes.
    pub fn commit(mut self) {
        let mut changed = self.store.changed_mut();
        for (id, draft) in &mut self.drafts {
            let old = match draft.state.take() {
                Some(state) => changed.insert(*id, Held::Value(state)),
                None => changed.remove(id),
            };
            // The old state leaves with the draft, after the locks.
            if let Some(Held::Value(old)) = old {
                draft.state = Some(old);
            }
        }
        // A save walks the whole table, so it must not stay as large as it once was.
        if changed.len() < changed.capacity() / 8 {
            let room = 2 * changed.len() + 64;
            changed.shrink_to(room);
        }
    }

    #[track_caller]
    fn id_of<S: SavedState>(&self, block: &Saved<S>) -> CellId {
        let Lease { store, id } = &**block.lease();
        assert!(ptr::eq(self.store, &**store), "\"{}\" is state of other assets", block.name());
        *id
    }
}

impl Draft {
    fn of<S: SavedState>(block: &Saved<S>, state: Option<S>) -> Self {
        Self { _lease: block.lease().clone(), state: state.map(|state| Arc::new(state) as _) }
    }
}

impl fmt::Debug for Transaction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transaction").field("blocks", &self.drafts.len()).finish()
    }
}
