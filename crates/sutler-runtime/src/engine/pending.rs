//! What is known about a load between its jobs, and the plan that follows from it.

use std::panic::{self, AssertUnwindSafe};

use sutler_pack::{Entry, Lifetime, hash::ContentId};

use crate::{
    Block, Cost, LoadError, Memory,
    memory::{PoolId, rounded},
    mounts::Located,
    planner::{Footprint, Id, Plan},
    store::{Pin, Type, Value},
};

pub(super) struct Pending {
    pub(super) located: Located,
    /// The entry that cooking made of an estimate.
    pub(super) cooked: Option<Entry>,
    pub(super) cost: Cost,
    /// The pool that `cost` names.
    pub(super) pool: Option<PoolId>,
    /// The entry's needs, and then those that the loader asked for.
    pub(super) needs: Vec<Id>,
    pub(super) declared: usize,
    /// A slot that has the blocks already, and the value that it had them in.
    pub(super) lender: Option<(Pin, Value)>,
    pub(super) keeps_a_block: bool,
    pub(super) blocks: Option<Vec<Block>>,
    /// The memory that it was admitted with, while it waits for a job to build it.
    pub(super) admitted: Option<Memory>,
    /// What earlier runs lacked.
    pub(super) extra: u64,
    pub(super) alone: bool,
    pub(super) in_order: bool,
    /// Identifies its entry and its type.
    pub(super) content: Option<ContentId>,
    /// Its value depends on its name, and so is not for others with equal content.
    pub(super) uses_name: bool,
}

impl Pending {
    pub(super) fn new(located: Located) -> Box<Self> {
        Box::new(Self {
            located,
            cooked: None,
            cost: Cost::default(),
            pool: None,
            needs: Vec::new(),
            declared: 0,
            lender: None,
            keeps_a_block: false,
            blocks: None,
            admitted: None,
            extra: 0,
            alone: false,
            in_order: false,
            content: None,
            uses_name: false,
        })
    }

    pub(super) fn entry(&self) -> Option<&Entry> {
        self.cooked.as_ref().or(self.located.found.entry())
    }

    /// Whether its source has to be asked for anything.
    pub(super) fn must_fetch(&self) -> bool {
        let is_empty = self.entry().is_some_and(|entry| entry.blocks().len() == 0);
        self.blocks.is_none() && self.lender.is_none() && !is_empty
    }

    /// Works out what follows from the entry, once that is known, for a value of type `of`.
    pub(super) fn assess(&mut self, of: &Type) -> Result<(), LoadError> {
        let Some(entry) = self.entry() else { return Ok(()) };
        let content = u128::from_le_bytes(entry.content().0) ^ of.salt();
        self.cost = panic::catch_unwind(AssertUnwindSafe(|| (of.cost)(entry)))
            .map_err(|panic| LoadError::from_panic("its loader", &*panic))?;
        self.content = Some(ContentId(content.to_le_bytes()));
        // The planner takes a named pool to be another than the main one.
        if let Some((_, bytes)) = self.cost.pool.take_if(|(name, _)| *name == "main") {
            self.cost.heap = self.cost.heap.saturating_add(bytes);
        }
        Ok(())
    }

    /// What the value takes beside the blocks.
    fn value_bytes(&self) -> u64 {
        rounded(self.cost.heap).saturating_add(rounded(self.cost.buffers))
    }

    /// What the loader may take beside the blocks.
    pub(super) fn loader_bytes(&self) -> u64 {
        self.value_bytes().saturating_add(self.cost.scratch)
    }

    pub(super) fn plan(&self) -> Plan {
        let found = &self.located.found;
        let must_read = self.must_fetch();
        let (mut kept, mut dropped) = (0u64, 0u64);
        match self.entry() {
            _ if !must_read => {}
            None => dropped = rounded(found.size()),
            Some(entry) => entry.blocks().for_each(|block| {
                let stays = self.cost.keeps_blocks && block.lifetime != Lifetime::Discard;
                let sum = if stays { &mut kept } else { &mut dropped };
                *sum = sum.saturating_add(rounded(block.len));
            }),
        }
        let reading = |bytes| if must_read { bytes } else { 0 };
        let scratch = [dropped, reading(found.scratch), self.cost.scratch, self.extra];
        Plan {
            content: self.content.filter(|_| !self.uses_name),
            size: self.entry().map_or_else(|| found.size(), Entry::size),
            footprint: Footprint {
                main: kept.saturating_add(self.value_bytes()),
                other: self.pool.zip(self.cost.pool.map(|(_, bytes)| bytes)),
            },
            scratch: scratch.into_iter().fold(0, u64::saturating_add),
            batch_scratch: reading(found.batch_scratch),
            // The mount goes in the top bits, so that a batch is rarely from two.
            position: u64::from(self.located.layer.mount) << 56 | found.position & (u64::MAX >> 8),
            // More than a whole batch keeps even a node with no effort from joining it.
            effort: if self.alone { Plan::ALONE + 1 } else { found.effort.max(Plan::ALONE / 256) },
            in_order: self.in_order,
            exact: self.entry().is_some(),
        }
    }
}
