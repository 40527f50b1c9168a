//! Stands in for the workers. A job starts, does its work and reports, with any events in between.

use std::{mem, rc::Rc, sync::atomic::Ordering::Relaxed};

use super::world::{Value, World};
use crate::{
    memory::Reservation,
    planner::{Id, Job, Outcome, Plan, Step, Ticket},
};

/// What is known about a load between its jobs.
#[derive(Default)]
pub(super) struct Load {
    /// Until a read corrects it.
    pub(super) estimate: Option<u64>,
    /// Its loader has run, and asked for something that had not ended.
    pub(super) yielded: bool,
    /// The memory that it was admitted with, while it waits to be built.
    pub(super) admitted: Option<Reservation>,
}

pub(super) struct Running {
    pub(super) job: Job,
    /// One for each ticket.
    pub(super) reports: Vec<Report>,
}

/// What a job has for one of its tickets.
#[derive(Default)]
pub(super) struct Report {
    pub(super) load: Load,
    /// What its loader asked for, pinned until the planner has the edges.
    asked: Vec<Id>,
    pub(super) value: Option<Value>,
    outcome: Option<Outcome>,
}

impl World {
    /// Has a worker that was called look for a job, and says whether it found one.
    pub(super) fn start_job(&mut self) -> bool {
        if !self.called.swap(false, Relaxed) {
            return false;
        }
        self.planner.set_horizon(self.horizon);
        let job = self.with_uses(|planner, uses| planner.next(uses));
        if self.checked {
            self.check_refusals();
        }
        self.apply_effects();
        let Some(job) = job else {
            self.wake();
            return false;
        };
        if self.checked {
            self.check_job(&job);
        }
        let report = |&ticket: &Ticket| {
            let slot = self.slot_mut(ticket.id);
            slot.ticket = Some(ticket);
            Report { load: slot.load.take().unwrap_or_default(), ..Report::default() }
        };
        let reports = job.tickets.iter().map(report).collect();
        self.jobs.push(Running { job, reports });
        self.unlock();
        true
    }

    /// Has the job at `index` do its work, in which a `fault` fails its first load, or else report.
    pub(super) fn advance_job(&mut self, index: usize, fault: bool) {
        let Running { mut job, mut reports } = self.jobs.swap_remove(index);
        if reports[0].outcome.is_some() {
            return self.report(&job.tickets, reports);
        }
        for (at, report) in reports.iter_mut().enumerate() {
            let id = job.tickets[at].id;
            report.outcome = Some(match job.step {
                _ if fault && at == 0 => Outcome::Failed,
                Step::Describe => {
                    report.load = Load { estimate: self.asset(id).estimate, ..Load::default() };
                    let asset = self.asset(id);
                    let is_simple = asset.quick
                        && asset.estimate.is_none()
                        && asset.needs.is_empty()
                        && asset.footprint.other.is_none();
                    let memory = job.memory.as_mut().filter(|_| is_simple);
                    if memory.is_some_and(|memory| memory.grow(asset.peak())) {
                        self.read(id, &mut job, report)
                    } else {
                        self.planned(id, &report.load)
                    }
                }
                Step::Read => self.read(id, &mut job, report),
                Step::Build => {
                    let memory = report.load.admitted.take().expect("it was admitted");
                    self.build(id, memory, None, report)
                }
            });
        }
        (job.memory, job.other) = (None, None);
        self.jobs.push(Running { job, reports });
    }

    /// The needs that the planner has been told of.
    pub(super) fn known_needs(&self, id: Id, load: &Load) -> Vec<Id> {
        match load {
            Load { estimate: Some(_), .. } => Vec::new(),
            Load { yielded: true, .. } => self.asset(id).all_needs().collect(),
            Load { .. } => self.asset(id).needs.clone(),
        }
    }

    fn planned(&self, id: Id, load: &Load) -> Outcome {
        let (asset, needs) = (self.asset(id), self.known_needs(id, load));
        let plan = asset.plan(load.estimate);
        let content = plan.content.filter(|_| !(load.yielded && asset.uses_name));
        let strict = if asset.tolerant { 0 } else { asset.needs.len().min(needs.len()) };
        Outcome::Planned { plan: Plan { content, ..plan }, needs, strict }
    }

    fn read(&mut self, id: Id, job: &mut Job, report: &mut Report) -> Outcome {
        let asset = self.asset(id);
        let bytes = report.load.estimate.unwrap_or(asset.peak());
        let memory = job.memory.as_mut().expect("a read has memory").split(bytes);
        assert_eq!(memory.bytes(), bytes, "{id} was admitted with too little");
        if report.load.estimate.take().is_some()
            && !(asset.needs.is_empty() && asset.footprint.other.is_none() && asset.peak() <= bytes)
        {
            self.planned(id, &report.load)
        } else if asset.quick || job.tickets.len() == 1 {
            self.build(id, memory, job.other.take(), report)
        } else {
            report.load.admitted = Some(memory);
            Outcome::Read
        }
    }

    fn build(
        &mut self,
        id: Id,
        mut memory: Reservation,
        other: Option<Reservation>,
        report: &mut Report,
    ) -> Outcome {
        let asset = self.asset(id).clone();
        let other_bytes = other.as_ref().map(Reservation::bytes);
        assert_eq!(other_bytes, asset.footprint.other.map(|(_, bytes)| bytes));
        for &need in &asset.hidden {
            self.pin(need);
            report.asked.push(need);
        }
        if !asset.hidden.iter().all(|need| self.has_ended(*need)) {
            report.load.yielded = true;
            return self.planned(id, &report.load);
        } else if !asset.tolerant && !asset.hidden.iter().all(|need| self.is_ready(*need)) {
            return Outcome::Failed;
        }
        let pins: Vec<_> =
            asset.all_needs().filter(|need| asset.pins_needs && self.is_ready(*need)).collect();
        pins.iter().for_each(|need| self.pin(*need));
        let memory = [Some(memory.split(asset.footprint.main)), other];
        report.value = Some(Value { memory, pins, loaded_as: Some(id) });
        Outcome::Built {
            size: 0,
            footprint: asset.footprint,
            content: (!asset.uses_name).then(|| asset.content_id()),
            needs: asset.all_needs().collect(),
            used: if asset.pins_needs { asset.all_needs().count() } else { 0 },
        }
    }

    fn report(&mut self, tickets: &[Ticket], mut reports: Vec<Report>) {
        for (&ticket, report) in tickets.iter().zip(&mut reports) {
            let id = ticket.id;
            let outcome = report.outcome.take().expect("the job has done its work");
            let is_current = self.slot_mut(id).ticket.take_if(|own| *own == ticket).is_some();
            assert_eq!(self.planner.is_current(ticket), is_current, "{ticket:?}");
            if is_current {
                self.slot_mut(id).load = Some(mem::take(&mut report.load));
            }
            let value = report.value.take().map(Rc::new);
            if self.planner.finish(ticket, outcome) {
                assert!(is_current, "{id} took a result with an old ticket");
                let holds = self.asset(id).all_needs().filter(|need| self.has_ended(*need));
                self.slot_mut(id).holds = holds.collect();
                self.slot_mut(id).value = value;
                self.built.push(id);
            } else if let Some(unused) = value.and_then(Rc::into_inner) {
                report.asked.extend(unused.pins);
            }
            self.apply_effects();
        }
        self.unlock();
        reports.iter().flat_map(|report| &report.asked).for_each(|need| self.unpin(*need));
    }

    /// Works until nothing more happens by itself. `pick` chooses one of so many running jobs.
    pub(super) fn run(&mut self, workers: usize, mut pick: impl FnMut(usize) -> usize) {
        for _ in 0..1000 * self.slots.len() {
            if self.checked {
                self.check_slots();
            }
            if self.drop_retired() || self.jobs.len() < workers && self.start_job() {
                continue;
            } else if !self.jobs.is_empty() {
                self.advance_job(pick(self.jobs.len()), false);
            } else if !self.drop_retired() && !self.called.load(Relaxed) {
                return;
            }
        }
        panic!("the work never ends");
    }
}
