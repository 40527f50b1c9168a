//! The memory that blocks live in: huge pages that are reused, and given back when they are not.
//!
//! Faulting in fresh 4 KiB pages costs more than decoding into them, which is why blocks do not come
//! from the global allocator.

use std::{
    io,
    ops::Range,
    ptr::{self, NonNull},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use memmap2::{MmapMut, MmapRaw};
use sutler_pack::index::BLOCK_ALIGN;

use super::{Ledger, holes::Holes};
use crate::sync::{Mutex, lock};

const HUGE_PAGE: usize = 2 << 20;
/// Address space is asked for in pieces this large.
const REGION: usize = 128 << 20;
/// How far free memory may take the heap past its budget. Without it, every load at the cap would
/// give pages back only to fault them in again.
const SLACK: usize = 2 * HUGE_PAGE;

/// What a block of `len` bytes takes from the heap and the budget.
pub(crate) fn rounded(len: u64) -> u64 {
    len.checked_next_multiple_of(BLOCK_ALIGN).unwrap_or(u64::MAX)
}

/// The least that can be given back. Advice about less would reach into the neighbouring bytes.
fn page_size() -> usize {
    #[cfg(unix)]
    // SAFETY: it only reads a constant.
    let size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) };
    #[cfg(not(unix))]
    let size = -1;
    usize::try_from(size).unwrap_or(HUGE_PAGE)
}

pub(crate) struct Heap {
    pub(super) ledger: Arc<Ledger>,
    /// Bytes in use or warm.
    held: AtomicUsize,
    space: Mutex<Space>,
}

#[derive(Default)]
struct Space {
    regions: Vec<MmapRaw>,
    /// Free, and backed by memory.
    warm: Holes,
    /// Free address space with nothing behind it.
    cold: Holes,
    /// Whether part of a huge page was ever given back. Until then, a region keeps the advice that it
    /// got when it was mapped, and growing makes no call that would stall other threads' page faults.
    is_splintered: bool,
}

impl Heap {
    pub(crate) fn new(ledger: Arc<Ledger>) -> Self {
        Self { ledger, held: AtomicUsize::new(0), space: Mutex::default() }
    }

    /// Takes `len` initialised bytes, a multiple of [`BLOCK_ALIGN`] above zero.
    pub(super) fn take(&self, len: usize) -> io::Result<NonNull<u8>> {
        let mut space = lock(&self.space);
        let mut grown = false;
        let address = loop {
            match space.warm.take(len, 1) {
                Some(address) => break address,
                None => self.held.fetch_add(space.grow(len)?, Relaxed),
            };
            grown = true;
        };
        drop(space);
        if grown {
            self.fit_budget();
        }
        Ok(NonNull::new(ptr::with_exposed_provenance_mut(address))
            .expect("nothing is mapped at zero"))
    }

    pub(super) fn give(&self, start: NonNull<u8>, len: usize) {
        let start = start.addr().get();
        lock(&self.space).warm.give(start..start + len);
    }

    /// Bytes of memory that the heap holds, in use or not.
    pub(crate) fn held(&self) -> u64 {
        self.held.load(Relaxed) as u64
    }

    /// Gives free memory back until the heap, and what is charged beside it, fit the budget.
    pub(crate) fn fit_budget(&self) {
        if !self.ledger.is_limited() {
            return;
        }
        let allowed =
            self.ledger.limit().saturating_sub(self.ledger.outside()).saturating_add(SLACK as u64);
        for unit in [HUGE_PAGE, 16 * page_size(), page_size()] {
            self.release(unit, self.held().saturating_sub(allowed) as usize);
        }
    }

    /// Gives back every huge page that is wholly free.
    pub(crate) fn rest(&self) {
        self.release(HUGE_PAGE, self.held.load(Relaxed));
    }

    fn release(&self, unit: usize, enough: usize) {
        if enough == 0 {
            return;
        }
        let mut space = lock(&self.space);
        for range in space.warm.take_aligned(unit, enough) {
            self.held.fetch_sub(range.len(), Relaxed);
            if unit < HUGE_PAGE {
                space.is_splintered = true;
                space.prefer_huge_pages(range.clone(), false);
            }
            space.discard(range.clone());
            space.cold.give(range);
        }
    }
}

impl Space {
    /// Warms up enough huge pages for `len` bytes, and says how many bytes that is.
    fn grow(&mut self, len: usize) -> io::Result<usize> {
        let padded = len.checked_add(3 * HUGE_PAGE).ok_or(io::ErrorKind::OutOfMemory)?;
        let len = len.next_multiple_of(HUGE_PAGE);
        let start = loop {
            if let Some(start) = self.cold.take(len, HUGE_PAGE) {
                break start;
            }
            let region = MmapRaw::from(MmapMut::map_anon(padded.max(REGION))?);
            let start = region.as_mut_ptr().expose_provenance();
            // Leaving the last page out keeps a hole from ever joining one in the next region.
            let range = start..start + region.len() - page_size();
            self.regions.push(region);
            self.prefer_huge_pages(range.clone(), true);
            self.cold.give(range);
        };
        if self.is_splintered {
            self.prefer_huge_pages(start..start + len, true);
            // This frees the page tables that small pages left, which keep huge ones out.
            self.discard(start..start + len);
        }
        self.warm.give(start..start + len);
        Ok(len)
    }

    /// The region that `address` is in, and how far into it.
    #[cfg(unix)]
    fn locate(&self, address: usize) -> Option<(&MmapRaw, usize)> {
        let mut offsets = self
            .regions
            .iter()
            .map(|region| (region, address.wrapping_sub(region.as_ptr().addr())));
        offsets.find(|(region, offset)| *offset < region.len())
    }

    /// Advises on every huge page that `range` touches; finer advice could use up the process's mappings.
    /// One that is partly given back must lose the preference, or the kernel would fill it in again.
    fn prefer_huge_pages(&self, range: Range<usize>, prefer: bool) {
        #[cfg(target_os = "linux")]
        if let Some((region, offset)) = self.locate(range.start) {
            let advice =
                if prefer { memmap2::Advice::HugePage } else { memmap2::Advice::NoHugePage };
            let start = offset.saturating_sub(range.start % HUGE_PAGE);
            let end =
                (offset + range.len() + range.end.wrapping_neg() % HUGE_PAGE).min(region.len());
            // An error costs only speed.
            let _ = region.advise_range(advice, start, end - start);
        }
        #[cfg(not(target_os = "linux"))]
        let _ = (range, prefer);
    }

    /// Gives the memory behind whole free pages back to the system, where that can be done.
    fn discard(&self, range: Range<usize>) {
        #[cfg(unix)]
        if let Some((region, offset)) = self.locate(range.start) {
            // SAFETY: the range is whole pages of a hole, so nothing refers to the bytes that this zeroes.
            let _ = unsafe {
                region.unchecked_advise_range(
                    memmap2::UncheckedAdvice::DontNeed,
                    offset,
                    range.len(),
                )
            };
        }
        #[cfg(not(unix))]
        let _ = range;
    }
}
