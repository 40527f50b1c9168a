//! A job's loads, and the one function in which they all end.

use std::{ops::RangeBounds, sync::Arc};

use foldhash::HashSet;
use sutler_pack::{Entry, Kind, hash::ContentId};

use super::{Core, Locked, pending::Pending};
use crate::{
    Bytes, Error, ErrorKind, Found, LoadError,
    bytes::Unbuilt,
    mounts::Stack,
    planner::{Footprint, Id, Outcome, State, Step, Ticket},
    store::{Pin, Slot, Type, Value},
};

/// How a job ended for one load.
pub(super) enum End {
    /// It is to be planned, or planned again, with these needs of its entry if they are new.
    Plan(Box<Pending>, Vec<(String, Kind)>),
    /// Its blocks are in memory.
    Read(Box<Pending>),
    Built {
        pending: Box<Pending>,
        value: Value,
        footprint: Footprint,
    },
    Failed(Error),
    /// Its source may have gone.
    Again,
}

/// The loads that a job has taken on. Dropping it reports on each: success, error, panic and
/// cancellation all come this way, so nothing stays loading for ever.
pub(super) struct Job {
    pub(super) core: Arc<Core>,
    /// The sources as they were when it began.
    pub(super) stack: Arc<Stack>,
    pub(super) loads: Vec<Load>,
    is_on_worker: bool,
}

pub(super) struct Load {
    pub(super) ticket: Ticket,
    /// Valid for as long as the job holds the core.
    slot: Slot<'static>,
    pub(super) pending: Option<Box<Pending>>,
    /// What its loader asked for, pinned until the planner has the edges.
    pub(super) asked: Vec<(Pin, Option<Value>)>,
    pub(super) is_stand_in: bool,
    /// The content for which a stand-in need not be built.
    pub(super) unchanged_if: Option<ContentId>,
    pub(super) end: Option<End>,
}

impl Load {
    pub(super) fn slot(&self) -> Slot<'_> {
        self.slot
    }
}

impl Job {
    pub(super) fn new(locked: &mut Locked<'_>, step: Step, tickets: Vec<Ticket>) -> Self {
        locked.jobs += 1;
        let load = |ticket: Ticket| Load {
            ticket,
            // SAFETY: a load never leaves its job but for another, and a job holds the core.
            slot: unsafe { locked.slots.get(ticket.id).detach() },
            pending: (step != Step::Describe).then(|| locked.pending.remove(&ticket.id)).flatten(),
            asked: Vec::new(),
            is_stand_in: locked.reloads.is_stand_in(ticket.id),
            unchanged_if: locked.unchanged_if(ticket.id).map(|(_, content)| content),
            end: None,
        };
        Self {
            loads: tickets.into_iter().map(load).collect(),
            core: locked.core.clone(),
            stack: locked.core.mounts.stack(),
            is_on_worker: true,
        }
    }

    /// Moves some loads into a job of their own, which takes up no worker.
    pub(super) fn apart(&mut self, loads: impl RangeBounds<usize>) -> Self {
        Self {
            core: self.core.clone(),
            stack: self.stack.clone(),
            loads: self.loads.drain(loads).collect(),
            is_on_worker: false,
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let mut locked = self.core.lock();
        locked.jobs -= usize::from(self.is_on_worker);
        let has_lost_a_source = self.stack.has_more_than(&self.core.mounts.stack());
        for load in &mut self.loads {
            if has_lost_a_source {
                locked.discard(load.end.replace(End::Again));
            }
            locked.report(load);
        }
    }
}

/// The other slot that has this name's blocks, unbuilt, if there is one.
pub(super) fn holder<'a>(core: &'a Core, slot: Slot<'_>, found: &Found) -> Option<Slot<'a>> {
    let of = if found.kind() == Kind::BYTES { Type::of::<Bytes>() } else { Type::of::<Unbuilt>() };
    (of.id != slot.of().id)
        .then(|| core.names.find(slot.name(), of.id))?
        .filter(|holder| holder.is_ready())
}

impl Locked<'_> {
    /// Tells the planner how `load` ended. All that must be dropped is left in it.
    pub(super) fn report(&mut self, load: &mut Load) {
        let (id, of) = (load.ticket.id, load.slot.of());
        if !self.planner.is_current(load.ticket) {
            self.planner_mut().finish(load.ticket, Outcome::Failed);
            return;
        }
        if let Some(End::Plan(pending, _) | End::Built { pending, .. }) = &load.end
            && of.is::<Bytes>()
            && pending.entry().is_some_and(Entry::has_edges)
        {
            self.bytes_with_edges.insert(id);
        }
        let (mut built, mut is_level, mut content) = (None, false, None);
        let outcome = match load.end.take() {
            end if let Some(outcome) = self.overtaken(load, end.as_ref()) => {
                load.end = end;
                outcome
            }
            Some(End::Plan(pending, needs)) => self.plan(load, pending, needs),
            Some(End::Read(pending)) => {
                self.pending.insert(id, pending);
                Outcome::Read
            }
            Some(End::Built { pending, value, footprint }) => {
                built = Some(value);
                is_level = pending.located.found.kind() == Kind::LEVEL;
                content = pending.content.map(|content| (content, !pending.uses_name));
                let (needs, used) = self.needs_of_value(&pending, &load.asked);
                let outcome = Outcome::Built {
                    size: pending.entry().map_or(0, Entry::size),
                    footprint,
                    content: pending.content.filter(|_| !pending.uses_name && !load.is_stand_in),
                    needs,
                    used,
                };
                load.pending = Some(pending);
                outcome
            }
            Some(End::Again) => Outcome::Again,
            Some(End::Failed(mut error)) => {
                error.blame_too(load.asked.iter().map(|(pin, _)| pin.slot().name()));
                self.errors.insert(id, error);
                Outcome::Failed
            }
            None => {
                let error =
                    LoadError::new(ErrorKind::Panic, "its source panicked, or dropped the request");
                self.errors.insert(id, Error::load(load.slot.name(), None, error));
                Outcome::Failed
            }
        };
        let keeps_own_value = self.planner_mut().finish(load.ticket, outcome);
        if let Some((content, shared)) = content {
            let super::State { planner, reloads, .. } = &mut **self;
            reloads.note_content(planner, id, content, shared);
        }
        // Its members are cached one by one instead.
        if is_level {
            self.planner.destroy(id);
        }
        match built {
            Some(value) if keeps_own_value => _ = self.slots.set(id, Some(value), Vec::new()),
            Some(value) => self.discard(value),
            None => {}
        }
        // Now, so that whoever sees the value and drops it has let go of its needs too.
        for (pin, seen) in load.asked.drain(..) {
            if !pin.slot().has(seen.as_ref()) {
                self.discard(seen);
            } else {
                drop(seen);
            }
            pin.release(self);
        }
        self.apply_effects();
    }

    /// What becomes of a load whose own result does not count, if it is one.
    fn overtaken(&self, load: &Load, end: Option<&End>) -> Option<Outcome> {
        match end? {
            End::Plan(pending, _) if load.is_stand_in => {
                let (original, content) = self.unchanged_if(load.ticket.id)?;
                (pending.content == Some(content)).then_some(Outcome::Unchanged(original))
            }
            // A need was switched while the loader ran.
            End::Built { .. } | End::Failed(_) => (load.asked.iter())
                .any(|(pin, seen)| !pin.slot().has(seen.as_ref()))
                .then_some(Outcome::Again),
            _ => None,
        }
    }

    fn plan(
        &mut self,
        load: &Load,
        mut pending: Box<Pending>,
        declared: Vec<(String, Kind)>,
    ) -> Outcome {
        let id = load.ticket.id;
        if !declared.is_empty() {
            let need = |(name, kind): &(String, Kind)| match self.slot_by_kind(name, *kind) {
                need if load.is_stand_in => self.reloads.in_round(need),
                need => need,
            };
            pending.needs = declared.iter().map(need).collect();
            pending.declared = declared.len();
        }
        pending.needs.truncate(pending.declared);
        pending.needs.extend(load.asked.iter().map(|(pin, _)| pin.slot().id()));
        pending.pool = pending.cost.pool.map(|(name, _)| self.planner.budget.find_or_add(name));
        if pending.lender.is_none() && pending.blocks.is_none() && !load.is_stand_in {
            pending.lender = self.lender(load.slot, &pending.located.found);
        }
        // A level goes on without a member that fails.
        let strict = if pending.located.found.kind() == Kind::LEVEL { 0 } else { pending.declared };
        let mut plan = pending.plan();
        // It has the content of its original when only a need has changed.
        plan.content.take_if(|_| load.is_stand_in);
        let outcome = Outcome::Planned { plan, needs: pending.needs.clone(), strict };
        self.pending.insert(id, pending);
        outcome
    }

    /// Pins the slot that holds this name's blocks unbuilt, if there is one.
    fn lender(&mut self, slot: Slot<'_>, found: &Found) -> Option<(Pin, Value)> {
        let id =
            holder(self.core, slot, found).filter(|_| !self.made.contains_key(slot.name()))?.id();
        let hides_edges = found.entry().is_none() && self.bytes_with_edges.contains(&id);
        if hides_edges || self.planner.state(id) != State::Ready || self.planner.is_stale(id) {
            return None;
        }
        let value = self.slots.value(id)?;
        Some((Pin::new(self, id), value))
    }

    /// The needs that a finished value keeps, and how many of the first it was made from: all that its
    /// loader asked for, and a lender while its blocks are in the value. The others are those of its
    /// entry that the loader did not ask for as some type of its own choice.
    fn needs_of_value(
        &self,
        pending: &Pending,
        asked: &[(Pin, Option<Value>)],
    ) -> (Vec<Id>, usize) {
        let lender = pending.lender.iter().filter(|_| pending.keeps_a_block).map(|(pin, _)| pin);
        let asked = || asked.iter().map(|(pin, _)| pin);
        let mut needs: Vec<_> = asked().chain(lender).map(|pin| pin.slot().id()).collect();
        let used = needs.len();
        if pending.declared > 0 {
            let asked_names: HashSet<_> = asked().map(|pin| pin.slot().name()).collect();
            let declared = pending.needs[..pending.declared].iter().copied();
            needs.extend(declared.filter(|id| !asked_names.contains(self.slots.get(*id).name())));
        }
        (needs, used)
    }
}
