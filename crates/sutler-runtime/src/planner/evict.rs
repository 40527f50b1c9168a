//! Decides which ready nodes leave: the unclaimed ones, least recently used first, and then those
//! that are only wanted, least urgent first.

use super::{
    Lack, Planner,
    idle::{Record, Shelf},
    node::{Id, Node, State, Tenure},
    urgency::Urgency,
};
use crate::memory::{Leaving, MAIN, PoolId};

/// How much stays unclaimed when the budget is smaller than this, or there is none.
const IDLE_LIMIT: u64 = 64 << 20;
/// Added to each unclaimed value, so that those which declare no memory are bounded too.
const IDLE_OVERHEAD: u64 = 1 << 10;

impl Planner {
    /// Unloads until every pool is inside its limit, and the unclaimed nodes inside theirs.
    pub(crate) fn trim(&mut self, touched: &dyn Fn(Id) -> u64) {
        while self.opening.is_empty()
            && self.idle.cached > self.idle_limit()
            && self.evict_oldest(Shelf::Cache, touched)
        {}
        for pool in 0..self.budget.pools().len() {
            let lack = Lack { pool, bytes: 0 };
            self.evict_idle(lack, touched);
            // One that takes nothing from the pool could load again at once, and so on for ever.
            self.evict_wanted(lack, None, |node| node.footprint().bytes_in(pool) > 0);
        }
    }

    /// Keeps the idle limit from unloading anything until the node knows its needs, so that a level
    /// finds what it has in common with the last one, even if that was dropped first. A node
    /// that is kept waiting for a whole period of time loses this.
    pub(crate) fn spare_idle_for(&mut self, id: Id) {
        if self.state(id) != State::Absent && !self.state(id).has_ended() {
            self.opening.insert(id, true);
        }
    }

    /// Ends a period of time. A node that no view has touched in it is no longer in use.
    pub(crate) fn age(&mut self, touched: &dyn Fn(Id) -> u64) {
        let since = std::mem::replace(&mut self.aged_at, self.recency.next());
        self.aged_before = since;
        self.opening.retain(|_, is_fresh| std::mem::take(is_fresh));
        for (id, used) in self.idle.in_use() {
            match used.max(touched(id)) {
                used if used > since => {}
                _ if self.node(id).tenure == Tenure::Doomed || self.is_stale(id) => {
                    _ = self.unload(id)
                }
                used => self.idle.refile(id, used, false),
            }
        }
    }

    /// Unloads what is not held until `lack` would fit. Says whether anything was unloaded.
    pub(crate) fn make_room(&mut self, lack: Lack, touched: &dyn Fn(Id) -> u64) -> bool {
        self.evict_idle(lack, touched) | self.evict_wanted(lack, None, |_| true)
    }

    /// Unloads the node if it is unclaimed and can be loaded again. Says whether it is absent now.
    pub(crate) fn unload(&mut self, id: Id) -> bool {
        if self.idle.contains(id) {
            self.evict(id);
        }
        self.state(id) == State::Absent
    }

    /// Unloads every unclaimed node that can be loaded again. Says whether there was any.
    pub(crate) fn unload_idle(&mut self) -> bool {
        let any = self.idle.weight > 0;
        while self.evict_oldest(Shelf::Pool(MAIN), &|_| 0) {}
        any
    }

    /// About how much unloading all that is unclaimed would free.
    pub(crate) fn idle_bytes(&self) -> u64 {
        self.idle.weight
    }

    fn idle_limit(&self) -> u64 {
        let main = &self.budget.pools()[MAIN];
        self.idle_limit.unwrap_or(if main.is_limited() {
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
            && (self.evict_oldest(Shelf::Pool(lack.pool), touched)
                || self.evict_idle_parent(lack.pool))
        {
            evicted = true;
        }
        evicted
    }

    /// A node that takes nothing from `pool` may still hold one that does.
    fn evict_idle_parent(&mut self, pool: PoolId) -> bool {
        let idle = self.idle.on(Shelf::Pool(MAIN)).map(|(id, _)| id);
        let parent =
            idle.take_while(|_| pool != MAIN).find(|id| !self.node(*id).needs().is_empty());
        parent.map(|id| self.evict(id)).is_some()
    }

    fn evict_oldest(&mut self, shelf: Shelf, touched: &dyn Fn(Id) -> u64) -> bool {
        loop {
            let Some((id, used)) = self.idle.on(shelf).next() else { return false };
            // Views tell nobody of a use, so a node is put in its true place only when it comes up.
            match touched(id) {
                later if later > used => self.idle.refile(id, later, later > self.aged_at),
                _ => {
                    self.evict(id);
                    return true;
                }
            }
        }
    }

    /// Unloads nodes that are only wanted and less urgent than `than`, among those that `may` go. They
    /// queue up again.
    pub(super) fn evict_wanted(
        &mut self,
        lack: Lack,
        than: Option<Urgency>,
        may: impl Fn(&Node) -> bool,
    ) -> bool {
        let frees =
            |node: &Node| node.footprint().bytes_in(lack.pool) > 0 || !node.needs().is_empty();
        let mut evicted = false;
        while self.is_short(lack) {
            let lesser = self
                .only_wanted
                .iter()
                .rev()
                .take_while(|(urgency, _)| than.is_none_or(|than| *urgency > than));
            let Some(id) =
                lesser.map(|(_, id)| *id).find(|id| frees(self.node(*id)) && may(self.node(*id)))
            else {
                break;
            };
            let had_needs = !self.node(id).needs().is_empty();
            self.evict(id);
            evicted = true;
            // What a parent held is unclaimed now, or will be, and goes before any other want.
            if had_needs {
                break;
            }
        }
        evicted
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

    /// Files a ready node under the claims that it has now. It is `in_use` if a view asked for it.
    pub(super) fn shelve(&mut self, id: Id, in_use: bool) {
        let node = self.node(id);
        let (held, claimed, tenure) = (node.is_held(), node.is_claimed(), node.tenure);
        if !claimed && self.idle.contains(id) && !self.closed {
            return;
        }
        self.unshelve(id);
        // One that is heavier than the whole cache would push all the others out before itself.
        let may_stay = || !self.opening.is_empty() || self.idle_weight(id) <= self.idle_limit();
        match tenure {
            _ if held => {}
            _ if self.closed => self.clear(id),
            Tenure::Made => {}
            _ if claimed => _ = self.only_wanted.insert((self.node(id).urgency(), id)),
            _ if in_use || tenure == Tenure::Cached && !self.is_stale(id) && may_stay() => {
                let other_pool = self.footprint(id).other.map(|(pool, _)| pool);
                self.idle.insert(
                    id,
                    Record {
                        used: self.recency.next(),
                        weight: self.idle_weight(id),
                        other_pool,
                        in_use,
                    },
                );
            }
            Tenure::Cached | Tenure::Doomed => self.clear(id),
        }
    }

    pub(super) fn unshelve(&mut self, id: Id) {
        self.only_wanted.remove(&(self.node(id).urgency(), id));
        self.idle.remove(id);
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
