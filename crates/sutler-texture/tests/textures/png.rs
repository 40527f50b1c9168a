//! PNG files, sound and damaged.

use png::{BitDepth, ColorType};

use crate::{
    files::{self, HEIGHT, WIDTH, chunk},
    game::{pixels, refusal, try_pixels},
};

fn with_chunks(color: ColorType, chunks: &[u8]) -> Vec<u8> {
    files::png_declaring(WIDTH.into(), HEIGHT.into(), color, chunks)
}

#[test]
fn every_colour_type_becomes_little_endian_rgba_of_its_depth() {
    for (color, channels) in [
        (ColorType::Grayscale, [0, 0, 0, 1]),
        (ColorType::GrayscaleAlpha, [0, 0, 0, 1]),
        (ColorType::Rgb, [0, 1, 2, 3]),
        (ColorType::Rgba, [0, 1, 2, 3]),
    ] {
        for (depth, len) in [(BitDepth::Eight, 1), (BitDepth::Sixteen, 2)] {
            let (file, samples) = files::png_of(color, depth);
            let mut expected = Vec::<u8>::new();
            for pixel in samples.chunks(color.samples() * len) {
                for channel in channels {
                    let sample = pixel.chunks(len).nth(channel).unwrap_or(&[255; 2][..len]);
                    expected.extend(sample.iter().rev());
                }
            }
            assert_eq!(pixels("a.png", &file).1, expected, "{color:?} {depth:?}");
        }
    }
}

#[test]
fn damage_to_optional_chunks_is_forgiven() {
    let mut bad_checksum = chunk(b"tEXt", b"Title\0elf");
    *bad_checksum.last_mut().unwrap() ^= 1;
    let frame = [0, 1, 1, 0, 0, 0].map(u32::to_be_bytes).concat();
    let small_frame = chunk(b"fcTL", &[&frame[..], &[0, 0]].concat());
    for damage in [bad_checksum, chunk(b"gAMA", b"?"), chunk(b"fcTL", b"?"), small_frame] {
        let file = with_chunks(ColorType::Grayscale, &damage);
        assert_eq!(pixels("a.png", &file), pixels("a.png", &files::png()));
    }
}

#[test]
fn a_file_may_be_cut_short_only_after_its_pixels() {
    let file = files::png();
    let whole = try_pixels(&file).unwrap();
    for len in 0..file.len() {
        let expected = (len >= file.len() - 12).then_some(&whole);
        assert_eq!(try_pixels(&file[..len]).as_ref(), expected, "{len}");
    }
    assert_eq!(refusal("a.png", &file[..50]), "it is a PNG that is cut short");
}

#[test]
fn a_flipped_byte_never_gives_wrong_pixels() {
    let whole = try_pixels(&files::png()).unwrap();
    for at in 0..files::png().len() {
        let mut file = files::png();
        file[at] ^= 0x10;
        assert!(try_pixels(&file).is_none_or(|pixels| pixels == whole), "{at}");
    }
}

#[test]
fn a_palette_must_hold_whole_colours() {
    let file = with_chunks(ColorType::Indexed, &chunk(b"PLTE", &[1, 2, 3, 4]));
    assert_eq!(refusal("a.png", &file), "it is a damaged PNG: its palette ends inside a colour");
}
