//! Finds the values that a change has put out of date, and has them replaced.
//!
//! A change makes *suspects*. Those that nothing claims are dropped. The others wait for the next
//! *round*, in which each loads again in a stand-in; `round.rs` takes it from there.

mod failures;
mod round;
mod switch;

use std::{any::TypeId, collections::BTreeMap, sync::atomic::Ordering::Relaxed, task::Waker};

use foldhash::HashMap;
use sutler_pack::hash::ContentId;

use self::{failures::Failures, round::Round};
use super::{Locked, State};
use crate::{
    level::Members,
    mounts::{ByKey, keys_of},
    planner::{Id, Planner},
    store::Value,
};

/// What a change may have touched, by the keys of names.
pub(crate) enum Touched {
    Files(Vec<u64>),
    /// A source has come or gone.
    Mount(Vec<u64>),
    All,
    /// Nothing has, but all is to be read again.
    Unseen,
}

/// What a suspect's stand-in is to do.
enum Order {
    /// Load, unless the entry is as it was.
    Check,
    /// Load, since something that the value was made from has changed.
    Rebuild,
    /// Hold this value.
    Replace(Value),
}

#[derive(Default)]
pub(crate) struct Reloads {
    /// The first `indexed` slots, by the files that they come from.
    by_file: ByKey,
    indexed: Id,
    /// The contents that the planner does not know, and whether each may be shared.
    contents: HashMap<Id, (ContentId, bool)>,
    /// The stand-in of each slot that ever had one, and the other way round.
    stand_ins: HashMap<Id, Id>,
    originals: HashMap<Id, Id>,

    /// The suspects of the next round.
    queued: BTreeMap<Id, Order>,
    /// Whether that need not wait for `update`. A game that mounts, drops its handles and loads again
    /// need never call it, and a round would keep the old values pinned.
    may_begin: bool,
    /// Whether it has more to do than to try failures again.
    has_news: bool,
    round: Round,
    pub(crate) failures: Failures,
    /// Who waits for the round to need no more loading.
    pub(crate) waiters: Vec<Waker>,
}

impl Reloads {
    pub(crate) fn is_active(&self) -> bool {
        !self.queued.is_empty()
            || self.round.is_active()
            || !self.failures.recovered.is_empty()
            || !self.failures.mended.is_empty()
    }

    pub(crate) fn is_stand_in(&self, id: Id) -> bool {
        !self.originals.is_empty() && self.originals.contains_key(&id)
    }

    /// The slot that a stand-in uses for its need `id`.
    pub(crate) fn in_round(&self, id: Id) -> Id {
        self.round.members.get(&id).map_or(id, |_| self.stand_ins[&id])
    }

    fn original(&self, id: Id) -> Id {
        self.originals.get(&id).copied().unwrap_or(id)
    }

    /// Notes the content that a ready slot was made from.
    pub(super) fn note_content(
        &mut self,
        planner: &Planner,
        id: Id,
        content: ContentId,
        shared: bool,
    ) {
        if planner.state(id) == crate::planner::State::Ready && planner.content(id).is_none() {
            self.contents.insert(id, (content, shared));
        }
    }
}

impl State {
    /// Indexes the slots that are new since last time.
    pub(super) fn index_slots(&mut self) {
        let Self { reloads, slots, planner, .. } = self;
        for id in planner.ids().skip(reloads.indexed as usize) {
            if !reloads.is_stand_in(id) {
                keys_of(slots.get(id).name()).for_each(|key| reloads.by_file.insert_new(key, id));
            }
            reloads.indexed = id + 1;
        }
    }

    /// If `id` is a stand-in that need not load when it finds some content: its original, and that content.
    pub(super) fn unchanged_if(&self, id: Id) -> Option<(Id, ContentId)> {
        let original = *self.reloads.originals.get(&id)?;
        self.reloads.round.members.get(&original).filter(|rebuilds| !**rebuilds)?;
        self.slots.get(original).is_ready().then_some(())?;
        let own = || self.reloads.contents.get(&original).map(|(content, _)| *content);
        Some((original, self.planner.content(original).or_else(own)?))
    }

    /// The slots that may hold what `keys` name, and those that failed for the sake of such a one.
    fn suspects(&mut self, keys: &[u64], is_remount: bool) -> Vec<Id> {
        self.index_slots();
        let slots_of = |key: u64| self.reloads.by_file.get(key);
        let mut ids: Vec<_> = keys.iter().flat_map(|key| slots_of(*key)).collect();
        let may_be_new = |key: &u64| !slots_of(*key).any(|id| self.slots.get(id).is_ready());
        if is_remount || keys.iter().any(may_be_new) {
            ids.extend(self.levels_from_code());
        }
        if self.reloads.round.is_active() {
            self.reloads.round.touched.extend(keys);
        }
        let failed = self.failed_over(&keys.iter().copied().collect(), true);
        ids.iter().for_each(|id| _ = self.reloads.failures.unprompted.remove(id));
        [ids, failed].concat()
    }

    /// Their globs may pick other names whenever a file comes or goes.
    fn levels_from_code(&self) -> impl Iterator<Item = Id> {
        let slot = |name: &str| Some(self.slots.find(name, TypeId::of::<Members>())?.id());
        self.levels.keys().filter_map(move |name| slot(name))
    }
}

impl Locked<'_> {
    /// Hears of a change in the sources, which already answer with what is new.
    pub(crate) fn suspect(&mut self, touched: Touched) {
        let is_remount = !matches!(touched, Touched::Files(_));
        self.reloads.may_begin |= !is_remount;
        self.reloads.has_news = true;
        let mut ids = match &touched {
            Touched::Files(keys) | Touched::Mount(keys) => self.suspects(keys, is_remount),
            Touched::All | Touched::Unseen => self.planner.ids().collect(),
        };
        ids.retain(|id| !self.reloads.is_stand_in(*id) && !self.planner.is_made(*id));
        if matches!(touched, Touched::Unseen) {
            self.reloads.failures.unprompted.extend(&ids);
        }
        self.check(ids, is_remount);
    }

    /// Has those of `ids` that have no value load from the start, and the next round look at the others.
    fn check(&mut self, mut ids: Vec<Id>, is_remount: bool) {
        ids.sort_unstable();
        ids.dedup();
        let has_failed =
            |id: &Id| self.errors.contains_key(id) || self.reloads.failures.retrying.contains(id);
        let failed: Vec<_> = ids.iter().copied().filter(has_failed).collect();
        self.plan_with_uses(|planner, uses| {
            planner.outdate(ids.clone(), uses);
            if is_remount && ids.iter().any(|id| planner.is_stale(*id)) {
                planner.unload_idle_parents(uses);
            }
        });
        self.apply_effects();
        self.reloads.failures.retrying.extend(failed);
        for id in ids {
            if self.slots.get(id).is_ready() || self.reloads.in_round(id) != id {
                self.order(id, self.order_for(id));
            } else if !self.reloads.failures.retrying.contains(&id) {
                self.reloads.failures.unprompted.remove(&id);
            }
        }
    }

    /// Gives a slot a value from code in the next round, together with all that is made from it.
    pub(crate) fn replace(&mut self, id: Id, value: Value) {
        self.reloads.has_news = true;
        self.order(id, Order::Replace(value));
    }

    /// Has all that was made from a slot's last value made again.
    pub(super) fn rebuild_users(&mut self, id: Id) {
        let users: Vec<_> =
            self.planner.users(id).map(|user| self.reloads.original(user)).collect();
        self.plan_with_uses(|planner, uses| planner.outdate(users.clone(), uses));
        users.into_iter().for_each(|user| self.order(user, Order::Rebuild));
    }

    /// Drops any replacement that is on its way to a slot.
    pub(super) fn cancel_reloads(&mut self, id: Id) {
        let queued = self.reloads.queued.remove(&id);
        self.discard(queued);
        self.dismiss(id);
    }

    /// Queues `order`, unless a stronger one is queued.
    fn order(&mut self, id: Id, order: Order) {
        let weaker = match (self.reloads.queued.get(&id), &order) {
            (Some(_), Order::Check) | (Some(Order::Replace(_)), Order::Rebuild) => Some(order),
            _ => self.reloads.queued.insert(id, order),
        };
        if let Some(Order::Replace(value)) = weaker {
            self.discard(value);
        }
    }

    /// Does what is due as the lock is released.
    pub(super) fn advance_reloads(&mut self) {
        self.retry_mended();
        while self.reloads.is_active() && !self.core.closed.load(Relaxed) && self.advance_round() {
            self.retry_mended();
        }
        let Reloads { round, queued, failures, .. } = &self.reloads;
        let awaits_update = if round.is_active() { round.is_due } else { !queued.is_empty() };
        self.core.awaits_update.store(awaits_update || failures.awaited_room.is_some(), Relaxed);
        if awaits_update || !self.reloads.is_active() {
            let waiters = std::mem::take(&mut self.reloads.waiters);
            self.wake.extend(waiters);
        }
    }
}
