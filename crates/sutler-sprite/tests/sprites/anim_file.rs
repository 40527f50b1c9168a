//! `*.anim.toml`, in each of its forms and with each of its mistakes.

use std::{num::NonZeroU32, time::Duration};

use sutler_sprite::Direction;

use crate::game::{Game, encode};

const NAME: &str = "elf/walk.anim.toml";

fn elf(text: &str) -> Game {
    let game = Game::new().png("elf/walk-10.png", "... ..c").png("elf/walk-2.png", "... .b.");
    game.png("elf/Walk-1.PNG", "a.. ...").file("elf/walk-notes.txt", "").file(NAME, text)
}

#[test]
fn numbered_files_play_in_the_order_of_their_numbers() {
    for frames in [r#"["walk-*.png"]"#, r#""walk*""#, r#"['\elf']"#, r#""./""#] {
        let played = elf(&format!("\u{feff}frames = {frames}\r\nfps = 12")).play(NAME);
        assert_eq!(played.art(), ["a.. ...", "... .b.", "... ..c"], "{frames}");
        assert_eq!(played.animation.frames()[2].duration, Duration::from_nanos(83_333_333));
    }
}

#[test]
fn a_frame_can_have_its_own_duration_and_pivot_or_show_nothing() {
    let text = r#"
        frames = [{ file = "walk-2.png", ms = 250, pivot = [0.5, 1] }, {}, "clear.png", "walk-2.png"]
        pivot = [1, 2]"#;
    let played = elf(text).png("elf/clear.png", "... ...").play(NAME);
    assert_eq!(played.art(), ["... .b.", "... ...", "... ...", "... .b."]);
    assert_eq!(played.millis(), [250, 100, 100, 100]);
    let frames = played.animation.frames();
    assert_eq!((frames[0].pivot, frames[1].pivot), ([0.5, 1.0], [1.0, 2.0]));
    assert!(frames[2].images.is_empty() && frames[0].images == frames[3].images);
}

#[test]
fn a_grid_is_cut_row_by_row_between_its_margin_and_spacing() {
    let text = "frames = 's.png'\n[grid]\ncell = [2, 1]\nmargin = 1\nspacing = 1\ncount = 3";
    let game = elf(text).png("elf/s.png", "------- -ab-c.- ------- -.d-ef- -------");
    assert_eq!(game.play(NAME).art(), ["ab", "c.", ".d"]);
}

#[test]
fn placed_images_are_drawn_from_back_to_front_and_cut_at_the_canvas() {
    let text = r#"
        size = [3, 2]
        [[frames]]
        images = ["big.png", { file = "walk-2.png", at = [-1, -1] }]
        [[frames]]
        images = [{ file = "big.png", at = [2, -1] }, { file = "big.png", at = [3, 0] }]
        [[frames]]
        images = [{ file = "big.png", rect = [1, 0, 1, 2], at = [0, 1] }]"#;
    let played = elf(text).png("elf/big.png", "wx yz").play(NAME);
    assert_eq!(played.art(), ["bx. yz.", "..y ...", "... x.."]);
    assert_eq!(played.animation.frames()[1].images.len(), 1);
}

#[test]
fn with_no_size_the_canvas_grows_to_lose_nothing_and_the_pivot_follows() {
    let played = elf("frames.images = [{ file = 'walk-1.png', at = [-2, 1] }]").play(NAME);
    assert_eq!(played.art(), ["... a.. ..."]);
    assert_eq!(played.animation.frames()[0].pivot, [2.0, 0.0]);
}

#[test]
fn a_translucent_image_lets_the_one_behind_it_through() {
    let game = elf("frames.images = ['back.png', 'front.png']");
    let game = game.file("elf/back.png", encode([2, 1], &[0, 0, 200, 255, 0, 0, 200, 102]));
    let game = game.file("elf/front.png", encode([2, 1], &[100, 0, 0, 51, 100, 0, 0, 51]));
    // A fifth over all, and a fifth over two fifths: 0.2 and 0.32 of 0.52.
    assert_eq!(game.play(NAME).frames, [[20, 0, 160, 255, 38, 0, 123, 133]]);
}

#[test]
fn clips_and_slices_are_found_by_name() {
    let text = r#"
        frames = "*.png"
        mode = "Once"
        clips = [
            { name = "step", from = 1, to = 2, mode = "ping-pong", repeat = 3 },
            { name = "limp", frames = [2, 0, 2] },
        ]
        slices = [
            { name = "hit", frame = 1, rect = [-1, 0, 2, 2] },
            { name = "hit", frame = 2, rect = [0, 0, 0, 0] },
        ]"#;
    let animation = elf(text).play(NAME).animation;
    let clip = |name| {
        let clip = animation.clip(name).unwrap();
        (&*clip.frames, clip.direction, clip.passes.map(NonZeroU32::get))
    };
    assert_eq!(clip(""), (&[0, 1, 2][..], Direction::Forward, Some(1)));
    assert_eq!(clip("step"), (&[1, 2][..], Direction::PingPong, Some(3)));
    assert_eq!(clip("limp"), (&[2, 0, 2][..], Direction::Forward, None));
    let left = [0, 1, 2].map(|frame| animation.slice("hit", frame).map(|slice| slice.bounds.x));
    assert_eq!(left, [None, Some(-1), None]);
}

#[test]
fn a_file_that_a_rule_skips_can_still_be_named() {
    let played = elf("frames.images = 'walk-2.png'").rule("**/*.png", "skip = true").play(NAME);
    assert_eq!(played.art(), ["... .b."]);
}

#[test]
fn frames_that_a_rule_skips_play_as_before_and_ship_only_on_pages() {
    for (skipped, shipped) in
        [("**/*.png", &[][..]), ("**/walk-2.png", &["elf/Walk-1.PNG", "elf/walk-10.png"])]
    {
        let game = elf("frames = 'walk-*.png'").rule(skipped, "skip = true");
        assert_eq!(game.play(NAME).art(), ["a.. ...", "... .b.", "... ..c"]);
        let listed = game.pack().unwrap().list("**/*.png").unwrap();
        assert_eq!(listed.iter().map(|it| &it.name).collect::<Vec<_>>(), shipped);
    }
}

#[test]
fn a_glob_picks_no_hidden_file_even_if_a_rule_skips_it() {
    let game = elf("frames = '*.png'").file("elf/._walk-2.png", "").rule("**/*.png", "skip = true");
    assert_eq!(game.play(NAME).frames.len(), 3);
}

#[test]
fn a_rate_must_be_finite_and_above_zero() {
    for rate in ["0", "-12", "inf", "nan", "-0.0"] {
        let why = "a rate must be a finite number above zero";
        elf(&format!("frames = '*.png'\nfps = {rate}")).refuses(NAME, why);
        elf("frames = '*.png'").rule("**", &format!("fps = {rate}")).refuses(NAME, why);
    }
    elf("frames = [{ ms = 0 }]").refuses(NAME, "a duration must be a finite number above zero");
}

#[test]
fn a_mistake_is_named() {
    for (text, why) in [
        ("frames = ['run-*.png']", "\"run-*.png\" matches no PNG or JPEG file"),
        ("frames = ['run.png']", "\"elf/run.png\""),
        ("frames = ['walk-notes.txt']", "its image \"elf/walk-notes.txt\""),
        ("frames = '*.png'\npivot = [nan, 0]", "the pivot of its frame 0 is not finite"),
        ("frames = []", "its `frames` are empty"),
        ("fps = 3", "missing field `frames`"),
        ("\nFPS = 3", "line 2: unknown key `FPS`; the nearest known key is `fps`"),
        (
            "[[frames]]\n\nimages = [{ fiel = 'a' }]",
            "line 3: unknown key `fiel`; the nearest known key is `file`",
        ),
        ("frames = '*.png'\nmode = 'bounce'", "`ping-pong`"),
        (
            "frames = '*.png'\nclips = [{ name = 'a', from = 1, to = 4000000000 }]",
            "has frame 3, but its 3 frames",
        ),
        ("frames = '*.png'\ngrid.cell = [4, 4]", "has room for 0 cells of 4 x 4"),
        ("frames = '*.png'\nsize = [0, 4]", "its canvas cannot be 0 x 4 pixels"),
        ("frames = '*.png'\nsize = [99999, 99999]", "`max_pixels`"),
        ("frames.images = { file = 'walk-2.png', at = [2000000000, 0] }", "`max_pixels`"),
        ("frames.images = { file = 'walk-2.png', rect = [1, 1, 3, 1] }", "reach outside"),
    ] {
        elf(text).refuses(NAME, why);
    }
    elf("frames = '*.png'").rule("**", "max_frames = 2").refuses(NAME, "more than the limit of 2");
}
