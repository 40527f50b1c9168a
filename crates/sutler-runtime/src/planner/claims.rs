//! The claims on one node, of which a crowd of sprites can make thousands.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{node::Claim, urgency::Urgency};

/// Up to this many claims are searched in turn.
const FEW: usize = 16;

pub(super) enum Claims {
    Few(Vec<(u32, Claim)>),
    Many(Box<Many>),
}

#[derive(Default)]
pub(super) struct Many {
    by_key: HashMap<u32, Claim>,
    orders: [BTreeSet<(Urgency, u32)>; 3],
}

impl Default for Claims {
    fn default() -> Self {
        Self::Few(Vec::new())
    }
}

impl Many {
    /// Where a claim is in each order: if no deadline were at risk, if all were, and if it stands for a pin.
    fn places(key: u32, claim: Claim) -> [Option<(Urgency, u32)>; 3] {
        let calm = Claim { only_keeps: true, ..claim };
        let [calm, at_risk] = [calm, claim].map(|it| (Urgency::of_claim(it, u64::MAX, 0), key));
        [Some(calm), Some(at_risk), (claim.pins && !claim.waited).then_some(calm)]
    }

    fn set(&mut self, key: u32, claim: Option<Claim>) -> Option<Claim> {
        let old = self.by_key.remove(&key);
        for (order, place) in
            self.orders.iter_mut().zip(old.into_iter().flat_map(|old| Self::places(key, old)))
        {
            place.iter().for_each(|place| _ = order.remove(place));
        }
        for (order, place) in
            self.orders.iter_mut().zip(claim.into_iter().flat_map(|new| Self::places(key, new)))
        {
            order.extend(place);
        }
        self.by_key.extend(claim.map(|claim| (key, claim)));
        old
    }
}

impl Claims {
    pub(super) fn is_empty(&self) -> bool {
        match self {
            Self::Few(few) => few.is_empty(),
            Self::Many(many) => many.by_key.is_empty(),
        }
    }

    pub(super) fn get(&self, key: u32) -> Option<Claim> {
        match self {
            Self::Few(few) => few.iter().find(|(other, _)| *other == key).map(|(_, claim)| *claim),
            Self::Many(many) => many.by_key.get(&key).copied(),
        }
    }

    /// Adds, replaces or withdraws the claim called `key`, and gives what it was.
    pub(super) fn set(&mut self, key: u32, claim: Option<Claim>) -> Option<Claim> {
        let few = match self {
            Self::Few(few) => few,
            Self::Many(many) => return many.set(key, claim),
        };
        let old = few.iter().position(|(other, _)| *other == key).map(|at| few.swap_remove(at).1);
        few.extend(claim.map(|claim| (key, claim)));
        if few.len() > FEW {
            let mut many = Box::<Many>::default();
            few.drain(..).for_each(|(key, claim)| _ = many.set(key, Some(claim)));
            *self = Self::Many(many);
        }
        old
    }

    /// The keys of those that `pick` is true for.
    pub(super) fn keys(&self, pick: impl Fn(&Claim) -> bool) -> Vec<u32> {
        let picked = |(key, claim): (&u32, &Claim)| pick(claim).then_some(*key);
        match self {
            Self::Few(few) => few.iter().filter_map(|(key, claim)| picked((key, claim))).collect(),
            Self::Many(many) => many.by_key.iter().filter_map(picked).collect(),
        }
    }

    pub(super) fn withdraw_all(&mut self, pick: impl Fn(&Claim) -> bool) {
        self.keys(pick).into_iter().for_each(|key| _ = self.set(key, None));
    }

    /// Visits enough of them to know the node's urgency, at any horizon.
    pub(super) fn for_each_decisive(&self, mut visit: impl FnMut(Claim)) {
        match self {
            Self::Few(few) => few.iter().for_each(|(_, claim)| visit(*claim)),
            Self::Many(many) => {
                let firsts = many.orders.iter().filter_map(BTreeSet::first);
                firsts.for_each(|(_, key)| visit(many.by_key[key]));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::planner::node::Work;

    #[test]
    fn many_claims_give_the_urgency_that_a_plain_list_does() {
        let (mut rng, mut work) = (fastrand::Rng::with_seed(1), Work::default());
        let mut plain = HashMap::default();
        for step in 0..20_000 {
            let claim = Claim {
                pins: rng.u8(..40) == 0,
                waited: rng.u8(..200) == 0,
                priority: rng.i32(-50..2),
                deadline: rng.bool().then(|| rng.u64(..100)),
                only_keeps: rng.u8(..4) == 0,
            };
            // As in the manager, a wait has no deadline.
            let claim = Some(Claim { deadline: claim.deadline.filter(|_| !claim.waited), ..claim });
            let (key, claim) = (rng.u32(..60), claim.filter(|_| rng.u8(..3) > 0));
            assert_eq!(work.claims.set(key, claim), plain.remove(&key));
            plain.extend(claim.map(|claim| (key, claim)));
            let mut model = Work::default();
            model.claims = Claims::Few(plain.clone().into_iter().collect());
            let (pinned, horizon) = (rng.bool(), rng.u64(..10));
            assert_eq!(
                Urgency::of(&work, pinned, horizon),
                Urgency::of(&model, pinned, horizon),
                "{step}"
            );
        }
        assert!(matches!(work.claims, Claims::Many(_)));
    }
}
