//! One round of reloading: loads stand-ins until all that must switch together has one.

use std::{collections::BTreeMap, mem};

use foldhash::HashSet;

use super::{Order, Reloads};
use crate::{
    engine::{Locked, State},
    planner::{self, Id},
};

#[derive(Default)]
pub(super) struct Round {
    /// The originals that have a stand-in now, and whether it loads even if their entry is as it was.
    pub(super) members: BTreeMap<Id, bool>,
    /// The keys of the files that have changed since it began, which may have been why it fails.
    pub(super) touched: HashSet<u64>,
    /// Members whose stand-ins may not have ended.
    loading: Vec<Id>,
    /// What it switches may mend failures. One that only retries them must not lead to another.
    pub(super) has_news: bool,
    /// It only waits for `update`.
    pub(super) is_due: bool,
}

impl Round {
    pub(super) fn is_active(&self) -> bool {
        !self.members.is_empty()
    }
}

impl State {
    /// Whether a member's stand-in has a value that its original does not.
    pub(super) fn has_changed(&self, id: Id) -> bool {
        let stand_in = self.reloads.in_round(id);
        stand_in != id
            && self.planner.state(stand_in) == planner::State::Ready
            && self.planner.twin_of(stand_in).is_none()
    }

    pub(super) fn changed(&self) -> impl Iterator<Item = Id> {
        self.reloads.round.members.keys().copied().filter(|id| self.has_changed(*id))
    }

    /// The originals that were, or whose stand-ins were, made from something that has changed.
    fn dependents(&self) -> Vec<Id> {
        let Self { planner, reloads, .. } = self;
        let mut open: Vec<_> = self.changed().map(|id| (id, false)).collect();
        let mut found = HashSet::default();
        while let Some((id, is_dependent)) = open.pop() {
            let users = planner.users(id).chain(planner.users(reloads.in_round(id)));
            // A twin has an entry of its own, but the same needs.
            for user in users.filter(|user| is_dependent || planner.twin_of(*user).is_none()) {
                let original = reloads.original(user);
                let is_live = original == user || reloads.round.members.contains_key(&original);
                if is_live && !planner.is_made(reloads.in_round(original)) && found.insert(original)
                {
                    open.push((original, true));
                }
            }
        }
        let mut found: Vec<_> = found.into_iter().collect();
        found.sort_unstable();
        found
    }
}

impl Locked<'_> {
    /// Takes one step, and says whether there was one to take.
    pub(super) fn advance_round(&mut self) -> bool {
        if !self.reloads.round.is_active() {
            return mem::take(&mut self.reloads.may_begin).then(|| self.begin_round()).is_some();
        }
        let State { planner, reloads, .. } = &mut **self;
        let Reloads { round: Round { members, loading, .. }, stand_ins, .. } = reloads;
        let has_ended =
            |id: &mut Id| !members.contains_key(id) || planner.state(stand_ins[id]).has_ended();
        while loading.pop_if(has_ended).is_some() {}
        if reloads.round.is_due || !reloads.round.loading.is_empty() {
            return false;
        }
        if !self.widen_round() {
            if self.changed().next().is_some() {
                self.reloads.round.is_due = true;
            } else {
                self.switch();
            }
        }
        true
    }

    fn begin_round(&mut self) {
        let has_news = mem::take(&mut self.reloads.has_news);
        self.reloads.round = Round { has_news, ..Round::default() };
        let (mut orders, mut values) = (Vec::new(), Vec::new());
        for (id, order) in mem::take(&mut self.reloads.queued) {
            let is_loaded = self.slots.get(id).is_ready() && !self.planner.is_made(id);
            match order {
                Order::Replace(value) => {
                    orders.push((id, true));
                    values.push((id, value));
                }
                _ if is_loaded => orders.push((id, matches!(order, Order::Rebuild))),
                _ => {}
            }
        }
        self.start_stand_ins(orders);
        for (id, value) in values {
            self.set_made(self.reloads.stand_ins[&id], value);
        }
    }

    /// Gives stand-ins to all that is made from what has changed, and says whether any lacked one.
    pub(super) fn widen_round(&mut self) -> bool {
        let dependents = self.dependents();
        let is_unchanged = |id: &Id| {
            let stand_in = self.reloads.in_round(*id);
            stand_in == *id || self.planner.twin_of(stand_in).is_some()
        };
        let widens = dependents.iter().any(is_unchanged);
        if widens {
            // Those that have loaded already may have been made from one of the others.
            self.start_stand_ins(dependents.into_iter().map(|id| (id, true)).collect());
        }
        widens
    }

    fn start_stand_ins(&mut self, orders: Vec<(Id, bool)>) {
        let mut started = Vec::new();
        for (id, rebuilds) in orders {
            if !self.reloads.stand_ins.contains_key(&id) {
                let stand_in = self.slots.add_hidden(id);
                self.adopt();
                self.reloads.stand_ins.insert(id, stand_in);
                self.reloads.originals.insert(stand_in, id);
            }
            self.reloads.round.members.insert(id, rebuilds);
            self.reloads.round.loading.push(id);
            started.push(self.reloads.stand_ins[&id]);
        }
        self.planner_mut().start_stand_ins(&started);
        self.apply_effects();

        self.reloads.round.is_due = false;
    }

    /// Takes a member out of the round.
    pub(super) fn dismiss(&mut self, id: Id) {
        if self.reloads.round.members.remove(&id).is_some() {
            let stand_in = self.reloads.stand_ins[&id];
            self.planner_mut().drop_stand_in(stand_in);
        }
        self.reloads.round.is_due &= self.reloads.round.is_active();
    }
}
