//! Finds things by the file that a name is in, whatever its letter case.

use std::{
    iter,
    sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard},
};

use foldhash::HashMap;
use sutler_pack::hash::name_key;

/// The key of `name`, and then those of the files that it could be a part of.
pub(crate) fn keys_of(name: &str) -> impl Iterator<Item = u64> {
    iter::once(name).chain(name.match_indices('#').map(|(at, _)| &name[..at])).map(name_key)
}

/// Any number of ids for each key. The first, which is nearly always the only one, takes no allocation.
#[derive(Default)]
pub(crate) struct ByKey(HashMap<u64, (u32, Vec<u32>)>);

impl ByKey {
    pub(crate) fn get(&self, key: u64) -> impl Iterator<Item = u32> {
        self.0
            .get(&key)
            .into_iter()
            .flat_map(|(first, more)| iter::once(first).chain(more))
            .copied()
    }

    /// Adds a row that is not there yet.
    pub(crate) fn insert_new(&mut self, key: u64, id: u32) {
        self.0.entry(key).and_modify(|(_, more)| more.push(id)).or_insert((id, Vec::new()));
    }

    pub(super) fn insert(&mut self, key: u64, id: u32) {
        if !self.get(key).any(|other| other == id) {
            self.insert_new(key, id);
        }
    }

    pub(super) fn remove_all(&mut self, id: u32) {
        self.0.retain(|_, (first, more)| {
            more.retain(|other| *other != id);
            *first != id || more.pop().map(|other| *first = other).is_some()
        });
    }
}

/// The mounts that have each name. All the stacks of a manager share it.
#[derive(Default)]
pub(super) struct Keys(RwLock<ByKey>);

impl Keys {
    pub(super) fn read(&self) -> RwLockReadGuard<'_, ByKey> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn write(&self) -> RwLockWriteGuard<'_, ByKey> {
        self.0.write().unwrap_or_else(PoisonError::into_inner)
    }
}
