//! Remembers what has failed to load or to reload, tries it again, and tells the game.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use sutler_pack::hash::name_key;

use super::Order;
use crate::{
    Error, ErrorKind,
    engine::{Locked, State},
    planner::Id,
};

#[derive(Default)]
pub(crate) struct Failures {
    /// The values whose reload has failed, with why, and whether they are to be rebuilt in any case.
    pub(super) outdated: HashMap<Id, (Error, bool)>,
    /// The slots that had no value and are having another try.
    pub(crate) retrying: HashSet<Id>,
    /// Those whose try has given them one. A loader may have done without them.
    pub(super) recovered: Vec<Id>,
    /// The keys of names that have got a value, or have stopped holding others back.
    pub(super) mended: HashSet<u64>,
    /// How much room there must be for the reloads that found too little to be tried again.
    pub(super) awaited_room: Option<u128>,
    /// The slots that are only tried on the off chance, so that failing is no news.
    pub(super) unprompted: HashSet<Id>,
    /// What has changed, or failed to, since the game last asked.
    pub(crate) changes: BTreeMap<Box<str>, Option<Error>>,
}

impl State {
    fn failed(&self) -> impl Iterator<Item = (Id, &Error)> {
        let outdated = self.reloads.failures.outdated.iter().map(|(id, (error, _))| (id, error));
        let failed = self.errors.iter().filter(|(id, _)| !self.reloads.is_stand_in(**id));
        failed.chain(outdated).map(|(id, error)| (*id, error))
    }

    /// The slots that have failed over what `keys` name. With `guesses`, also those that may have.
    pub(super) fn failed_over(&mut self, keys: &HashSet<u64>, guesses: bool) -> Vec<Id> {
        let (mut sure, mut unsure) = (Vec::new(), Vec::new());
        for (id, error) in self.failed() {
            if error.blamed().any(|key| keys.contains(&key)) {
                sure.push(id);
            } else if guesses && error.may_lie_elsewhere() {
                unsure.push(id);
            }
        }
        self.reloads.failures.unprompted.extend(&unsure);
        [sure, unsure].concat()
    }

    /// The bytes that the pools have free, or could free at once.
    fn room(&self) -> u128 {
        let pools = self.planner.budget.pools().iter();
        pools.fold(u128::from(self.planner.idle_bytes()), |room, pool| {
            room + u128::from(pool.room())
        })
    }
}

impl Locked<'_> {
    /// Hears that the slot has a new value, or is out of the way, for the sake of what failed over it.
    pub(in crate::engine) fn note_mended(&mut self, id: Id) {
        if !self.errors.is_empty() || !self.reloads.failures.outdated.is_empty() {
            let key = name_key(self.slots.get(id).name());
            self.reloads.failures.mended.insert(key);
        }
    }

    /// Tries again what may succeed now.
    pub(super) fn retry_mended(&mut self) {
        while let Some(id) = self.reloads.failures.recovered.pop() {
            self.rebuild_users(id);
        }
        let mended = std::mem::take(&mut self.reloads.failures.mended);
        if !mended.is_empty() {
            let ids = self.failed_over(&mended, false);
            self.check(ids, false);
        }
        self.apply_effects();
    }

    /// Tries again the reloads that found no room, if there is more than there was.
    pub(super) fn retry_crowded(&mut self) {
        let Some(awaited) = self.reloads.failures.awaited_room else { return };
        if !self.reloads.round.is_active() && self.room() >= awaited {
            let outdated = self.reloads.failures.outdated.iter();
            let crowded = outdated.filter(|(_, (error, _))| error.kind() == ErrorKind::Budget);
            let ids: Vec<_> = crowded.map(|(id, _)| *id).collect();
            self.reloads.failures.unprompted.extend(&ids);
            self.reloads.failures.awaited_room = (!ids.is_empty()).then(|| self.room() + 1);
            self.check(ids, false);
        }
    }

    /// Leaves a member of a round as it is, and says why.
    pub(super) fn keep(&mut self, id: Id, error: Error, rebuilds: bool) {
        self.note_change_of(id, Some(error.clone()));
        // A value from code is not offered again.
        if self.slots.get(id).is_ready() && !self.planner.is_made(self.reloads.in_round(id)) {
            let old = self.reloads.failures.outdated.insert(id, (error, rebuilds));
            self.discard(old);
        }
    }

    /// What a slot's next stand-in is to do about a change of its file.
    pub(super) fn order_for(&self, id: Id) -> Order {
        let outdated = self.reloads.failures.outdated.get(&id);
        if outdated.is_some_and(|(_, rebuilds)| *rebuilds) { Order::Rebuild } else { Order::Check }
    }

    /// Hears that a load has ended, which is news if it had failed before.
    pub(in crate::engine) fn end_retry(&mut self, id: Id, error: Option<&Error>) {
        let retrying = &mut self.reloads.failures.retrying;
        if !retrying.is_empty() && retrying.remove(&id) {
            self.note_change_of(id, error.cloned());
            self.reloads.failures.recovered.extend(error.is_none().then_some(id));
        }
    }

    /// Drops what was known about a value or a load that has left its slot.
    pub(in crate::engine) fn forget_reloads(&mut self, id: Id) {
        let super::Reloads { contents, failures, .. } = &mut self.reloads;
        if !contents.is_empty() {
            contents.remove(&id);
        }
        if !failures.retrying.is_empty() {
            failures.retrying.remove(&id);
        }
        if !failures.outdated.is_empty()
            && let Some((error, _)) = failures.outdated.remove(&id)
        {
            // Those that it held back have its error.
            failures.mended.extend(error.blamed().next());
            self.discard(error);
        }
    }

    pub(super) fn note_change_of(&mut self, id: Id, error: Option<Error>) {
        if self.reloads.failures.unprompted.remove(&id) && error.is_some() {
            self.discard(error);
        } else {
            let name = self.slots.get(id).name().into();
            self.note_change(name, error);
        }
    }

    /// Notes, for the game to ask, that `name` has a new value or could not get one.
    pub(crate) fn note_change(&mut self, name: Box<str>, error: Option<Error>) {
        if let Some(Some(old)) = self.reloads.failures.changes.insert(name, error) {
            self.discard(old);
        }
    }
}
