//! Reads any bytes as a zip. The fuzz target shares this file.

use std::io::{Read, Seek, SeekFrom};

use sutler_pack::name;
use sutler_sources::{Files, MemoryRanges, Zip};

/// Panics if a name could leave the root, or if two ways to read an entry disagree.
pub(crate) fn read_every_way(bytes: Vec<u8>) {
    let Ok(zip) = Zip::new(MemoryRanges(bytes)) else { return };
    let zip = zip.with_expansion_limit(1 << 20);
    for file in zip.list(&|_| true).unwrap() {
        assert_eq!(name::normalize(&file.name).unwrap(), file.name);
        assert!(zip.candidates(&file.name).unwrap().contains(&file));
        let read_from = |start| {
            let (mut reader, mut bytes) = (zip.open(&file.name).ok()?.reader, Vec::new());
            reader.seek(SeekFrom::Start(start)).ok()?;
            reader.read_to_end(&mut bytes).ok().map(|_| bytes)
        };
        let (whole, half) = (read_from(0), file.size / 2);
        assert!(whole.as_ref().is_none_or(|whole| whole.len() as u64 == file.size));
        assert_eq!(read_from(half), whole.map(|whole| whole[half as usize..].to_vec()));
    }
}
