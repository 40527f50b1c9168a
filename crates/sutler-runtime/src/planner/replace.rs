//! Replaces the values of ready nodes without their ever being absent.
//!
//! The new value loads in a node of its own, a *stand-in*, as any other would. Switching then gives the
//! original all that the stand-in has learnt.

use std::mem;

use sutler_pack::hash::ContentId;

use super::{
    Effect, Planner,
    idle::Shelf,
    node::{Claim, Footprint, Id, State, Tenure},
};
use crate::memory::{Leaving, MAIN};

/// The key of the claim on a stand-in. No other claim has it.
const STAND_IN: u32 = 0;

/// An original, the stand-in whose value it is to take, and the content that others may share it for.
pub(crate) type Switch = (Id, Id, Option<ContentId>);

impl Planner {
    /// The needs that the node's value was made from, as against those that it only keeps loaded.
    pub(crate) fn used(&self, id: Id) -> &[Id] {
        match &self.node(id).work {
            Some(work) if self.state(id) == State::Ready => {
                &work.needs[..if work.twin { 1 } else { work.strict }]
            }
            _ => &[],
        }
    }

    /// The ready nodes whose values were made from this one's, or are this one's.
    pub(crate) fn users(&self, id: Id) -> impl Iterator<Item = Id> {
        self.users.range((id, 0)..=(id, Id::MAX)).map(|(_, user)| *user)
    }

    /// Adds or removes a ready node among the [`Planner::users`] of its needs.
    pub(super) fn set_using(&mut self, id: Id, using: bool) {
        for at in 0..self.used(id).len() {
            let edge = (self.used(id)[at], id);
            _ = if using { self.users.insert(edge) } else { self.users.remove(&edge) };
        }
    }

    /// The content that a ready node shares its value for, if it does.
    pub(crate) fn content(&self, id: Id) -> Option<ContentId> {
        self.offered(self.twin_of(id).unwrap_or(id))
    }

    /// Whether the node's value may be out of date.
    pub(crate) fn is_stale(&self, id: Id) -> bool {
        !self.stale.is_empty() && self.stale.contains(&id)
    }

    pub(crate) fn is_made(&self, id: Id) -> bool {
        self.node(id).tenure == Tenure::Made
    }

    /// Hears that the nodes' sources have changed. A load or a failure starts again. A value, and all that were
    /// made from it, leave as soon as nothing claims them and no view is using them.
    pub(crate) fn outdate(&mut self, mut ids: Vec<Id>, touched: &dyn Fn(Id) -> u64) {
        for &id in &ids {
            if !matches!(self.state(id), State::Absent | State::Ready) {
                self.restart(id);
            }
        }
        let mut found = Vec::new();
        while let Some(id) = ids.pop() {
            if self.state(id) == State::Ready && !self.is_made(id) && self.stale.insert(id) {
                ids.extend(self.users(id));
                found.push(id);
            }
        }
        found.into_iter().for_each(|id| self.unload_unless_viewed(id, touched));
    }

    /// Unloads the unclaimed nodes that hold others, which would keep those from being loaded afresh.
    pub(crate) fn unload_idle_parents(&mut self, touched: &dyn Fn(Id) -> u64) {
        let idle = self.idle.on(Shelf::Pool(MAIN)).map(|(id, _)| id);
        let parents: Vec<_> =
            idle.filter(|id| self.used(*id).len() < self.needs(*id).len()).collect();
        parents.into_iter().for_each(|id| self.unload_unless_viewed(id, touched));
    }

    fn unload_unless_viewed(&mut self, id: Id, touched: &dyn Fn(Id) -> u64) {
        match self.idle.get(id) {
            Some(record) if record.in_use || touched(id) > self.aged_before => {
                self.idle.refile(id, record.used.max(touched(id)), true);
            }
            _ => _ = self.unload(id),
        }
    }

    /// Says that no value is out of date, until [`Planner::outdate`] says otherwise.
    pub(crate) fn forget_stale(&mut self) {
        self.stale = Default::default();
    }

    /// Drops what the node has, and loads it from the start if it is claimed.
    pub(super) fn restart(&mut self, id: Id) {
        self.release_twins(id);
        self.clear(id);
        self.settle_marked();
    }

    /// Has the nodes load from the start and stay, as urgently as for a wait. They fail if there is no room.
    pub(crate) fn start_stand_ins(&mut self, ids: &[Id]) {
        ids.iter().for_each(|id| self.clear(*id));
        for &id in ids {
            if !self.is_stand_in(id) {
                self.node_mut(id).holders += 1;
                self.work(id).claims.set(STAND_IN, Some(Claim { waited: true, ..Claim::PIN }));
            }
        }
        self.settle_marked();
    }

    pub(super) fn is_stand_in(&self, id: Id) -> bool {
        self.claim(id, STAND_IN).is_some()
    }

    /// Lets go of a stand-in, which leaves as soon as no other needs it.
    pub(crate) fn drop_stand_in(&mut self, id: Id) {
        self.node_mut(id).holders -= 1;
        self.work(id).claims.set(STAND_IN, None);
        if self.node(id).holders == 0 { self.restart(id) } else { self.destroy(id) }
    }

    /// Makes each original ready in the place of its stand-in, as one step. `original` maps the needs.
    /// Those `left_behind` may go on with old values of their needs, so no other takes their value any more.
    ///
    /// Gives each original with the node whose value it must take before any effect is carried out,
    /// and the tokens to drop after its old one.
    pub(crate) fn switch(
        &mut self,
        mut switches: Vec<Switch>,
        left_behind: &[Id],
        original: impl Fn(Id) -> Id,
    ) -> Vec<(Id, Id, [Option<Leaving>; 2])> {
        // Twins first, so that no value is handed on to one that is about to give it up.
        switches.sort_by_key(|(id, ..)| self.twin_of(*id).is_none());
        let leaving: Vec<_> = switches.iter().map(|(id, ..)| self.vacate(*id)).collect();
        left_behind.iter().for_each(|id| _ = self.offer(*id, None));
        let mut sources = Vec::new();
        for ((id, stand_in, content), leaving) in switches.into_iter().zip(leaving) {
            let from = match self.offer(id, content) {
                Some(twin) if self.state(twin) == State::Ready => {
                    self.follow(id, twin);
                    twin
                }
                _ => {
                    self.take_over(id, stand_in, &original);
                    stand_in
                }
            };
            let size = self.node(stand_in).size();
            self.node_mut(id).set_size(size);
            self.node_mut(id).tenure = self.node(stand_in).tenure;
            self.enter(id, State::Ready);
            self.effects.push(Effect::Ready(id));
            self.marked.push_back(id);
            sources.push((id, from, leaving));
        }
        self.settle_marked();
        sources
    }

    /// Makes the node absent with no effect, since it is about to get another value. Its twins keep
    /// the old one. The tokens are to be dropped after that.
    pub(super) fn vacate(&mut self, id: Id) -> [Option<Leaving>; 2] {
        let twins: Vec<_> = self.users(id).filter(|user| self.twin_of(*user).is_some()).collect();
        if let Some(&heir) = twins.first() {
            let content = self.offered(id);
            self.offer(id, None);
            self.offer(heir, content);
            for twin in twins {
                self.set_using(twin, false);
                match self.twin_of(id) {
                    Some(owner) => self.follow(twin, owner),
                    None if twin == heir => self.take_over(heir, id, &|need| need),
                    None => self.follow(twin, heir),
                }
                self.set_using(twin, true);
                self.unshelve_for_now(twin);
            }
        }
        self.unshelve_for_now(id);
        self.release_twins(id);
        let leaving = self.leave(id);
        self.enter(id, State::Absent);
        self.forget(id);
        leaving
    }

    /// Has the node filed afresh, and still as in use if views were using it.
    fn unshelve_for_now(&mut self, id: Id) {
        if self.idle.remove(id).is_some_and(|record| record.in_use) {
            self.work(id).once = true;
        }
        self.marked.push_back(id);
    }

    /// Gives `heir` the bytes and the edges of the ready node `from`.
    fn take_over(&mut self, heir: Id, from: Id, map: &dyn Fn(Id) -> Id) {
        let needs = self.node(from).needs().iter().map(|need| map(*need)).collect();
        self.set_needs(heir, needs, self.used(from).len());
        self.work(heir).needs_bytes = mem::take(&mut self.work(from).needs_bytes);
        let footprint = self.footprint(from);
        self.node_mut(from).set_footprint(Footprint::default());
        self.node_mut(heir).set_footprint(footprint);
        self.marked.push_back(from);
    }
}
