//! Cooking a zip into a pack.

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
};

use sutler::{
    Assets, CookReport,
    source::{Files, Zip},
};
use tempfile::TempDir;

use crate::made::*;

fn add_folder(zip: &mut Writer, root: &Path, folder: &Path) {
    for path in fs::read_dir(folder).unwrap().map(|child| child.unwrap().path()) {
        match fs::read(&path) {
            Ok(bytes) => {
                add(zip, Deflated, path.strip_prefix(root).unwrap().to_str().unwrap(), &bytes)
            }
            Err(_) => add_folder(zip, root, &path),
        }
    }
}

#[test]
#[cfg(all(feature = "png", feature = "jpeg"))]
fn a_zip_cooks_to_the_same_pack_as_its_folder() {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/assets");
    let folder = TempDir::new().unwrap();
    let [zip, pack] = ["game.pk3", "game.pack"].map(|name| folder.path().join(name));
    fs::write(&zip, written(|zip| add_folder(zip, &example, &example))).unwrap();
    let [of_zip, of_folder] = [zip, example].map(|source| {
        sutler::cook(source).unwrap().no_cache().write(&pack).unwrap();
        fs::read(&pack).unwrap()
    });
    assert!(of_zip == of_folder);
}

/// Writes `zip`, and cooks it with a cache once its time of change is old enough to be trusted.
fn cook(folder: &TempDir, zip: Option<Vec<u8>>) -> (CookReport, PathBuf) {
    let [path, pack, cache] = ["a.zip", "a.pack", "cache"].map(|name| folder.path().join(name));
    zip.into_iter().for_each(|zip| fs::write(&path, zip).unwrap());
    while cfg!(unix) && Zip::open(&path).unwrap().list(&|_| true).unwrap()[0].stamp.is_none() {
        thread::yield_now();
    }
    (sutler::cook(path).unwrap().cache(cache).write(&pack).unwrap(), pack)
}

#[test]
fn the_cache_sees_a_change_that_keeps_the_size_and_the_crc() {
    let folder = TempDir::new().unwrap();
    let [old, new] = ["plumless", "buckeroo"].map(|text| zip_of(Stored, &[("a", text), ("b", "")]));
    assert_eq!(old[14..18], new[14..18], "the two words have one CRC");
    assert_eq!(cook(&folder, Some(old)).0.cooked, 2);
    assert_eq!(cook(&folder, None).0.up_to_date, cfg!(unix));
    let (report, pack) = cook(&folder, Some(new));
    assert_eq!((report.cooked, report.cached), (1, 1));
    assert_eq!(read(&Assets::open(pack).unwrap(), "a"), b"buckeroo");
}

#[test]
fn a_cook_reports_every_bad_entry_and_never_overwrites_the_zip() {
    let folder = TempDir::new().unwrap();
    let [path, pack] = ["a.zip", "a.pack"].map(|name| folder.path().join(name));
    let mut zip = zip_of(Deflated, &[("../up", "1"), ("damaged", "2"), ("good", "3")]);
    edit(&mut zip, "damaged", CRC, &[0; 4]);
    fs::write(&path, &zip).unwrap();
    let cook = || sutler::cook(&path).unwrap().no_cache();
    let message = cook().write(&pack).unwrap_err().to_string();
    assert!(message.contains("\"../up\"") && message.contains("\"damaged\""), "{message}");
    cook().keep_going(true).write(&pack).unwrap();
    assert_eq!(names(&Assets::open(&pack).unwrap()), ["good"]);

    cook().keep_going(true).write(&path).unwrap_err();
    assert!(fs::read(&path).unwrap() == zip);
    let message = sutler::cook(pack).map(drop).unwrap_err().to_string();
    assert!(message.contains("neither a folder nor a zip"), "{message}");
}
