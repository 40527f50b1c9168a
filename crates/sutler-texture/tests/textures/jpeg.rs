//! JPEG files, sound and damaged.

use jpeg_encoder::{ColorType, SamplingFactor};

use crate::{
    files::{self, HEIGHT, WIDTH, find, inserted, jpeg, jpeg_of, picture},
    game::{pixels, refusal, try_pixels},
};

#[track_caller]
fn assert_shows(file: &[u8], expected: impl Iterator<Item = [u8; 3]>) {
    let (width, pixels) = pixels("a.jpg", file);
    assert_eq!((width, pixels.len()), (WIDTH.into(), usize::from(WIDTH * HEIGHT) * 4));
    for (pixel, expected) in pixels.chunks(4).zip(expected) {
        let is_close = pixel.iter().zip(expected).all(|(got, wanted)| got.abs_diff(wanted) <= 8);
        assert!(is_close && pixel[3] == 255, "{pixel:?} is not {expected:?}");
    }
}

/// One scan, a scan for each component, progressive, and restart markers.
fn codings() -> [Vec<u8>; 4] {
    [
        jpeg(|encoder| encoder.set_sampling_factor(SamplingFactor::R_4_2_0)),
        jpeg(|encoder| encoder.set_optimized_huffman_tables(true)),
        jpeg(|encoder| encoder.set_progressive(true)),
        jpeg(|encoder| encoder.set_restart_interval(2)),
    ]
}

#[test]
fn every_common_coding_shows_the_picture() {
    codings().iter().for_each(|file| assert_shows(file, picture()));
}

#[test]
fn grey_and_cmyk_become_rgba() {
    let grey = jpeg_of(picture().map(|[red, ..]| red), ColorType::Luma, |_| {});
    assert_shows(&grey, picture().map(|[red, ..]| [red; 3]));
    for color in [ColorType::Cmyk, ColorType::CmykAsYcck] {
        let inks = picture().flat_map(|[red, green, blue]| [!red, !green, !blue, 0]);
        assert_shows(&jpeg_of(inks, color, |_| {}), picture());
    }
}

#[test]
fn stray_and_trailing_bytes_are_ignored() {
    for (coding, file) in codings().iter().enumerate() {
        let last_scan = file.windows(2).rposition(|pair| pair == [0xFF, 0xDA]).unwrap();
        let places = [0xDB, 0xC4, 0xDA].map(|marker| find(file, marker));
        for at in places.into_iter().chain([2, last_scan, file.len() - 2, file.len()]) {
            for stray in [&b"\0"[..], b"\xFF\xFF", b"left by an editor, and long enough to matter"]
            {
                let loaded = try_pixels(&inserted(file, at, stray));
                assert!(loaded == try_pixels(file), "{stray:?} at {at} of coding {coding}");
            }
        }
    }
}

#[test]
fn a_file_that_is_cut_short_never_gives_part_of_a_picture() {
    for file in codings() {
        assert!((0..file.len() - 2).all(|len| try_pixels(&file[..len]).is_none()));
        assert_eq!(refusal("a.jpg", &file[..file.len() - 9]), "it is a JPEG that is cut short");
    }
}

#[test]
fn a_scan_that_ends_early_is_refused() {
    for mut file in codings() {
        file.drain(file.len() - 12..file.len() - 2);
        assert!(refusal("a.jpg", &file).contains("JPEG"));
    }
}

/// JPEG has no checksum, so some flips give other pixels.
#[test]
fn a_flipped_byte_never_panics() {
    for mut file in codings() {
        for at in (0..file.len()).step_by(3) {
            file[at] ^= 0x11;
            try_pixels(&file);
            file[at] ^= 0x11;
        }
    }
}

#[test]
fn an_unsupported_variant_is_named() {
    for (offset, bytes, name) in [
        (1, &[0xC3][..], "lossless coding"),
        (1, &[0xC5], "hierarchical coding"),
        (1, &[0xC9], "arithmetic coding"),
        (1, &[0xF7], "JPEG-LS coding"),
        (4, &[12], "12-bit samples"),
        (5, &[0, 0], "DNL marker"),
        (9, &[2], "2 components"),
    ] {
        let why = refusal("a.jpg", &files::jpeg_declaring(offset, bytes));
        assert!(why.contains(&format!("{name}, which is not supported")), "{why}");
    }
}

fn with_exif(tiff: &[u8]) -> Vec<u8> {
    jpeg(|encoder| encoder.add_app_segment(1, [b"Exif\0\0", tiff].concat()).unwrap())
}

#[test]
fn every_orientation_is_turned_upright() {
    let stored = pixels("a.jpg", &jpeg(|_| {})).1;
    let (right, bottom) = (usize::from(WIDTH) - 1, usize::from(HEIGHT) - 1);
    for orientation in 0..=9 {
        let big = [&b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"[..], &[orientation, 0, 0]];
        let little =
            [&b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"[..], &[orientation, 0, 0, 0]];
        let (width, upright) = pixels("a.jpg", &with_exif(&big.concat()));
        assert_eq!(try_pixels(&with_exif(&little.concat())).unwrap(), upright);
        for (at, pixel) in stored.chunks(4).enumerate() {
            let (column, row) = (at % (right + 1), at / (right + 1));
            // EXIF says on which sides the first row and the first column belong.
            let (x, y) = match orientation {
                2 => (right - column, row),
                3 => (right - column, bottom - row),
                4 => (column, bottom - row),
                5 => (row, column),
                6 => (bottom - row, column),
                7 => (bottom - row, right - column),
                8 => (row, right - column),
                _ => (column, row),
            };
            assert_eq!(&upright[(y * width as usize + x) * 4..][..4], pixel, "{orientation}");
        }
    }
}

#[test]
fn damaged_exif_is_ignored() {
    for tiff in [&b""[..], b"MM\0*\xFF\xFF\xFF\xFF", b"II*\0\x08\0\0\0\xFF\xFF\x12\x01"] {
        assert_shows(&with_exif(tiff), picture());
    }
}
