//! The front of a pack: a header, a directory of pages, and the pages of entries.
//!
//! Each level holds the checksums of the next, so opening a pack reads only the first two.

use std::{ops::Range, sync::Arc};

use crate::{
    Entry, FormatError,
    hash::{checksum, name_key},
    wire::array,
};

/// The format version that this release writes, and the newest that it reads.
pub const VERSION: u32 = 1;

/// Every block starts at a multiple of this, in the pack and in memory.
pub const BLOCK_ALIGN: u64 = 16;

const MAGIC: [u8; 8] = *b"SUTLPACK";
const PAGE_ROW_LEN: usize = 24;
const SEGMENT_ROW_LEN: usize = 16;
/// A page closes once it has this many bytes of records: a lookup reads little, and the directory of
/// a million entries is still one quick read.
const PAGE_TARGET: usize = 8 << 10;

/// The first bytes of a pack.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    page_count: u32,
    segment_count: u32,
    index_len: u64,
    directory_checksum: u64,
}

impl Header {
    /// How many bytes the header takes.
    pub const LEN: usize = 48;

    /// Reads the header from the first bytes of a file that is `file_len` long.
    pub fn parse(bytes: &[u8], file_len: u64) -> Result<Self, FormatError> {
        let cut = |expected| FormatError::CutShort { expected, found: file_len };
        if !bytes.starts_with(&MAGIC) {
            return Err(FormatError::NotAPack);
        }
        let bytes = bytes.get(..Self::LEN).ok_or(cut(Self::LEN as u64))?;
        // The version comes before the checksum, whose place a later version may move.
        let version = u32::from_le_bytes(array(bytes, 8));
        if version > VERSION {
            return Err(FormatError::Newer(version));
        }
        let header = Self {
            page_count: u32::from_le_bytes(array(bytes, 12)),
            segment_count: u32::from_le_bytes(array(bytes, 16)),
            index_len: u64::from_le_bytes(array(bytes, 24)),
            directory_checksum: u64::from_le_bytes(array(bytes, 32)),
        };
        if header.to_bytes() != bytes
            || header.directory().end > header.index_len
            || header.segment_count == 0
        {
            return Err(FormatError::Damaged("the header"));
        }
        if header.index_len > file_len { Err(cut(header.index_len)) } else { Ok(header) }
    }

    /// Where the directory is.
    pub fn directory(&self) -> Range<u64> {
        let pages = u64::from(self.page_count) * PAGE_ROW_LEN as u64;
        let segments = u64::from(self.segment_count) * SEGMENT_ROW_LEN as u64;
        Self::LEN as u64..Self::LEN as u64 + pages + segments
    }

    fn to_bytes(self) -> Vec<u8> {
        let mut bytes = MAGIC.to_vec();
        bytes.extend(
            [VERSION, self.page_count, self.segment_count, 0].map(u32::to_le_bytes).concat(),
        );
        bytes.extend([self.index_len, self.directory_checksum].map(u64::to_le_bytes).concat());
        bytes.extend(checksum(&bytes).to_le_bytes());
        bytes
    }
}

/// A run of blocks with a file of its own. Segment 0 follows the index in the pack itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// Changes with the segment's content, so a new pack never takes an old pack's file for its own.
    pub id: u64,
    /// How many bytes of blocks it has.
    pub len: u64,
}

impl Segment {
    /// What follows the pack's file name in the segment's.
    pub fn suffix(&self) -> String {
        format!(".{:016x}", self.id)
    }
}

/// Says which page has a name, and where the pages and segments are.
#[derive(Debug)]
pub struct Directory {
    header: Header,
    bytes: Vec<u8>,
}

impl Directory {
    /// Reads the bytes at [`Header::directory`] of a file that is `file_len` long.
    pub fn parse(header: Header, bytes: Vec<u8>, file_len: u64) -> Result<Self, FormatError> {
        let damaged = FormatError::Damaged("the index");
        let range = header.directory();
        if bytes.len() as u64 != range.end - range.start
            || checksum(&bytes) != header.directory_checksum
        {
            return Err(damaged);
        }
        let directory = Self { header, bytes };
        let in_order = |page| {
            let range = directory.page_range(page);
            range.start <= range.end && range.end <= header.index_len
        };
        if !(0..directory.page_count()).all(in_order) {
            return Err(damaged);
        }
        let own = directory.segment(0).map_or(0, |segment| segment.len);
        match header.index_len.saturating_add(own) {
            expected if expected > file_len => {
                Err(FormatError::CutShort { expected, found: file_len })
            }
            _ => Ok(directory),
        }
    }

    fn rows(&self) -> &[[u8; PAGE_ROW_LEN]] {
        &self.bytes.as_chunks().0[..self.page_count()]
    }

    /// How many pages there are.
    pub fn page_count(&self) -> usize {
        self.header.page_count as usize
    }

    /// How many bytes come before the data of segment 0.
    pub fn index_len(&self) -> u64 {
        self.header.index_len
    }

    /// The segment with this number.
    pub fn segment(&self, number: u16) -> Option<Segment> {
        let row = self.bytes[self.page_count() * PAGE_ROW_LEN..]
            .as_chunks::<SEGMENT_ROW_LEN>()
            .0
            .get(usize::from(number))?;
        Some(Segment {
            id: u64::from_le_bytes(array(row, 0)),
            len: u64::from_le_bytes(array(row, 8)),
        })
    }

    /// The only page that can have a name with this [key](name_key).
    pub fn page_of(&self, key: u64) -> Option<usize> {
        self.rows().partition_point(|row| u64::from_le_bytes(array(row, 0)) <= key).checked_sub(1)
    }

    /// Where a page is in the pack. Pages follow each other without gaps.
    pub fn page_range(&self, page: usize) -> Range<u64> {
        let end = |page: usize| u64::from_le_bytes(array(&self.rows()[page], 8));
        page.checked_sub(1).map_or(self.header.directory().end, end)..end(page)
    }

    /// Checks the bytes at [`Directory::page_range`].
    pub fn parse_page(&self, page: usize, bytes: &[u8]) -> Result<Page, FormatError> {
        let intact = checksum(bytes) == u64::from_le_bytes(array(&self.rows()[page], 16));
        let count = bytes.first_chunk().map(|count| u32::from_le_bytes(*count) as usize);
        match count {
            Some(count) if intact && count <= (bytes.len() - 4) / 12 => {
                Ok(Page { bytes: bytes.into(), count })
            }
            _ => Err(FormatError::Damaged("the index")),
        }
    }
}

/// Some entries, in the order of their keys.
#[derive(Clone, Debug)]
pub struct Page {
    bytes: Arc<[u8]>,
    count: usize,
}

impl Page {
    /// The bytes of the entry at `index`, or none if the page contradicts itself.
    fn record(&self, index: usize) -> &[u8] {
        let (ends, records) = (4 + self.count * 8, 4 + self.count * 12);
        let end = |index: usize| {
            records
                .saturating_add(u32::from_le_bytes(array(&self.bytes, ends + index * 4)) as usize)
        };
        self.bytes.get(index.checked_sub(1).map_or(records, end)..end(index)).unwrap_or_default()
    }

    /// The entry at `index`, which is from [`Page::with_key`].
    pub fn entry(&self, index: usize) -> Result<Entry, FormatError> {
        let entry = Entry::parse(self.record(index))?;
        if entry.blocks().all(|block| block.is_tiled()) {
            Ok(entry)
        } else {
            Err(FormatError::Damaged("an entry"))
        }
    }

    /// The indexes of the entries whose names have this [key](name_key): one, unless names differ only in case.
    pub fn with_key(&self, key: u64) -> Range<usize> {
        let keys = self.bytes[4..4 + self.count * 8].as_chunks().0;
        let first = keys.partition_point(|other| u64::from_le_bytes(*other) < key);
        first..first + keys[first..].iter().take_while(|other| **other == key.to_le_bytes()).count()
    }

    /// Brings the entry at `index` into the CPU's cache. Many of these in a row wait for memory at once,
    /// where parsing one entry after another would wait for each.
    pub fn touch(&self, index: usize) {
        std::hint::black_box(self.record(index).iter().step_by(48).fold(0, |sum, byte| sum ^ byte));
    }

    /// All its entries.
    pub fn entries(&self) -> impl Iterator<Item = Result<Entry, FormatError>> {
        (0..self.count).map(|index| self.entry(index))
    }
}

/// The index of a pack with these entries and segments: all that comes before segment 0's data.
pub fn write(entries: &[Entry], segments: &[Segment]) -> Vec<u8> {
    let mut sorted: Vec<_> = entries.iter().map(|entry| (name_key(entry.name()), entry)).collect();
    sorted.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| a.1.name().cmp(b.1.name())));

    let mut pages = Vec::new();
    let (mut start, mut end, mut len) = (0, 0, 0);
    for same_key in sorted.chunk_by(|a, b| a.0 == b.0) {
        end += same_key.len();
        len += same_key.iter().map(|(_, entry)| entry.record().len()).sum::<usize>();
        if len >= PAGE_TARGET || end == sorted.len() {
            pages.push(&sorted[start..end]);
            (start, len) = (end, 0);
        }
    }

    let mut header = Header {
        page_count: pages.len() as u32,
        segment_count: segments.len() as u32,
        index_len: 0,
        directory_checksum: 0,
    };
    let mut index = vec![0; header.directory().end as usize];
    let mut directory = Vec::new();
    for page in pages {
        let start = index.len();
        write_page(page, &mut index);
        directory.extend(
            [page[0].0, index.len() as u64, checksum(&index[start..])].map(u64::to_le_bytes),
        );
    }
    directory.extend(
        segments.iter().flat_map(|segment| [segment.id, segment.len]).map(u64::to_le_bytes),
    );
    index.resize(index.len().next_multiple_of(BLOCK_ALIGN as usize), 0);
    header.index_len = index.len() as u64;
    header.directory_checksum = checksum(directory.as_flattened());
    let front = [&header.to_bytes(), directory.as_flattened()].concat();
    index[..front.len()].copy_from_slice(&front);
    index
}

fn write_page(entries: &[(u64, &Entry)], out: &mut Vec<u8>) {
    out.extend((entries.len() as u32).to_le_bytes());
    out.extend(entries.iter().flat_map(|(key, _)| key.to_le_bytes()));
    let mut end = 0;
    for (_, entry) in entries {
        end += entry.record().len() as u32;
        out.extend(end.to_le_bytes());
    }
    entries.iter().for_each(|(_, entry)| out.extend_from_slice(entry.record()));
}
