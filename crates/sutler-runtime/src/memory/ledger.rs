//! Counts the bytes in each pool of the budget.
//!
//! Every counted byte is owned by a value that returns it when dropped, so the count cannot drift.

use std::sync::{Arc, OnceLock};

use crate::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

/// A pool's place in the budget.
pub(crate) type PoolId = usize;

/// The pool of blocks and of values on the CPU.
pub(crate) const MAIN: PoolId = 0;

/// Wakes a worker when memory that it waits for may have come free.
#[derive(Default)]
struct Alarm {
    set: AtomicBool,
    ring: OnceLock<Box<dyn Fn() + Send + Sync>>,
}

/// All the pools.
pub(crate) struct Budget {
    pools: Vec<Arc<Ledger>>,
    alarm: Arc<Alarm>,
}

impl Budget {
    pub(crate) fn new() -> Self {
        let mut budget = Self { pools: Vec::new(), alarm: Arc::default() };
        budget.find_or_add("main");
        budget
    }

    pub(crate) fn pools(&self) -> &[Arc<Ledger>] {
        &self.pools
    }

    pub(crate) fn find_or_add(&mut self, name: &str) -> PoolId {
        self.pools.iter().position(|pool| pool.name == name).unwrap_or_else(|| {
            let [used, outside, leaving, peak] = Default::default();
            let (name, limit, alarm) = (name.into(), u64::MAX.into(), self.alarm.clone());
            self.pools.push(Arc::new(Ledger { name, limit, used, outside, leaving, peak, alarm }));
            self.pools.len() - 1
        })
    }

    pub(crate) fn on_relief(&self, ring: impl Fn() + Send + Sync + 'static) {
        let _ = self.alarm.ring.set(Box::new(ring));
    }

    /// Has the next release in any pool call back. Call it before the look that finds no room.
    pub(crate) fn await_relief(&self) {
        self.alarm.set.store(true, SeqCst);
    }
}

/// One pool's counts.
pub(crate) struct Ledger {
    pub(crate) name: String,
    limit: AtomicU64,
    used: AtomicU64,
    /// The part of `used` that is real memory outside the block heap.
    outside: AtomicU64,
    /// The part of `used` that is unloaded, and freed once no view can see it.
    leaving: AtomicU64,
    peak: AtomicU64,
    alarm: Arc<Alarm>,
}

impl Ledger {
    /// `u64::MAX` stands for no limit.
    pub(crate) fn limit(&self) -> u64 {
        self.limit.load(SeqCst)
    }

    pub(crate) fn is_limited(&self) -> bool {
        self.limit() < u64::MAX
    }

    pub(crate) fn set_limit(&self, limit: u64) {
        self.limit.store(limit, SeqCst);
    }

    pub(crate) fn used(&self) -> u64 {
        self.used.load(SeqCst)
    }

    pub(crate) fn outside(&self) -> u64 {
        self.outside.load(SeqCst)
    }

    pub(crate) fn leaving(&self) -> u64 {
        self.leaving.load(SeqCst)
    }

    pub(crate) fn peak(&self) -> u64 {
        self.peak.load(SeqCst)
    }

    pub(crate) fn room(&self) -> u64 {
        self.limit().saturating_sub(self.used())
    }

    /// How many bytes must still be unloaded before `bytes` more can fit.
    pub(crate) fn shortfall(&self, bytes: u64) -> u64 {
        let leaving = self.leaving();
        self.used().saturating_sub(leaving).saturating_add(bytes).saturating_sub(self.limit())
    }

    /// Reserves `bytes` if they fit.
    pub(crate) fn reserve(self: &Arc<Self>, bytes: u64) -> Option<Reservation> {
        let mut reservation = Reservation { ledger: self.clone(), bytes: 0 };
        reservation.grow(bytes).then_some(reservation)
    }

    /// Notes that `bytes` will be freed before the result is dropped.
    pub(crate) fn leave(self: &Arc<Self>, bytes: u64) -> Leaving {
        self.leaving.fetch_add(bytes, SeqCst);
        Leaving { ledger: self.clone(), bytes }
    }

    pub(super) fn add_outside(&self, bytes: u64) {
        self.outside.fetch_add(bytes, SeqCst);
    }

    pub(super) fn release_outside(&self, bytes: u64) {
        self.outside.fetch_sub(bytes, SeqCst);
        self.release(bytes);
    }

    pub(super) fn release(&self, bytes: u64) {
        if bytes > 0 {
            self.used.fetch_sub(bytes, SeqCst);
            self.ring();
        }
    }

    fn ring(&self) {
        if self.alarm.set.load(SeqCst)
            && self.alarm.set.swap(false, SeqCst)
            && let Some(ring) = self.alarm.ring.get()
        {
            ring();
        }
    }
}

/// Room in a pool that nothing fills yet.
pub(crate) struct Reservation {
    ledger: Arc<Ledger>,
    bytes: u64,
}

impl Reservation {
    pub(crate) fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Adds `bytes` if they fit.
    pub(crate) fn grow(&mut self, bytes: u64) -> bool {
        let ledger = &self.ledger;
        let add =
            |used: u64| used.checked_add(bytes).filter(|sum| bytes == 0 || *sum <= ledger.limit());
        let Ok(before) = ledger.used.fetch_update(SeqCst, SeqCst, add) else { return false };
        ledger.peak.fetch_max(before + bytes, SeqCst);
        self.bytes += bytes;
        true
    }

    /// Hands up to `bytes` to an owner that will release them itself, and says how many that was.
    pub(super) fn spend(&mut self, bytes: u64) -> u64 {
        let spent = bytes.min(self.bytes);
        self.bytes -= spent;
        spent
    }

    /// Moves up to `bytes` into a reservation of their own.
    pub(crate) fn split(&mut self, bytes: u64) -> Self {
        Self { ledger: self.ledger.clone(), bytes: self.spend(bytes) }
    }

    /// Notes that the room is now filled by memory that Sutler does not manage.
    pub(crate) fn into_charge(mut self) -> Charge {
        self.ledger.add_outside(self.bytes);
        Charge { ledger: self.ledger.clone(), bytes: self.spend(u64::MAX) }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.ledger.release(self.bytes);
    }
}

/// Memory of the caller's own that counts against a [`Pool`](crate::Pool) until this is dropped.
#[must_use = "dropping a charge returns its bytes at once"]
pub struct Charge {
    ledger: Arc<Ledger>,
    bytes: u64,
}

impl Charge {
    /// How many bytes are charged.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Takes over `other`, which is in the same pool.
    pub(crate) fn join(mut self, other: Option<Self>) -> Self {
        self.bytes += other.map_or(0, |mut other| std::mem::take(&mut other.bytes));
        self
    }
}

impl std::fmt::Debug for Charge {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Charge({} bytes in {:?})", self.bytes, self.ledger.name)
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.ledger.release_outside(self.bytes);
    }
}

/// Stands for bytes on their way out, so that the planner does not unload more in their place.
pub(crate) struct Leaving {
    ledger: Arc<Ledger>,
    bytes: u64,
}

impl Drop for Leaving {
    fn drop(&mut self) {
        self.ledger.leaving.fetch_sub(self.bytes, SeqCst);
        self.ledger.ring();
    }
}
