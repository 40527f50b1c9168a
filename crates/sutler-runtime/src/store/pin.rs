//! Safe ways to point at a slot from outside the lock. Each keeps the manager's core alive.

use std::{
    any::TypeId,
    marker::PhantomData,
    mem::ManuallyDrop,
    ptr::{self, NonNull},
    sync::{Arc, atomic::Ordering::*},
};

use super::{Generation, Slot, Type, Value};
use crate::{
    engine::{Core, Locked, is_in_stand_in},
    planner::Id,
};

/// Names a slot without claiming it.
#[derive(Clone)]
pub(crate) struct Identity {
    core: Arc<Core>,
    slot: Slot<'static>,
}

impl Identity {
    pub(crate) fn new(locked: &Locked<'_>, id: Id) -> Self {
        Self { core: locked.core.clone(), slot: Slot(locked.slots.get(id).0, PhantomData) }
    }

    #[inline]
    pub(crate) fn core(&self) -> &Arc<Core> {
        &self.core
    }

    #[inline]
    pub(crate) fn slot(&self) -> Slot<'_> {
        self.slot
    }

    pub(crate) fn pin(&self) -> Pin {
        Pin::of(&self.core, self.slot)
    }
}

/// Keeps a slot's value loaded.
///
/// Cloning is one atomic add, because all the pins of a slot share one count on the core. The first
/// is made under the lock, so the planner never unloads what a pin can see. The last tells the planner
/// before its drop returns, so no count arrives late.
pub(crate) struct Pin {
    core: NonNull<Core>,
    slot: Slot<'static>,
}

// SAFETY: it is an `Arc<Core>` and a slot, both of which are `Send + Sync`.
unsafe impl Send for Pin {}
// SAFETY: as above.
unsafe impl Sync for Pin {}

impl Pin {
    pub(crate) fn new(locked: &mut Locked<'_>, id: Id) -> Self {
        let pin = Self::count(locked.core, locked.slots.get(id));
        locked.planner_mut().set_pinned(id, true);
        pin
    }

    /// Pins the slot for `name` and `of`. This takes the manager's lock only for a slot that exists
    /// and has no pin.
    pub(crate) fn named(core: &Arc<Core>, name: &str, of: &'static Type) -> Self {
        let mut first = None;
        let slot = core.names.find(name, of.id).unwrap_or_else(|| {
            // A new slot has no value to unload, and the planner finds it pinned when it adopts it.
            core.names.find_or_add(name, of, |slot| first = Some(Self::count(core, slot)))
        });
        match first {
            Some(pin) => {
                core.announce_work();
                pin
            }
            None => Self::of(core, slot),
        }
    }

    fn of(core: &Arc<Core>, slot: Slot<'_>) -> Self {
        Self::join(core, slot).unwrap_or_else(|| Self::new(&mut core.lock(), slot.id()))
    }

    fn join(core: &Arc<Core>, slot: Slot<'_>) -> Option<Self> {
        let joined = slot
            .head()
            .pins
            .fetch_update(AcqRel, Acquire, |pins| (pins > 0).then(|| checked(pins) + 1));
        joined.ok().map(|_| Self::counted(core, slot))
    }

    fn count(core: &Arc<Core>, slot: Slot<'_>) -> Self {
        if checked(slot.head().pins.fetch_add(1, AcqRel)) == 0 {
            std::mem::forget(core.clone());
        }
        Self::counted(core, slot)
    }

    fn counted(core: &Arc<Core>, slot: Slot<'_>) -> Self {
        let core = NonNull::new(Arc::as_ptr(core).cast_mut()).expect("an Arc is never null");
        Self { core, slot: Slot(slot.0, PhantomData) }
    }

    /// The count on the core that this slot's pins share. It must not outlive `self`.
    fn shared_count(&self) -> ManuallyDrop<Arc<Core>> {
        // SAFETY: the pointer came from an `Arc`, and the slot's pins own a count.
        ManuallyDrop::new(unsafe { Arc::from_raw(self.core.as_ptr()) })
    }

    pub(crate) fn with_core<R>(&self, then: impl FnOnce(&Arc<Core>) -> R) -> R {
        then(&self.shared_count())
    }

    #[inline]
    pub(crate) fn slot(&self) -> Slot<'_> {
        self.slot
    }

    /// Drops the pin under the manager's lock, which `drop` would take.
    pub(crate) fn release(self, locked: &mut Locked<'_>) {
        let this = ManuallyDrop::new(self);
        if this.slot.head().pins.fetch_sub(1, AcqRel) == 1 {
            locked.planner_mut().set_pinned(this.slot.id(), false);
            locked.discard(ManuallyDrop::into_inner(this.shared_count()));
        }
    }

    pub(crate) fn identity(&self) -> Identity {
        Identity { core: self.with_core(Arc::clone), slot: self.slot }
    }

    /// The value, if it is ready. A loader that is making a replacement sees the replacements of others.
    pub(crate) fn value(&self) -> Option<Value> {
        if is_in_stand_in() {
            return self.with_core(|core| {
                let locked = core.lock();
                let stand_in = locked.reloads.in_round(self.slot.id());
                locked.slots.value(stand_in).or_else(|| locked.slots.value(self.slot.id()))
            });
        } else if !self.slot.is_ready() {
            return None;
        }
        let generation = self.with_core(|core| core.names.generations.0.load());
        // SAFETY: the generation is of the slot's manager.
        unsafe { self.slot.value(Some(&generation)) }
    }
}

/// Stops a count that leaked handles are about to wrap, as `Arc` does.
#[inline]
fn checked(pins: u32) -> u32 {
    if pins > u32::MAX / 2 { std::process::abort() } else { pins }
}

impl Clone for Pin {
    #[inline]
    fn clone(&self) -> Self {
        checked(self.slot.head().pins.fetch_add(1, Relaxed));
        Self { core: self.core, slot: self.slot }
    }
}

impl Drop for Pin {
    #[inline]
    fn drop(&mut self) {
        #[inline(never)]
        fn unpin(core: Arc<Core>, slot: Slot<'_>) {
            let mut locked = core.lock();
            // Another first pin may have come since.
            if slot.pins() == 0 {
                locked.planner_mut().set_pinned(slot.id(), false);
            }
        }
        if self.slot.head().pins.fetch_sub(1, AcqRel) == 1 {
            unpin(ManuallyDrop::into_inner(self.shared_count()), self.slot);
        }
    }
}

/// Lends values as plain references, by holding a generation.
pub(crate) struct Reader<'a> {
    core: &'a Arc<Core>,
    generation: Arc<Generation>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(core: &'a Arc<Core>) -> Self {
        Self { core, generation: core.names.generations.0.load_full() }
    }

    #[inline]
    fn read<T: 'static>(&self, core: *const Core, slot: Slot<'_>) -> Option<&T> {
        assert!(ptr::eq(core, &**self.core), "the handle belongs to other assets than the view");
        // SAFETY: both conditions are checked here.
        if slot.of().is::<T>() { unsafe { slot.read(&self.generation) } } else { None }
    }

    #[inline]
    pub(crate) fn pinned<T: 'static>(&self, pin: &Pin) -> Option<&T> {
        self.read(pin.core.as_ptr(), pin.slot)
    }

    #[inline]
    pub(crate) fn identified<T: 'static>(&self, identity: &Identity) -> Option<&T> {
        let value = self.read(&*identity.core, identity.slot)?;
        identity.slot.touch(&self.core.recency);
        Some(value)
    }

    #[inline]
    pub(crate) fn named<T: 'static>(&self, name: &str) -> Option<&T> {
        // SAFETY: `core` owns the slots in its table.
        let slot = unsafe { self.generation.table.find(name, TypeId::of::<T>()) }?;
        slot.touch(&self.core.recency);
        // SAFETY: the slot was found by its type, in this manager's table.
        unsafe { slot.read(&self.generation) }
    }

    /// As [`Reader::named`], but also for a slot that is newer than the generation.
    pub(crate) fn named_lately<T: 'static>(&self, name: &str) -> Option<&T> {
        let slot = self.core.names.find(name, TypeId::of::<T>())?;
        slot.touch(&self.core.recency);
        self.read(&**self.core, slot)
    }
}
