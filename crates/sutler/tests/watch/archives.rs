//! Packs and zips that are replaced under a running game.

use std::{
    fs,
    path::{Path, PathBuf},
};

use sutler::{Assets, Bytes, Handle};

use crate::game::{errors, play_until, write};

/// Cooks a pack into `folder` whose `a.txt`, in a segment of its own, has `text`.
fn cook(folder: &Path, text: &str) -> PathBuf {
    let (source, pack) = (folder.join("assets"), folder.join("game.pack"));
    write(&source.join("sutler.toml"), "[[rule]]\nmatch = 'a.txt'\nsegment = 'late'");
    write(&source.join("a.txt"), text);
    write(&source.join("b.txt"), "same");
    sutler::cook(source).unwrap().no_cache().write(&pack).unwrap();
    pack
}

fn open(path: &Path) -> (Assets, Handle<Bytes>) {
    let assets = Assets::open(path).unwrap();
    let file = assets.load::<Bytes>("a.txt");
    file.wait().unwrap();
    (assets, file)
}

#[track_caller]
fn becomes(assets: &Assets, file: &Handle<Bytes>, text: &str) {
    play_until(assets, || file.get().filter(|bytes| ***bytes == *text.as_bytes()));
}

#[test]
fn each_new_cook_of_a_pack_reloads_what_differs() {
    let folder = tempfile::tempdir().unwrap();
    let (assets, file) = open(&cook(folder.path(), "first"));
    let same = assets.load::<Bytes>("b.txt");
    same.wait().unwrap();
    assets.watch().unwrap();
    for text in ["second", "third", "fourth"] {
        cook(folder.path(), text);
        becomes(&assets, &file, text);
        let changes: Vec<_> =
            assets.changes().into_iter().map(|it| (it.name, it.error.is_some())).collect();
        assert_eq!(changes, [("a.txt".into(), false)]);
    }
}

#[test]
fn a_pack_that_was_replaced_before_watching_began_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let (assets, file) = open(&cook(folder.path(), "old"));
    cook(folder.path(), "new");
    assets.watch().unwrap();
    becomes(&assets, &file, "new");
}

#[test]
fn a_pack_that_is_cut_short_or_lacks_a_segment_is_reported_and_taken_once_it_is_whole() {
    let [here, there] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let (pack, new) = (cook(here.path(), "old"), cook(there.path(), "new"));
    let (assets, file) = open(&pack);
    assets.watch().unwrap();
    let bytes = fs::read(&new).unwrap();
    for (len, complaint) in [(bytes.len() - 1, "cut short"), (bytes.len(), "game.pack.")] {
        fs::write(here.path().join("copy"), &bytes[..len]).unwrap();
        fs::rename(here.path().join("copy"), &pack).unwrap();
        play_until(&assets, || errors(&assets).pop().filter(|error| error.contains(complaint)));
        assert_eq!(**file.get().unwrap(), *b"old");
    }
    for segment in fs::read_dir(&there).unwrap().map(Result::unwrap) {
        if segment.file_name().to_str().unwrap().starts_with("game.pack.") {
            fs::copy(segment.path(), here.path().join(segment.file_name())).unwrap();
        }
    }
    becomes(&assets, &file, "new");
}

#[test]
#[cfg(feature = "zip")]
fn a_zip_reloads_each_time_it_is_written_again() {
    use std::io::Write;

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mod.zip");
    let save = |text: &str| {
        let mut zip = zip::ZipWriter::new(fs::File::create(&path).unwrap());
        zip.start_file("a.txt", zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
        zip.finish().unwrap();
    };
    save("first");
    let (assets, file) = open(&path);
    assets.watch().unwrap();
    assets.finish_reloads();
    for text in ["second", "third"] {
        save(text);
        becomes(&assets, &file, text);
    }
}
