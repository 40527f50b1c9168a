//! The order in which nodes are served.

use super::node::{Claim, Id, Step, Work};

/// The family of a node that has no needs and is needed by none.
pub(super) const NO_FAMILY: u32 = u32::MAX;

/// How soon a node is wanted. Less is sooner.
///
/// It is compared more than anything else, so it is one number. From the top, its bits say:
/// - 1: no thread or task is waiting for it;
/// - 1: it has no deadline that is at risk;
/// - 94: if it has one, that deadline and then its rank, and otherwise its rank and then the deadline
///   of a claim that does not pin. The rank is how far its priority is below the highest, and then
///   whether it is only wanted;
/// - 32: its family. A node with needs lends them a number, so that families finish one by one, in the
///   order in which they were asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Urgency(u128);

impl Urgency {
    /// Of a node that nothing wants.
    pub(super) const NONE: Self = Self(u128::MAX);

    /// Of a node that is pinned and nothing more.
    pub(super) const PINNED: Self = Self::of_claim(Claim::PIN, 0, NO_FAMILY);

    pub(super) const fn of_claim(claim: Claim, horizon: u64, family: u32) -> Self {
        const NEVER: u64 = u64::MAX >> 3;
        let rank = (i32::MAX.abs_diff(claim.priority) as u128) << 1 | !claim.pins as u128;
        let order = match claim.deadline {
            Some(due) if due < NEVER && due <= horizon && !claim.only_keeps => {
                (due as u128) << 33 | rank
            }
            Some(due) if due < NEVER && !claim.pins => 1 << 94 | rank << 61 | due as u128,
            _ => 1 << 94 | rank << 61 | NEVER as u128,
        };
        Self((!claim.waited as u128) << 127 | order << 32 | family as u128)
    }

    /// That of the most urgent claim on a node, its parents included.
    pub(super) fn of(work: &Work, pinned: bool, horizon: u64) -> Self {
        let mut urgency = Self::inherited(work).map_or(Self::NONE, |(urgency, _)| urgency);
        let mut plain_pin = pinned;
        work.claims.for_each_decisive(|claim| {
            plain_pin &= !claim.pins || claim.waited;
            urgency = urgency.min(Self::of_claim(claim, horizon, work.family));
        });
        if plain_pin || work.once {
            urgency = urgency.min(Self::of_claim(Claim::PIN, horizon, work.family));
        }
        urgency
    }

    /// What a node has from its most urgent parent, and that parent.
    pub(super) fn inherited(work: &Work) -> Option<(Self, Id)> {
        let &(lent, parent) = work.wanted_by.first()?;
        // A twin has no family to lend.
        let family = if lent.family() == NO_FAMILY { work.family } else { lent.family() };
        Some((Self(lent.0 >> 32 << 32 | u128::from(family)), parent))
    }

    pub(super) fn family(self) -> u32 {
        self.0 as u32
    }

    pub(super) fn is_waited(self) -> bool {
        self.0 >> 127 == 0
    }

    pub(super) fn is_at_risk(self) -> bool {
        self.0 >> 126 & 1 == 0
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
