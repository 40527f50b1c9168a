//! The forms that real zips take.

use std::{fs, io::Write};

use sutler::{Assets, Bytes, Cook, source::MemoryFiles};
use tempfile::TempDir;
use zip::{
    ZipWriter,
    write::{FullFileOptions, SimpleFileOptions},
};

use crate::made::*;

#[test]
fn entries_of_every_size_come_back_whole() {
    let lens = [0, 1, 1023, 65_536, 262_144, 262_145, 700_000];
    let names = lens.map(|len| format!("files/{len}"));
    let files: Vec<_> =
        names.iter().zip(lens).map(|(name, len)| (&**name, letters(1, len))).collect();
    for method in [Stored, Deflated] {
        let (assets, _folder) = open(&zip_of(method, &files)).unwrap();
        assert!(files.iter().all(|(name, bytes)| read(&assets, name) == *bytes));
    }
}

#[test]
fn a_batch_gives_each_entry_its_own_bytes_or_its_own_error() {
    let (mut random, names) = (fastrand::Rng::with_seed(1), (100..300).map(|at| at.to_string()));
    let files: Vec<_> =
        names.map(|name| (name, letters(random.u64(..), random.usize(..9000)))).collect();
    let mut zip = written(|zip| {
        for (name, bytes) in &files {
            add(zip, if random.bool() { Stored } else { Deflated }, name, bytes);
        }
    });
    edit(&mut zip, "150", CRC, &[0; 4]);
    let assets = mount(in_memory(zip));
    let wanted = files.iter().filter(|(name, _)| !name.ends_with('7'));
    let loads: Vec<_> =
        wanted.map(|(name, bytes)| (assets.load::<Bytes>(name), name, bytes)).collect();
    for (load, name, bytes) in loads {
        let loaded = load.wait().ok().map(|loaded| loaded.to_vec());
        assert!(loaded.as_ref() == (name != "150").then_some(bytes), "{name}");
    }
}

#[test]
fn sizes_may_follow_the_data() {
    let mut zip = ZipWriter::new_stream(Vec::new());
    for (name, is_large) in [("a", false), ("b", true)] {
        zip.start_file(name, SimpleFileOptions::default().large_file(is_large)).unwrap();
        zip.write_all(name.as_bytes()).unwrap();
    }
    let assets = mount(in_memory(zip.finish().unwrap().into_inner()));
    assert_eq!([read(&assets, "a"), read(&assets, "b")], [b"a", b"b"]);
}

#[test]
fn anything_may_come_before_and_after_a_zip_or_a_zip64() {
    let mut many =
        written(|zip| (0..66_000).for_each(|at| add(zip, Stored, &format!("{at}"), b"text")));
    // As in an archive of more than 4 GiB, only the zip64 record says where the directory is.
    let offset = many.len() - 6;
    many[offset..][..4].fill(0xff);
    let (prefix, false_end) = (letters(1, 5000), [&b"signed PK\x05\x06"[..], &[7; 2000]].concat());
    for zip in [zip_of(Deflated, &[("7", "text")]), many] {
        for parts in [[&prefix[..], &zip, b"trailer"], [&prefix, &zip, &false_end]] {
            assert_eq!(read(&open(&parts.concat()).unwrap().0, "7"), b"text");
        }
    }
}

#[test]
fn a_zip_with_no_entries_is_empty() {
    assert_eq!(names(&open(&written(|_| {})).unwrap().0), [""; 0]);
}

#[test]
fn names_are_spelt_as_in_a_folder() {
    let paths = ["Maps\\Town.txt", "./a//b.txt", "c/../d.txt", "e\u{301}.txt"];
    let assets = mount(in_memory(zip_of(Stored, &paths.map(|path| (path, path)))));
    assert_eq!(names(&assets), ["Maps/Town.txt", "a/b.txt", "d.txt", "é.txt"]);
    assert_eq!(read(&assets, "maps/town.TXT"), paths[0].as_bytes());
}

#[test]
fn names_in_old_encodings_are_read() {
    let mut zip = written(|zip| {
        add(zip, Stored, "caf?", b"");
        add(zip, Stored, "unflagged ü", b"");
        for (path, crc_of, unicode) in [("???", "???", "мир"), ("renamed", "before", "stale")] {
            let crc = zip_of(Stored, &[("", crc_of)])[14..18].to_vec();
            let mut options = FullFileOptions::default();
            // The writer checks a field of this kind, so it gets its id afterwards.
            let field = [&[1], &crc[..], unicode.as_bytes()].concat();
            options.add_extra_field(0xbeef, field, true).unwrap();
            zip.start_file(path, options).unwrap();
        }
    });
    edit(&mut zip, "caf?", NAME, b"caf\x82");
    edit(&mut zip, "unflagged", FLAGS, &[0, 0]);
    edit(&mut zip, "???", NAME + 3, b"up");
    edit(&mut zip, "renamed", NAME + 7, b"up");
    assert_eq!(names(&mount(in_memory(zip))), ["café", "renamed", "unflagged ü", "мир"]);
}

#[test]
fn the_last_entry_of_a_name_wins_and_letter_case_tells_entries_apart() {
    let mut zip = zip_of(Stored, &[("one", "old"), ("ONE", "upper"), ("two", "new")]);
    edit(&mut zip, "two", NAME, b"one");
    let assets = mount(in_memory(zip));
    assert_eq!(names(&assets), ["ONE", "one"]);
    assert_eq!([read(&assets, "one"), read(&assets, "ONE")], [&b"new"[..], b"upper"]);
    assert_fails(&assets, "One", "differ only in letter case");
}

#[test]
fn folders_links_and_litter_are_left_out() {
    let assets = mount(in_memory(written(|zip| {
        zip.add_directory("art", SimpleFileOptions::default()).unwrap();
        zip.add_symlink("art/link", "../../secret", SimpleFileOptions::default()).unwrap();
        for name in ["art/a.txt", "__MACOSX/art/._a.txt", "__MACOSX/b.txt", "dos\\"] {
            add(zip, Stored, name, b"");
        }
    })));
    assert_eq!(names(&assets), ["art/a.txt"]);
    assert_fails(&assets, "art/link", "left out, because it is a symbolic link");
    assert_fails(&assets, "__MACOSX/b.txt", "litter");
}

#[test]
fn a_pack_that_ends_with_a_zip_is_a_pack_under_any_name() {
    let (folder, inner) = (TempDir::new().unwrap(), zip_of(Stored, &[("inner", "text")]));
    let rules = b"[[rule]]\nmatch = '**'\nfixed = true".to_vec();
    let files: MemoryFiles = [("last.zip", &inner), ("sutler.toml", &rules)].into_iter().collect();
    let path = folder.path().join("pack.zip");
    Cook::new(files, sutler::recipe()).no_cache().write(&path).unwrap();
    assert!(fs::read(&path).unwrap().windows(inner.len()).any(|bytes| bytes == inner));
    assert_eq!(names(&Assets::open(path).unwrap()), ["last.zip"]);
}
