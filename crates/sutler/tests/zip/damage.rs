//! Zips that are cut or damaged.

use sutler::{
    Bytes,
    source::{MemoryRanges, Zip},
};

use crate::{hostile::read_every_way, made::*};

#[test]
fn a_wrong_crc_size_or_place_fails_only_its_entry() {
    let files = [("bad", letters(1, 300_000)), ("good", letters(2, 10))];
    let edits = [
        (CRC, 1),
        (SIZE, 0),
        (SIZE, 299_999),
        (SIZE, 300_001),
        (SIZE, 4_000_000_000),
        (STORED_SIZE, 1000),
        (STORED_SIZE, 4_000_000_000),
        (OFFSET, 1),
        (OFFSET, 4_000_000_000u32),
    ];
    for whole in [Stored, Deflated].map(|method| zip_of(method, &files)) {
        for (field, value) in edits {
            let mut zip = whole.clone();
            edit(&mut zip, "bad", field, &value.to_le_bytes());
            let assets = mount(in_memory(zip));
            assert_fails(&assets, "bad", "damaged");
            assert_eq!(read(&assets, "good"), files[1].1);
        }
    }
}

#[test]
fn no_flipped_bit_gives_other_bytes() {
    let text = letters(1, 100);
    for whole in [Stored, Deflated].map(|method| zip_of(method, &[("a", &text)])) {
        for bit in 0..whole.len() * 8 {
            let mut zip = whole.clone();
            zip[bit / 8] ^= 1 << (bit % 8);
            let Ok(zip) = Zip::new(MemoryRanges(zip)) else { continue };
            let loaded = mount(zip).load::<Bytes>("a").wait();
            assert!(loaded.ok().is_none_or(|bytes| **bytes == text), "bit {bit}");
        }
    }
}

#[test]
fn a_zip_that_is_cut_anywhere_says_so_even_if_it_holds_another() {
    let inner = zip_of(Stored, &[("inner", "text")]);
    let whole = zip_of(Stored, &[("inner.zip", &inner[..]), ("last", b"text")]);
    for len in 4..whole.len() {
        let message = open(&whole[..len]).map(drop).unwrap_err().to_string();
        assert!(
            message.contains("game.pk3") && message.contains("it is a zip"),
            "{len}: {message}"
        );
    }
}

#[test]
fn a_damaged_directory_and_a_split_zip_say_so() {
    let whole = zip_of(Stored, &[("first", "text"), ("second", "text")]);
    let (mut damaged, mut split) = (whole.clone(), whole.clone());
    edit(&mut damaged, "second", 0, b"??");
    split[whole.len() - 18] = 1;
    for (zip, why) in [(damaged, "a zip whose directory is damaged"), (split, "a split zip")] {
        let message = open(&zip).map(drop).unwrap_err().to_string();
        assert!(message.contains(why), "{message}");
    }
}

#[test]
fn random_edits_never_panic() {
    let whole = written(|zip| {
        add(zip, Deflated, "a/text", &letters(1, 200));
        zip.start_file("é", zip::write::SimpleFileOptions::default().large_file(true)).unwrap();
        add(zip, Stored, "b", b"text");
    });
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let mut zip = whole.clone();
        for _ in 0..random.usize(1..4) {
            let (at, byte) =
                (random.usize(..zip.len()), [0, 0xff, random.u8(..)][random.usize(..3)]);
            zip[at..].iter_mut().take(random.usize(1..9)).for_each(|old| *old = byte);
        }
        read_every_way(zip);
    }
}
