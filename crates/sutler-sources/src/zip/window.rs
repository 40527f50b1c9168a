//! One read that serves several small neighbours in a zip, with their headers.

use std::io;

use super::{archive::Archive, member::Member};

/// How many bytes that nobody asked for may be read to save a read.
const LARGEST_GAP: u64 = 8 << 10;
/// The directory does not say how long an entry's own header is. This covers nearly all.
const HEADER_ALLOWANCE: u64 = 256;

/// Some of the archive's bytes. The default has none.
#[derive(Clone, Copy, Default)]
pub(super) struct Window<'a> {
    start: u64,
    bytes: &'a [u8],
}

impl<'a> Window<'a> {
    /// It stays in the CPU's cache, and fits on the stack.
    pub(super) const LONGEST: usize = 64 << 10;

    /// Reads `first`, and as many of the `next` entries as follow it closely and fit.
    pub(super) fn read<'m>(
        archive: &Archive,
        first: &'m Member,
        next: impl Iterator<Item = &'m Member>,
        buffer: &'a mut [u8; Window::LONGEST],
    ) -> Self {
        let (start, mut end) = (first.offset, first.offset);
        let likely_end = |end: u64| end.saturating_add(HEADER_ALLOWANCE).min(archive.len);
        for member in [first].into_iter().chain(next) {
            let follows = member.offset.checked_sub(end).is_some_and(|gap| gap <= LARGEST_GAP);
            if !follows || likely_end(member.least_end()) - start > Self::LONGEST as u64 {
                break;
            }
            end = member.least_end();
        }
        let bytes = &mut buffer[..(likely_end(end) - start) as usize];
        // After a failure each entry is read on its own, and gets its own error.
        archive.read(start, bytes).map_or(Self::default(), |()| Self { start, bytes })
    }

    fn get(&self, offset: u64, len: u64) -> Option<&[u8]> {
        let from = usize::try_from(offset.checked_sub(self.start)?).ok()?;
        self.bytes.get(from..)?.get(..usize::try_from(len).ok()?)
    }

    pub(super) fn has(&self, member: &Member) -> bool {
        self.get(member.offset, member.least_end() - member.offset).is_some()
    }

    /// Fills `into` from `offset`: out of the window if it can, or else from the archive.
    pub(super) fn copy(&self, archive: &Archive, offset: u64, into: &mut [u8]) -> io::Result<()> {
        match self.get(offset, into.len() as u64) {
            Some(bytes) => into.copy_from_slice(bytes),
            None => archive.read(offset, into)?,
        }
        Ok(())
    }
}
