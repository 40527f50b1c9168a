//! GIF and APNG files, as other encoders write them.

use std::num::NonZeroU32;

use gif::DisposalMethod;
use sutler_sprite::Animation;
use sutler_texture::{ImageFile, Texture};

use crate::game::{Game, pixels, size};

/// A picture, its corner, and its delay in hundredths of a second.
const PATCHES: [(&str, [u16; 2], u16); 4] =
    [("aa. aaa", [0, 0], 5), ("b.", [1, 1], 10), ("c", [0, 0], 20), ("d", [2, 0], 40)];
/// They are kept, restored, cleared and kept.
const FRAMES: [&str; 4] = ["aa. aaa", "aa. aba", "ca. aaa", ".ad aaa"];

fn gif(canvas: [u16; 2]) -> Vec<u8> {
    let palette: Vec<_> = (0..128).flat_map(|red| [red, 0, 0]).collect();
    let mut encoder = gif::Encoder::new(Vec::new(), canvas[0], canvas[1], &palette).unwrap();
    encoder.set_repeat(gif::Repeat::Finite(2)).unwrap();
    let disposals = [DisposalMethod::Keep, DisposalMethod::Previous, DisposalMethod::Background];
    for (at, (art, [left, top], delay)) in PATCHES.into_iter().enumerate() {
        let ([width, height], indices) = (size(art).map(|len| len as u16), art.replace(' ', ""));
        let frame = gif::Frame::from_indexed_pixels(width, height, indices, Some(b'.'));
        encoder
            .write_frame(&gif::Frame { left, top, delay, dispose: disposals[at % 3], ..frame })
            .unwrap();
    }
    encoder.into_inner().unwrap()
}

fn apng(has_other_default: bool) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 3, 2);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_animated(4, 3).unwrap();
    encoder.set_sep_def_img(has_other_default).unwrap();
    encoder.set_blend_op(png::BlendOp::Over).unwrap();
    let mut writer = encoder.write_header().unwrap();
    if has_other_default {
        writer.write_image_data(&pixels("zzz zzz")).unwrap();
    }
    let disposals = [png::DisposeOp::None, png::DisposeOp::Previous, png::DisposeOp::Background];
    for (at, (art, [x, y], delay)) in PATCHES.into_iter().enumerate() {
        writer.reset_frame_position().unwrap();
        writer.set_frame_dimension(size(art)[0], size(art)[1]).unwrap();
        writer.set_frame_position(x.into(), y.into()).unwrap();
        writer.set_frame_delay(delay, 100).unwrap();
        writer.set_dispose_op(disposals[at % 3]).unwrap();
        writer.write_image_data(&pixels(art)).unwrap();
    }
    writer.finish().unwrap();
    file
}

#[test]
fn patches_are_blended_shown_and_disposed_of() {
    for (name, file) in [("a.GIF", gif([3, 2])), ("a.png", apng(false)), ("a.png", apng(true))] {
        let played = Game::new().file(name, file).play(name);
        assert_eq!(played.art(), FRAMES);
        assert_eq!(played.millis(), [50, 100, 200, 400]);
        assert_eq!(played.animation.clips()[0].passes, NonZeroU32::new(3));
    }
}

#[test]
fn a_png_whose_animation_is_damaged_is_still_a_texture() {
    let file = apng(false);
    let assets = Game::new().file("a.png", &file[..file.len() - 40]).pack().unwrap();
    assert_eq!(assets.load::<Texture>("a.png").wait().unwrap().pixels(), pixels(FRAMES[0]));
    let error = assets.load::<Animation>("a.png").wait().unwrap_err();
    assert!(error.to_string().ends_with("whose animation is damaged: it is cut short"), "{error}");
}

#[test]
fn what_is_off_the_canvas_is_cut() {
    assert_eq!(
        Game::new().file("a.gif", gif([2, 1])).play("a.gif").art(),
        ["aa", "aa", "ca", ".a"]
    );
}

#[test]
fn the_entry_of_an_animation_has_no_pixels() {
    let assets =
        Game::new().file("a.gif", gif([500, 500])).file("a.png", apng(false)).pack().unwrap();
    for name in ["a.gif", "a.png"] {
        let entry = assets.entry(name).unwrap();
        assert!(entry.blocks().len() == 1 && entry.size() < 300 && entry.needs().next().is_none());
    }
    assert!(assets.load::<ImageFile>("a.png").wait().unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn a_size_beyond_a_limit_is_refused_before_its_memory_is_taken() {
    Game::new().file("a.gif", gif([65535; 2])).refuses("a.gif", "`max_pixels`");
    for (name, file) in [("a.gif", gif([3, 2])), ("a.png", apng(false))] {
        let game = |limit| Game::new().file(name, &file).rule("*", limit);
        game("max_frames = 3").refuses(name, "it has 4 frames, more than the limit of 3");
        game("max_total_pixels = 23").refuses(name, "24 pixels in all its frames");
    }
}

#[test]
fn another_file_is_told_how_to_ship() {
    let scene = Game::new().file("a.ase", "*3DSMAX_ASCIIEXPORT");
    scene.refuses("a.ase", "it is a 3ds Max scene; a rule with `raw = true`");
    Game::new().png("a.gif", "a").refuses("a.gif", "it is a PNG under another extension");
}

#[test]
fn a_damaged_file_is_refused_or_read_but_never_panics() {
    let small = || Game::new().rule("*", "max_pixels = 10000");
    small().survives_damage("a.gif", &gif([3, 2]));
    small().survives_damage("a.png", &apng(true));
}
