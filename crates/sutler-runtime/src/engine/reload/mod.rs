//! Finds the values that a change has put out of date, and has them replaced.
//!
//! A change makes *suspects*. Those that nothing claims are dropped. The others wait for the next
//! *round*, in which each loads again in a stand-in; `round.rs` takes it from there.

mod round;
mod switch;

use std::{collections::BTreeMap, sync::atomic::Ordering::Relaxed, task::Waker};

use foldhash::{HashMap, HashSet};
use sutler_pack::hash::ContentId;

use self::round::Round;
use super::{Locked, State};
use crate::{
    Error,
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
    /// The slots that had failed and are having another try, and those whose try has given them a value.
    pub(crate) retrying: HashSet<Id>,
    recovered: Vec<Id>,
    /// The values whose reload has failed, with why, and whether they are to be rebuilt in any case.
    outdated: HashMap<Id, (Error, bool)>,
    /// What has changed, or failed to, since the game last asked.
    pub(crate) changes: BTreeMap<Box<str>, Option<Error>>,
    /// Who waits for the round to need no more loading.
    pub(crate) waiters: Vec<Waker>,
}

impl Reloads {
    pub(crate) fn is_active(&self) -> bool {
        !self.queued.is_empty() || self.round.is_active() || !self.recovered.is_empty()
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
                keys_of(slots.get(id).name()).for_each(|key| reloads.by_file.insert(key, id));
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
    fn suspects(&mut self, keys: &[u64], names_came_or_went: bool) -> Vec<Id> {
        self.index_slots();
        let slots_of = |key: u64| self.reloads.by_file.get(key);
        let mut ids: Vec<_> = keys.iter().flat_map(|key| slots_of(*key)).collect();
        // Their globs may pick other names now.
        if names_came_or_went || keys.iter().any(|key| slots_of(*key).next().is_none()) {
            ids.extend(
                self.levels.keys().flat_map(|name| keys_of(name).take(1).flat_map(slots_of)),
            );
        }
        if self.reloads.round.is_active() {
            self.reloads.round.mended.extend(keys);
        }
        ids.extend(self.failures(&keys.iter().copied().collect()));
        ids
    }

    /// The slots that may have failed to load or to reload because of what `keys` name.
    fn failures(&self, keys: &HashSet<u64>) -> Vec<Id> {
        let outdated = self.reloads.outdated.iter().map(|(id, (error, _))| (id, error));
        let may_be_mended = |(id, error): &(&Id, &Error)| {
            !self.reloads.is_stand_in(**id)
                && (error.may_lie_elsewhere()
                    || keys_of(error.culprit()).any(|key| keys.contains(&key)))
        };
        self.errors.iter().chain(outdated).filter(may_be_mended).map(|(id, _)| *id).collect()
    }
}

impl Locked<'_> {
    /// Hears of a change in the sources, which already answer with what is new.
    pub(crate) fn suspect(&mut self, touched: Touched) {
        let is_remount = !matches!(touched, Touched::Files(_));
        self.reloads.may_begin |= !is_remount;
        self.reloads.has_news = true;
        let mut ids = match touched {
            Touched::Files(keys) | Touched::Mount(keys) => self.suspects(&keys, is_remount),
            Touched::All => self.planner.ids().collect(),
        };
        ids.retain(|id| !self.reloads.is_stand_in(*id) && !self.planner.is_made(*id));
        self.check(ids, is_remount);
    }

    /// Has those of `ids` that have no value load from the start, and the next round look at the others.
    fn check(&mut self, mut ids: Vec<Id>, is_remount: bool) {
        ids.sort_unstable();
        ids.dedup();
        let has_failed =
            |id: &Id| self.errors.contains_key(id) || self.reloads.retrying.contains(id);
        let failed: Vec<_> = ids.iter().copied().filter(has_failed).collect();
        self.plan_with_uses(|planner, uses| {
            planner.outdate(ids.clone(), uses);
            if is_remount && ids.iter().any(|id| planner.is_stale(*id)) {
                planner.unload_idle_parents(uses);
            }
        });
        self.apply_effects();
        self.reloads.retrying.extend(failed);
        for id in ids {
            if self.slots.get(id).is_ready() || self.reloads.in_round(id) != id {
                let rebuilds = self.reloads.outdated.get(&id).is_some_and(|(_, it)| *it);
                self.order(id, if rebuilds { Order::Rebuild } else { Order::Check });
            }
        }
    }

    /// Hears that a load has ended, which is news if it had failed before.
    pub(super) fn end_retry(&mut self, id: Id, error: Option<&Error>) {
        if !self.reloads.retrying.is_empty() && self.reloads.retrying.remove(&id) {
            self.note_change_of(id, error.cloned());
            self.reloads.recovered.extend(error.is_none().then_some(id));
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

    /// Drops what was known about a value that has left its slot.
    pub(super) fn forget_reloads(&mut self, id: Id) {
        if !self.reloads.contents.is_empty() {
            self.reloads.contents.remove(&id);
        }
        if !self.reloads.retrying.is_empty() {
            self.reloads.retrying.remove(&id);
        }
        if !self.reloads.outdated.is_empty() {
            let outdated = self.reloads.outdated.remove(&id);
            self.discard(outdated);
        }
    }

    fn note_change_of(&mut self, id: Id, error: Option<Error>) {
        let name = self.slots.get(id).name().into();
        self.note_change(name, error);
    }

    /// Notes, for the game to ask, that `name` has a new value or could not get one.
    pub(crate) fn note_change(&mut self, name: Box<str>, error: Option<Error>) {
        if let Some(Some(old)) = self.reloads.changes.insert(name, error) {
            self.discard(old);
        }
    }

    /// Does what is due as the lock is released.
    pub(super) fn advance_reloads(&mut self) {
        // A loader may have done without them.
        while let Some(id) = self.reloads.recovered.pop() {
            self.rebuild_users(id);
            self.apply_effects();
        }
        while self.reloads.is_active() && !self.core.closed.load(Relaxed) && self.advance_round() {
            self.apply_effects();
        }
        let Reloads { round, queued, .. } = &self.reloads;
        let awaits_update = if round.is_active() { round.is_due } else { !queued.is_empty() };
        self.core.awaits_update.store(awaits_update, Relaxed);
        if awaits_update || !self.reloads.is_active() {
            let waiters = std::mem::take(&mut self.reloads.waiters);
            self.wake.extend(waiters);
        }
    }
}
