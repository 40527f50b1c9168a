//! What must be true, worked out the slow way from the assets and from what the game has asked for.

use std::{cmp::Reverse, collections::BTreeSet, rc::Rc};

use super::{
    asset::GPU,
    world::{HANDLE, World},
};
use crate::{
    memory::{MAIN, PoolId, Reservation},
    planner::{Claim, Effect, Failure, Id, Job, State, Step},
};

/// Less is sooner: not waited for, the deadline at risk, the priority, only wanted, a want's deadline.
type Rank = (bool, u64, Reverse<i32>, bool, u64);

impl World {
    /// Checks a decision against the slots as they are just before it is carried out.
    pub(super) fn check_effect(&self, effect: &Effect) {
        match *effect {
            Effect::Ready(id) => assert!(self.is_ready(id), "{id} is ready without a value"),
            Effect::Shared { id, from } => {
                let source = self.slot(from).value.as_ref().and_then(|value| value.loaded_as);
                let source = self.asset(source.expect("only a loaded value is shared"));
                assert!(source.content == self.asset(id).content && !source.uses_name);
            }
            Effect::Failed(id, ref failure) => {
                assert!(self.is_fair(id, failure), "{id} has no reason to fail with {failure:?}");
            }
            Effect::Refused(id, _) => assert!(self.is_waited(id), "nobody waits for {id}"),
            Effect::Cleared(id, _) => {
                let slot = self.slot(id);
                let held = slot.pins > 0 || self.slots.iter().any(|it| it.holds.contains(&id));
                assert!(!(held && self.is_ready(id)), "{id} is unloaded while it is held");
                assert!(!slot.made || self.closed, "{id} is unloaded but cannot be rebuilt");
            }
        }
    }

    fn is_fair(&self, id: Id, failure: &Failure) -> bool {
        let asset = self.asset(id);
        match failure {
            Failure::Own => true,
            Failure::NoRoom(_) => false,
            Failure::Closed => self.closed,
            Failure::Need(need) => {
                !asset.tolerant && asset.needs.contains(need) && self.slot(*need).failed
            }
            Failure::Cycle(path) => {
                path.last() == Some(&id)
                    && self.closure(id).into_iter().any(|id| self.is_cyclic(id))
            }
            Failure::TooLarge(lack) => !self.surely_fits(id, lack.pool),
        }
    }

    /// `root` and all that it needs.
    fn closure(&self, root: Id) -> BTreeSet<Id> {
        let (mut found, mut open) = (BTreeSet::from([root]), vec![root]);
        while let Some(id) = open.pop() {
            open.extend(self.asset(id).all_needs().filter(|need| found.insert(*need)));
        }
        found
    }

    fn is_cyclic(&self, id: Id) -> bool {
        self.asset(id).all_needs().any(|need| self.closure(need).contains(&id))
    }

    /// Whether an empty pool has room for `root` and its needs, in whichever order they load.
    fn surely_fits(&self, root: Id, pool: PoolId) -> bool {
        let members = || self.closure(root).into_iter().map(|id| self.asset(id));
        let resident: u64 = members().map(|asset| asset.footprint.bytes_in(pool)).sum();
        let passing = members().map(|asset| asset.scratch.max(asset.estimate.unwrap_or(0))).max();
        resident + passing.filter(|_| pool == MAIN).unwrap_or(0) <= self.limit(pool)
    }

    /// Whether only a fault or another claim can keep `root` from becoming ready.
    pub(super) fn is_loadable(&self, root: Id) -> bool {
        [MAIN, GPU].into_iter().all(|pool| self.surely_fits(root, pool))
            && !self.closure(root).into_iter().any(|id| self.is_cyclic(id))
    }

    /// A worker refuses a wait only when nothing else can make room.
    pub(super) fn check_refusals(&self) {
        for effect in &self.planner.effects {
            let Effect::Refused(id, lack) = effect else { continue };
            assert!(self.jobs.is_empty(), "{id} is refused while a job runs");
            assert!(self.retired.iter().all(|(value, _)| value.is_none()), "{id} is refused early");
            for other in self.planner.ids().filter(|other| self.is_ready(*other)) {
                let slot = self.slot(other);
                let held = slot.pins > 0 || self.slots.iter().any(|it| it.holds.contains(&other));
                let waited = |root| self.is_waited(root) && self.reaches(root, other);
                assert!(
                    held || self.planner.footprint(other).bytes_in(lack.pool) == 0
                        || self.planner.ids().any(waited),
                    "{id} is refused, but {other} could make room"
                );
            }
        }
    }

    /// Whether `root` needs `id`, or a twin of it.
    fn reaches(&self, root: Id, id: Id) -> bool {
        let content = self.asset(id).content;
        self.closure(root).into_iter().any(|member| self.asset(member).content == content)
    }

    /// Checks a job that is about to start.
    pub(super) fn check_job(&self, job: &Job) {
        for id in job.tickets.iter().map(|ticket| ticket.id) {
            assert!(self.slot(id).ticket.is_none() && !self.has_ended(id), "{id} is loaded twice");
            if job.step != Step::Describe {
                let load = self.slot(id).load.as_ref().expect("it was described");
                for need in self.known_needs(id, load) {
                    let optional = self.asset(id).tolerant || !self.asset(id).needs.contains(&need);
                    let ended = if optional { self.has_ended(need) } else { self.is_ready(need) };
                    assert!(ended, "{id} starts before its need {need}");
                }
            }
        }
        for (pool, memory) in [(MAIN, &job.memory), (GPU, &job.other)] {
            let taken = bytes(memory);
            let total = self.bytes_in(pool) + taken;
            assert!(taken == 0 || total <= self.limit(pool), "pool {pool} is overdrawn");
        }
        if job.step != Step::Build {
            let first = job.tickets[0].id;
            let is_queued = |id: &Id| matches!(self.planner.state(*id), State::Queued(_));
            for other in self.planner.ids().filter(is_queued) {
                let in_order = self.rank(other).is_none_or(|rank| Some(rank) >= self.rank(first));
                let may_be_passed = self.asset(other).footprint.other.is_some();
                assert!(in_order || may_be_passed, "{first} goes before {other}");
            }
        }
    }

    /// The bytes that values and jobs own.
    fn bytes_in(&self, pool: PoolId) -> u64 {
        let in_slots = self.slots.iter().map(|slot| &slot.value);
        let mut values: Vec<_> =
            in_slots.chain(self.retired.iter().map(|(value, _)| value)).flatten().collect();
        values.sort_by_key(|value| Rc::as_ptr(value));
        values.dedup_by_key(|value| Rc::as_ptr(value));
        let reports = || self.jobs.iter().flat_map(|running| &running.reports);
        let values = values.into_iter().map(|value| &**value);
        let values = values.chain(reports().flat_map(|report| &report.value));
        let loads = self.slots.iter().flat_map(|slot| &slot.load);
        let loads = loads.chain(reports().map(|report| &report.load)).filter(|_| pool == MAIN);
        let jobs = self.jobs.iter().map(|running| [&running.job.memory, &running.job.other][pool]);
        let owned = values.map(|value| &value.memory[pool]).chain(loads.map(|load| &load.admitted));
        owned.chain(jobs).map(bytes).sum()
    }

    /// That of the most urgent claim on the node, or on a parent that is waiting for it.
    fn rank(&self, id: Id) -> Option<Rank> {
        let slot = self.slot(id);
        let plain = slot.once || slot.pins > 0 && !slot.claims.contains_key(&HANDLE);
        let plain = plain.then_some(Claim { pins: true, ..Claim::default() });
        let own = slot.claims.values().copied().chain(plain).map(|claim| {
            let due = claim.deadline.filter(|due| *due <= self.planner.horizon);
            let distant = claim.deadline.filter(|_| !claim.pins).unwrap_or(u64::MAX);
            (!claim.waited, due.unwrap_or(u64::MAX), Reverse(claim.priority), !claim.pins, distant)
        });
        let waits = |parent: &Id| {
            matches!(self.planner.state(*parent), State::Blocked | State::Queued(Step::Read))
                && self.planner.node(*parent).needs().contains(&id)
        };
        own.chain(self.planner.ids().filter(waits).filter_map(|parent| self.rank(parent))).min()
    }

    /// Checks that the planner and the slots agree, between two events.
    pub(super) fn check_slots(&self) {
        for id in self.planner.ids() {
            let (slot, state) = (self.slot(id), self.planner.state(id));
            assert_eq!(state == State::Ready, self.is_ready(id), "{id} is {state:?}");
            assert_eq!(state == State::Failed, slot.failed, "{id} is {state:?}");
            match state {
                State::Absent => assert_eq!(self.rank(id), None, "{id} is claimed but absent"),
                State::Queued(_) | State::Blocked => {
                    assert!(self.rank(id).is_some(), "{id} was not cancelled");
                }
                _ => {}
            }
            for &need in self.planner.node(id).needs().iter().filter(|_| state.holds_needs()) {
                assert!(self.has_ended(need), "{id} is {state:?} without its need {need}");
            }
        }
    }

    /// Checks that nothing is left, once all is released and unloaded.
    pub(super) fn check_empty(&self) {
        let planner = &self.planner;
        for (id, node) in planner.nodes.iter().enumerate() {
            assert_eq!(node.state, State::Absent, "{id} stays");
            assert!(node.work.is_none() && !node.is_held(), "{id} is not forgotten");
        }
        for pool in planner.budget.pools() {
            assert_eq!((pool.used(), pool.leaving()), (0, 0), "in the pool {}", pool.name);
        }
        let sizes = [
            planner.marked.len(),
            planner.queued(),
            planner.deadlines.len(),
            planner.only_wanted.len(),
            planner.twins.len(),
            planner.unweighed.len(),
            planner.running,
            planner.describing_families,
            planner.idle.weight as usize,
            planner.opening.len(),
            planner.users.len(),
            planner.stale.len(),
        ];
        assert_eq!(sizes, [0; 12]);
    }
}

fn bytes(memory: &Option<Reservation>) -> u64 {
    memory.as_ref().map_or(0, Reservation::bytes)
}
