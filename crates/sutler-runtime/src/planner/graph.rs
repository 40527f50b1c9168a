//! The edges between nodes: needs, cycles, and twins that share a value.

use std::iter;

use foldhash::{HashMap, HashSet};
use hashbrown::{HashTable, hash_table::Entry};
use sutler_pack::hash::ContentId;

use super::{
    Effect, Failure, Planner,
    node::{Footprint, Id, Node, Plan, State, Step, Tenure},
    urgency::NO_FAMILY,
};
use crate::memory::MAIN;

/// For each content, the node that loads it. The key is in the node.
pub(super) type Twins = HashTable<Id>;

fn hash(content: ContentId) -> u64 {
    u128::from_le_bytes(content.0) as u64
}

/// What a progress bar needs to know of a node.
pub(crate) struct Member {
    pub(crate) id: Id,
    pub(crate) size: u64,
    /// Its size and needs are known.
    pub(crate) exact: bool,
}

impl Planner {
    /// The nodes that this one needs. A twin's are those of the node whose value it takes.
    pub(crate) fn needs(&self, id: Id) -> &[Id] {
        self.node(self.twin_of(id).unwrap_or(id)).needs()
    }

    /// The node whose value this one takes.
    pub(crate) fn twin_of(&self, id: Id) -> Option<Id> {
        self.node(id).work.as_ref().filter(|work| work.twin).map(|work| work.needs[0])
    }

    /// The node's own bytes, while it is ready.
    pub(crate) fn footprint(&self, id: Id) -> Footprint {
        self.node(id).footprint()
    }

    /// Whether a handle, a parent or a prefetch claims the node.
    pub(crate) fn is_claimed(&self, id: Id) -> bool {
        self.node(id).is_claimed()
    }

    /// How many prefetches want the node.
    pub(crate) fn wants(&self, id: Id) -> usize {
        self.node(id).work.as_ref().map_or(0, |work| work.claims.keys(|claim| !claim.pins).len())
    }

    /// The node and all that it needs, each once.
    pub(crate) fn members(&self, root: Id) -> impl Iterator<Item = Member> {
        reach(root, |id| self.needs(id)).into_iter().map(|id| {
            let node = self.node(id);
            let exact =
                node.state.has_ended() || node.work.as_ref().is_some_and(|work| work.plan.exact);
            Member { id, size: node.size(), exact }
        })
    }

    /// Records what a job found out, and has the node wait for its needs.
    pub(super) fn plan(&mut self, id: Id, plan: Plan, needs: Vec<Id>, strict: usize) {
        self.enter(id, State::Blocked);
        self.node_mut(id).set_size(plan.size);
        if self.offered(id).is_some_and(|offered| Some(offered) != plan.content) {
            self.release_twins(id);
        }
        let work = self.work(id);
        work.plan = plan;
        let content = plan.content.filter(|_| !work.unshared);
        if let Some(twin) = self.offer(id, content)
            && self.path_back(id, &[twin]).is_none()
        {
            return self.follow(id, twin);
        }
        if let Some(path) = self.path_back(id, &needs) {
            return self.fail(id, Failure::Cycle(path));
        }
        if needs.is_empty() {
            return self.set_needs(id, needs, 0);
        } else if self.work(id).family == NO_FAMILY {
            let family = self.next_serial();
            self.work(id).family = family;
            self.unweighed.insert(family);
        }
        self.set_needs(id, needs, strict);
    }

    /// Moves a blocked node on if all its needs have ended.
    pub(super) fn unblock(&mut self, id: Id) {
        loop {
            let work = self.work(id);
            let Some(&need) = work.needs.get(work.ended) else { break };
            let strict = work.ended < work.strict;
            match self.state(need) {
                State::Failed if strict => return self.fail(id, Failure::Need(need)),
                State::Failed | State::Ready => self.work(id).ended += 1,
                _ => return,
            }
        }
        match self.twin_of(id) {
            None => self.enter(id, State::Queued(Step::Read)),
            Some(twin) if self.offered(twin) == self.work(id).plan.content => {
                self.share(id, twin);
                self.marked.push_back(id);
            }
            Some(_) => self.unshare(id),
        }
    }

    /// Has the twins that wait for the node load on their own. Their edges to it would look like cycles.
    pub(super) fn release_twins(&mut self, id: Id) {
        let twins = self.parents(id).filter(|parent| self.twin_of(*parent).is_some());
        twins.collect::<Vec<_>>().into_iter().for_each(|twin| self.unshare(twin));
    }

    /// Has a node load on its own, because its twin failed or has a value that depends on its name.
    fn unshare(&mut self, id: Id) {
        self.forget(id);
        self.work(id).unshared = true;
        self.enter(id, State::Queued(Step::Describe));
        self.marked.push_back(id);
    }

    pub(super) fn built(
        &mut self,
        id: Id,
        footprint: Footprint,
        content: Option<ContentId>,
        mut needs: Vec<Id>,
        used: usize,
    ) {
        // Content that was cooked on demand, or read without a plan, is known only now.
        let twin = self.offer(id, content);
        match twin {
            Some(twin) if self.state(twin) == State::Ready => return self.share(id, twin),
            Some(twin) if self.path_back(id, &[twin]).is_none() => {
                self.enter(id, State::Blocked);
                self.work(id).plan.content = content;
                return self.follow(id, twin);
            }
            _ => {}
        }
        // A need that the loader did without may be having another try, and may even need this node.
        let asked = needs.len();
        let used = needs[..used].iter().filter(|need| self.state(**need).has_ended()).count();
        needs.retain(|need| self.state(*need).has_ended());
        if needs.len() < asked {
            self.node_mut(id).tenure = Tenure::Doomed;
        }
        self.set_needs(id, needs, used);
        self.node_mut(id).set_footprint(footprint);
        self.effects.push(Effect::Ready(id));
        self.become_ready(id);
    }

    /// Has the node take its value from `twin`.
    pub(super) fn follow(&mut self, id: Id, twin: Id) {
        self.set_needs(id, vec![twin], 0);
        self.work(id).twin = true;
    }

    pub(super) fn share(&mut self, id: Id, from: Id) {
        self.follow(id, from);
        self.effects.push(Effect::Shared { id, from });
        self.become_ready(id);
    }

    fn become_ready(&mut self, id: Id) {
        let needs = || self.node(id).needs().iter().map(|need| self.node(*need));
        let bytes = |need: &Node| {
            need.footprint()
                .bytes_in(MAIN)
                .saturating_add(need.work.as_ref().map_or(0, |work| work.needs_bytes))
        };
        let needs_bytes = needs().map(bytes).fold(0, u64::saturating_add);
        // Cached, it would keep the failure from ever being tried again.
        if needs().any(|need| need.state == State::Failed || need.tenure == Tenure::Doomed) {
            self.node_mut(id).tenure = Tenure::Doomed;
        }
        let work = self.work(id);
        work.needs_bytes = needs_bytes;
        // It keeps its family, or else each later one could evict it, and be evicted in turn.
        let family = work.family;
        if family != NO_FAMILY {
            self.unweighed.remove(&family);
        }
        self.enter(id, State::Ready);
        if self.used(id).iter().any(|need| self.is_stale(*need)) {
            self.stale.insert(id);
        }
    }

    /// Replaces the node's needs, keeping the first of any that repeat. The first `strict` are strict.
    pub(super) fn set_needs(&mut self, id: Id, mut needs: Vec<Id>, strict: usize) {
        if needs.is_empty() && self.node(id).needs().is_empty() {
            return;
        }
        let strict = needs[..strict].iter().collect::<HashSet<_>>().len();
        let mut seen = HashSet::default();
        needs.retain(|need| seen.insert(*need));
        self.set_linked(id, false);
        let work = self.work(id);
        (work.needs, work.strict, work.ended, work.twin, work.needs_bytes) =
            (needs, strict, 0, false, 0);
        self.set_linked(id, true);
    }

    /// Adds or removes the node's claims on its needs, as pins or wants by its state.
    pub(super) fn set_linked(&mut self, id: Id, linked: bool) {
        let Some(work) = &self.node(id).work else { return };
        let (want, holds) = ((work.urgency, id), self.state(id).holds_needs());
        self.for_each_need(id, |need| match (holds, linked) {
            (true, true) => need.holders += 1,
            (true, false) => need.holders -= 1,
            (false, true) => _ = need.work_mut().wanted_by.insert(want),
            (false, false) => _ = need.work_mut().wanted_by.remove(&want),
        });
    }

    /// Changes each of the node's needs, and marks it.
    pub(super) fn for_each_need(&mut self, id: Id, mut change: impl FnMut(&mut Node)) {
        for at in 0..self.node(id).needs().len() {
            let need = self.node(id).needs()[at];
            change(self.node_mut(need));
            self.marked.push_back(need);
        }
    }

    /// Has those who wait for the node look again, now that it has ended or no longer has.
    pub(super) fn tell_parents(&mut self, id: Id) {
        if self.node(id).work.as_ref().is_none_or(|work| work.wanted_by.is_empty()) {
            return;
        }
        let parents: Vec<_> = self.parents(id).collect();
        if !self.state(id).has_ended() {
            for &parent in &parents {
                self.enter(parent, State::Blocked);
                self.work(parent).ended = 0;
            }
        }
        self.marked.extend(parents);
    }

    /// The nodes that need this one and are not admitted yet.
    fn parents(&self, id: Id) -> impl Iterator<Item = Id> {
        self.node(id).work.iter().flat_map(|work| &work.wanted_by).map(|(_, parent)| *parent)
    }

    /// The content for which others may take the node's value.
    pub(super) fn offered(&self, id: Id) -> Option<ContentId> {
        Some(self.node(id).content).filter(|content| *content != ContentId::default())
    }

    /// Offers the node's value to nodes with this content, in place of any earlier offer of its own. If
    /// another node's is offered already, that one stays, and is returned.
    pub(super) fn offer(&mut self, id: Id, content: Option<ContentId>) -> Option<Id> {
        if self.offered(id) == content {
            return None;
        }
        if let Some(old) = self.offered(id)
            && let Ok(entry) = self.twins.find_entry(hash(old), |other| *other == id)
        {
            entry.remove();
            self.node_mut(id).content = ContentId::default();
        }
        let (content, content_of) = (content?, |id: &Id| self.nodes[*id as usize].content);
        match self.twins.entry(
            hash(content),
            |other| content_of(other) == content,
            |id| hash(content_of(id)),
        ) {
            Entry::Occupied(twin) => return Some(*twin.get()),
            Entry::Vacant(place) => place.insert(id),
        };
        self.node_mut(id).content = content;
        None
    }

    /// The path from one of `needs` back to `id`, if `id` needing them would close a cycle.
    fn path_back(&self, id: Id, needs: &[Id]) -> Option<Vec<Id>> {
        if needs.is_empty() {
            return None;
        }
        let below = |at| match self.state(at) {
            _ if at == id => needs,
            State::Ready => &[],
            _ => self.node(at).needs(),
        };
        let down = || walk(id, |at| below(at).iter().copied());
        // Searching both ways in step costs only the smaller side, so joining the pieces of a chain is
        // cheap in any order. With a cycle, the way down ends at `id` and the way up passes a need.
        let is_need: HashSet<_> = needs.iter().collect();
        let mut both_ways = walk(id, |at| self.parents(at)).zip(down());
        if !is_need.contains(&id)
            && !both_ways.any(|((_, above), (_, below))| is_need.contains(&above) || below == id)
        {
            return None;
        }
        let mut came_from = HashMap::default();
        down().for_each(|(from, to)| _ = came_from.entry(to).or_insert(from));
        let before = |at: &Id| Some(came_from[at]).filter(|from| *from != id);
        let mut path: Vec<_> = iter::successors(Some(id), before).collect();
        path.reverse();
        Some(path)
    }
}

/// Each edge that `next` leads to from `root`, once, found only when it is asked for.
fn walk<I: Iterator<Item = Id>>(
    root: Id,
    next: impl Fn(Id) -> I,
) -> impl Iterator<Item = (Id, Id)> {
    let (mut open, mut seen) = (vec![(root, next(root))], HashSet::from_iter([root]));
    iter::from_fn(move || {
        loop {
            let (from, rest) = open.last_mut()?;
            let Some(edge @ (_, to)) = rest.next().map(|to| (*from, to)) else {
                open.pop();
                continue;
            };
            open.extend(seen.insert(to).then(|| (to, next(to))));
            return Some(edge);
        }
    })
}

/// `root` and every node that `next` leads to from it, each once.
pub(crate) fn reach<'a>(root: Id, next: impl Fn(Id) -> &'a [Id]) -> Vec<Id> {
    let mut found = vec![root];
    let mut seen = HashSet::from_iter([root]);
    let mut at = 0;
    while let Some(&id) = found.get(at) {
        found.extend(next(id).iter().filter(|need| seen.insert(**need)));
        at += 1;
    }
    found
}
