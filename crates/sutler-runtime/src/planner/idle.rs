//! The ready nodes that nothing claims, in the order of their last use.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use foldhash::HashMap;

use super::node::Id;
use crate::memory::{MAIN, PoolId};

/// Numbers uses in order. Views share it with the planner, to note a use without a lock.
#[derive(Clone, Default)]
pub(crate) struct Recency(Arc<AtomicU64>);

impl Recency {
    pub(crate) fn latest(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub(crate) fn next(&self) -> u64 {
        self.0.fetch_add(1, Relaxed) + 1
    }
}

/// A set of idle nodes that leave in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Shelf {
    /// Those that take room in a pool, for when it is short.
    Pool(PoolId),
    /// Those that the idle limit applies to. A node that views are still using is not among them, or
    /// a game with no budget would load what it draws again and again.
    Cache,
}

/// What is known of an idle node.
#[derive(Clone, Copy)]
pub(super) struct Record {
    /// Its last use that the planner has seen.
    pub(super) used: u64,
    /// What keeping it costs, with what it holds.
    pub(super) weight: u64,
    pub(super) other_pool: Option<PoolId>,
    pub(super) in_use: bool,
}

impl Record {
    fn shelves(self) -> impl Iterator<Item = Shelf> {
        let cache = (!self.in_use).then_some(Shelf::Cache);
        [Some(Shelf::Pool(MAIN)), self.other_pool.map(Shelf::Pool), cache].into_iter().flatten()
    }
}

#[derive(Default)]
pub(super) struct Idle {
    by_use: BTreeSet<(Shelf, u64, Id)>,
    records: HashMap<Id, Record>,
    /// The weight of all the nodes.
    pub(super) weight: u64,
    /// The weight of those on [`Shelf::Cache`].
    pub(super) cached: u64,
}

impl Idle {
    pub(super) fn insert(&mut self, id: Id, record: Record) {
        self.weight += record.weight;
        self.cached += if record.in_use { 0 } else { record.weight };
        self.by_use.extend(record.shelves().map(|shelf| (shelf, record.used, id)));
        self.records.insert(id, record);
    }

    pub(super) fn remove(&mut self, id: Id) -> Option<Record> {
        let record = self.records.remove(&id)?;
        self.weight -= record.weight;
        self.cached -= if record.in_use { 0 } else { record.weight };
        record.shelves().for_each(|shelf| _ = self.by_use.remove(&(shelf, record.used, id)));
        Some(record)
    }

    pub(super) fn get(&self, id: Id) -> Option<Record> {
        self.records.get(&id).copied()
    }

    pub(super) fn contains(&self, id: Id) -> bool {
        self.records.contains_key(&id)
    }

    /// The nodes on a shelf with their last uses, least recently used first.
    pub(super) fn on(&self, shelf: Shelf) -> impl Iterator<Item = (Id, u64)> {
        self.by_use
            .range((shelf, 0, 0)..=(shelf, u64::MAX, Id::MAX))
            .map(|&(_, used, id)| (id, used))
    }

    /// Notes a later use of a node, or that views have stopped using it.
    pub(super) fn refile(&mut self, id: Id, used: u64, in_use: bool) {
        if let Some(record) = self.remove(id) {
            self.insert(id, Record { used, in_use, ..record });
        }
    }

    /// The nodes that views are using, with their last known uses.
    pub(super) fn in_use(&self) -> Vec<(Id, u64)> {
        let all = self.on(Shelf::Pool(MAIN)).take_while(|_| self.cached < self.weight);
        all.filter(|(id, _)| self.records[id].in_use).collect()
    }
}
