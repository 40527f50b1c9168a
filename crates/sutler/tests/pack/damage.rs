//! A pack that is damaged, too new or too large gives an error or the right data.

use std::{fs, io::Read, path::Path};

use sutler::{
    Assets, Bytes, Error, ErrorKind,
    source::{MemoryRanges, Pack},
};

use crate::{
    hostile,
    sample::{Ramp, SAMPLE, files},
};

/// Reads all of the pack at `path` in every way. Says whether it had no error, and fails on wrong data.
fn is_whole(path: &Path, expected: &[(&str, Vec<u8>)]) -> bool {
    let mut errors = Vec::<Error>::new();
    let Ok(pack) = Pack::open(path) else { return false };
    let verified = pack.entries().and_then(|all| all.iter().try_for_each(|one| pack.verify(one)));
    let assets = Assets::builder().mount_source(pack).threads(0).build().unwrap();

    errors.extend(assets.list("**").map(|listed| assert_eq!(listed.len(), 8)).err());
    errors.extend(assets.load::<Ramp>("a.ramp").wait().map(|ramp| assert!(ramp.0)).err());
    let handles: Vec<_> = expected.iter().map(|(name, _)| assets.load::<Bytes>(name)).collect();
    for (handle, (name, bytes)) in handles.iter().zip(expected) {
        errors.extend(handle.wait().map(|loaded| assert!(loaded[..] == *bytes, "{name}")).err());
        let mut streamed = Vec::new();
        let ended = assets.stream(name).is_ok_and(|mut all| all.read_to_end(&mut streamed).is_ok());
        assert!(if ended { streamed == *bytes } else { bytes.starts_with(&streamed) }, "{name}");
    }
    errors.iter().for_each(|error| assert_eq!(error.kind(), ErrorKind::Source, "{error}"));
    assert_eq!(verified.is_ok(), errors.is_empty(), "verifying must agree with loading");
    errors.is_empty()
}

/// How many of `packs` read without an error. They are read from a file, so that fixed blocks are mapped.
fn count_whole(packs: impl Iterator<Item = Vec<u8>>) -> usize {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("damaged.pack");
    let expected: Vec<_> = files().into_iter().chain([("a.ramp#tip", "tip".into())]).collect();
    let check = |pack: &Vec<u8>| {
        fs::write(&path, pack).unwrap();
        is_whole(&path, &expected)
    };
    packs.filter(check).count()
}

#[test]
fn every_truncation_is_an_error() {
    assert_eq!(count_whole((0..=SAMPLE.len()).map(|len| SAMPLE[..len].to_vec())), 1);
}

#[test]
fn a_flip_of_any_byte_is_an_error_unless_it_is_padding() {
    let flipped = |at: usize| {
        let mut pack = SAMPLE.to_vec();
        pack[at] ^= 1 << (at % 8);
        pack
    };
    let (zeros, others): (Vec<_>, Vec<_>) = (0..SAMPLE.len()).partition(|at| SAMPLE[*at] == 0);
    assert_eq!(count_whole(others.into_iter().map(flipped)), 0);
    // The index and each of seven distinct blocks are padded to 16 bytes.
    assert!(count_whole(zeros.into_iter().map(flipped)) <= 8 * 15);
}

#[test]
fn mutations_with_repaired_checksums_never_panic() {
    for seed in 0..1000 {
        let (mut random, mut pack) = (fastrand::Rng::with_seed(seed), SAMPLE.to_vec());
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..pack.len());
            pack[at] = random.choice([0, 1, 0x7f, 0xff, pack[at] ^ 1, pack[at] ^ 0x10]).unwrap();
        }
        hostile::repair(&mut pack);
        hostile::read_every_way(pack);
    }
}

fn refusal(pack: Vec<u8>) -> String {
    Pack::new(MemoryRanges(pack)).err().unwrap().to_string()
}

#[test]
fn a_newer_version_says_so() {
    let mut pack = SAMPLE.to_vec();
    pack[8] = 2;
    assert!(refusal(pack).contains("version 2, which is newer"));
}

#[test]
fn another_kind_of_file_and_a_short_pack_say_what_they_are() {
    assert!(refusal(b"PK\x03\x04".repeat(50)).contains("not a Sutler pack"));
    assert!(refusal(SAMPLE[..SAMPLE.len() - 1].to_vec()).contains("cut short"));
}

#[test]
fn a_block_over_the_limit_is_refused() {
    let pack = Pack::new(MemoryRanges(SAMPLE)).unwrap().with_largest_block(1000);
    let assets = Assets::builder().mount_source(pack).build().unwrap();
    let error = assets.load::<Bytes>("long.txt").wait().unwrap_err().to_string();
    assert!(
        error.contains("the limit is 1000 B") && error.contains("with_largest_block"),
        "{error}"
    );
    assert!(assets.load::<Bytes>("short.txt").wait().is_ok());
}
