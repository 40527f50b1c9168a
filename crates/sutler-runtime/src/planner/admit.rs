//! Picks the next job, and finds the memory for it.

use std::iter;

use super::{
    Effect, Failure, Job, Lack, Planner, Ticket,
    graph::reach,
    node::{Id, Node, Plan, State, Step, Work},
    queue::Queue,
    urgency::{NO_FAMILY, Turn, Urgency},
};
use crate::memory::{MAIN, PoolId};

/// Describing this many takes about as long as reading a batch.
const DESCRIBE_BATCH: usize = 128;

/// How much of a budget the unclaimed nodes leave free. A heap that is full to the brim has only small
/// holes, and would trade pages with the system for nearly every block. A small budget fits the heap's
/// own slack.
fn headroom(limit: u64) -> u64 {
    if (16 << 20..u64::MAX).contains(&limit) { (limit / 4).min(32 << 20) } else { 0 }
}

/// What became of an attempt to admit the head of the queue.
enum Admission {
    Granted(Job),
    /// The queue has changed.
    Again,
    /// It must wait for other jobs, or for memory that is on its way out.
    Later,
    /// It must wait for room in this pool, and none is being made.
    Full(PoolId),
}

impl Planner {
    /// The most urgent job that can start now. `touched` says when a view last used a node.
    ///
    /// Each pool admits strictly in order: small nodes never starve a large one by slipping past it.
    pub(crate) fn next(&mut self, touched: &dyn Fn(Id) -> u64) -> Option<Job> {
        let mut full_pools = Vec::new();
        while let Some(head) = self
            .head(&full_pools)
            .filter(|head| self.first(Step::Build).is_none_or(|build| *head < build))
        {
            if head.step == Step::Describe {
                let batch = iter::once(head.id)
                    .chain(self.like(head).skip(1))
                    .take(DESCRIBE_BATCH)
                    .collect();
                // With nothing to overtake and no budget to plan for, the job may go on to read.
                let main = &self.budget.pools()[MAIN];
                let is_first =
                    self.first(Step::Read).is_none_or(|read| head.urgency < read.urgency);
                let may_read = is_first && head.urgency.family() == NO_FAMILY && !main.is_limited();
                let memory = main.reserve(0).filter(|_| may_read);
                return Some(Job { memory, ..self.start(Step::Describe, batch) });
            }
            match self.admit(head, touched) {
                Admission::Granted(job) => return Some(job),
                Admission::Again => self.settle_marked(),
                Admission::Full(pool) if self.lets_pass(head, pool) => full_pools.push(pool),
                Admission::Full(_) | Admission::Later => break,
            }
        }
        // It has its memory, so it may pass a node that waits for some.
        let build = self.first(Step::Build)?.id;
        Some(self.start(Step::Build, vec![build]))
    }

    /// Whether a thread or task waits for a node that is queued.
    pub(crate) fn is_urgent(&self) -> bool {
        self.queues.iter().filter_map(Queue::first).any(|turn| turn.urgency.is_waited())
    }

    fn first(&self, step: Step) -> Option<Turn> {
        self.queues[step as usize].first().copied()
    }

    /// The most urgent node that has not been admitted, and needs none of the `full_pools`.
    ///
    /// Of equally urgent ones, those to describe go first, so that the reads can be put in order. That
    /// gains nothing where nodes were asked for in order anyway.
    fn head(&self, full_pools: &[PoolId]) -> Option<Turn> {
        let is_held_up = |turn: &Turn| {
            self.plan_of(turn.id)
                .footprint
                .other
                .is_some_and(|(pool, _)| full_pools.contains(&pool))
        };
        let read = self.queues[Step::Read as usize].iter().copied().find(|turn| !is_held_up(turn));
        let in_order =
            |read: Turn| read.urgency.family() == NO_FAMILY && self.plan_of(read.id).in_order;
        match (self.first(Step::Describe), read) {
            (Some(describe), Some(read)) if describe.urgency == read.urgency && in_order(read) => {
                Some(read)
            }
            (describe, read) => describe.into_iter().chain(read).min(),
        }
    }

    /// Whether the queue stands still until some memory is released.
    pub(crate) fn is_paused(&self) -> bool {
        self.is_still()
            && self
                .head(&[])
                .is_some_and(|head| head.step == Step::Read && self.lack(head.id).is_some())
    }

    /// Refuses a wait that only a long-lived view holds up.
    pub(crate) fn lose_patience(&mut self) {
        if let Some(head) = self.head(&[])
            && head.step == Step::Read
            && self.is_still()
            && self.budget.pools()[MAIN].leaving() > 0
            && let Some(lack) = self.lack(head.id)
        {
            self.give_up(head, lack);
            self.settle_marked();
        }
    }

    fn is_still(&self) -> bool {
        self.running == 0 && self.first(Step::Build).is_none()
    }

    fn work_of(&self, id: Id) -> &Work {
        self.node(id).work.as_ref().expect("a node to read has work")
    }

    fn plan_of(&self, id: Id) -> &Plan {
        &self.work_of(id).plan
    }

    /// The nodes at the front of the queue that may travel with `head`.
    fn like(&self, head: Turn) -> impl Iterator<Item = Id> {
        let rival = self.first(if head.step == Step::Read { Step::Describe } else { Step::Read });
        let alike = move |turn: &&Turn| {
            rival.is_none_or(|rival| turn.urgency <= rival.urgency)
                && turn.urgency.is_waited() == head.urgency.is_waited()
                && turn.urgency.is_at_risk() == head.urgency.is_at_risk()
                && turn.urgency.family() == head.urgency.family()
        };
        self.queues[head.step as usize]
            .iter()
            .skip_while(move |turn| **turn < head)
            .take_while(alike)
            .map(|turn| turn.id)
    }

    fn admit(&mut self, head: Turn, touched: &dyn Fn(Id) -> u64) -> Admission {
        let family = head.urgency.family();
        // A family is read only once it is all described: in disk order, and only if it can fit.
        if self.pauses > 0 || family != NO_FAMILY && self.describing_families > 0 {
            return Admission::Later;
        }
        let is_described =
            |node: &Node| !node.needs().is_empty() && node.urgency().family() == family;
        self.opening.retain(|id, _| !is_described(&self.nodes[*id as usize]));
        if let Some(lack) = self.excess(head.id, head.id, false) {
            self.fail(head.id, Failure::TooLarge(lack));
            return Admission::Again;
        }
        if self.unweighed.remove(&family) && self.fail_if_too_large(head.id, false) {
            return Admission::Again;
        }

        let main = self.budget.pools()[MAIN].clone();
        let (mut batch, mut bytes) = self.batch(head, main.room().saturating_add(self.idle.weight));
        let roomy = bytes.saturating_add(headroom(main.limit()));
        if roomy > main.room() || self.lack(head.id).is_some() {
            self.budget.await_relief();
            let other = self.plan_of(head.id).footprint.other;
            let mut evicted = false;
            for (pool, bytes) in [(MAIN, roomy)].into_iter().chain(other) {
                evicted |= self.evict_idle(Lack { pool, bytes }, touched);
            }
            if evicted {
                // The memory is free only once the values are dropped, outside the lock.
                return Admission::Later;
            }
            if let Some(lack) = self.lack(head.id) {
                return self.stall(head, lack);
            }
            (batch, bytes) = self.batch(head, main.room());
        }
        self.reserve(batch, bytes)
    }

    /// The nodes to read with `head` in at most `room` bytes, and what they take of the main pool.
    fn batch(&self, head: Turn, room: u64) -> (Vec<Id>, u64) {
        let first = self.plan_of(head.id);
        let (mut batch, mut effort) = (vec![head.id], first.effort);
        let mut bytes = first.peak_in(MAIN).saturating_add(first.batch_scratch);
        for id in self.like(head).skip(1) {
            let plan = self.plan_of(id);
            let more = bytes.saturating_add(plan.peak_in(MAIN)).saturating_add(plan.batch_scratch);
            effort = effort.saturating_add(plan.effort);
            if effort > Plan::ALONE
                || more > room
                || first.footprint.other.or(plan.footprint.other).is_some()
            {
                break;
            }
            batch.push(id);
            bytes = more;
        }
        let bytes = if batch.len() == 1 { first.peak_in(MAIN) } else { bytes };
        (batch, bytes)
    }

    fn reserve(&mut self, batch: Vec<Id>, bytes: u64) -> Admission {
        let pools = self.budget.pools();
        // Running jobs can grow at any moment, so the room that was seen may be gone.
        let Some(memory) = pools[MAIN].reserve(bytes) else { return Admission::Again };
        let other = match self
            .plan_of(batch[0])
            .footprint
            .other
            .map(|(pool, bytes)| pools[pool].reserve(bytes))
        {
            Some(None) => return Admission::Again,
            other => other.flatten(),
        };
        Admission::Granted(Job { memory: Some(memory), other, ..self.start(Step::Read, batch) })
    }

    fn start(&mut self, step: Step, batch: Vec<Id>) -> Job {
        let serial = self.next_serial();
        self.running += batch.len();
        let ticket = |id| {
            let work = self.work(id);
            work.serial = serial;
            let describes_family = step == Step::Describe && work.urgency.family() != NO_FAMILY;
            self.describing_families += usize::from(describes_family);
            self.enter(id, State::Running(step));
            Ticket { id, serial, describes_family }
        };
        let tickets = batch.into_iter().map(ticket).collect();
        self.settle_marked();
        Job { step, tickets, memory: None, other: None }
    }

    pub(super) fn next_serial(&mut self) -> u32 {
        self.serial = (self.serial + 1) % NO_FAMILY;
        self.serial
    }

    /// The pool that has no room for the node right now.
    fn lack(&self, id: Id) -> Option<Lack> {
        let plan = self.plan_of(id);
        let mut lacks = plan.footprint.pools().map(|pool| Lack { pool, bytes: plan.peak_in(pool) });
        lacks.find(|lack| lack.bytes > self.budget.pools()[lack.pool].room())
    }

    /// Decides about a head that does not fit, when nothing unclaimed is left to unload.
    fn stall(&mut self, head: Turn, lack: Lack) -> Admission {
        // A job that ends, or a value that is dropped, may free memory or leave more unclaimed.
        if !self.is_still() {
            return Admission::Full(lack.pool);
        }
        let than = Some(head.urgency);
        if self.evict_wanted(lack, than, |node| {
            node.footprint().bytes_in(lack.pool) > 0 || lack.pool == MAIN
        }) {
            Admission::Later
        } else if self.evict_wanted(lack, than, |_| true) {
            // A parent that takes nothing from the pool would pass, load again and be evicted for ever.
            self.work(head.id).bars_way = true;
            Admission::Later
        } else if self.budget.pools()[MAIN].leaving() > 0 {
            Admission::Later
        } else if self.give_up(head, lack) {
            Admission::Again
        } else {
            Admission::Full(lack.pool)
        }
    }

    /// Whether `head`, while it waits for `pool`, holds up only the others that need that pool.
    fn lets_pass(&self, head: Turn, pool: PoolId) -> bool {
        pool != MAIN && !head.urgency.is_waited() && !self.work_of(head.id).bars_way
    }

    /// Fails what can never fit and refuses what is waited for. Anything else pauses.
    fn give_up(&mut self, head: Turn, lack: Lack) -> bool {
        if self.fail_if_too_large(head.id, true) {
            return true;
        } else if !head.urgency.is_waited() {
            return false;
        }
        let root = self.root_of(head.id);
        if self.is_stand_in(root) {
            self.fail(root, Failure::NoRoom(lack));
            return true;
        }
        self.work(root).claims.withdraw_all(|claim| claim.waited);
        self.effects.push(Effect::Refused(root, lack));
        self.marked.push_back(root);
        true
    }

    /// The node whose own claim gives `id` its urgency.
    fn root_of(&self, id: Id) -> Id {
        let lender = |id: &Id| {
            let work = self.node(*id).work.as_ref()?;
            Urgency::inherited(work).filter(|(lent, _)| *lent == work.urgency).map(|lent| lent.1)
        };
        iter::successors(Some(id), lender).last().unwrap_or(id)
    }

    fn fail_if_too_large(&mut self, head: Id, whole: bool) -> bool {
        if !self.budget.pools().iter().any(|pool| pool.is_limited()) {
            return false;
        }
        let root = self.root_of(head);
        self.excess(root, head, whole)
            .map(|lack| self.fail(root, Failure::TooLarge(lack)))
            .is_some()
    }

    /// The pool that could not hold `root` and its needs, while `head` loads or once all have, even
    /// with nothing else in it. Estimates other than the head's are left out, so the answer is never
    /// a guess. Unless `whole`, so is what lies below ready nodes, which keeps a deep graph from
    /// costing its square.
    fn excess(&self, root: Id, head: Id, whole: bool) -> Option<Lack> {
        let needs =
            |id| if whole || self.state(id) != State::Ready { self.node(id).needs() } else { &[] };
        let members = if root == head && !whole { vec![head] } else { reach(root, needs) };
        let ready = |pool: PoolId, id: Id| self.node(id).footprint().bytes_in(pool);
        let at_last = |pool: PoolId, id: Id| match &self.node(id).work {
            Some(work) if self.state(id) != State::Ready && work.plan.exact && !work.twin => {
                work.plan.footprint.bytes_in(pool)
            }
            _ => ready(pool, id),
        };
        self.budget.pools().iter().enumerate().find_map(|(pool, ledger)| {
            let sum = |bytes: &dyn Fn(PoolId, Id) -> u64| {
                members.iter().map(|id| bytes(pool, *id)).fold(0, u64::saturating_add)
            };
            let now = sum(&ready).saturating_add(self.plan_of(head).peak_in(pool));
            let bytes = now.max(sum(&at_last));
            // Estimates decide nothing, but they make the message nearer the truth.
            let guess = |pool: PoolId, id: Id| match &self.node(id).work {
                Some(work)
                    if pool == MAIN && self.state(id) != State::Ready && !work.plan.exact =>
                {
                    work.plan.size
                }
                _ => at_last(pool, id),
            };
            (bytes > ledger.limit()).then(|| Lack { pool, bytes: bytes.max(sum(&guess)) })
        })
    }
}
