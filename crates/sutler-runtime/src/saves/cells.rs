//! Which saved block a name means, through changes of letter case and renames.

use std::{
    collections::{BTreeSet, hash_map::Entry},
    sync::Arc,
};

use foldhash::HashMap;
use sutler_pack::{Kind, hash::name_key, name::fold};

use super::state::StateType;
use crate::LoadError;

/// Identifies a cell, whatever it is called. None is used twice.
pub(super) type CellId = u64;

/// Whom a saved block belongs to.
#[derive(Clone)]
pub(super) struct Owner {
    pub(super) name: Arc<str>,
    pub(super) kind: Kind,
    /// The old names of a resource. `None` is for a name from code, which is only ever matched exactly.
    pub(super) old_names: Option<Box<[String]>>,
}

impl Owner {
    /// The names whose state it may take over, in any letter case, best first.
    fn claims(&self) -> impl Iterator<Item = &str> {
        let own = self.old_names.iter().map(|_| &*self.name);
        own.chain(self.old_names.iter().flatten().map(|name| &**name))
    }

    /// Which of its claims covers `name`, if any does.
    pub(super) fn claim_on(&self, name: &str) -> Option<usize> {
        self.claims().position(|claim| fold(claim) == fold(name))
    }

    /// Where the index has it.
    fn keys(&self) -> impl Iterator<Item = u64> {
        let old_names = self.old_names.iter().flatten().map(|name| &**name);
        [&*self.name].into_iter().chain(old_names).map(name_key)
    }
}

/// The identity of a saved block. It exists while the block has an accessor or is changed.
pub(super) struct Cell {
    pub(super) owner: Owner,
    pub(super) accessors: usize,
}

#[derive(Default)]
pub(super) struct Cells {
    cells: HashMap<CellId, Cell>,
    index: BTreeSet<(u64, CellId)>,
    last_id: CellId,
    types: HashMap<Kind, StateType>,
}

impl Cells {
    /// Makes `of` the type of its kind. Fails if another is.
    pub(super) fn register(&mut self, of: StateType) -> Result<(), LoadError> {
        match self.types.entry(of.kind) {
            Entry::Occupied(known) if known.get().id != of.id => {
                let (first, second, kind) = (known.get().name, of.name, of.kind);
                Err(format!("both {first} and {second} claim the kind of state \"{kind}\"").into())
            }
            entry => Ok(_ = entry.or_insert(of)),
        }
    }

    pub(super) fn type_of(&self, kind: Kind) -> Option<&StateType> {
        self.types.get(&kind)
    }

    pub(super) fn get(&self, id: CellId) -> &Cell {
        &self.cells[&id]
    }

    pub(super) fn accessors_mut(&mut self, id: CellId) -> &mut usize {
        &mut self.cells.get_mut(&id).expect("a cell outlives its id's holders").accessors
    }

    /// The cells of `kind` that may have `name` as their own or as an old one, in any letter case.
    fn near(&self, name: &str, kind: Kind) -> impl Iterator<Item = (CellId, &Owner)> {
        let key = name_key(name);
        let ids = self.index.range((key, 0)..=(key, CellId::MAX)).map(|(_, id)| *id);
        ids.map(|id| (id, &self.get(id).owner)).filter(move |(_, owner)| owner.kind == kind)
    }

    pub(super) fn exactly(&self, name: &str, kind: Kind) -> Option<CellId> {
        self.near(name, kind).find(|(_, owner)| *owner.name == *name).map(|(id, _)| id)
    }

    /// The cells under other names that `owner` has a claim on, best first.
    pub(super) fn claimed_by(&self, owner: &Owner) -> Vec<CellId> {
        let near = owner.claims().flat_map(|claim| self.near(claim, owner.kind));
        near.filter(|(_, other)| other.name != owner.name && owner.claim_on(&other.name).is_some())
            .map(|(id, _)| id)
            .collect()
    }

    /// The cells that have a claim on `name`, each after the rank of that claim.
    pub(super) fn claimants(&self, name: &str, kind: Kind) -> Vec<(usize, CellId)> {
        let others = self.near(name, kind).filter(|(_, owner)| *owner.name != *name);
        others.filter_map(|(id, owner)| Some((owner.claim_on(name)?, id))).collect()
    }

    /// Makes a cell that has no accessor yet.
    pub(super) fn add(&mut self, owner: Owner) -> CellId {
        self.last_id += 1;
        self.insert(self.last_id, Cell { owner, accessors: 0 });
        self.last_id
    }

    /// Hands a cell to `owner`. A name from code takes no claims away from a resource.
    pub(super) fn set_owner(&mut self, id: CellId, owner: Owner) {
        if owner.old_names.is_some() {
            let accessors = self.remove(id).accessors;
            self.insert(id, Cell { owner, accessors });
        }
    }

    fn insert(&mut self, id: CellId, cell: Cell) {
        self.index.extend(cell.owner.keys().map(|key| (key, id)));
        self.cells.insert(id, cell);
    }

    pub(super) fn remove(&mut self, id: CellId) -> Cell {
        let cell = self.cells.remove(&id).expect("a cell outlives its id's holders");
        cell.owner.keys().for_each(|key| _ = self.index.remove(&(key, id)));
        if self.cells.len() < self.cells.capacity() / 8 {
            self.cells.shrink_to(2 * self.cells.len() + 64);
        }
        cell
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Config, Manager, saves::SavedState};

    #[derive(Clone)]
    struct Flag;

    impl SavedState for Flag {
        const KIND: Kind = Kind::new("flag");

        fn encode(&self) -> Result<Vec<u8>, LoadError> {
            Ok(Vec::new())
        }

        fn decode(_: &[u8]) -> Result<Self, LoadError> {
            Ok(Self)
        }
    }

    #[test]
    fn a_cell_lasts_only_while_its_block_has_an_accessor_or_is_changed() {
        let assets = Manager::new(Config { threads: 0, ..Config::default() }).unwrap();
        let count = || {
            let cells = assets.core().saves.cells();
            assert_eq!(cells.cells.len(), cells.index.len());
            cells.cells.len()
        };
        let flags = ["a", "b", "c", "c"].map(|name| assets.saved_or(name, Flag).unwrap());
        flags[..2].iter().for_each(|flag| flag.set(Flag));
        flags[1].reset();
        assert_eq!(count(), 3);
        drop(flags);
        assert_eq!(count(), 1);
        assets.new_game();
        assert_eq!(count(), 0);
    }
}
