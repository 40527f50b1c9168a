//! Reads any bytes as a zip. The fuzz target shares this file.

use std::io::{Read, Seek, SeekFrom};

use sutler_pack::name;
use sutler_sources::{Files, MemoryRanges, Zip};

/// Panics if a name could leave the root, or if two ways to read an entry disagree.
pub(crate) fn read_every_way(bytes: Vec<u8>) {
    let Ok(zip) = Zip::new(MemoryRanges(bytes)) else { return };
    let zip = zip.with_expansion_limit(1 << 20);
    let mut files = zip.list(&|_| true).unwrap();
    files.sort_by_key(|file| file.position);
    let (names, mut batch): (Vec<_>, _) = (files.iter().map(|file| &*file.name).collect(), vec![]);
    zip.open_each(&names, &mut |file| batch.push(file.ok().and_then(|file| read_all(file.1))));
    assert_eq!(batch.len(), files.len());
    for (file, whole) in files.iter().zip(batch) {
        assert_eq!(name::normalize(&file.name).unwrap(), file.name);
        assert!(zip.candidates(&file.name).unwrap().contains(file));
        assert!(whole.as_ref().is_none_or(|whole| whole.len() as u64 == file.size));
        for start in [0, file.size / 2] {
            let rest = zip.open(&file.name).ok().and_then(|mut file| {
                file.reader.seek(SeekFrom::Start(start)).unwrap();
                read_all(&mut file.reader)
            });
            assert_eq!(rest.as_deref(), whole.as_ref().map(|whole| &whole[start as usize..]));
        }
    }
}

fn read_all(reader: &mut dyn Read) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).ok().map(|_| bytes)
}
