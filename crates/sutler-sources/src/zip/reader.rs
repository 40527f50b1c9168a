//! Reads one entry of a zip and checks it.

use std::{
    cell::Cell,
    io::{self, Read, Seek, SeekFrom},
    mem,
    ops::{Deref, Range},
    sync::{Mutex, MutexGuard},
};

use rawzip::CompressionMethod;
use sutler_runtime::lock;
use zlib_rs::{Inflate, InflateFlush, Status};

use super::{
    archive::{Archive, LOCAL_HEADER},
    damaged,
    member::{HEADER_LEN, Member},
    window::Window,
};

/// The most that one read returns, so that it is checked while it is in the CPU's cache.
const LONGEST_READ: usize = 256 << 10;
/// The bounds of how much deflated data is read at once.
const SHORTEST_INPUT: usize = 1 << 10;
const LONGEST_INPUT: usize = 64 << 10;
/// How many entries can be read piece by piece at once before one has to start again.
const MOST_PAUSED: usize = 256;

thread_local! {
    /// Making a decoder takes longer than inflating a small file does.
    static SPARE: Cell<Option<Box<Inflater>>> = const { Cell::new(None) };
}

/// What the readers of one archive share.
pub(super) struct Shared {
    pub(super) archive: Archive,
    /// How far readers that seek had come, the latest last, each with its entry's offset. A stream
    /// opens its file again for every piece, and goes on from here.
    paused: Mutex<Vec<(u64, Progress)>>,
}

impl Shared {
    pub(super) fn new(archive: Archive) -> Self {
        Self { archive, paused: Mutex::default() }
    }

    fn paused(&self) -> MutexGuard<'_, Vec<(u64, Progress)>> {
        lock(&self.paused)
    }
}

/// One pass over an entry, from its start.
#[derive(Default)]
struct Progress {
    done: u64,
    /// Of the bytes that are done.
    crc: u32,
    inflater: Option<Box<Inflater>>,
}

struct Inflater {
    state: Inflate,
    input: Vec<u8>,
    /// The part of `input` that `state` has yet to see.
    unread: Range<usize>,
}

impl Inflater {
    fn take() -> Box<Self> {
        let Some(mut spare) = SPARE.take() else {
            let input = vec![0; LONGEST_INPUT];
            return Box::new(Self { state: Inflate::new(false, 15), input, unread: 0..0 });
        };
        spare.state.reset(false);
        spare.unread = 0..0;
        spare
    }

    /// Inflates `len` bytes until `into` is full or they end, and says how much it filled.
    fn fill(
        &mut self,
        read: impl Fn(u64, &mut [u8]) -> io::Result<()>,
        len: u64,
        into: &mut [u8],
    ) -> io::Result<usize> {
        let mut filled = 0;
        while filled < into.len() {
            let before = (self.state.total_in(), self.state.total_out());
            if self.unread.is_empty() && before.0 < len {
                let wanted = (2 * into.len()).clamp(SHORTEST_INPUT, LONGEST_INPUT);
                self.unread = 0..(len - before.0).min(wanted as u64) as usize;
                read(before.0, &mut self.input[self.unread.clone()])?;
            }
            let input = &self.input[self.unread.clone()];
            let status = self.state.decompress(input, &mut into[filled..], InflateFlush::NoFlush);
            let status = status.map_err(|_| damaged("its data cannot be inflated"))?;
            self.unread.start += (self.state.total_in() - before.0) as usize;
            filled += (self.state.total_out() - before.1) as usize;
            if status == Status::StreamEnd {
                break;
            } else if before == (self.state.total_in(), self.state.total_out()) {
                return Err(damaged("its data is cut short"));
            }
        }
        Ok(filled)
    }
}

/// An entry's bytes. The read that reaches their end fails unless all of them are whole.
pub(super) struct Reader<'a, S: Deref<Target = Shared>> {
    shared: S,
    window: Window<'a>,
    member: Member,
    /// Where the data starts in the file.
    start: u64,
    position: u64,
    progress: Progress,
    has_sought: bool,
}

impl<'a, S: Deref<Target = Shared>> Reader<'a, S> {
    pub(super) fn new(shared: S, window: Window<'a>, member: Member) -> io::Result<Self> {
        let mut header = [0; HEADER_LEN];
        window.copy(&shared.archive, member.offset, &mut header)?;
        if !header.starts_with(&LOCAL_HEADER) {
            return Err(damaged("its header is not where the directory says"));
        }
        let [.., a, b, c, d] = header;
        let [name_len, extra_len] = [[a, b], [c, d]].map(|len| u64::from(u16::from_le_bytes(len)));
        let start = member.offset + HEADER_LEN as u64 + name_len + extra_len;
        Ok(Self {
            shared,
            window,
            member,
            start,
            position: 0,
            progress: Progress::default(),
            has_sought: false,
        })
    }

    fn is_stored(&self) -> bool {
        self.member.method == CompressionMethod::STORE
    }

    /// Fills `into` from the position. It must not reach past the end.
    fn fill(&mut self, into: &mut [u8]) -> io::Result<()> {
        let (position, end) = (self.position, self.position + into.len() as u64);
        if self.is_stored() && position != self.progress.done {
            // Stored bytes can be had from anywhere. Only the check needs all the others.
            if end == self.member.size {
                self.advance_to(end)?;
            }
            return self.shared.archive.read(self.start + position, into);
        }
        if position < self.progress.done {
            self.progress = Progress::default();
        }
        self.advance_to(position)?;
        self.advance(into)
    }

    fn advance_to(&mut self, position: u64) -> io::Result<()> {
        let mut skipped = Vec::new();
        while let left @ 1.. = position - self.progress.done {
            skipped.resize(left.min(LONGEST_READ as u64) as usize, 0);
            self.advance(&mut skipped)?;
        }
        Ok(())
    }

    /// Fills `into` with the next bytes of the pass.
    fn advance(&mut self, into: &mut [u8]) -> io::Result<()> {
        let (archive, Member { size, stored_size, .. }) = (&self.shared.archive, self.member);
        let done = self.progress.done + into.len() as u64;
        let read = |at, into: &mut [u8]| self.window.copy(archive, self.start + at, into);
        if self.is_stored() {
            read(self.progress.done, into)?;
        } else {
            let inflater = self.progress.inflater.get_or_insert_with(Inflater::take);
            let mut fill = |into: &mut [u8]| inflater.fill(read, stored_size, into);
            if fill(into)? < into.len() || done == size && fill(&mut [0])? > 0 {
                return Err(damaged("its size is not the one in the directory"));
            }
        }
        let mut crc = crc32fast::Hasher::new_with_initial(self.progress.crc);
        crc.update(into);
        (self.progress.done, self.progress.crc) = (done, crc.finalize());
        if done == size && self.progress.crc != self.member.crc {
            return Err(damaged("its CRC does not match"));
        }
        Ok(())
    }

    /// Takes over the paused pass that is of most use at the position, if that beats its own.
    fn resume(&mut self) {
        let serves = |progress: &Progress| self.is_stored() || progress.done <= self.position;
        let own = if serves(&self.progress) { self.progress.done } else { 0 };
        let mut paused = self.shared.paused();
        let useful = paused.iter().enumerate().filter(|(_, (offset, progress))| {
            *offset == self.member.offset && serves(progress) && progress.done > own
        });
        if let Some((at, _)) = useful.max_by_key(|(_, (_, progress))| progress.done) {
            self.progress = paused.remove(at).1;
        }
    }
}

impl<S: Deref<Target = Shared>> Read for Reader<'_, S> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let left = self.member.size.saturating_sub(self.position);
        let len = left.min(into.len().min(LONGEST_READ) as u64) as usize;
        if len > 0 {
            // A pass that failed must not vouch for anything.
            self.fill(&mut into[..len]).inspect_err(|_| self.progress = Progress::default())?;
        }
        self.position += len as u64;
        Ok(len)
    }
}

impl<S: Deref<Target = Shared>> Seek for Reader<'_, S> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.member.size.checked_add_signed(step),
        };
        (self.position, self.has_sought) = (position.ok_or(io::ErrorKind::InvalidInput)?, true);
        if self.position > 0 {
            self.resume();
        }
        Ok(self.position)
    }
}

impl<S: Deref<Target = Shared>> Drop for Reader<'_, S> {
    fn drop(&mut self) {
        let progress = mem::take(&mut self.progress);
        // A stored entry that has been checked need not be again, unless that costs a single read.
        let is_of_use = progress.done < self.member.size
            || self.is_stored() && progress.done > LONGEST_READ as u64;
        if self.has_sought && progress.done > 0 && is_of_use {
            let mut paused = self.shared.paused();
            if paused.len() == MOST_PAUSED {
                paused.remove(0);
            }
            paused.push((self.member.offset, progress));
        } else if progress.inflater.is_some() {
            // The thread may be ending.
            let _ = SPARE.try_with(|spare| spare.set(progress.inflater));
        }
    }
}
