//! Decides what loads, in which order, and what leaves.
//!
//! The planner is a plain value: events go in, and jobs and effects come out. It has no I/O, thread or
//! clock, and holds no name, value or error, so a test can drive it through millions of steps.
//!
//! An event only records a fact and marks the nodes that it touches. `reconsider` then moves each
//! marked node to the state that the facts call for, and marks its neighbours in turn. Nothing recurses.

mod admit;
mod claims;
mod evict;
mod graph;
mod idle;
mod node;
mod queue;
mod replace;
#[cfg(test)]
mod simulation;
mod urgency;

use std::collections::{BTreeSet, VecDeque};

use foldhash::{HashMap, HashSet};
use sutler_pack::hash::ContentId;

use self::{
    graph::Twins,
    idle::Idle,
    node::{Node, Tenure, Work},
    queue::Queue,
    urgency::{NO_FAMILY, Turn, Urgency},
};
pub(crate) use self::{
    graph::reach,
    idle::Recency,
    node::{Claim, Footprint, Id, Plan, State, Step},
};
use crate::memory::{Budget, Leaving, PoolId, Reservation};

/// Names one run of one step of a node. A result whose ticket is no longer current is dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Ticket {
    pub(crate) id: Id,
    serial: u32,
    describes_family: bool,
}

/// One step of some nodes, with the memory that it may use.
pub(crate) struct Job {
    pub(crate) step: Step,
    pub(crate) tickets: Vec<Ticket>,
    /// For [`Step::Read`]: room in the main pool for all the nodes. For [`Step::Describe`]: none yet, but
    /// leave to take some, and to end as a read would for nodes that have no needs.
    pub(crate) memory: Option<Reservation>,
    /// For [`Step::Read`] of a node that uses another pool, which travels alone.
    pub(crate) other: Option<Reservation>,
}

/// How a step ended.
#[derive(Debug)]
pub(crate) enum Outcome {
    /// The node is to be read by this plan, once all of `needs` have ended. It fails with any of the
    /// first `strict` of them.
    Planned {
        plan: Plan,
        needs: Vec<Id>,
        strict: usize,
    },
    /// Its blocks are in memory, and its loader has yet to run.
    Read,
    /// Its value exists, and was made from the first `used` of its needs.
    Built {
        size: u64,
        footprint: Footprint,
        content: Option<ContentId>,
        needs: Vec<Id>,
        used: usize,
    },
    /// It is a stand-in, and its entry is that of this ready node.
    Unchanged(Id),
    /// What it worked from has changed, so it starts over.
    Again,
    Failed,
}

/// What the manager must now do to a slot.
pub(crate) enum Effect {
    /// The node has its own value now.
    Ready(Id),
    /// The node is ready, with the value of an equal one.
    Shared {
        id: Id,
        from: Id,
    },
    Failed(Id, Failure),
    /// Those who wait for the node give up. It stays queued.
    Refused(Id, Lack),
    /// The node is absent again. Drop all that it had, and then the tokens.
    Cleared(Id, [Option<Leaving>; 2]),
}

#[derive(Debug, PartialEq)]
pub(crate) enum Failure {
    /// Its job reported why.
    Own,
    Need(Id),
    /// It needs itself, through these nodes.
    Cycle(Vec<Id>),
    /// It would not fit an empty pool.
    TooLarge(Lack),
    /// It is a stand-in, and nothing can make room for it.
    NoRoom(Lack),
    Closed,
}

/// Bytes that a pool could not give.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Lack {
    pub(crate) pool: PoolId,
    pub(crate) bytes: u64,
}

pub(crate) struct Planner {
    pub(crate) budget: Budget,
    pub(crate) effects: Vec<Effect>,
    /// No node is admitted while this is above zero.
    pub(crate) pauses: usize,
    nodes: Vec<Node>,
    marked: VecDeque<Id>,
    /// The queued nodes, by [`Step`].
    queues: [Queue; 3],
    /// The claims that have deadlines.
    deadlines: BTreeSet<(u64, Id, u32)>,
    horizon: u64,
    idle: Idle,
    idle_limit: Option<u64>,
    recency: Recency,
    /// The last use before the current period of time.
    aged_at: u64,
    /// The same for the period before.
    aged_before: u64,
    /// The nodes of [`Planner::spare_idle_for`], and whether each came in this period of time.
    opening: HashMap<Id, bool>,
    /// Ready nodes that are claimed, but not held.
    only_wanted: BTreeSet<(Urgency, Id)>,
    twins: Twins,
    /// Each ready node, after each need that its value was made from.
    users: BTreeSet<(Id, Id)>,
    /// Ready nodes that may be out of date, and so are not cached.
    stale: HashSet<Id>,
    /// Families that have not been weighed against the budget yet.
    unweighed: HashSet<u32>,
    /// How many tickets are out.
    running: usize,
    /// How many of them describe a member of a family.
    describing_families: usize,
    serial: u32,
    shrunk_at: u32,
    closed: bool,
}

impl Planner {
    pub(crate) fn new(budget: Budget, idle_limit: Option<u64>, recency: Recency) -> Self {
        Self {
            budget,
            effects: Vec::new(),
            pauses: 0,
            nodes: Vec::new(),
            marked: VecDeque::new(),
            queues: Default::default(),
            deadlines: BTreeSet::new(),
            horizon: 0,
            idle: Idle::default(),
            idle_limit,
            recency,
            aged_at: 0,
            aged_before: 0,
            opening: HashMap::default(),
            only_wanted: BTreeSet::new(),
            twins: Twins::default(),
            users: BTreeSet::new(),
            stale: HashSet::default(),
            unweighed: HashSet::default(),
            running: 0,
            describing_families: 0,
            serial: 0,
            shrunk_at: 0,
            closed: false,
        }
    }

    /// Adds an absent node. Ids count up from zero.
    pub(crate) fn add(&mut self) -> Id {
        crate::store::push_tightly(&mut self.nodes, Node::default());
        (self.nodes.len() - 1) as Id
    }

    pub(crate) fn state(&self, id: Id) -> State {
        self.node(id).state
    }

    /// How many nodes wait for a worker.
    pub(crate) fn queued(&self) -> usize {
        self.queues.iter().map(Queue::len).sum()
    }

    /// Frees the room that a burst of loads took, and says whether there was any load since last time.
    pub(crate) fn shrink(&mut self) -> bool {
        self.marked.shrink_to(256);

        std::mem::replace(&mut self.shrunk_at, self.serial) != self.serial
    }

    /// Says whether any handle pins the node.
    pub(crate) fn set_pinned(&mut self, id: Id, pinned: bool) {
        if pinned {
            self.forgive(id);
        }
        self.node_mut(id).pinned = pinned;
        self.settle(id);
    }

    /// Adds or replaces the claim called `key`, or with `None` withdraws it.
    pub(crate) fn set_claim(&mut self, id: Id, key: u32, claim: Option<Claim>) {
        let old = self.work(id).claims.set(key, None);
        if let Some(deadline) = old.and_then(|old| old.deadline) {
            self.deadlines.remove(&(deadline, id, key));
        }
        if let Some(claim) = claim {
            self.forgive(id);
            self.work(id).claims.set(key, Some(claim));
            self.deadlines
                .extend(claim.deadline.filter(|_| !claim.only_keeps).map(|due| (due, id, key)));
        }
        self.settle(id);
    }

    /// The claim called `key`.
    pub(crate) fn claim(&self, id: Id, key: u32) -> Option<Claim> {
        self.node(id).work.as_ref()?.claims.get(key)
    }

    /// Wants the node until it is ready. A failure stays, so that asking every frame tries only once.
    pub(crate) fn set_wanted_once(&mut self, id: Id, wanted: bool) {
        self.work(id).once = wanted;
        self.settle(id);
    }

    /// Deadlines up to `horizon` are at risk from now on.
    pub(crate) fn set_horizon(&mut self, horizon: u64) {
        let old = std::mem::replace(&mut self.horizon, horizon);
        if old < horizon {
            let passed = self.deadlines.range((old + 1, 0, 0)..=(horizon, Id::MAX, u32::MAX));
            self.marked.extend(passed.map(|(_, id, _)| *id));
            self.settle_marked();
        }
    }

    /// Whether a result with this ticket still counts.
    pub(crate) fn is_current(&self, ticket: Ticket) -> bool {
        let node = self.node(ticket.id);
        matches!(node.state, State::Running(_))
            && node.work.as_ref().is_some_and(|work| work.serial == ticket.serial)
    }

    /// Ends a step. Every ticket comes here exactly once, whatever became of its job.
    ///
    /// Says whether the value that was built goes into the slot, before the effects are carried out.
    pub(crate) fn finish(&mut self, ticket: Ticket, outcome: Outcome) -> bool {
        self.describing_families -= usize::from(ticket.describes_family);
        self.running -= 1;
        if !self.is_current(ticket) {
            return false;
        }
        let id = ticket.id;
        match outcome {
            Outcome::Planned { plan, needs, strict } => self.plan(id, plan, needs, strict),
            Outcome::Read => self.enter(id, State::Queued(Step::Build)),
            Outcome::Built { size, footprint, content, needs, used } => {
                self.node_mut(id).set_size(size);
                self.built(id, footprint, content, needs, used);
            }
            Outcome::Unchanged(original) => self.share(id, original),
            Outcome::Again => self.restart(id),
            Outcome::Failed => self.fail(id, Failure::Own),
        }
        let keeps_own_value = self.state(id) == State::Ready && self.twin_of(id).is_none();
        self.settle(id);
        keeps_own_value
    }

    /// Makes the node ready with a value from code, which stays until it is destroyed.
    ///
    /// The tokens are to be dropped after the value that it replaces.
    pub(crate) fn insert(&mut self, id: Id) -> [Option<Leaving>; 2] {
        let leaving = self.vacate(id);
        self.node_mut(id).tenure = Tenure::Made;
        self.enter(id, State::Ready);
        self.effects.push(Effect::Ready(id));
        self.settle(id);
        leaving
    }

    /// Has the node's value leave as soon as nothing holds it, even if it was made in code.
    pub(crate) fn destroy(&mut self, id: Id) {
        if self.state(id) == State::Ready {
            self.node_mut(id).tenure = Tenure::Doomed;
            self.unshelve(id);
        }
        self.work(id).once = false;
        self.settle(id);
    }

    /// Gives every failed node another try, since what made it fail may have changed.
    pub(crate) fn retry_failed(&mut self) {
        for id in self.ids() {
            if self.state(id) == State::Failed && self.node(id).holders == 0 {
                self.clear(id);
            }
        }
        self.settle_marked();
    }

    /// Fails all that is unfinished, and from now on keeps only what is held.
    pub(crate) fn close(&mut self) {
        self.closed = true;
        for id in self.ids() {
            if matches!(self.state(id), State::Queued(_) | State::Running(_) | State::Blocked) {
                self.fail(id, Failure::Closed);
            }
            self.marked.push_back(id);
        }
        self.settle_marked();
    }

    pub(crate) fn ids(&self) -> std::ops::Range<Id> {
        0..self.nodes.len() as Id
    }

    fn node(&self, id: Id) -> &Node {
        &self.nodes[id as usize]
    }

    fn node_mut(&mut self, id: Id) -> &mut Node {
        &mut self.nodes[id as usize]
    }

    fn work(&mut self, id: Id) -> &mut Work {
        self.node_mut(id).work_mut()
    }

    /// Lets a new claim try again where only [`Planner::set_wanted_once`] remembers a failure.
    fn forgive(&mut self, id: Id) {
        if self.state(id) == State::Failed
            && std::mem::take(&mut self.work(id).once)
            && !self.node(id).is_claimed()
        {
            self.clear(id);
        }
    }

    fn settle(&mut self, id: Id) {
        self.reconsider(id);
        self.settle_marked();
    }

    fn settle_marked(&mut self) {
        while let Some(id) = self.marked.pop_front() {
            self.reconsider(id);
        }
    }

    /// Moves a node one step towards the state that its claims and its needs call for.
    fn reconsider(&mut self, id: Id) {
        let in_use = match self.node_mut(id) {
            Node { state: State::Ready, work: Some(work), .. } => std::mem::take(&mut work.once),
            _ => false,
        };
        self.update_urgency(id);
        let claimed = self.node(id).is_claimed();
        match self.state(id) {
            State::Absent if claimed && self.closed => self.fail(id, Failure::Closed),
            State::Absent if claimed => self.enter(id, State::Queued(Step::Describe)),
            State::Queued(_) | State::Blocked | State::Failed if !claimed => self.clear(id),
            State::Blocked => self.unblock(id),
            State::Ready => self.shelve(id, in_use),
            _ => {}
        }
        self.node_mut(id).tidy();
    }

    /// The one place where a node's state changes, so that queues and edges always agree with it.
    fn enter(&mut self, id: Id, state: State) {
        let old = self.state(id);
        self.set_queued(id, false);
        self.set_using(id, false);
        if !self.node(id).needs().is_empty() && old.holds_needs() != state.holds_needs() {
            self.set_linked(id, false);
            self.node_mut(id).state = state;
            self.set_linked(id, true);
        }
        self.node_mut(id).state = state;
        self.set_queued(id, true);
        self.set_using(id, true);
        if old == State::Ready {
            self.unshelve(id);
        }
        if !self.opening.is_empty() && (state.has_ended() || state == State::Absent) {
            self.opening.remove(&id);
        }
        if old.has_ended() || state.has_ended() {
            self.tell_parents(id);
        }
    }

    fn set_queued(&mut self, id: Id, queued: bool) {
        let State::Queued(step) = self.state(id) else { return };
        let position = if step == Step::Describe { 0 } else { self.work(id).plan.position };
        let turn = Turn { urgency: self.node(id).urgency(), step, position, id };
        let queue = &mut self.queues[step as usize];
        if queued { queue.insert(turn) } else { queue.remove(&turn) }
    }

    fn update_urgency(&mut self, id: Id) {
        let node = self.node(id);
        if node.work.is_none() {
            return;
        }
        let (pinned, horizon) = (node.pinned, self.horizon);
        let work = self.work(id);
        let (old, new) = (work.urgency, Urgency::of(work, pinned, horizon));
        if old == new {
            return;
        }
        self.set_queued(id, false);
        self.only_wanted.remove(&(old, id));
        self.work(id).urgency = new;
        self.set_queued(id, true);
        if !self.state(id).holds_needs() {
            self.for_each_need(id, |need| {
                let wanted_by = &mut need.work_mut().wanted_by;
                wanted_by.remove(&(old, id));
                wanted_by.insert((new, id));
            });
        }
    }

    fn fail(&mut self, id: Id, failure: Failure) {
        self.effects.push(Effect::Failed(id, failure));
        self.enter(id, State::Failed);
        self.forget(id);
        self.marked.push_back(id);
    }

    /// Makes the node absent: unloads its value, cancels its load or forgets its failure.
    fn clear(&mut self, id: Id) {
        if let Some(work) = &mut self.node_mut(id).work {
            work.claims.withdraw_all(|claim| claim.only_keeps);
        }
        let leaving = self.leave(id);
        self.effects.push(Effect::Cleared(id, leaving));
        self.enter(id, State::Absent);
        self.forget(id);
        self.marked.push_back(id);
    }

    /// Drops all that was learnt about the node, and keeps who claims it.
    fn forget(&mut self, id: Id) {
        self.set_needs(id, Vec::new(), 0);
        self.offer(id, None);
        if !self.stale.is_empty() {
            self.stale.remove(&id);
        }
        let node = self.node_mut(id);
        node.tenure = Tenure::Cached;
        node.set_footprint(Footprint::default());
        node.set_size(0);
        if let Some(work) = &mut node.work {
            let family = std::mem::replace(&mut work.family, NO_FAMILY);
            (work.plan, work.twin, work.unshared, work.bars_way) = Default::default();
            self.unweighed.remove(&family);
        }
    }
}
