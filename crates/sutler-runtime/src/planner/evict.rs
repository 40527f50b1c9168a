//! Decides which ready nodes leave: the unclaimed ones, least recently used first, and then those
//! that are only wanted, least urgent first.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use foldhash::HashMap;

use super::{
    Lack, Planner,
    node::{Id, Node, State, Tenure},
};
use crate::memory::{Leaving, MAIN, PoolId};

/// How much stays unclaimed when the budget is smaller than this, or there is none.
const IDLE_LIMIT: u64 = 64 << 20;
/// Added to each unclaimed value, so that those which declare no memory are bounded too.
const IDLE_OVERHEAD: u64 = 1 << 10;

/// Numbers uses in order. Views share it with the planner, to note a use without a lock.
#[derive(Clone, Default)]
pub(crate) struct Recency(Arc<AtomicU64>);

impl Recency {
    pub(crate) fn next(&self) -> u64 {
        self.0.fetch_add(1, Relaxed) + 1
    }
}

/// The ready nodes that nothing claims.
pub(super) struct Idle {
    /// A node is here once for each pool that it is in.
    by_use: BTreeSet<(PoolId, u64, Id)>,
    /// Each node's last known use, and its weight.
    nodes: HashMap<Id, (u64, u64)>,
    weight: u64,
    limit: Option<u64>,
    recency: Recency,
}

impl Idle {
    pub(super) fn new(limit: Option<u64>, recency: Recency) -> Self {
        Self { by_use: BTreeSet::new(), nodes: HashMap::default(), weight: 0, limit, recency }
    }

    /// Roughly what unloading all of them would free.
    pub(super) fn weight(&self) -> u64 {
        self.weight
    }
}

impl Planner {
    /// Unloads until every pool is inside its limit, and the unclaimed nodes inside theirs.
    pub(crate) fn trim(&mut self, touched: &dyn Fn(Id) -> u64) {
        while self.idle.weight > self.idle_limit() && self.evict_oldest(MAIN, touched) {}
        for pool in 0..self.budget.pools().len() {
            let lack = Lack { pool, bytes: 0 };
            self.evict_idle(lack, touched);
            // One that takes nothing from the pool could load again at once, and so on for ever.
            self.evict_wanted(lack, |node| node.footprint().bytes_in(pool) > 0);
        }
    }

    /// Unloads what is not held until `lack` would fit. Says whether anything was unloaded.
    pub(crate) fn make_room(&mut self, lack: Lack, touched: &dyn Fn(Id) -> u64) -> bool {
        self.evict_idle(lack, touched) | self.evict_wanted(lack, |_| true)
    }

    /// Unloads the node if it is unclaimed and can be loaded again. Says whether it is absent now.
    pub(crate) fn unload(&mut self, id: Id) -> bool {
        if self.idle.nodes.contains_key(&id) {
            self.evict(id);
        }
        self.state(id) == State::Absent
    }

    /// Unloads every unclaimed node that can be loaded again. Says whether there was any.
    pub(crate) fn unload_idle(&mut self) -> bool {
        let any = !self.idle.nodes.is_empty();
        while self.evict_oldest(MAIN, &|_| 0) {}
        any
    }

    fn idle_limit(&self) -> u64 {
        let main = &self.budget.pools()[MAIN];
        self.idle.limit.unwrap_or(if main.is_limited() {
            main.limit().max(IDLE_LIMIT)
        } else {
            IDLE_LIMIT
        })
    }

    fn is_short(&self, lack: Lack) -> bool {
        self.budget.pools()[lack.pool].shortfall(lack.bytes) > 0
    }

    pub(super) fn evict_idle(&mut self, lack: Lack, touched: &dyn Fn(Id) -> u64) -> bool {
        let mut evicted = false;
        while self.is_short(lack)
            && (self.evict_oldest(lack.pool, touched) || self.evict_idle_parent(lack.pool))
        {
            evicted = true;
        }
        evicted
    }

    /// A node that takes nothing from `pool` may still hold one that does.
    fn evict_idle_parent(&mut self, pool: PoolId) -> bool {
        let mut idle = self.idle.by_use.iter().map(|(.., id)| *id);
        let parent = idle.find(|id| pool != MAIN && !self.node(*id).needs().is_empty());
        parent.map(|id| self.evict(id)).is_some()
    }

    fn evict_oldest(&mut self, pool: PoolId, touched: &dyn Fn(Id) -> u64) -> bool {
        while let Some(&(_, used, id)) =
            self.idle.by_use.range((pool, 0, 0)..(pool + 1, 0, 0)).next()
        {
            // Views tell nobody of a use, so a node is put in its true place only when it comes up.
            match touched(id) {
                later if later > used => {
                    self.unshelve(id);
                    self.add_idle(id, later);
                }
                _ => {
                    self.evict(id);
                    return true;
                }
            }
        }
        false
    }

    /// Unloads nodes that are only wanted, among those that `may` go. They queue up again.
    pub(super) fn evict_wanted(&mut self, lack: Lack, may: impl Fn(&Node) -> bool) -> bool {
        if !self.is_short(lack) {
            return false;
        }
        let victim = |&id: &Id| {
            let node = self.node(id);
            let frees = node.footprint().bytes_in(lack.pool) > 0 || !node.needs().is_empty();
            (frees && may(node)).then(|| (node.urgency(), id))
        };
        let mut victims: Vec<_> = self.only_wanted.iter().filter_map(victim).collect();
        victims.sort_unstable_by_key(|victim| Reverse(*victim));
        for &(_, id) in &victims {
            let had_needs = !self.node(id).needs().is_empty();
            if self.only_wanted.contains(&id) {
                self.evict(id);
            }
            // What a parent held is unclaimed now, or will be, and goes before any other want.
            if had_needs || !self.is_short(lack) {
                break;
            }
        }
        !victims.is_empty()
    }

    fn evict(&mut self, id: Id) {
        self.clear(id);
        self.settle_marked();
    }

    /// Notes that a ready node's memory is on its way out.
    pub(super) fn leave(&self, id: Id) -> [Option<Leaving>; 2] {
        let (pools, footprint) = (self.budget.pools(), self.footprint(id));
        // At least a byte, so that a drop which may yet release pins is waited for.
        let main =
            (self.state(id) != State::Failed).then(|| pools[MAIN].leave(footprint.main.max(1)));
        [main, footprint.other.map(|(pool, bytes)| pools[pool].leave(bytes))]
    }

    /// Files a ready node under the claims that it has now.
    pub(super) fn shelve(&mut self, id: Id) {
        let node = self.node(id);
        let (held, claimed, tenure) = (node.is_held(), node.is_claimed(), node.tenure);
        if !claimed && self.idle.nodes.contains_key(&id) && tenure == Tenure::Cached && !self.closed
        {
            return;
        }
        self.unshelve(id);
        match tenure {
            _ if held => {}
            _ if self.closed => self.clear(id),
            Tenure::Made => {}
            _ if claimed => _ = self.only_wanted.insert(id),
            Tenure::Cached if self.idle_weight(id) <= self.idle_limit() => {
                self.add_idle(id, self.idle.recency.next())
            }
            Tenure::Cached | Tenure::Doomed => self.clear(id),
        }
    }

    pub(super) fn unshelve(&mut self, id: Id) {
        self.only_wanted.remove(&id);
        if let Some((used, weight)) = self.idle.nodes.remove(&id) {
            self.idle.weight -= weight;
            for pool in self.footprint(id).pools() {
                self.idle.by_use.remove(&(pool, used, id));
            }
        }
    }

    fn add_idle(&mut self, id: Id, used: u64) {
        let weight = self.idle_weight(id);
        self.idle.weight = self.idle.weight.saturating_add(weight);
        self.idle.nodes.insert(id, (used, weight));
        self.idle.by_use.extend(self.footprint(id).pools().map(|pool| (pool, used, id)));
    }

    /// What keeping the node costs, with what it holds. A pool with a limit looks after itself.
    fn idle_weight(&self, id: Id) -> u64 {
        let footprint = self.footprint(id);
        let other = footprint.other.filter(|(pool, _)| !self.budget.pools()[*pool].is_limited());
        let needs = self.node(id).work.as_ref().map_or(0, |work| work.needs_bytes);
        // Capped, so that the sum over all nodes cannot overflow.
        (IDLE_OVERHEAD + footprint.main)
            .saturating_add(needs)
            .saturating_add(other.map_or(0, |other| other.1))
            .min(1 << 40)
    }
}
