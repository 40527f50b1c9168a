//! Ends a round: each group of related values switches as one, or keeps what it has.

use std::mem;

use foldhash::HashMap;

use crate::{
    Error, ErrorKind, LoadError,
    engine::{Locked, State},
    planner::{self, Id},
};

impl State {
    /// The members that cannot switch, with why: those that failed, and all that would not match them.
    fn withheld(&self) -> HashMap<Id, Error> {
        let Self { planner, reloads, .. } = self;
        let failed = |id: &Id| {
            let own = self.error(reloads.in_round(*id)).cloned();
            Some((*id, own.or_else(|| self.new_cycle(*id))?))
        };
        let mut withheld: HashMap<_, _> = reloads.round.members.keys().filter_map(failed).collect();
        let mut open: Vec<_> = withheld.keys().copied().collect();
        open.sort_unstable();
        while let Some(id) = open.pop() {
            let above = planner.users(reloads.in_round(id)).map(|user| reloads.original(user));
            // One that no source has will never match, and must not keep an unmounted mod's values alive.
            let below = planner.used(planner.twin_of(id).unwrap_or(id)).iter().copied();
            let is_gone = self.is_gone(id);
            let below = below.filter(|_| !is_gone);
            for other in above.chain(below) {
                if self.has_changed(other) && !withheld.contains_key(&other) {
                    withheld.insert(other, withheld[&id].clone());
                    open.push(other);
                }
            }
        }
        withheld
    }

    /// Whether a member has failed because no source has it any more.
    fn is_gone(&self, id: Id) -> bool {
        self.error(self.reloads.in_round(id)).is_some_and(|error| {
            error.kind() == ErrorKind::Missing && error.culprit() == self.slots.get(id).name()
        })
    }

    /// The error of a member whose new needs lead back to it through values that were not rebuilt.
    fn new_cycle(&self, id: Id) -> Option<Error> {
        let Self { planner, reloads, .. } = self;
        let (stand_in, old) = (reloads.in_round(id), planner.needs(id));
        let same = planner.needs(stand_in).iter().map(|need| reloads.original(*need));
        if !self.has_changed(id) || same.eq(old.iter().copied()) {
            return None;
        }
        let after = |other| match reloads.original(other) {
            other if self.has_changed(other) => planner.needs(reloads.in_round(other)),
            other => planner.needs(other),
        };
        planner::reach(stand_in, after).contains(&id).then(|| {
            let error = LoadError::new(ErrorKind::Cycle, "it would need itself");
            Error::load(self.slots.get(id).name(), None, error)
        })
    }
}

impl Locked<'_> {
    /// Ends each round that only waits for this, and begins the next.
    pub(crate) fn switch_if_due(&mut self) {
        loop {
            self.retry_crowded();
            self.reloads.may_begin = !self.reloads.queued.is_empty();
            self.advance_reloads();
            // Something may have been made from an old value in the meantime.
            if !self.reloads.round.is_due || self.widen_round() {
                return;
            }
            self.switch();
        }
    }

    pub(super) fn switch(&mut self) {
        let (mut withheld, members) = (self.withheld(), self.reloads.round.members.clone());
        let is_crowded = withheld.values().any(|error| error.kind() == ErrorKind::Budget);
        let (mut switching, mut has_made_way) = (Vec::new(), self.reloads.round.has_news);
        let gone: Vec<_> = members.keys().copied().filter(|id| self.is_gone(*id)).collect();
        for (&id, &rebuilds) in &members {
            if let Some(error) = withheld.remove(&id) {
                self.keep(id, error, rebuilds);
                continue;
            }
            let outdated = self.reloads.failures.outdated.remove(&id);
            if self.has_changed(id) || outdated.is_some() {
                self.note_change_of(id, None);
            }
            self.reloads.failures.unprompted.remove(&id);
            has_made_way |= outdated.is_some();
            self.discard(outdated);
            switching.extend(self.has_changed(id).then_some(id));
        }
        self.take_stand_ins_values(&switching, &gone);
        members.into_keys().for_each(|id| self.dismiss(id));
        self.apply_effects();

        has_made_way &= !switching.is_empty();
        if is_crowded && (has_made_way || self.reloads.round.has_news) {
            // Stand-ins that have switched or gone were in the way of the others.
            self.reloads.failures.awaited_room = Some(0);
        }
        switching.into_iter().filter(|_| has_made_way).for_each(|id| self.note_mended(id));
        let touched = mem::take(&mut self.reloads.round.touched);
        let mut again =
            if touched.is_empty() { Vec::new() } else { self.failed_over(&touched, true) };
        again.extend(
            self.levels_from_code().filter(|_| self.reloads.round.has_news && !gone.is_empty()),
        );
        self.check(again, false);
        let stale =
            self.reloads.queued.keys().chain(self.reloads.failures.outdated.keys()).copied();
        let stale: Vec<_> = stale.filter(|id| self.slots.get(*id).is_ready()).collect();
        self.plan_with_uses(|planner, uses| {
            planner.forget_stale();
            planner.outdate(stale, uses);
        });
        self.apply_effects();
    }

    fn take_stand_ins_values(&mut self, ids: &[Id], gone: &[Id]) {
        self.changed = true;
        let State { planner, reloads, slots, made, .. } = &mut **self;
        let content = |id: &Id| reloads.contents.get(&reloads.in_round(*id)).copied();
        let contents: Vec<_> = ids.iter().map(content).collect();
        let shared = ids.iter().zip(&contents).map(|(&id, content)| {
            (id, reloads.in_round(id), content.filter(|(_, shared)| *shared).map(|it| it.0))
        });
        let sources = planner.switch(shared.collect(), gone, |need| reloads.original(need));
        // One may share the value that another gets in this very step.
        let from: HashMap<_, _> = sources.iter().map(|(id, from, _)| (*id, *from)).collect();
        let values = sources.into_iter().map(|(id, source, leaving)| {
            let value = slots.value(from.get(&source).copied().unwrap_or(source));
            (id, value.expect("it is ready"), leaving.into_iter().flatten().collect())
        });
        slots.switch(values.collect());
        for (&id, content) in ids.iter().zip(contents) {
            reloads.contents.remove(&id);
            if let Some((content, shared)) = content {
                reloads.note_content(planner, id, content, shared);
            } else if planner.is_made(id) {
                made.insert(slots.get(id).name().into(), id);
            }
        }
        self.apply_effects();
    }
}
