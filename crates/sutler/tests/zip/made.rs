//! Zips that the `zip` crate writes, and edits that no writer would make.

use std::{
    fs,
    io::{Cursor, Write},
};

use sutler::{
    Assets, Bytes, Error,
    source::{MemoryRanges, Zip},
};
use tempfile::TempDir;
pub(crate) use zip::CompressionMethod::{Deflated, Stored};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

/// Where the fields of a record in the directory are, by the format's specification.
pub(crate) const FLAGS: usize = 8;
pub(crate) const METHOD: usize = 10;
pub(crate) const CRC: usize = 16;
pub(crate) const STORED_SIZE: usize = 20;
pub(crate) const SIZE: usize = 24;
pub(crate) const OFFSET: usize = 42;
pub(crate) const NAME: usize = 46;

pub(crate) type Writer = ZipWriter<Cursor<Vec<u8>>>;

pub(crate) fn written(write: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::default());
    write(&mut writer);
    writer.finish().unwrap().into_inner()
}

pub(crate) fn add(writer: &mut Writer, method: CompressionMethod, name: &str, bytes: &[u8]) {
    writer.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
    writer.write_all(bytes).unwrap();
}

pub(crate) fn zip_of(method: CompressionMethod, files: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    written(|zip| files.iter().for_each(|(name, bytes)| add(zip, method, name, bytes.as_ref())))
}

/// Overwrites a field in the directory's record of `name`.
pub(crate) fn edit(zip: &mut [u8], name: &str, field: usize, bytes: &[u8]) {
    let is_record = |at: &usize| {
        zip[*at..].starts_with(b"PK\x01\x02") && zip[at + NAME..].starts_with(name.as_bytes())
    };
    let record = (0..zip.len()).rfind(is_record).unwrap();
    zip[record + field..][..bytes.len()].copy_from_slice(bytes);
}

/// Bytes that deflate to about half.
pub(crate) fn letters(seed: u64, len: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..len).map(|_| random.u8(b'a'..=b'p')).collect()
}

pub(crate) fn in_memory(zip: Vec<u8>) -> Zip {
    Zip::new(MemoryRanges(zip)).unwrap()
}

pub(crate) fn mount(zip: Zip) -> Assets {
    Assets::builder().mount_files(zip).threads(0).build().unwrap()
}

/// Opens a file with these bytes, whose name does not say what it is.
pub(crate) fn open(bytes: &[u8]) -> Result<(Assets, TempDir), Error> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("game.pk3");
    fs::write(&path, bytes).unwrap();
    Ok((Assets::open(path)?, folder))
}

pub(crate) fn names(assets: &Assets) -> Vec<String> {
    assets.list("**").unwrap().into_iter().map(|listing| listing.name).collect()
}

#[track_caller]
pub(crate) fn read(assets: &Assets, name: &str) -> Vec<u8> {
    assets.load::<Bytes>(name).wait().unwrap().to_vec()
}

/// Checks that neither a load nor a stream gives `name`, and that both say `why`.
#[track_caller]
pub(crate) fn assert_fails(assets: &Assets, name: &str, why: &str) {
    let streamed = assets.stream(name).map_err(std::io::Error::other);
    let streamed = streamed.and_then(|mut stream| std::io::copy(&mut stream, &mut std::io::sink()));
    let loaded = assets.load::<Bytes>(name).wait().map(drop);
    for message in [streamed.unwrap_err().to_string(), loaded.unwrap_err().to_string()] {
        assert!(message.contains(name) && message.contains(why), "{message}");
    }
}
