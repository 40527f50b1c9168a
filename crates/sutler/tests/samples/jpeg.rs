//! The JPEG suites, and EXIF orientations.

use crate::{
    reference::{self, distance},
    suite::Suite,
};

#[test]
fn jpegsuite_is_close_to_an_independent_decoder_or_refused_as_unsupported() {
    let suite = Suite::samples("jpeg/jpegsuite");
    let names = suite.names("**/*.jpg");
    assert!(names.len() > 100);
    for name in names {
        let (coding, file) = name.split_once('/').unwrap();
        let is_common = matches!(coding, "baseline" | "extended_huffman" | "progressive_huffman");
        if is_common && file.contains("x8_") && !file.contains("dnl") {
            let texture = suite.load(&name).unwrap_or_else(|why| panic!("{name}: {why}"));
            assert!(file.starts_with(&format!("{}x{}x", texture.width(), texture.height())));
            // The other decoder takes these RGB files for YCbCr, so it gets their twins.
            let twin = suite.file(&name.replace("_rgb", "_ycbcr"));
            let distance = distance(texture.pixels(), &reference::jpeg(&twin));
            assert!(distance < 1.0, "{name} is off by {distance}");
        } else {
            let why = suite.load(&name).unwrap_err();
            assert!(why.contains("which is not supported"), "{name}: {why}");
        }
    }
}

#[test]
fn the_mozjpeg_pictures_are_close_to_their_original() {
    let suite = Suite::samples("jpeg/mozjpeg");
    for name in ["testorig.jpg", "testimgint.jpg"] {
        let (texture, ppm) = (suite.load(name).unwrap(), suite.file("testorig.ppm"));
        let rgb: Vec<_> = texture.pixels().chunks(4).flat_map(|rgba| &rgba[..3]).copied().collect();
        let distance = distance(&rgb, &ppm[ppm.len() - rgb.len()..]);
        assert!(distance < 3.0, "{name} is off by {distance}");
    }
    assert!(suite.load("testimgari.jpg").unwrap_err().contains("arithmetic coding"));
    assert!(suite.load("testorig12.jpg").unwrap_err().contains("12-bit samples"));
}

#[test]
fn every_exif_orientation_gives_the_upright_picture() {
    let suite = Suite::samples("jpeg/exif-orientation");
    let upright = reference::jpeg(&suite.file("Landscape_1.jpg"));
    for orientation in 0..=8 {
        let texture = suite.load(&format!("Landscape_{orientation}.jpg")).unwrap();
        assert_eq!((texture.width(), texture.height()), (1800, 1200));
        // Each shows its own number.
        let distance = distance(texture.pixels(), &upright);
        assert!(distance < 3.0, "orientation {orientation} is off by {distance}");
    }
}
