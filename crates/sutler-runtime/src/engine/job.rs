//! A job's loads, and the one function in which they all end.

use std::{ops::RangeBounds, sync::Arc};

use foldhash::HashSet;
use sutler_pack::{Entry, Kind};

use super::{Core, Locked, pending::Pending};
use crate::{
    Bytes, Error, ErrorKind, Found, LoadError,
    bytes::Unbuilt,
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
}

/// The loads that a job has taken on. Dropping it reports on each: success, error, panic and
/// cancellation all come this way, so nothing stays loading for ever.
pub(super) struct Job {
    pub(super) core: Arc<Core>,
    pub(super) loads: Vec<Load>,
    is_on_worker: bool,
}

pub(super) struct Load {
    pub(super) ticket: Ticket,
    /// Valid for as long as the job holds the core.
    slot: Slot<'static>,
    pub(super) pending: Option<Box<Pending>>,
    /// What its loader asked for, pinned until the planner has the edges.
    pub(super) asked: Vec<Pin>,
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
            end: None,
        };
        Self {
            loads: tickets.into_iter().map(load).collect(),
            core: locked.core.clone(),
            is_on_worker: true,
        }
    }

    /// Moves some loads into a job of their own, which takes up no worker.
    pub(super) fn apart(&mut self, loads: impl RangeBounds<usize>) -> Self {
        Self {
            core: self.core.clone(),
            loads: self.loads.drain(loads).collect(),
            is_on_worker: false,
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let mut locked = self.core.lock();
        locked.jobs -= usize::from(self.is_on_worker);
        for load in &mut self.loads {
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
        let (mut built, mut is_level) = (None, false);
        let outcome = match load.end.take() {
            Some(End::Plan(pending, needs)) => self.plan(load, pending, needs),
            Some(End::Read(pending)) => {
                self.pending.insert(id, pending);
                Outcome::Read
            }
            Some(End::Built { pending, value, footprint }) => {
                built = Some(value);
                is_level = pending.located.found.kind() == Kind::LEVEL;
                let outcome = Outcome::Built {
                    size: pending.entry().map_or(0, Entry::size),
                    footprint,
                    content: pending.content,
                    needs: self.needs_of_value(&pending, &load.asked),
                };
                load.pending = Some(pending);
                outcome
            }
            Some(End::Failed(error)) => {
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
        // Its members are cached one by one instead.
        if is_level {
            self.planner.destroy(id);
        }
        match built {
            Some(value) if keeps_own_value => _ = self.slots.set(id, Some(value), Vec::new()),
            Some(value) => self.discard(value),
            None => {}
        }
        self.apply_effects();
    }

    fn plan(
        &mut self,
        load: &Load,
        mut pending: Box<Pending>,
        declared: Vec<(String, Kind)>,
    ) -> Outcome {
        let id = load.ticket.id;
        if !declared.is_empty() {
            pending.needs =
                declared.iter().map(|(name, kind)| self.slot_by_kind(name, *kind)).collect();
            pending.declared = declared.len();
        }
        pending.needs.truncate(pending.declared);
        pending.needs.extend(load.asked.iter().map(|pin| pin.slot().id()));
        pending.pool = pending.cost.pool.map(|(name, _)| self.planner.budget.find_or_add(name));
        if pending.lender.is_none() && pending.blocks.is_none() {
            pending.lender = self.lender(load.slot, &pending.located.found);
        }
        // A level goes on without a member that fails.
        let strict = if pending.located.found.kind() == Kind::LEVEL { 0 } else { pending.declared };
        let outcome =
            Outcome::Planned { plan: pending.plan(), needs: pending.needs.clone(), strict };
        self.pending.insert(id, pending);
        outcome
    }

    /// Pins the slot that holds this name's blocks unbuilt, if there is one.
    fn lender(&mut self, slot: Slot<'_>, found: &Found) -> Option<(Pin, Value)> {
        let id =
            holder(self.core, slot, found).filter(|_| !self.made.contains_key(slot.name()))?.id();
        let hides_edges = found.entry().is_none() && self.bytes_with_edges.contains(&id);
        if hides_edges || self.planner.state(id) != State::Ready {
            return None;
        }
        let value = self.slots.value(id)?;
        Some((Pin::new(self, id), value))
    }

    /// The needs that a finished value keeps: all that its loader asked for, and those of its entry
    /// that the loader did not ask for as some type of its own choice. A lender is one while its
    /// blocks are in the value.
    fn needs_of_value(&self, pending: &Pending, asked: &[Pin]) -> Vec<Id> {
        let lender =
            pending.lender.iter().filter(|_| pending.keeps_a_block).map(|(pin, _)| pin.slot().id());
        if pending.declared == 0 && asked.is_empty() {
            return lender.collect();
        }
        let asked_names: HashSet<_> = asked.iter().map(|pin| pin.slot().name()).collect();
        let declared = pending.needs[..pending.declared].iter().copied();
        let unasked = declared.filter(|id| !asked_names.contains(self.slots.get(*id).name()));
        unasked.chain(asked.iter().map(|pin| pin.slot().id())).chain(lender).collect()
    }
}
