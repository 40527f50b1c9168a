//! Gives the system back the scratch that a loader has freed.

/// Called under a budget, on a thread that has just freed `scratch` bytes.
///
/// glibc keeps up to 64 MiB at the end of each thread's heap, which no pool counts and `malloc_trim`
/// leaves alone. Asking for as much again is handed those same pages, which can then be released
/// without changing any setting of the game's allocator.
#[cfg(target_os = "linux")]
pub(crate) fn release_scratch(scratch: u64) {
    const PIECE: usize = 1 << 20;
    /// A multiple of the page size on every system in use.
    const PAGE: usize = 64 << 10;
    /// How many pieces stay, since the next loader would only fault them in again.
    const KEPT: usize = 3;

    let count = (scratch / PIECE as u64).min(64) as usize;
    if count <= KEPT {
        return;
    }
    let mut pieces: Vec<_> = (0..count).map(|_| Box::<[u8]>::new_uninit_slice(PIECE)).collect();
    for piece in &mut pieces[KEPT..] {
        let start = piece.as_mut_ptr().map_addr(|address| address.next_multiple_of(PAGE));
        // SAFETY: these are whole pages inside the piece, which is ours and holds nothing.
        unsafe { libc::madvise(start.cast(), PIECE - PAGE, libc::MADV_DONTNEED) };
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn release_scratch(_: u64) {}
