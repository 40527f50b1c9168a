//! Holds the state that was changed, and hands out leases on it.
//!
//! Its three locks are taken in the order of their fields. State is immutable once it is here, so
//! `changed`, the only lock that a reader takes, is never held while a game's code runs.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

use foldhash::HashMap;

use super::{
    cells::{CellId, Cells, Owner},
    heirs::Heirs,
    state::{AnyState, StateType},
};
use crate::{LoadError, engine::Core, lock};

/// The state of a changed block.
#[derive(Clone)]
pub(super) enum Held {
    /// A block that has an accessor is always in this form.
    Value(Arc<dyn AnyState>),
    /// As the savegame had it, to be written back untouched unless somebody asks for it.
    Encoded { version: u32, bytes: Arc<[u8]> },
}

pub(super) type Changed = HashMap<CellId, Held>;

#[derive(Default)]
pub(crate) struct Store {
    /// Held by the one transaction or restore that is running.
    pub(super) turn: Mutex<()>,
    cells: Mutex<Cells>,
    changed: RwLock<Changed>,
}

/// Keeps a cell in being, for an accessor and its clones.
pub(super) struct Lease {
    pub(super) store: Arc<Store>,
    pub(super) id: CellId,
}

// A game's code can panic under the first two locks, but only before anything has been changed.
impl Store {
    pub(super) fn cells(&self) -> MutexGuard<'_, Cells> {
        lock(&self.cells)
    }

    pub(super) fn changed(&self) -> RwLockReadGuard<'_, Changed> {
        self.changed.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// What this displaces must be dropped after the last two locks, since it may hold a lease.
    pub(super) fn changed_mut(&self) -> RwLockWriteGuard<'_, Changed> {
        self.changed.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Leases a cell, whose state is decoded if it was not yet.
    pub(super) fn lease(
        self: &Arc<Self>,
        cells: &mut Cells,
        id: CellId,
        of: StateType,
    ) -> Result<Lease, LoadError> {
        let held = self.changed().get(&id).filter(|held| held.is_encoded()).cloned();
        if let Some(Held::Encoded { version, bytes }) = held {
            let value = (of.read)(version, &bytes)?;
            self.changed_mut().insert(id, Held::Value(value));
        }
        *cells.accessors_mut(id) += 1;
        Ok(Lease { store: self.clone(), id })
    }

    /// Leases `owner`'s cell. If it has no state under its own name, it takes over any that it has a
    /// claim on. That cell is renamed and not replaced, so the accessors of the old name go on as before.
    pub(super) fn open(core: &Core, owner: Owner, of: StateType) -> Result<Lease, LoadError> {
        let (store, mut heirs) = (&core.saves, Heirs::default());
        let (mut cells, claimed) = heirs.lock_cells(core, |cells| store.claimed_by(cells, &owner));
        cells.register(of)?;
        let own = cells.exactly(&owner.name, owner.kind);
        let mut inherited = None;
        for (id, old) in claimed {
            if heirs.has_passed_to(&old, &owner.name)? {
                inherited = Some(id);
                break;
            }
        }

        let id = inherited.or(own).unwrap_or_else(|| cells.add(owner.clone()));
        let mut lease = store.lease(&mut cells, id, of)?;
        if let Some((old, own)) = inherited.zip(own) {
            // Both names have a cell already, so the state has to move.
            let mut changed = store.changed_mut();
            if !changed.contains_key(&own) {
                let state = changed.remove(&old);
                changed.extend(state.map(|state| (own, state)));
            }
            drop(changed);
            *cells.accessors_mut(own) += 1;
            lease.id = own;
            store.release(&mut cells, old);
        }
        cells.set_owner(lease.id, owner);
        Ok(lease)
    }

    /// The cells that `owner` would take over if their names have passed to it, best first.
    fn claimed_by(&self, cells: &Cells, owner: &Owner) -> Vec<(CellId, Arc<str>)> {
        let is_changed = |id: &CellId| self.changed().contains_key(id);
        let mut claimed = cells.claimed_by(owner);
        let own = || cells.exactly(&owner.name, owner.kind);
        claimed.retain(|id| own().is_none_or(|own| !is_changed(&own) && is_changed(id)));
        claimed.sort_by_cached_key(|id| !is_changed(id));
        claimed.into_iter().map(|id| (id, cells.get(id).owner.name.clone())).collect()
    }

    fn release(&self, cells: &mut Cells, id: CellId) {
        *cells.accessors_mut(id) -= 1;
        self.forget_if_unused(cells, id);
    }

    pub(super) fn forget_if_unused(&self, cells: &mut Cells, id: CellId) {
        if cells.get(id).accessors == 0 && !self.changed().contains_key(&id) {
            cells.remove(id);
        }
    }
}

impl Held {
    fn is_encoded(&self) -> bool {
        matches!(self, Self::Encoded { .. })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.store.release(&mut self.store.cells(), self.id);
    }
}
