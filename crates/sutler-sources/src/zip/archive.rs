//! The bytes of a zip, and where in them its directory is.

use std::{
    fmt::Display,
    io,
    task::{Context, Poll, Waker},
};

use rawzip::{RECOMMENDED_BUFFER_SIZE, ReaderAt, ZipArchive, ZipLocator};
use sutler_pack::{FormatError, index::Header};
use sutler_runtime::block_on;

use super::index::Index;
use crate::Ranges;

pub(super) const LOCAL_HEADER: [u8; 4] = *b"PK\x03\x04";
const END: [u8; 4] = *b"PK\x05\x06";
const ZIP64_END: [u8; 4] = *b"PK\x06\x06";
const ZIP64_LOCATOR: [u8; 4] = *b"PK\x06\x07";
const SPLIT_MARKER: [u8; 4] = *b"PK\x07\x08";
/// Where two fields of the end record are.
const END_DISK: u64 = 4;
const END_DIRECTORY_OFFSET: u64 = 16;
const ZIP64_END_LEN: u64 = 56;
const ZIP64_LOCATOR_LEN: u64 = 20;

/// How far from the file's end the archive's may be.
const LONGEST_TRAILER: u64 = 1 << 20;
/// How many things that look like the archive's end are tried. A comment can hold one by chance.
const MOST_ENDS: usize = 4;

pub(super) struct Archive {
    pub(super) ranges: Box<dyn Ranges>,
    pub(super) len: u64,
}

/// The archive's bytes from `start` on.
pub(super) struct Tail<'a> {
    archive: &'a Archive,
    pub(super) start: u64,
}

impl ReaderAt for Tail<'_> {
    fn read_at(&self, into: &mut [u8], offset: u64) -> io::Result<usize> {
        let offset = offset.saturating_add(self.start);
        let len = self.archive.len.saturating_sub(offset).min(into.len() as u64) as usize;
        if len > 0 {
            self.archive.read(offset, &mut into[..len])?;
        }
        Ok(len)
    }
}

impl Archive {
    pub(super) fn new(ranges: Box<dyn Ranges>) -> io::Result<Self> {
        Ok(Self { len: block_on(ranges.size())?, ranges })
    }

    pub(super) fn label(&self) -> &str {
        self.ranges.label()
    }

    pub(super) fn read(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        let mut read = self.ranges.read(offset, into);
        // A file answers at once, and is not worth a waker.
        match read.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => result,
            Poll::Pending => block_on(read),
        }
    }

    fn bytes_at<const N: usize>(&self, offset: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.read(offset, &mut bytes).ok().map(|()| bytes)
    }

    pub(super) fn is_pack(&self) -> bool {
        let is_other =
            |start: [u8; 8]| matches!(Header::parse(&start, self.len), Err(FormatError::NotAPack));
        !self.bytes_at(0).is_none_or(is_other)
    }

    fn starts_as_zip(&self) -> bool {
        matches!(self.bytes_at(0), Some(LOCAL_HEADER | END | SPLIT_MARKER))
    }

    /// Whether it starts or ends as a zip does.
    pub(super) fn is_zip(&self) -> bool {
        self.starts_as_zip() || self.last_end(self.len).is_ok_and(|end| end.is_some())
    }

    /// Where the last thing before `before` is that looks like an end record, whole or not.
    fn last_end(&self, before: u64) -> io::Result<Option<u64>> {
        match self.locate(0, before).map_err(|error| (error.eocd_offset(), error.into_kind())) {
            Ok(located) => Ok(Some(located.eocd_offset())),
            Err((None, rawzip::ErrorKind::IO(error))) => Err(error),
            Err((end, _)) => Ok(end),
        }
    }

    /// Reads the directory.
    pub(super) fn index(&self) -> io::Result<Index> {
        let (mut before, mut failure) = (self.len, None);
        for _ in 0..MOST_ENDS {
            let Some(end) = self.last_end(before)? else { break };
            match self.index_ending_at(end, before) {
                Ok(index) => return Ok(index),
                Err(error) => _ = failure.get_or_insert(error),
            }
            before = end;
        }
        Err(failure.unwrap_or_else(|| match self.starts_as_zip() {
            true => cut_short(),
            false => io::Error::other("it neither starts nor ends as a zip does"),
        }))
    }

    /// Reads the directory of the last end record before `before`, which is at `end`.
    fn index_ending_at(&self, end: u64, before: u64) -> io::Result<Index> {
        let disk = self.bytes_at(end + END_DISK).map(u16::from_le_bytes);
        let declared = self.bytes_at(end + END_DIRECTORY_OFFSET).map(u32::from_le_bytes);
        let (disk, declared) = disk.zip(declared).ok_or_else(cut_short)?;
        if !matches!(disk, 0 | u16::MAX) {
            return Err(io::Error::other("it is one part of a split zip; join the parts first"));
        }
        let prefix = self.zip64_prefix(end).unwrap_or(0);
        let located = self.locate(prefix, before).map_err(damaged_directory)?;
        let is_moved = declared != u32::MAX && located.directory_offset() != u64::from(declared);
        // What is left of a cut zip can end with a whole one that was stored in it.
        if (is_moved || prefix > 0) && self.starts_as_zip() {
            return Err(cut_short());
        }
        Index::read(&located).map_err(damaged_directory)
    }

    /// How much was put before a zip64 archive without its offsets being changed. The locator works
    /// this out only for the older form.
    fn zip64_prefix(&self, end: u64) -> Option<u64> {
        let locator = end.checked_sub(ZIP64_LOCATOR_LEN)?;
        let record = locator.checked_sub(ZIP64_END_LEN)?;
        let declared = u64::from_le_bytes(self.bytes_at(locator + 8)?);
        let is_zip64 =
            self.bytes_at(locator)? == ZIP64_LOCATOR && self.bytes_at(record)? == ZIP64_END;
        record.checked_sub(declared).filter(|_| is_zip64)
    }

    fn locate(&self, start: u64, before: u64) -> Result<ZipArchive<Tail<'_>>, rawzip::Error> {
        let (tail, mut buffer) = (Tail { archive: self, start }, vec![0; RECOMMENDED_BUFFER_SIZE]);
        let locator = ZipLocator::new().max_search_space(LONGEST_TRAILER);
        locator.locate_in_reader(tail, &mut buffer, before - start).map_err(|(_, error)| error)
    }
}

fn cut_short() -> io::Error {
    io::Error::other(
        "it is a zip that is cut short or damaged: the directory at its end is missing",
    )
}

fn damaged_directory(cause: impl Display) -> io::Error {
    io::Error::other(format!("it is a zip whose directory is damaged ({cause})"))
}
