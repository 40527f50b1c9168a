//! The memory that one job may use.

use std::{fmt, ops::Range, sync::Arc};

use sutler_pack::Size;

use super::{Block, Buffer, Charge, Heap, Ledger, Mapping, Reservation, block::Owner, rounded};
use crate::LoadError;

/// A job went past its reservation and the budget has no room at hand. The job is run again with
/// this many more bytes, so a low estimate costs time and never breaks the budget.
#[derive(Debug)]
pub(crate) struct Shortage(pub(crate) u64);

impl fmt::Display for Shortage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the budget is {} short", Size(self.0))
    }
}

impl std::error::Error for Shortage {}

/// The room that the planner reserved for a job, from which the job takes its buffers.
///
/// A job may take more while the budget has room. Once it has none, a call fails with an error that,
/// passed on unchanged, has the job run again with a larger reservation.
pub struct Memory {
    heap: Arc<Owner>,
    reservation: Reservation,
    /// Saves the blocks of one batch an allocation each.
    last_mapping: Option<Arc<Owner>>,
    shortage: u64,
}

impl Memory {
    /// An empty reservation on a new heap.
    pub(crate) fn new(ledger: &Arc<Ledger>) -> Self {
        let reservation = ledger.reserve(0).expect("nothing always fits");
        Self {
            heap: Arc::new(Owner::Heap(Heap::new(ledger.clone()))),
            reservation,
            last_mapping: None,
            shortage: 0,
        }
    }

    /// Memory on the same heap that spends `reservation`.
    pub(crate) fn with(&self, reservation: Reservation) -> Self {
        Self { heap: self.heap.clone(), reservation, last_mapping: None, shortage: 0 }
    }

    pub(crate) fn heap(&self) -> &Heap {
        let Owner::Heap(heap) = &*self.heap else { unreachable!("memory is made with a heap") };
        heap
    }

    /// Moves up to `bytes` of the reservation into memory of its own.
    pub(crate) fn split(&mut self, bytes: u64) -> Self {
        let reservation = self.reservation.split(bytes);
        self.with(reservation)
    }

    /// How much the last refused call lacked, in case its error was not passed on.
    pub(crate) fn take_shortage(&mut self) -> u64 {
        std::mem::take(&mut self.shortage)
    }

    /// Whether there is a budget to stay inside.
    pub fn is_limited(&self) -> bool {
        self.heap().ledger.is_limited()
    }

    pub(crate) fn limit(&self) -> u64 {
        self.heap().ledger.limit()
    }

    /// Adds `bytes` to the reservation if the budget has them to spare.
    pub fn try_grow(&mut self, bytes: u64) -> bool {
        self.reservation.grow(bytes)
    }

    /// A new reservation of `bytes`, if the budget has them to spare.
    pub fn spare(&self, bytes: u64) -> Option<Self> {
        self.heap().ledger.reserve(bytes).map(|reservation| self.with(reservation))
    }

    fn cover(&mut self, bytes: u64) -> Result<(), LoadError> {
        let missing = bytes.saturating_sub(self.reservation.bytes());
        if missing == 0 || self.try_grow(missing) {
            return Ok(());
        }
        self.shortage = missing;
        Err(Shortage(missing).into())
    }

    /// A buffer of `len` bytes.
    pub fn buffer(&mut self, len: usize) -> Result<Buffer, LoadError> {
        let cost = rounded(len as u64);
        self.cover(cost)?;
        let buffer = Buffer::new(&self.heap, len)
            .map_err(|error| format!("the system refused {} of memory: {error}", Size(cost)))?;
        self.reservation.spend(cost);
        Ok(buffer)
    }

    /// A block that is a copy of `bytes`.
    pub fn copy(&mut self, bytes: &[u8]) -> Result<Block, LoadError> {
        let mut buffer = self.buffer(bytes.len())?;
        buffer.copy_from_slice(bytes);
        Ok(buffer.into())
    }

    /// A block that is `range` of `mapping`, with no copy.
    ///
    /// # Panics
    /// If the range is not inside the mapping.
    pub fn map(
        &mut self,
        mapping: &Arc<dyn Mapping>,
        range: Range<usize>,
    ) -> Result<Block, LoadError> {
        let cost = rounded(range.len() as u64);
        self.cover(cost)?;
        self.last_mapping.take_if(
            |last| !matches!(&**last, Owner::Mapped(last, _) if Arc::ptr_eq(last, mapping)),
        );
        if self.last_mapping.is_none() {
            self.last_mapping =
                Some(Arc::new(Owner::Mapped(mapping.clone(), self.heap().ledger.clone())));
        }
        let block = Block::mapped(self.last_mapping.as_ref().expect("it was just set"), range);
        self.reservation.spend(cost);
        self.heap().fit_budget();
        Ok(block)
    }

    /// Counts `bytes` that the caller is about to take from the global allocator.
    pub fn charge(&mut self, bytes: u64) -> Result<Charge, LoadError> {
        self.cover(bytes)?;
        let charge = self.reservation.split(bytes).into_charge();
        self.heap().fit_budget();
        Ok(charge)
    }
}
