//! What the planner knows about one slot.

use std::collections::BTreeSet;

use sutler_pack::hash::ContentId;

use super::{
    claims::Claims,
    urgency::{NO_FAMILY, Urgency},
};
use crate::memory::{MAIN, PoolId};

/// A node's number, which is also its slot's.
pub(crate) type Id = u32;

/// The steps of a load. At equal urgency they are served in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Step {
    /// Run the loader on blocks that are in memory.
    Build,
    /// Learn the kind, edges and sizes.
    Describe,
    /// Bring the blocks into memory, and build too where that holds nothing else up.
    Read,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum State {
    #[default]
    Absent,
    Queued(Step),
    Running(Step),
    /// Some of its needs have not ended.
    Blocked,
    Ready,
    Failed,
}

impl State {
    /// Whether a node's needs are pinned by it. Until it is admitted they are only wanted, so two
    /// half-loaded parents cannot starve each other: the more urgent one takes the memory.
    pub(super) fn holds_needs(self) -> bool {
        matches!(
            self,
            Self::Running(Step::Read | Step::Build) | Self::Queued(Step::Build) | Self::Ready
        )
    }

    pub(crate) fn has_ended(self) -> bool {
        matches!(self, Self::Ready | Self::Failed)
    }
}

/// One party's say in how soon a node loads. Any claim also wants the node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Claim {
    /// It belongs to a handle, and replaces the default urgency of a pin.
    pub(crate) pins: bool,
    pub(crate) waited: bool,
    pub(crate) priority: i32,
    pub(crate) deadline: Option<u64>,
    /// It is on a ready node, and ends if that is evicted. Its deadline only says what goes first.
    pub(crate) only_keeps: bool,
}

impl Claim {
    /// What a handle says when it has said nothing.
    pub(crate) const PIN: Self =
        Self { pins: true, waited: false, priority: 0, deadline: None, only_keeps: false };
}

/// The bytes that a value takes while it is resident.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Footprint {
    pub(crate) main: u64,
    pub(crate) other: Option<(PoolId, u64)>,
}

impl Footprint {
    pub(crate) fn bytes_in(self, pool: PoolId) -> u64 {
        match self.other {
            _ if pool == MAIN => self.main,
            Some((other, bytes)) if other == pool => bytes,
            _ => 0,
        }
    }

    /// The pools that it is in. The main one is last, so that no room is made there for a node that is
    /// waiting for another pool, and that others may pass.
    pub(super) fn pools(self) -> impl Iterator<Item = PoolId> {
        self.other.map(|(pool, _)| pool).into_iter().chain([MAIN])
    }
}

/// What reading and building a node will take.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Plan {
    /// Nodes with equal content share one value.
    pub(crate) content: Option<ContentId>,
    /// The decoded length of its blocks, for progress.
    pub(crate) size: u64,
    pub(crate) footprint: Footprint,
    /// Bytes in the main pool that it takes only while it loads.
    pub(crate) scratch: u64,
    /// More such bytes, if it is read together with its neighbours.
    pub(crate) batch_scratch: u64,
    /// Its place in the order that is cheapest to read.
    pub(crate) position: u64,
    /// Its share of a batch, out of [`Plan::ALONE`].
    pub(crate) effort: u64,
    /// It was asked for among others that are stored in the same order.
    pub(crate) in_order: bool,
    /// Its sizes and needs are facts, not estimates.
    pub(crate) exact: bool,
}

impl Plan {
    /// The effort of a full batch: about as long as it takes to decode this many bytes, which bounds
    /// how long an urgent load waits for a worker.
    pub(crate) const ALONE: u64 = 2 << 20;

    /// The most that it takes from `pool` when it is read alone.
    pub(crate) fn peak_in(&self, pool: PoolId) -> u64 {
        self.footprint.bytes_in(pool).saturating_add(if pool == MAIN { self.scratch } else { 0 })
    }
}

/// When a ready node that nothing claims leaves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Tenure {
    /// When its room is needed.
    #[default]
    Cached,
    /// Never: it cannot be rebuilt.
    Made,
    /// At once.
    Doomed,
}

/// Kept small: a resident resource with no edges costs this and nothing more here.
#[derive(Default)]
pub(super) struct Node {
    pub(super) state: State,
    pub(super) tenure: Tenure,
    pub(super) pinned: bool,
    /// How many admitted or ready nodes need it.
    pub(super) holders: u32,
    size: u32,
    /// Its footprint in the main pool, in units of [`UNIT`].
    units: u32,
    /// The content that it is the twin of choice for; all zeros if none.
    pub(super) content: ContentId,
    pub(super) work: Option<Box<Work>>,
}

const UNIT: u64 = 16;

/// The rest of a node, there only while it is loading, has claims or has edges.
pub(super) struct Work {
    pub(super) urgency: Urgency,
    pub(super) claims: Claims,
    pub(super) once: bool,
    /// Unadmitted nodes that need it, most urgent first.
    pub(super) wanted_by: BTreeSet<(Urgency, Id)>,
    pub(super) needs: Vec<Id>,
    /// How many of the first `needs` fail it by failing; once it is ready, how many its value was made from.
    pub(super) strict: usize,
    /// How many of the first `needs` are known to have ended.
    pub(super) ended: usize,
    /// Its only need is a node with equal content, whose value it takes.
    pub(super) twin: bool,
    /// Sharing was tried and did not work out.
    pub(super) unshared: bool,
    /// While it waits for a named pool, no load may pass it.
    pub(super) bars_way: bool,
    pub(super) family: u32,
    pub(super) plan: Plan,
    pub(super) serial: u32,
    /// Its footprint in a pool other than the main one.
    other: Option<(PoolId, u64)>,
    /// Roughly what its needs, and theirs, take in memory.
    pub(super) needs_bytes: u64,
}

impl Default for Work {
    fn default() -> Self {
        Self {
            urgency: Urgency::NONE,
            claims: Claims::default(),
            once: false,
            wanted_by: BTreeSet::new(),
            needs: Vec::new(),
            strict: 0,
            ended: 0,
            twin: false,
            unshared: false,
            bars_way: false,
            family: NO_FAMILY,
            plan: Plan::default(),
            serial: 0,
            other: None,
            needs_bytes: 0,
        }
    }
}

impl Work {
    fn is_wanted(&self) -> bool {
        self.once || !self.claims.is_empty() || !self.wanted_by.is_empty()
    }
}

impl Node {
    /// Whether its value may not be taken away.
    pub(super) fn is_held(&self) -> bool {
        self.pinned || self.holders > 0
    }

    pub(super) fn is_claimed(&self) -> bool {
        self.is_held() || self.work.as_ref().is_some_and(|work| work.is_wanted())
    }

    pub(super) fn urgency(&self) -> Urgency {
        match &self.work {
            Some(work) => work.urgency,
            // Most loads are only pinned, and get their `Work` from the thread that starts them.
            None if self.state == State::Queued(Step::Describe) => Urgency::PINNED,
            None => Urgency::NONE,
        }
    }

    pub(super) fn work_mut(&mut self) -> &mut Work {
        let urgency = self.urgency();
        self.work.get_or_insert_with(|| Box::new(Work { urgency, ..Work::default() }))
    }

    pub(super) fn needs(&self) -> &[Id] {
        self.work.as_ref().map_or(&[], |work| &work.needs)
    }

    /// The decoded length of its blocks, up to 4 GiB.
    pub(super) fn size(&self) -> u64 {
        self.size.into()
    }

    pub(super) fn set_size(&mut self, size: u64) {
        self.size = size.try_into().unwrap_or(u32::MAX);
    }

    pub(super) fn footprint(&self) -> Footprint {
        Footprint {
            main: u64::from(self.units) * UNIT,
            other: self.work.as_ref().and_then(|work| work.other),
        }
    }

    pub(super) fn set_footprint(&mut self, footprint: Footprint) {
        self.units = footprint.main.div_ceil(UNIT).try_into().unwrap_or(u32::MAX);
        if footprint.other.is_some() || self.work.is_some() {
            self.work_mut().other = footprint.other;
        }
    }

    /// Frees the [`Work`] once it says nothing.
    pub(super) fn tidy(&mut self) {
        if matches!(self.state, State::Absent | State::Ready | State::Failed) {
            self.work
                .take_if(|work| !work.is_wanted() && work.needs.is_empty() && work.other.is_none());
        }
    }
}
