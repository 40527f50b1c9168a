//! What the public Aseprite samples lack, in files that are written here from the specification.

use std::io::Write;

use flate2::{Compression, write::ZlibEncoder};

use crate::game::{Game, pixels, size};

const VISIBLE: u16 = 1;
const REFERENCE: u16 = 64;
const IMAGE: u16 = 0;
const GROUP: u16 = 1;
const TILEMAP: u16 = 2;

fn words(words: &[u16]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// A frame or a chunk.
fn record(kind: u16, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&(body.len() as u32 + 6).to_le_bytes()[..], &words(&[kind]), &body].concat()
}

fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A canvas of 4 x 2, whose groups blend.
fn file(depth: u16, frames: &[&[Vec<u8>]]) -> Vec<u8> {
    let mut file = words(&[0, 0, 0xA5E0, frames.len() as u16, 4, 2, depth, 3]);
    file.resize(128, 0);
    for chunks in frames {
        file.extend(record(
            0xF1FA,
            &[&words(&[chunks.len() as u16, 70, 0, 0, 0]), &chunks.concat()],
        ));
    }
    file
}

fn layer(name: &str, flags: u16, kind: u16, level: u16, opacity: u16) -> Vec<u8> {
    let fields = words(&[flags, kind, level, 0, 0, 0, opacity, 0, name.len() as u16]);
    record(0x2004, &[&fields, name.as_bytes(), &[0; 4]])
}

fn any_cel(layer: u16, [x, y, z]: [i16; 3], kind: u16, content: &[&[u8]]) -> Vec<u8> {
    let (place, order) = (words(&[layer, x as u16, y as u16]), words(&[kind, z as u16]));
    record(0x2005, &[&place, &[255], &order, &[0; 5], &content.concat()])
}

fn cel(layer: u16, at: [i16; 3], art: &str) -> Vec<u8> {
    any_cel(layer, at, 2, &[&words(&size(art).map(|len| len as u16)), &zlib(&pixels(art))])
}

fn play(file: &[u8], rule: &str) -> Vec<String> {
    Game::new().file("a.aseprite", file).rule("*", rule).play("a.aseprite").art()
}

fn layered() -> Vec<u8> {
    let stretch = record(0x2006, &[&words(&[1, 0, 0, 1, 0, 1, 0, 3, 0, 1]), &[0; 16]]);
    let layers = [
        layer("body", VISIBLE, IMAGE, 0, 255),
        layer("notes", 0, IMAGE, 0, 255),
        layer("gear", 0, GROUP, 0, 255),
        layer("hat", VISIBLE, IMAGE, 1, 255),
        layer("photo", VISIBLE | REFERENCE, IMAGE, 0, 255),
    ];
    let cels = [
        cel(0, [0; 3], "b"),
        cel(1, [1, 0, 0], "n"),
        cel(3, [2, 0, 0], "h"),
        cel(4, [0; 3], "p"),
        stretch,
    ];
    file(32, &[&[layers, cels].concat()])
}

#[test]
fn hidden_and_reference_layers_ship_only_if_a_rule_picks_them() {
    assert_eq!(play(&layered(), ""), ["b... ...."]);
    assert_eq!(play(&layered(), "show_layers = ['Gear', 'pho*']"), ["b.h. .ppp"]);
    assert_eq!(play(&layered(), "hide_layers = '*'\nshow_layers = 'notes'"), [".n.. ...."]);
}

#[test]
fn cels_may_be_off_the_canvas_linked_or_absent() {
    let file = file(
        32,
        &[
            &[layer("a", VISIBLE, IMAGE, 0, 255), cel(0, [-1, 1, 0], "ab cd")],
            &[cel(0, [4, -9, 0], "x")],
            &[],
            &[any_cel(0, [-1, 1, 0], 1, &[&words(&[0])])],
        ],
    );
    assert_eq!(play(&file, ""), [".... b...", ".... ....", ".... ....", ".... b..."]);
}

#[test]
fn a_linked_cel_has_a_place_of_its_own() {
    let first = [layer("a", VISIBLE, IMAGE, 0, 255), cel(0, [0; 3], "a")];
    let file = file(32, &[&first, &[any_cel(0, [2, 1, 0], 1, &[&words(&[0])])]]);
    assert_eq!(play(&file, ""), ["a... ....", ".... ..a."]);
}

#[test]
fn a_frame_with_no_duration_has_the_speed_of_the_header() {
    const SPEED: usize = 18;
    const FIRST_DURATION: usize = 128 + 8;
    let mut file = file(32, &[&[], &[]]);
    (file[SPEED], file[FIRST_DURATION]) = (40, 0);
    assert_eq!(Game::new().file("a.ase", file).play("a.ase").millis(), [40, 70]);
}

#[test]
fn a_cel_with_a_z_index_passes_other_layers() {
    let layers = [layer("a", VISIBLE, IMAGE, 0, 255), layer("b", VISIBLE, IMAGE, 0, 255)];
    let cels = |z| [cel(0, [0, 0, z], "aa"), cel(1, [1, 0, 0], "bb")];
    assert_eq!(
        play(&file(32, &[&[layers, cels(0)].concat(), &cels(1)]), ""),
        ["abb. ....", "aab. ...."]
    );
}

#[test]
fn a_group_is_flattened_before_its_opacity_applies() {
    let layers = [("g", GROUP, 0, 128), ("a", IMAGE, 1, 255), ("b", IMAGE, 1, 255)];
    let layers =
        layers.map(|(name, kind, level, opacity)| layer(name, VISIBLE, kind, level, opacity));
    let file = file(32, &[&[&layers[..], &[cel(1, [0; 3], "a"), cel(2, [0; 3], "b")]].concat()]);
    assert_eq!(Game::new().file("a.ase", file).play("a.ase").frames[0][..4], [b'b', 0, 0, 128]);
}

/// Two tiles of 2 x 2, which are the second of a set with these flips.
fn tiled(flips: [u16; 2]) -> Vec<u8> {
    let tiles = zlib(&pixels(".. .. ab cd"));
    let fields = words(&[0, 0, 6, 0, 2, 0, 2, 2, 1, 0, 0, 0, 0, 0, 0, 0, 0, tiles.len() as u16, 0]);
    let masks = words(&[2, 1, 32, 0xFFFF, 0x1FFF, 0, 0x8000, 0, 0x4000, 0, 0x2000, 0, 0, 0, 0, 0]);
    let map = any_cel(0, [0; 3], 3, &[&masks, &zlib(&words(&[1, flips[0], 1, flips[1]]))]);
    file(32, &[&[record(0x2023, &[&fields, &tiles]), layer("t", VISIBLE, TILEMAP, 0, 255), map]])
}

#[test]
fn tiles_can_be_flipped() {
    assert_eq!(play(&tiled([0x8000, 0x4000]), ""), ["bacd dcab"]);
    assert_eq!(play(&tiled([0, 0x2000]), ""), ["abac cdbd"]);
}

#[test]
fn a_palette_can_change_in_part_from_frame_to_frame() {
    let color = |index, red| {
        record(0x2019, &[&words(&[300, 0, index, 0, index, 0, 0, 0, 0, 0, 0]), &[red, 0, 0, 255]])
    };
    let indexed = || any_cel(0, [0; 3], 0, &[&words(&[3, 1]), &[0, 1, 2]]);
    let first = [
        color(1, b'a'),
        color(2, b'b'),
        color(299, b'x'),
        layer("a", VISIBLE, IMAGE, 0, 255),
        indexed(),
    ];
    assert_eq!(
        play(&file(8, &[&first, &[color(2, b'c'), indexed()]]), ""),
        [".ab. ....", ".ac. ...."]
    );
}

#[test]
fn a_cel_beyond_the_limit_is_refused_before_its_memory_is_taken() {
    let huge = any_cel(0, [0; 3], 2, &[&words(&[65535; 2]), &zlib(&[])]);
    let file = file(32, &[&[layer("a", VISIBLE, IMAGE, 0, 255), huge]]);
    Game::new().file("a.ase", file).refuses("a.ase", "pixels in one image, more than the limit");
}

#[test]
fn a_damaged_file_is_refused_or_read_but_never_panics() {
    for file in [layered(), tiled([0x8000, 0x2000])] {
        Game::new()
            .rule("*", "show_layers = '*'\nmax_pixels = 10000")
            .survives_damage("a.ase", &file);
    }
}
