//! Loads generated files from a folder, a pack and a raw pack.

mod files;
mod game;
mod jpeg;
mod limits;
mod png;

use sutler_texture::{Format, ImageFile, Texture};

use crate::game::{Game, pixels, refusal};

#[test]
fn a_texture_made_in_code_must_fit_its_size() {
    let texture = Texture::new(2, 1, Format::Rgba16, vec![7; 16]).unwrap();
    assert_eq!((texture.width(), texture.height(), texture.pixels()), (2, 1, &[7; 16][..]));
    let error = Texture::new(2, 1, Format::Rgba8, vec![7; 16]).unwrap_err();
    assert_eq!(error.to_string(), "2 x 1 pixels of Rgba8 take 8 bytes, not 16");
    assert!(Texture::new(0, 1, Format::Rgba8, Vec::new()).is_err());
}

#[test]
fn content_decides_the_format_and_not_the_extension() {
    for file in [files::png(), files::jpeg(|_| {})] {
        assert_eq!(pixels("a.png", &file), pixels("a.JPEG", &file));
    }
}

#[test]
fn another_file_is_told_what_it_is_not_and_how_to_ship_it() {
    for (file, why) in [
        ("", "it is empty, not a PNG or a JPEG"),
        ("hello", "it is not a PNG or a JPEG"),
        ("GIF89a", "it is not a PNG or a JPEG, but looks like a GIF"),
    ] {
        let expected = format!("{why}; a rule with `raw = true` stores it as bytes");
        assert_eq!(refusal("a.png", file.as_bytes()), expected);
    }
}

#[test]
fn a_jpeg_is_unpacked_as_it_was() {
    let file = files::jpeg(|_| {});
    let assets = Game::new("a.jpg", &file).pack(None).unwrap();
    assert_eq!(**assets.load::<ImageFile>("a.jpg").wait().unwrap(), file);
}

#[test]
fn a_png_is_unpacked_with_its_pixels_and_depth() {
    for file in [files::png(), files::png_of(::png::ColorType::Rgb, ::png::BitDepth::Sixteen).0] {
        let assets = Game::new("a.png", &file).pack(None).unwrap();
        let unpacked = assets.load::<ImageFile>("a.png").wait().unwrap();
        assert_eq!(pixels("a.png", &unpacked), pixels("a.png", &file));
    }
}
