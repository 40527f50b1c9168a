//! An index that is too large to be read whole is read a page at a time.

use std::{
    fs, io,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use sutler::{
    Assets, Bytes, Cook, ErrorKind, Handle, Recipe,
    source::{MemoryFiles, MemoryRanges, Pack, Ranges, Task},
};

const COUNT: usize = 5000;

/// Long names make a large index of few entries.
fn name(number: usize) -> String {
    format!("{}/{number}", "n".repeat(1000))
}

static PACK: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let files: MemoryFiles = (0..COUNT).map(|number| (name(number), number.to_string())).collect();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("large.pack");
    Cook::new(files, Recipe::default()).no_cache().write(&path).unwrap();
    fs::read(path).unwrap()
});

/// Counts the bytes that are read.
struct Counted(MemoryRanges<&'static [u8]>, Arc<AtomicUsize>);

impl Ranges for Counted {
    fn label(&self) -> &str {
        self.0.label()
    }

    fn size(&self) -> Task<'_, io::Result<u64>> {
        self.0.size()
    }

    fn read<'a>(&'a self, offset: u64, into: &'a mut [u8]) -> Task<'a, io::Result<()>> {
        self.1.fetch_add(into.len(), Relaxed);
        self.0.read(offset, into)
    }
}

/// Loads all at once, and counts those that are damaged.
fn count_damaged(assets: &Assets) -> usize {
    let handles: Vec<_> = (0..COUNT).map(|number| assets.load::<Bytes>(name(number))).collect();
    let check = |(number, handle): (usize, &Handle<Bytes>)| {
        handle.wait().map(|bytes| assert_eq!(&bytes[..], number.to_string().as_bytes())).err()
    };
    let errors = handles.iter().enumerate().filter_map(check);
    errors.inspect(|error| assert_eq!(error.kind(), ErrorKind::Source)).count()
}

#[test]
fn one_load_reads_little_of_the_index_and_every_entry_is_there() {
    let read = Arc::new(AtomicUsize::new(0));
    let pack = Pack::new(Counted(MemoryRanges(&PACK), read.clone())).unwrap();
    let assets = Assets::builder().mount_source(pack).build().unwrap();
    assert_eq!(&assets.load::<Bytes>(name(1234).to_uppercase()).wait().unwrap()[..], b"1234");
    assert!(PACK.len() > 5_000_000 && read.load(Relaxed) < 50_000, "{read:?}");

    assert_eq!(count_damaged(&assets), 0);
    assert_eq!(assets.list("**").unwrap().len(), COUNT);
    assert_eq!(assets.load::<Bytes>(name(COUNT)).wait().unwrap_err().kind(), ErrorKind::Missing);
}

#[test]
fn a_damaged_page_fails_only_its_own_entries() {
    let mut bytes = PACK.clone();
    bytes[PACK.len() / 2] ^= 1;
    let assets = Assets::builder().mount_source(Pack::new(MemoryRanges(bytes)).unwrap());
    let assets = assets.build().unwrap();
    // A page of 8 KiB has eight of these names.
    assert_eq!(count_damaged(&assets), 8);
    assert_eq!(assets.list("**").unwrap_err().kind(), ErrorKind::Source);
}
