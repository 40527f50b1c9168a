//! Reads a pack whose checksums are right and whose content may be anything. The fuzzer shares it.

use std::io::{self, Read};

use sutler_pack::{Entry, Kind, hash::checksum};
use sutler_runtime::{Bytes, Config, Error, ErrorKind, Manager, Source};
use sutler_sources::{MemoryRanges, Pack, Pipe};

const LARGEST_BLOCK: u64 = 1 << 20;

/// Makes every checksum that can be found right. The offsets are those of `docs/pack-format.md`.
pub(crate) fn repair(pack: &mut [u8]) {
    repair_index(pack);
    seal(pack, 0, 40, 40, 8);
}

fn number(pack: &[u8], at: usize, len: usize) -> Option<usize> {
    let bytes = pack.get(at..)?.get(..len)?;
    Some(bytes.iter().rev().fold(0, |sum, byte| sum << 8 | usize::from(*byte)))
}

/// Writes the low `len` bytes of the checksum of `start..end` at `at`.
fn seal(pack: &mut [u8], start: usize, end: usize, at: usize, len: usize) -> Option<()> {
    let sum = checksum(pack.get(start..end)?).to_le_bytes();
    pack.get_mut(at..at + len)?.copy_from_slice(&sum[..len]);
    Some(())
}

fn repair_index(pack: &mut [u8]) -> Option<()> {
    let (pages, segments) = (number(pack, 12, 4)?, number(pack, 16, 4)?);
    let directory_end = 48 + 24 * pages + 16 * segments;
    let mut start = directory_end;
    for row in (0..pages).map(|page| 48 + 24 * page) {
        let end = number(pack, row + 8, 8)?;
        repair_page(pack, start);
        seal(pack, start, end, row + 16, 8)?;
        start = end;
    }
    seal(pack, 48, directory_end, 32, 8)
}

fn repair_page(pack: &mut [u8], page: usize) -> Option<()> {
    let (count, data) = (number(pack, page, 4)?, number(pack, 24, 8)?);
    let (ends, records) = (page + 4 + 8 * count, page + 4 + 12 * count);
    let mut start = records;
    for at in 0..count {
        let end = records + number(pack, ends + 4 * at, 4)?;
        let entry = Entry::parse(pack.get(start..end)?).ok()?;
        // The rows of the chunks are last in the record.
        let chunks: usize = entry.blocks().map(|block| block.chunks().len()).sum();
        let mut row = start + entry.record().len() - 8 * chunks;
        for block in entry.blocks() {
            let mut offset = data.saturating_add(block.place.offset as usize);
            for chunk in block.chunks() {
                let next = offset.saturating_add(chunk.stored_len);
                seal(pack, offset, next, row + 4, 4);
                (offset, row) = (next, row + 8);
            }
        }
        start = end;
    }
    Some(())
}

/// Lists, verifies, loads and streams all that the pack has, as a file and through a pipe. Any answer
/// will do, but for a panic.
pub(crate) fn read_every_way(bytes: Vec<u8>) {
    let pipe = Pipe::new("a pipe", io::Cursor::new(bytes.clone()));
    let Ok(pack) = Pack::new(MemoryRanges(bytes)) else { return };
    let entries = pack.entries().unwrap_or_default();
    entries.iter().for_each(|entry| _ = pack.verify(entry));
    load_every_way(pack.with_largest_block(LARGEST_BLOCK), &entries);
    if let Ok(pipe) = pipe {
        load_every_way(pipe.with_largest_block(LARGEST_BLOCK), &entries);
    }
}

fn load_every_way(source: impl Source, entries: &[Entry]) {
    let mut config = Config::default();
    config.sources.push(Box::new(source));
    (config.threads, config.budget) = (0, Some(16 * LARGEST_BLOCK));
    let manager = Manager::new(config).unwrap();
    // The runtime makes an error of a panic in a source.
    let check = |error: Option<Error>| {
        assert!(error.as_ref().is_none_or(|error| error.kind() != ErrorKind::Panic), "{error:?}");
    };
    check(manager.list("**").err());
    let level = manager.level_of(entries.iter().map(Entry::name));
    check(level.wait().err());
    level.missing().into_iter().for_each(|missing| check(missing.error));
    drop(level);
    manager.unload_unused();
    for entry in entries.iter().filter(|entry| entry.kind() == Kind::BYTES) {
        check(manager.load::<Bytes>(entry.name()).wait().err());
        if let Ok(stream) = manager.stream(entry.name()) {
            _ = io::copy(&mut stream.take(LARGEST_BLOCK), &mut io::sink());
        }
    }
}
