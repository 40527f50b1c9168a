//! Large entries, read piece by piece.

use std::{
    io::{self, Read, Seek, SeekFrom},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use sutler::{
    Assets,
    source::{MemoryRanges, Ranges, Task, Zip},
};

use crate::made::*;

struct Counted(MemoryRanges<Vec<u8>>, Arc<AtomicUsize>);

impl Ranges for Counted {
    fn label(&self) -> &str {
        "counted"
    }

    fn size(&self) -> Task<'_, io::Result<u64>> {
        self.0.size()
    }

    fn read<'a>(&'a self, offset: u64, into: &'a mut [u8]) -> Task<'a, io::Result<()>> {
        self.1.fetch_add(into.len(), Relaxed);
        self.0.read(offset, into)
    }
}

#[test]
fn streams_that_take_turns_read_the_zip_once_and_fit_a_small_budget() {
    let files = [("a", letters(1, 4 << 20)), ("b", letters(2, 4 << 20))];
    for zip in [Stored, Deflated].map(|method| zip_of(method, &files)) {
        let (len, read) = (zip.len(), Arc::new(AtomicUsize::new(0)));
        let zip = Zip::new(Counted(MemoryRanges(zip), read.clone())).unwrap();
        let assets = Assets::builder().mount_files(zip).budget(2 << 20).build().unwrap();
        let mut streams = files.each_ref().map(|(name, _)| assets.stream(name).unwrap());
        let mut piece = vec![0; 64 << 10];
        for at in (0..4 << 20).step_by(piece.len()) {
            for (stream, (_, bytes)) in streams.iter_mut().zip(&files) {
                stream.read_exact(&mut piece).unwrap();
                assert!(bytes[at..].starts_with(&piece));
            }
        }
        assert!(read.load(Relaxed) < len + len / 100);
    }
}

#[test]
fn a_stream_seeks_both_ways() {
    let (bytes, mut random) = (letters(1, 1_500_000), fastrand::Rng::with_seed(1));
    for method in [Stored, Deflated] {
        let mut stream = mount(in_memory(zip_of(method, &[("a", &bytes)]))).stream("a").unwrap();
        for _ in 0..40 {
            let (at, mut piece) = (random.usize(..bytes.len() - 100), [0; 100]);
            stream.seek(SeekFrom::Start(at as u64)).unwrap();
            stream.read_exact(&mut piece).unwrap();
            assert!(bytes[at..].starts_with(&piece));
        }
    }
}

#[test]
fn the_end_of_a_stream_fails_for_damage_that_was_skipped() {
    for method in [Stored, Deflated] {
        let mut zip = zip_of(method, &[("a", letters(1, 1_000_000))]);
        zip[1000] ^= 1;
        let mut stream = mount(in_memory(zip)).stream("a").unwrap();
        stream.seek(SeekFrom::End(-1)).unwrap();
        for _ in 0..2 {
            assert!(stream.read(&mut [0]).unwrap_err().to_string().contains("damaged"));
        }
    }
}
