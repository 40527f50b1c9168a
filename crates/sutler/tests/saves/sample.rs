//! A frozen savegame of format version 1, which another program wrote from `docs/save-format.md`.

use sutler::{SaveError, Savegame};

use crate::{
    fixture::{Gold, chest, game},
    hostile::{Note, is_restored, repair},
};

const SAMPLE: &[u8] = include_bytes!("version-1.save");

#[test]
fn the_sample_of_version_1_restores() {
    let assets = game(&[("hall/Café.chest", "5")]);
    assert_eq!(assets.restore_bytes(SAMPLE).unwrap(), b"Day 3, the cellar");
    assert_eq!(chest(&assets, "hall/Café.chest").gold(), 300);
    let notes = assets.list_saved::<Note>("**").unwrap();
    let notes: Vec<_> = notes.iter().map(|note| (note.name(), note.get().0.clone())).collect();
    assert_eq!(notes, [("diary", "rain".into()), ("hall/Café.chest", String::new())]);
}

#[test]
fn the_same_state_is_saved_as_the_same_bytes() {
    let (assets, mut file) = (game(&[]), Vec::new());
    assets.insert_saved("hall/Café.chest", Note(String::new())).unwrap();
    assets.insert_saved("hall/Café.chest", Gold(300)).unwrap();
    assets.insert_saved("diary", Note("rain".into())).unwrap();
    assets.save_to(&mut file, "Day 3, the cellar").unwrap();
    assert_eq!(file, SAMPLE);
}

#[test]
fn a_newer_format_is_refused_by_its_number() {
    let mut file = SAMPLE.to_vec();
    file[8] = 2;
    let error = game(&[]).restore_bytes(&file).unwrap_err();
    assert_eq!(error.downcast_ref(), Some(&SaveError::Newer(2)));
}

#[test]
fn a_huge_declared_length_takes_no_memory() {
    let mut file = SAMPLE.to_vec();
    file[12..20].fill(0xff);
    repair(&mut file);
    let error = Savegame::read_header_from(&file[..]).unwrap_err();
    assert_eq!(error.downcast_ref(), Some(&SaveError::CutShort));
}

#[test]
fn mutations_with_right_checksums_are_refused_or_restored_whole() {
    let mut random = fastrand::Rng::with_seed(1);
    let restored = (0..5000).filter(|_| {
        let mut file = SAMPLE.to_vec();
        for _ in 0..random.u8(1..4) {
            let at = random.usize(..file.len());
            match random.u8(..4) {
                0 => file.insert(at, random.u8(..)),
                1 => _ = file.remove(at),
                _ => file[at] = random.u8(..),
            }
        }
        repair(&mut file);
        is_restored(&file)
    });
    assert!((100..4900).contains(&restored.count()));
}
