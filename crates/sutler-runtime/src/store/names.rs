//! Makes slots, and finds them by name.
//!
//! This has a lock of its own, so that asking for a new resource never waits for the planner. A new slot
//! is left in a list, from which the next holder of the manager's lock adopts it.

use std::{
    any::TypeId,
    mem::{self, MaybeUninit},
    ptr::NonNull,
    sync::Arc,
};

use super::{
    Generation, Litter, Slot, Type,
    generation::Generations,
    slot::{Word, words_for},
    table::Table,
};
use crate::{
    planner::Id,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
        lock,
    },
};

/// Slots are carved from chunks of this many words, which the longest name fits.
pub(super) const CHUNK_WORDS: usize = 2 << 10;

pub(crate) struct Names {
    pub(super) generations: Generations,
    has_new: AtomicBool,
    writer: Mutex<Writer>,
}

struct Writer {
    chunks: Vec<NonNull<[MaybeUninit<Word>]>>,
    /// Words used in the last chunk.
    used: usize,
    count: Id,
    table: Arc<Table>,
    new: Vec<Slot<'static>>,
}

// SAFETY: the chunks are owned boxes, kept as pointers so that slots may point into them.
unsafe impl Send for Writer {}

impl Names {
    pub(crate) fn new() -> Self {
        let table = Arc::new(Table::new());
        Self {
            generations: Generations::new(table.clone()),
            has_new: AtomicBool::new(false),
            writer: Mutex::new(Writer {
                chunks: Vec::new(),
                used: CHUNK_WORDS,
                count: 0,
                table,
                new: Vec::new(),
            }),
        }
    }

    /// Takes no lock.
    pub(crate) fn find(&self, name: &str, of: TypeId) -> Option<Slot<'_>> {
        // SAFETY: the slots in the table are our own.
        unsafe { self.generations.0.load().table.find(name, of) }
    }

    /// The slot for `name` and `of`. If it is new, `prepare` has it before any other thread can.
    pub(super) fn find_or_add(
        &self,
        name: &str,
        of: &'static Type,
        prepare: impl FnOnce(Slot<'_>),
    ) -> Slot<'_> {
        let mut writer = lock(&self.writer);
        // SAFETY: the slots in the table are our own.
        if let Some(slot) = unsafe { writer.table.find(name, of.id) } {
            return slot;
        }
        let slot = self.add(&mut writer, name, of, prepare);
        if writer.table.is_full(writer.count as usize) {
            writer.table = Arc::new(writer.table.grown());
            // A generation that ends with nothing retired can be dropped anywhere.
            drop(self.generations.advance(writer.table.clone(), Vec::new()));
        }
        writer.table.insert(slot);
        slot
    }

    /// A slot that no search finds.
    pub(super) fn add_hidden(&self, name: &str, of: &'static Type) -> Slot<'_> {
        self.add(&mut lock(&self.writer), name, of, |_| {})
    }

    fn add(
        &self,
        writer: &mut Writer,
        name: &str,
        of: &'static Type,
        prepare: impl FnOnce(Slot<'_>),
    ) -> Slot<'_> {
        let slot = writer.carve(name, of);
        prepare(slot);
        writer.new.push(slot);
        // Before the slot can be found, so that whoever finds it also sees that it is to be adopted.
        if writer.new.len() == 1 {
            self.has_new.store(true, SeqCst);
        }
        slot
    }

    /// The slots that were made since the last call, in the order of their ids.
    pub(super) fn take_new(&self) -> Vec<Slot<'_>> {
        if !self.has_new.load(SeqCst) {
            return Vec::new();
        }
        let mut writer = lock(&self.writer);
        self.has_new.store(false, SeqCst);
        mem::take(&mut writer.new)
    }

    /// Ends the current generation, which keeps what `last` retires, and returns it. No other begins meanwhile.
    pub(super) fn retire(&self, last: impl FnOnce(&Generation) -> Litter) -> Arc<Generation> {
        let writer = lock(&self.writer);
        let retired = last(&self.generations.0.load());
        self.generations.advance(writer.table.clone(), retired)
    }
}

impl Writer {
    fn carve(&mut self, name: &str, of: &'static Type) -> Slot<'static> {
        let words = words_for(name);
        assert!(words <= CHUNK_WORDS, "names are cut to length before they get a slot");
        if self.used + words > CHUNK_WORDS {
            self.chunks.push(NonNull::from(Box::leak(Box::new_uninit_slice(CHUNK_WORDS))));
            self.used = 0;
        }
        let (id, start) = (self.count, self.used);
        self.count = id.checked_add(1).expect("memory runs out before ids do");
        self.used += words;
        // SAFETY: these words are inside the chunk and were not given out, and `Names` lends the slot
        // for no longer than it keeps the chunk.
        unsafe {
            Slot::write(self.chunks[self.chunks.len() - 1].cast::<Word>().add(start), id, name, of)
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        for chunk in &self.chunks {
            // SAFETY: it is a leaked box, and whoever could point into it keeps these names alive.
            drop(unsafe { Box::from_raw(chunk.as_ptr()) });
        }
    }
}
