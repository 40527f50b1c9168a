//! Reads the index off the front of a stream, and makes a pack of it that has no blocks.

use std::io::{self, Read};

use sutler_pack::index::{Directory, Header};
use sutler_runtime::Task;

use crate::{MemoryRanges, Ranges};

/// A stream does not say how long it is.
const UNKNOWN: u64 = u64::MAX;

pub(super) struct Front {
    label: String,
    index: MemoryRanges<Vec<u8>>,
    /// How many bytes of blocks follow.
    pub(super) data_len: u64,
}

impl Front {
    /// Memory grows with what arrives, never with what the header claims.
    pub(super) fn read(label: &str, reader: &mut impl Read) -> io::Result<Self> {
        let mut index = Vec::new();
        if reader.take(Header::LEN as u64).read_to_end(&mut index)? == 0 {
            return Err(io::Error::other("it ended before its first byte"));
        }
        let len = if index.len() < Header::LEN { index.len() as u64 } else { UNKNOWN };
        let header = Header::parse(&index, len).map_err(io::Error::other)?;

        let mut read_to = |end: u64, index: &mut Vec<u8>| {
            reader.take(end - index.len() as u64).read_to_end(index)?;
            let is_whole = index.len() as u64 == end;
            is_whole.then_some(()).ok_or_else(|| io::Error::other("it is cut short in its index"))
        };
        read_to(header.directory().end, &mut index)?;
        let directory = Directory::parse(header, index[Header::LEN..].into(), UNKNOWN)
            .map_err(io::Error::other)?;
        read_to(directory.index_len(), &mut index)?;

        index.shrink_to_fit();
        let data_len = directory.segment(0).map_or(0, |segment| segment.len);
        Ok(Self { label: label.into(), index: MemoryRanges(index), data_len })
    }
}

impl Ranges for Front {
    fn label(&self) -> &str {
        &self.label
    }

    fn size(&self) -> Task<'_, io::Result<u64>> {
        Box::pin(async { Ok((self.index.0.len() as u64).saturating_add(self.data_len)) })
    }

    fn read<'a>(&'a self, offset: u64, into: &'a mut [u8]) -> Task<'a, io::Result<()>> {
        self.index.read(offset, into)
    }
}
