//! A frozen pack of format version 1, with one of everything that the format has.

use std::path::PathBuf;

use sutler::{
    Assets, Bytes, Cook, Cooked, Cooker, Input, Job, Kind, Lifetime, LoadError, Recipe, Resource,
    Shape,
    source::{MemoryFiles, MemoryRanges, Pack},
};

use crate::hostile;

pub(crate) const SAMPLE: &[u8] = include_bytes!("version-1.pack");

/// The entries of the sample that are plain bytes.
pub(crate) fn files() -> [(&'static str, Vec<u8>); 6] {
    [
        ("Café.txt", "plain".into()),
        ("empty", Vec::new()),
        ("fixed.bin", (0..40).collect()),
        ("long.txt", "two chunks, ".repeat(22_000).into()),
        ("short.txt", "squeezed ".repeat(40).into()),
        ("twin.txt", "plain".into()),
    ]
}

/// Rows of 16 elements of 4 bytes, that are worth a delta.
fn ramp() -> Vec<u8> {
    (0..2048u32).map(|at| (at / 64 * 3 + at % 64 * 5) as u8).collect()
}

struct Ramps;

impl Cooker for Ramps {
    const KIND: Kind = Kind::new("ramp");
    const EXTENSIONS: &[&str] = &["ramp"];

    fn cook(&self, _: &Job<'_>) -> Result<Cooked, LoadError> {
        let part = Cooked::new().kind(Kind::BYTES).block(Vec::from("tip"));
        let cooked = Cooked::new().header("head").needs(["short.txt"]).refers(["#tip"]);
        let cooked = cooked.block_as(ramp(), Shape { element: 4, row: 64 }, Lifetime::Discard);
        Ok(cooked.block_as(Vec::from("zero"), Shape::default(), Lifetime::Saved).part("tip", part))
    }
}

/// Says whether a loader saw all that [`Ramps`] made.
pub(crate) struct Ramp(pub(crate) bool);

impl Resource for Ramp {
    const KIND: Kind = Ramps::KIND;

    fn load(input: Input<'_>) -> Result<Self, LoadError> {
        let edges = input.need_at::<Bytes>(0)?.starts_with(b"squeezed")
            && input.refers::<Bytes>()[0].name() == "a.ramp#tip";
        let blocks = input.block(0)? == ramp() && input.block(1)? == b"zero";
        Ok(Self(edges && blocks && input.header() == b"head"))
    }
}

#[test]
#[ignore = "replaces the sample, which only a format that is not released may do"]
fn write_the_sample_again() {
    let others = [
        ("a.ramp", ""),
        ("all.level.toml", "assets = ['a.ramp', 'fixed.bin']"),
        ("sutler.toml", "[[rule]]\nmatch = '*.bin'\nfixed = true"),
    ];
    let files: MemoryFiles =
        files().into_iter().chain(others.map(|(name, text)| (name, text.into()))).collect();
    let path = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/pack/version-1.pack");
    Cook::new(files, Recipe::default()).cooker(Ramps).no_cache().write(path).unwrap();
}

#[test]
fn the_sample_of_version_1_opens_whole() {
    let pack = Pack::new(MemoryRanges(SAMPLE)).unwrap();
    let entries = pack.entries().unwrap();
    entries.iter().for_each(|entry| pack.verify(entry).unwrap());
    assert_eq!(entries.len(), 9);

    let assets = Assets::builder().mount_source(pack).build().unwrap();
    for (name, bytes) in files().into_iter().chain([("a.ramp#tip", "tip".into())]) {
        assert!(assets.load::<Bytes>(name).wait().unwrap()[..] == bytes, "{name}");
    }
    assert!(assets.load::<Ramp>("a.ramp").wait().unwrap().0);
    let level = assets.level("all.level.toml");
    level.wait().unwrap();
    assert_eq!(level.progress().ready_items, 3);
}

#[test]
fn the_sample_has_fixed_compressed_and_multi_chunk_blocks() {
    let entries = Pack::new(MemoryRanges(SAMPLE)).unwrap().entries().unwrap();
    let block = |name| entries.iter().find(|entry| entry.name() == name)?.blocks().next();
    assert_eq!(block("fixed.bin").unwrap().lifetime, Lifetime::Fixed);
    assert!(!block("short.txt").unwrap().is_raw() && !block("a.ramp").unwrap().is_raw());
    assert_eq!(block("long.txt").unwrap().chunks().len(), 2);
}

#[test]
fn the_checksums_are_where_the_docs_say() {
    let mut pack = SAMPLE.to_vec();
    hostile::repair(&mut pack);
    assert_eq!(pack, SAMPLE);

    let at = pack.windows(5).position(|bytes| bytes == b"plain").unwrap();
    pack[at] = b'P';
    hostile::repair(&mut pack);
    let pack = Pack::new(MemoryRanges(pack)).unwrap();
    pack.entries().unwrap().iter().for_each(|entry| pack.verify(entry).unwrap());
}
