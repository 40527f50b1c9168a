//! What a simulated source holds.

use fastrand::Rng;
use sutler_pack::hash::ContentId;

use crate::{
    memory::PoolId,
    planner::{Footprint, Id, Plan},
};

/// The second pool.
pub(super) const GPU: PoolId = 1;

/// The truth about an entry and its loader, which the planner learns step by step.
#[derive(Clone, Debug, Default)]
pub(super) struct Asset {
    /// Equal in twins.
    pub(super) content: u32,
    pub(super) needs: Vec<Id>,
    /// The needs that only its loader finds.
    pub(super) hidden: Vec<Id>,
    /// It goes on without a need that fails, as a level does.
    pub(super) tolerant: bool,
    /// Its loader looks at its name, so a twin has another value and other hidden needs.
    pub(super) uses_name: bool,
    /// Its value holds handles to its needs.
    pub(super) pins_needs: bool,
    /// Its loader runs in the job that read its batch.
    pub(super) quick: bool,
    /// The bytes that its source asks for until it has cooked it.
    pub(super) estimate: Option<u64>,
    pub(super) footprint: Footprint,
    pub(super) scratch: u64,
    pub(super) position: u64,
    /// It may be read together with its neighbours.
    pub(super) batches: bool,
}

impl Asset {
    /// Up to a dozen assets. Some sets have cycles.
    pub(super) fn random_set(rng: &mut Rng) -> Vec<Self> {
        let (count, cyclic, most_needs) = (rng.u32(1..=12), rng.u8(..4) == 0, rng.usize(1..=3));
        let mut assets: Vec<Self> = Vec::new();
        for id in 0..count {
            let needs = |rng: &mut Rng, most| -> Vec<Id> {
                let among = if cyclic { count } else { id };
                (0..rng.usize(..=most)).filter_map(|_| rng.choice(0..among)).collect()
            };
            let bytes = |rng: &mut Rng| 16 * rng.u64(..8);
            let mut asset = match rng.choice(&assets) {
                Some(twin) if rng.u8(..4) == 0 => twin.clone(),
                _ => Self {
                    content: id,
                    needs: needs(rng, most_needs),
                    hidden: if rng.u8(..4) == 0 { needs(rng, 2) } else { Vec::new() },
                    tolerant: rng.u8(..4) == 0,
                    uses_name: rng.u8(..4) == 0,
                    pins_needs: rng.bool(),
                    quick: rng.bool(),
                    footprint: Footprint {
                        main: bytes(rng),
                        other: (rng.u8(..5) == 0).then(|| (GPU, bytes(rng))),
                    },
                    scratch: bytes(rng),
                    ..Self::default()
                },
            };
            if asset.uses_name {
                asset.hidden = needs(rng, 2);
            }
            asset.estimate = (rng.u8(..4) == 0).then(|| bytes(rng));
            (asset.position, asset.batches) = (rng.u64(..8), rng.bool());
            assets.push(asset);
        }
        assets
    }

    pub(super) fn all_needs(&self) -> impl Iterator<Item = Id> {
        self.needs.iter().chain(&self.hidden).copied()
    }

    /// The bytes of the main pool that reading and building it takes.
    pub(super) fn peak(&self) -> u64 {
        self.footprint.main + self.scratch
    }

    pub(super) fn content_id(&self) -> ContentId {
        ContentId::of(&self.content.to_le_bytes())
    }

    /// The plan that follows from the truth, or else from the `estimate`.
    pub(super) fn plan(&self, estimate: Option<u64>) -> Plan {
        let effort = if self.batches { Plan::ALONE / 4 } else { Plan::ALONE };
        let base = Plan { position: self.position, effort, ..Plan::default() };
        match estimate {
            Some(scratch) => Plan { scratch, ..base },
            None => Plan {
                content: Some(self.content_id()),
                footprint: self.footprint,
                scratch: self.scratch,
                exact: true,
                ..base
            },
        }
    }
}
