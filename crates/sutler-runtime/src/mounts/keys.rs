//! Finds things by the file that a name is in, whatever its letter case.

use std::{
    iter,
    sync::{PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard},
};

use hashbrown::HashTable;
use sutler_pack::hash::name_key;

/// The key of `name`, and then those of the files that it could be a part of.
pub(crate) fn keys_of(name: &str) -> impl Iterator<Item = u64> {
    iter::once(name).chain(name.match_indices('#').map(|(at, _)| &name[..at])).map(name_key)
}

/// Any number of ids for each key.
#[derive(Default)]
pub(crate) struct ByKey(HashTable<(u64, u32)>);

impl ByKey {
    pub(crate) fn get(&self, key: u64) -> impl Iterator<Item = u32> {
        self.0.iter_hash(key).filter(move |(other, _)| *other == key).map(|(_, id)| *id)
    }

    pub(crate) fn insert(&mut self, key: u64, id: u32) {
        self.0.entry(key, |row| *row == (key, id), |row| row.0).or_insert((key, id));
    }

    pub(super) fn remove_all(&mut self, id: u32) {
        self.0.retain(|(_, other)| *other != id);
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
