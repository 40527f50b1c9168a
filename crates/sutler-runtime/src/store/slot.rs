//! Slots: one for each name and type that was ever asked for, at an address that never changes.

use std::{
    marker::PhantomData,
    mem::{self, ManuallyDrop},
    ops::Range,
    ptr::{self, NonNull},
    slice,
    sync::Arc,
};

use super::{
    Generation, Litter, Names, Type, Value, Version, names::CHUNK_WORDS, push_tightly,
    switch::Before,
};
use crate::{
    memory::Leaving,
    planner::{Id, Recency},
    sync::{
        atomic::{AtomicPtr, AtomicU32, Ordering::*},
        switch_point,
    },
};

/// In memory, a head is followed by its name, so that a lookup touches one cache line.
#[repr(C)]
pub(super) struct Head {
    value: AtomicPtr<()>,
    of: &'static Type,
    /// The low bits of the number of its last use through a view, or zero.
    touched: AtomicU32,
    pub(super) pins: AtomicU32,
    id: Id,
    name_len: u16,
}

/// Aligned for a head, which a `u64` is not on 32-bit x86.
#[repr(align(8))]
pub(super) struct Word(#[expect(dead_code, reason = "only its size matters")] u64);

const _: () = assert!(align_of::<Head>() <= align_of::<Word>());

/// The name starts in the head's padding, which is written once, before the name is.
const NAME_AT: usize = mem::offset_of!(Head, name_len) + size_of::<u16>();

/// How many words a slot with this name takes.
pub(super) fn words_for(name: &str) -> usize {
    (NAME_AT + name.len()).div_ceil(size_of::<Word>())
}

/// A slot of [`Names`] that outlive `'a`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Slot<'a>(pub(super) NonNull<Head>, pub(super) PhantomData<&'a Head>);

// SAFETY: a shared reference to a head and a name, which are `Sync`.
unsafe impl Send for Slot<'_> {}
// SAFETY: as above.
unsafe impl Sync for Slot<'_> {}

impl<'a> Slot<'a> {
    /// Makes an empty slot at `start`.
    ///
    /// # Safety
    /// The [`words_for`] the name from `start` must be the slot's alone for `'a`, and the name's length
    /// must fit a `u16`.
    pub(super) unsafe fn write(
        start: NonNull<Word>,
        id: Id,
        name: &str,
        of: &'static Type,
    ) -> Self {
        let head = start.cast::<Head>();
        // SAFETY: the caller vouches for the room, and a word is aligned for a head.
        unsafe {
            head.write(Head {
                value: AtomicPtr::default(),
                of,
                touched: 0.into(),
                pins: 0.into(),
                id,
                name_len: name.len() as u16,
            });

            head.cast::<u8>()
                .add(NAME_AT)
                .as_ptr()
                .copy_from_nonoverlapping(name.as_ptr(), name.len());
        }
        Self(head, PhantomData)
    }

    #[inline]
    pub(super) fn head(self) -> &'a Head {
        // SAFETY: `Slot::write` wrote the head, and it is freed only with the `Names`.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub(crate) fn name(self) -> &'a str {
        // SAFETY: `Slot::write` wrote the length and the UTF-8 behind the head, and they never change.
        unsafe {
            let len = self.head().name_len;
            str::from_utf8_unchecked(slice::from_raw_parts(
                self.0.cast::<u8>().add(NAME_AT).as_ptr(),
                len.into(),
            ))
        }
    }

    /// # Safety
    /// The result must not be used once the manager's core is gone.
    pub(crate) unsafe fn detach(self) -> Slot<'static> {
        Slot(self.0, PhantomData)
    }

    pub(crate) fn id(self) -> Id {
        self.head().id
    }

    #[inline]
    pub(crate) fn of(self) -> &'static Type {
        self.head().of
    }

    #[inline]
    pub(crate) fn pins(self) -> u32 {
        self.head().pins.load(Acquire)
    }

    #[inline]
    pub(crate) fn is_ready(self) -> bool {
        !self.head().value.load(Acquire).is_null()
    }

    /// The number of its last use through a view. One that is over four billion uses old may seem newer.
    pub(crate) fn touched(self, recency: &Recency) -> u64 {
        let (low, now) = (self.head().touched.load(Relaxed), recency.latest());
        if low == 0 { 0 } else { now.saturating_sub((now as u32).wrapping_sub(low).into()) }
    }

    /// Notes a use. A pinned slot needs none: its last pin going counts as one.
    #[inline]
    pub(crate) fn touch(self, recency: &Recency) {
        if self.pins() == 0 {
            self.head().touched.store(recency.next() as u32, Relaxed);
        }
    }

    /// The value, for as long as `generation` is held.
    ///
    /// # Safety
    /// The slot must be of type `T`, and `generation` must belong to the same manager.
    #[inline]
    pub(super) unsafe fn read<T>(self, generation: &Generation) -> Option<&T> {
        // SAFETY: the pointer is a `Version<T>`, which the generation keeps alive.
        self.seen_by(generation)
            .map(|pointer| &unsafe { pointer.cast::<Version<T>>().as_ref() }.value)
    }

    /// The value that it had while the generation was held. That is retired into the generation or a
    /// later one, all of which the generation keeps alive.
    #[inline]
    fn seen_by(self, generation: &Generation) -> Option<NonNull<()>> {
        // In this order: whoever sees a switched value also sees the switch.
        let now = NonNull::new(self.head().value.load(Acquire));
        generation.switch.before(|| self.id()).map(|before| before.0).or(now)
    }

    /// A new count on the value that `generation` sees, or with none on the current one.
    ///
    /// # Safety
    /// The generation must belong to the same manager. With none, the caller must be the writer.
    pub(super) unsafe fn value(self, generation: Option<&Generation>) -> Option<Value> {
        let current = || NonNull::new(self.head().value.load(Acquire));
        let pointer = generation.map_or_else(current, |generation| self.seen_by(generation))?;
        switch_point();
        // SAFETY: the slot or a generation owns a count that outlasts this call, and it is only borrowed.
        Some(Value::clone(&ManuallyDrop::new(unsafe { Value::from_raw(pointer, self.of()) })))
    }

    /// Whether it has this very value now, or as little as there is.
    pub(crate) fn has(self, value: Option<&Value>) -> bool {
        self.is_at(value.map_or(ptr::null(), |value| value.address().as_ptr()))
    }

    #[inline]
    pub(crate) fn is_at(self, address: *const ()) -> bool {
        ptr::eq(self.head().value.load(Acquire), address)
    }
}

/// The slots that the planner knows, by id, and the only way to change their values.
pub(crate) struct Slots {
    names: Arc<Names>,
    /// The first slot of each chunk.
    chunks: Vec<Slot<'static>>,
    /// Where each slot is, in words from the start of the first chunk if all lay end to end.
    by_id: Vec<u32>,
    /// What has left its slot since the last generation began.
    retired: Litter,
    /// The generations that switches have ended since the lock was taken.
    ended: Vec<Arc<Generation>>,
}

impl Slots {
    pub(crate) fn new(names: Arc<Names>) -> Self {
        Self {
            names,
            chunks: Vec::new(),
            by_id: Vec::new(),
            retired: Vec::new(),
            ended: Vec::new(),
        }
    }

    /// Takes on the slots that were made since the last call, and gives their ids.
    pub(crate) fn adopt(&mut self) -> Range<Id> {
        let first = self.by_id.len() as Id;
        for slot in self.names.take_new() {
            let words_into = |chunk: &Slot<'_>| {
                slot.0.addr().get().wrapping_sub(chunk.0.addr().get()) / size_of::<Word>()
            };
            let word = self
                .chunks
                .last()
                .map(words_into)
                .filter(|word| *word < CHUNK_WORDS)
                .unwrap_or_else(|| {
                    // SAFETY: we keep the names alive, and lend the slot for no longer.
                    self.chunks.push(unsafe { slot.detach() });
                    0
                });
            let place = u32::try_from((self.chunks.len() - 1) * CHUNK_WORDS + word);
            push_tightly(&mut self.by_id, place.expect("names take less than 32 GiB"));
        }
        first..self.by_id.len() as Id
    }

    pub(crate) fn get(&self, id: Id) -> Slot<'_> {
        let place = self.by_id[id as usize] as usize;
        let chunk = self.chunks[place / CHUNK_WORDS].0.cast::<Word>();
        // SAFETY: `adopt` found the slot at this word of this chunk, whose first slot is at its start.
        Slot(unsafe { chunk.add(place % CHUNK_WORDS) }.cast(), PhantomData)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Slot<'_>> {
        (0..self.by_id.len() as Id).map(|id| self.get(id))
    }

    /// The id of the slot for `name` and `of`, which is made if it is new. It may have yet to be adopted.
    pub(crate) fn find_or_add(&self, name: &str, of: &'static Type) -> Id {
        self.names.find_or_add(name, of, |_| {}).id()
    }

    pub(crate) fn find(&self, name: &str, of: std::any::TypeId) -> Option<Slot<'_>> {
        self.names.find(name, of)
    }

    /// The id of a new slot with the name and type of `like`, which no search finds. It has yet to be adopted.
    pub(crate) fn add_hidden(&self, like: Id) -> Id {
        self.names.add_hidden(self.get(like).name(), self.get(like).of()).id()
    }

    pub(crate) fn value(&self, id: Id) -> Option<Value> {
        // SAFETY: only `set` takes a value from a slot, and it cannot run during this borrow.
        unsafe { self.get(id).value(None) }
    }

    /// Points a slot at `value`. The old value is dropped, and then `leaving`, when no reader can
    /// see it. If there was none, `leaving` comes back.
    pub(crate) fn set(
        &mut self,
        id: Id,
        value: Option<Value>,
        leaving: Vec<Leaving>,
    ) -> Vec<Leaving> {
        let slot = self.get(id);
        assert!(
            value.as_ref().is_none_or(|value| value.of.id == slot.of().id),
            "a slot holds only its own type"
        );
        let new = value.map_or(ptr::null_mut(), |value| value.into_raw().as_ptr());
        // There is no other writer, and a swap would stall until the cache line is ours.
        let old = slot.head().value.load(Relaxed);
        slot.head().value.store(new, Release);
        let Some(old) = NonNull::new(old) else { return leaving };
        // SAFETY: the slot owned one count of its own type.
        let old = unsafe { Value::from_raw(old, slot.of()) };
        self.retired.push(Box::new((old, leaving)));
        Vec::new()
    }

    /// As [`Slots::set`] for many slots, of which a reader sees all changed or none.
    pub(crate) fn switch(&mut self, values: Vec<(Id, Value, Vec<Leaving>)>) {
        let old = |(id, ..): &(Id, _, _)| {
            Some((*id, Before(NonNull::new(self.get(*id).head().value.load(Relaxed))?)))
        };
        let before = values.iter().filter_map(old).collect();
        let ended = self.names.clone().retire(|generation| {
            generation.switch.fill(before);
            for (id, value, leaving) in values {
                let unused = self.set(id, Some(value), leaving);
                self.retired.push(Box::new(unused));
            }
            mem::take(&mut self.retired)
        });
        self.ended.push(ended);
    }

    /// Starts a new generation if readers need one. The result is to be dropped outside the lock.
    pub(crate) fn publish(&mut self) -> impl Sized + use<> {
        let retired = Some(mem::take(&mut self.retired)).filter(|retired| !retired.is_empty());
        (mem::take(&mut self.ended), retired.map(|retired| self.names.retire(|_| retired)))
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        for id in 0..self.by_id.len() {
            self.set(id as Id, None, Vec::new());
        }
    }
}
