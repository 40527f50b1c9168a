//! Finds a slot by name: a hash table that one thread adds to while any number read.

use std::{
    any::TypeId,
    hash::{BuildHasher, Hasher},
    iter,
    marker::PhantomData,
    ptr::NonNull,
};

use foldhash::fast::RandomState;

use super::slot::{Head, Slot};
use crate::sync::atomic::{AtomicPtr, AtomicU64, Ordering::*};

const WAYS: usize = 7;
const LOW_BITS: u64 = 0x0001_0101_0101_0101;
const HIGH_BITS: u64 = LOW_BITS << 7;

/// One cache line. Byte `n` of `tags` is zero while `slots[n]` is free, and after that holds a set
/// high bit and seven bits of the name's hash.
#[derive(Default)]
#[repr(align(64))]
struct Bucket {
    tags: AtomicU64,
    slots: [AtomicPtr<Head>; WAYS],
}

pub(super) struct Table {
    /// A power of two of them.
    buckets: Box<[Bucket]>,
    hasher: RandomState,
}

impl Table {
    pub(super) fn new() -> Self {
        Self::with_buckets(8)
    }

    fn with_buckets(count: usize) -> Self {
        Self {
            buckets: iter::repeat_with(Bucket::default).take(count).collect(),
            hasher: RandomState::default(),
        }
    }

    /// Whether `count` slots would make searches long.
    pub(super) fn is_full(&self, count: usize) -> bool {
        count > self.buckets.len() * WAYS * 7 / 8
    }

    /// A larger table with the same slots. Only the thread that inserts may call this.
    pub(super) fn grown(&self) -> Self {
        let table = Self::with_buckets(self.buckets.len() * 2);
        let heads = self.buckets.iter().flat_map(|bucket| &bucket.slots);
        heads
            .filter_map(|head| NonNull::new(head.load(Relaxed)))
            .for_each(|head| table.insert(Slot(head, PhantomData)));
        table
    }

    /// The name's tag, and every bucket in the order in which to try them.
    #[inline]
    fn probe(&self, name: &str) -> (u64, impl Iterator<Item = &Bucket>) {
        let mut hasher = self.hasher.build_hasher();
        hasher.write(name.as_bytes());
        let hash = hasher.finish();
        let at = move |step: usize| {
            (hash as usize).wrapping_add(step * (step + 1) / 2) & (self.buckets.len() - 1)
        };
        (hash >> 57 | 0x80, (0..).map(move |step| &self.buckets[at(step)]))
    }

    /// Only one thread may insert at a time, and never into a table that is full.
    pub(super) fn insert(&self, slot: Slot<'_>) {
        let (tag, buckets) = self.probe(slot.name());
        for bucket in buckets {
            let tags = bucket.tags.load(Relaxed);
            let way = (tags & HIGH_BITS).count_ones() as usize;
            if way < WAYS {
                bucket.slots[way].store(slot.0.as_ptr(), Relaxed);
                // Publishes the pointer, and the slot behind it.
                return bucket.tags.store(tags | tag << (8 * way), Release);
            }
        }
    }

    /// # Safety
    /// The slots in the table must outlive `'a`.
    #[inline]
    pub(super) unsafe fn find<'a>(&self, name: &str, of: TypeId) -> Option<Slot<'a>> {
        let (tag, buckets) = self.probe(name);
        for bucket in buckets {
            let tags = bucket.tags.load(Acquire);
            // Sets the high bit of each taken way whose tag is equal, and of a few others.
            let differing = tags ^ (LOW_BITS * tag);
            let mut matches = differing.wrapping_sub(LOW_BITS) & !differing & tags & HIGH_BITS;
            while matches != 0 {
                let way = matches.trailing_zeros() as usize / 8;
                let slot = Slot(NonNull::new(bucket.slots.get(way)?.load(Relaxed))?, PhantomData);
                if slot.name() == name && slot.of().id == of {
                    return Some(slot);
                }
                matches &= matches - 1;
            }
            if tags & HIGH_BITS != HIGH_BITS {
                break;
            }
        }
        None
    }
}
