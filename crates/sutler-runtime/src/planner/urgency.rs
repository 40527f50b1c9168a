//! The order in which nodes are served.

use std::cmp::Reverse;

use super::node::{Claim, Id, Step, Work};

/// The family of a node that has no needs and is needed by none.
pub(super) const NO_FAMILY: u32 = u32::MAX;

/// How soon a node is wanted. Less is sooner, and the fields compare in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Urgency {
    /// No thread or task is waiting for it.
    background: bool,
    /// Its deadline, once that is at risk.
    due: u64,
    priority: Reverse<i32>,
    only_wanted: bool,
    /// A node with needs lends them a number, so that families finish one by one in the order asked.
    pub(super) family: u32,
}

impl Urgency {
    /// Of a node that nothing wants.
    pub(super) const NONE: Self = Self {
        background: true,
        due: u64::MAX,
        priority: Reverse(i32::MIN),
        only_wanted: true,
        family: NO_FAMILY,
    };

    /// That of the most urgent claim on a node, its parents included.
    pub(super) fn of(work: &Work, pinned: bool, horizon: u64) -> Self {
        let claims = work.claims.iter().map(|(_, claim)| *claim);
        let plain_pin = pinned && !claims.clone().any(|claim| claim.pins && !claim.waited);
        let implied = (plain_pin || work.once).then_some(Claim { pins: true, ..Claim::default() });
        let own = claims.chain(implied).map(|claim| Self {
            background: !claim.waited,
            due: claim.deadline.filter(|due| *due <= horizon).unwrap_or(u64::MAX),
            priority: Reverse(claim.priority),
            only_wanted: !claim.pins,
            family: work.family,
        });
        own.chain(Self::inherited(work).map(|(urgency, _)| urgency)).min().unwrap_or(Self::NONE)
    }

    /// What a node has from its most urgent parent, and that parent.
    pub(super) fn inherited(work: &Work) -> Option<(Self, Id)> {
        let &(lent, parent) = work.wanted_by.first()?;
        // A twin has no family to lend.
        let family = if lent.family == NO_FAMILY { work.family } else { lent.family };
        Some((Self { family, ..lent }, parent))
    }

    pub(super) fn is_waited(self) -> bool {
        !self.background
    }
}

/// A node's place in a queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn {
    pub(super) urgency: Urgency,
    pub(super) step: Step,
    pub(super) position: u64,
    pub(super) id: Id,
}
