//! PngSuite, and animated PNGs.

use sutler::{Format, ImageFile};

use crate::{
    reference,
    suite::{Suite, is_same},
};

#[test]
fn pngsuite_loads_and_unpacks_with_the_pixels_and_depth_of_an_independent_decoder() {
    let suite = Suite::samples("png/pngsuite");
    let mut names = suite.names("*.png");
    names.retain(|name| !name.starts_with('x'));
    assert!(names.len() > 150);
    for name in names {
        let texture = suite.load(&name).unwrap();
        assert!(is_same(&texture, &reference::png(&suite.file(&name))), "{name}");
        assert_eq!(texture.format() == Format::Rgba16, name.ends_with("16.png"), "{name}");
        let unpacked = suite.pack.load::<ImageFile>(&name).wait().unwrap();
        assert!(is_same(&texture, &reference::png(&unpacked)), "{name}");
    }
}

#[test]
fn the_damaged_files_of_pngsuite_are_refused_by_name() {
    let suite = Suite::samples("png/pngsuite");
    let names = suite.names("x*.png");
    assert_eq!((names.len(), suite.broken.len()), (14, 14));
    for name in names {
        assert!(suite.load(&name).unwrap_err().contains("PNG"), "{name}");
    }
}

#[test]
fn a_png_loads_as_its_still_image_if_that_is_its_first_frame_or_its_animation_is_broken() {
    let suite = Suite::samples("apng/pillow");
    let names = suite.names("*.png");
    assert!(names.len() > 50);
    for name in names {
        let file = suite.file(&name);
        let start_of = |chunk: &[u8]| file.windows(4).position(|tag| tag == chunk);
        let is_broken = ["sequence_", "syntax_", "chunk_"].iter().any(|it| name.starts_with(it));
        if name == "syntax_num_frames_zero.png" {
            // It has no still image.
            suite.load(&name).unwrap_err();
        } else if is_broken || start_of(b"fcTL") < start_of(b"IDAT") {
            let texture = suite.load(&name).unwrap_or_else(|why| panic!("{name}: {why}"));
            assert!(is_same(&texture, &reference::png(&file)), "{name}");
        }
    }
}
