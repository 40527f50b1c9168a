//! What a zip's directory says of one entry.

use rawzip::{CompressionMethod, ZipFileHeaderRecord};

/// The part of an entry's own header that comes before its name.
pub(super) const HEADER_LEN: usize = 30;
/// No deflated data grows more than this many times.
const DEFLATE_RATIO: u64 = 1032;
/// Growing this many times does not count against the expansion limit.
const FREE_RATIO: u64 = 100;

#[derive(Clone, Copy)]
pub(super) struct Member {
    /// Where its own header is in the file.
    pub(super) offset: u64,
    pub(super) stored_size: u64,
    pub(super) size: u64,
    pub(super) crc: u32,
    pub(super) method: CompressionMethod,
    pub(super) fault: Option<Fault>,
}

/// Why an entry is not read.
#[derive(Clone, Copy)]
pub(super) enum Fault {
    Name,
    Link,
    Encrypted,
    Method,
    Damaged,
    Expands,
}

impl Member {
    /// The entry of `record`, in an archive whose offsets count from `start`.
    pub(super) fn new(record: &ZipFileHeaderRecord<'_>, start: u64) -> Self {
        let (stored_size, size) = (record.compressed_size_hint(), record.uncompressed_size_hint());
        let (crc, method) = (record.crc32(), record.compression_method());
        let fault = match method {
            _ if record.mode().is_symlink() => Some(Fault::Link),
            _ if record.flags().is_encrypted() => Some(Fault::Encrypted),
            // An empty entry is never read, so this is its only check.
            _ if size == 0 => (crc != 0).then_some(Fault::Damaged),
            CompressionMethod::STORE => (size != stored_size).then_some(Fault::Damaged),
            CompressionMethod::DEFLATE => {
                (size > stored_size.saturating_mul(DEFLATE_RATIO)).then_some(Fault::Damaged)
            }
            _ => Some(Fault::Method),
        };
        let offset = record.local_header_offset().saturating_add(start);
        Self { offset, stored_size, size, crc, method, fault }
    }

    /// Its data ends here or later.
    pub(super) fn least_end(&self) -> u64 {
        self.offset.saturating_add(HEADER_LEN as u64).saturating_add(self.stored_size)
    }

    /// What it takes of the expansion limit.
    pub(super) fn excess(&self) -> u64 {
        let free = self.stored_size.saturating_mul(FREE_RATIO);
        if self.fault.is_some() { 0 } else { self.size.saturating_sub(free) }
    }
}
