//! The global allocator, chosen at build time so that a timed program pays nothing for the choice.

use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

#[cfg(feature = "mimalloc")]
use mimalloc::MiMalloc as Base;
#[cfg(not(feature = "mimalloc"))]
use std::alloc::System as Base;

#[cfg(all(feature = "mimalloc", not(feature = "counting")))]
#[global_allocator]
static ALLOCATOR: Base = Base;

#[cfg_attr(feature = "counting", global_allocator)]
static COUNTING: Counting = Counting { live: AtomicUsize::new(0) };

/// The bytes asked of the allocator and not yet freed; zero without the `counting` feature.
pub fn heap_bytes() -> usize {
    COUNTING.live.load(Relaxed)
}

struct Counting {
    live: AtomicUsize,
}

// SAFETY: every call goes unchanged to an allocator that keeps the contract.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.live.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promises are those that `Base` needs.
        unsafe { Base.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        self.live.fetch_sub(layout.size(), Relaxed);
        // SAFETY: `alloc` took this pointer from `Base`, with this layout.
        unsafe { Base.dealloc(pointer, layout) }
    }
}
