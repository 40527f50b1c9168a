//! Zips that many programs wrote, compared with what the `zip` crate reads.

use std::{collections::BTreeMap, fs, io::Read, path::Path};

use sutler::{Assets, Bytes, Error, name};

use crate::suite::folder_in;

/// Those in which entries are refused, with the reason.
const REFUSED: [(&str, &str); 4] = [
    ("aes_archive.zip", "encrypted"),
    ("bzip2-zip.zip", "not supported"),
    ("lorem-ipsum-deflate64.zip", "not supported"),
    ("xz.zip", "not supported"),
];
/// Their directories have wrong fields, and their entries are those of `test.zip`.
const DOUBTFUL: [&str; 2] = ["test-badbase.zip", "test-baddirsz.zip"];

fn open(path: &Path) -> Result<Assets, Error> {
    let mut recipe = sutler::recipe();
    recipe.raw = true;
    Assets::builder().recipe(recipe).mount(path).build()
}

fn ours(assets: &Assets) -> Result<BTreeMap<String, Vec<u8>>, Error> {
    let read = |name: String| Ok((name.clone(), assets.load::<Bytes>(name).wait()?.to_vec()));
    assets.list("**")?.into_iter().map(|listing| read(listing.name)).collect()
}

fn theirs(path: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut zip = zip::ZipArchive::new(fs::File::open(path).unwrap()).unwrap();
    let mut files = BTreeMap::new();
    for at in 0..zip.len() {
        let (mut file, mut bytes) = (zip.by_index(at).unwrap(), Vec::new());
        let path = file.name().unwrap().into_owned();
        if file.is_file() && !path.starts_with("__MACOSX/") {
            file.read_to_end(&mut bytes).unwrap();
            files.insert(name::normalize(&path).unwrap().into_owned(), bytes);
        }
    }
    files
}

#[test]
fn every_sample_has_what_an_independent_reader_finds_or_is_refused() {
    let root = folder_in("SUTLER_SAMPLES").join("zip");
    let children = |folder: &Path| folder.read_dir().unwrap().map(|child| child.unwrap().path());
    let mut count = 0;
    for path in children(&root).flat_map(|folder| children(&folder)) {
        let leaf = path.file_name().unwrap().to_str().unwrap();
        let read = open(&path).and_then(|assets| ours(&assets));
        if !leaf.ends_with(".zip") {
            assert!(open(&path).is_err(), "{leaf}");
        } else if let Some((_, why)) = REFUSED.iter().find(|(refused, _)| *refused == leaf) {
            assert!(read.unwrap_err().to_string().contains(why), "{leaf}");
        } else if DOUBTFUL.contains(&leaf) {
            assert!(read.ok().is_none_or(|read| read == theirs(&path.with_file_name("test.zip"))));
        } else {
            assert_eq!(read.unwrap(), theirs(&path), "{leaf}");
            count += 1;
        }
    }
    assert!(count > 40);
}

#[test]
#[cfg(feature = "png")]
fn a_picture_in_a_zip_equals_the_loose_one() {
    let folder = folder_in("SUTLER_SAMPLES").join("zip/klauspost");
    let [zipped, loose] = [folder.join("test.zip"), folder].map(|source| {
        Assets::open(source)
            .unwrap()
            .load::<sutler::Texture>("gophercolor16x16.png")
            .wait()
            .unwrap()
    });
    assert!(crate::suite::is_same(&zipped, &loose));
}
