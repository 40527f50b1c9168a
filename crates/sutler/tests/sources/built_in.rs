//! The suite on the sources that are on this machine.

use std::{
    fs::{self, File},
    io::Write,
};

use sutler::{
    Assets, Bytes, Lifetime,
    source::{
        Embedded, MemoryFiles, MemoryRanges, Pack,
        suite::{self, Failures},
    },
};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

#[test]
fn a_folder_passes_the_suite() -> Result<(), Failures> {
    suite::run(|fixture, builder| Ok(builder.mount(fixture.folder())))
}

#[test]
fn files_in_memory_pass_the_suite() -> Result<(), Failures> {
    suite::run(|fixture, builder| Ok(builder.mount_files(fixture.files().collect::<MemoryFiles>())))
}

#[test]
fn a_pack_passes_the_suite() -> Result<(), Failures> {
    suite::run(|fixture, builder| Ok(builder.mount(fixture.pack())))
}

#[test]
fn a_pack_in_memory_passes_the_suite() -> Result<(), Failures> {
    suite::run(|fixture, builder| {
        Ok(builder.mount_source(Pack::new(MemoryRanges(fs::read(fixture.pack())?))?))
    })
}

#[test]
fn a_pack_in_segments_passes_the_suite() -> Result<(), Failures> {
    suite::run(|fixture, builder| {
        let path = fixture.pack().with_file_name("segments.pack");
        if !path.exists() {
            fixture.cook().segment_size(256 << 10).write(&path)?;
        }
        Ok(builder.mount(path))
    })
}

#[test]
fn a_zip_passes_the_suite_stored_and_deflated() -> Result<(), Failures> {
    [CompressionMethod::Stored, CompressionMethod::Deflated].into_iter().try_for_each(|method| {
        suite::run(|fixture, builder| {
            let path = fixture.pack().with_extension("pk3");
            if let Ok(mut zip) = File::create_new(&path).map(ZipWriter::new) {
                for (name, bytes) in fixture.files() {
                    zip.start_file(name, SimpleFileOptions::default().compression_method(method))?;
                    zip.write_all(bytes)?;
                }
                zip.finish()?;
            }
            Ok(builder.mount(path))
        })
    })
}

/// Static bytes that start `past` a multiple of 16.
fn leak(bytes: &[u8], past: usize) -> &'static [u8] {
    let room = vec![0; bytes.len() + 32].leak();
    let start = room.as_ptr().align_offset(16) + past;
    let place = &mut room[start..][..bytes.len()];
    place.copy_from_slice(bytes);
    place
}

#[test]
fn an_embedded_pack_passes_the_suite_however_it_is_aligned() -> Result<(), Failures> {
    [0, 3].into_iter().try_for_each(|past| {
        suite::run(|fixture, builder| {
            let embedded = Embedded::new(leak(&fs::read(fixture.pack())?, past));
            Ok(builder.mount_source(Pack::new(embedded)?))
        })
    })
}

#[test]
fn the_fixed_blocks_of_an_included_pack_are_not_copied() {
    let pack = sutler::include_pack!("../pack/version-1.pack");
    let mut entries = pack.entries().unwrap().into_iter();
    let fixed = entries.find(|entry| entry.blocks().any(|it| it.lifetime == Lifetime::Fixed));
    let assets = Assets::builder().mount_source(pack).build().unwrap();
    assert!(assets.load::<Bytes>(fixed.unwrap().name()).wait().unwrap().is_mapped());
}
