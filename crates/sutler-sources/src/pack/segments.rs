//! Opens the files of a pack as their blocks are needed.

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard},
};

use sutler_pack::{BlockInfo, FormatError};
use sutler_runtime::{LoadError, Mapping, lock};

use super::{failed, index::Index};
use crate::Ranges;

/// How many segment files stay open between reads.
const KEPT_OPEN: usize = 4;

pub(super) struct Segments {
    pack: Arc<dyn Ranges>,
    /// The most recently used is last.
    open: Mutex<Vec<(u16, Segment)>>,
}

/// The blocks in one file.
#[derive(Clone)]
pub(super) struct Segment {
    ranges: Arc<dyn Ranges>,
    /// Where its blocks start in the file.
    start: u64,
    len: u64,
}

impl Segments {
    pub(super) fn new(pack: Box<dyn Ranges>) -> Self {
        Self { pack: pack.into(), open: Mutex::default() }
    }

    pub(super) fn pack(&self) -> &dyn Ranges {
        &*self.pack
    }

    fn open(&self) -> MutexGuard<'_, Vec<(u16, Segment)>> {
        lock(&self.open)
    }

    /// The segment that `block` is in.
    pub(super) fn of(&self, index: &Index, block: &BlockInfo<'_>) -> Result<Segment, LoadError> {
        self.get(index, block.place.segment)
    }

    pub(super) fn get(&self, index: &Index, number: u16) -> Result<Segment, LoadError> {
        let row = index
            .directory
            .segment(number)
            .ok_or_else(|| failed(FormatError::Damaged("an entry")))?;
        if number == 0 {
            return Ok(Segment {
                ranges: self.pack.clone(),
                start: index.directory.index_len(),
                len: row.len,
            });
        }
        let mut open = self.open();
        let segment = match open.iter().position(|(other, _)| *other == number) {
            Some(at) => open.remove(at).1,
            None => {
                let cannot = |error| {
                    failed(format!(
                        "cannot open its segment {}{}: {error}",
                        self.pack.label(),
                        row.suffix()
                    ))
                };
                Segment {
                    ranges: self.pack.segment(&row.suffix()).map_err(cannot)?.into(),
                    start: 0,
                    len: row.len,
                }
            }
        };
        if open.len() == KEPT_OPEN {
            open.remove(0);
        }
        open.push((number, segment.clone()));
        Ok(segment)
    }

    pub(super) fn close(&self) {
        self.open().clear();
    }
}

impl Segment {
    /// Where `len` bytes at `offset` of the segment are in its file.
    pub(super) fn locate(&self, offset: u64, len: usize) -> Result<u64, LoadError> {
        let inside = offset.checked_add(len as u64).is_some_and(|end| end <= self.len);
        inside.then(|| self.start + offset).ok_or_else(|| failed(FormatError::Damaged("an entry")))
    }

    pub(super) async fn read(&self, offset: u64, into: &mut [u8]) -> Result<(), LoadError> {
        let start = self.locate(offset, into.len())?;
        self.ranges.read(start, into).await.map_err(|error| self.explain(error))
    }

    pub(super) async fn download(&self, offset: u64, len: usize) -> Result<Vec<u8>, LoadError> {
        let start = self.locate(offset, len)?;
        self.ranges.download(start..start + len as u64).await.map_err(|error| self.explain(error))
    }

    fn explain(&self, error: io::Error) -> LoadError {
        match error.kind() {
            io::ErrorKind::UnexpectedEof => failed(format!("{} is cut short", self.ranges.label())),
            _ => failed(error),
        }
    }

    /// The whole file in place, unless it is too short to have all the segment's blocks.
    pub(super) fn map(&self) -> Option<Arc<dyn Mapping>> {
        self.ranges
            .map()
            .filter(|mapping| mapping.bytes().len() as u64 >= self.start.saturating_add(self.len))
    }
}
