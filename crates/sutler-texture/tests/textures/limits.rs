//! Declared sizes, and the budget.

use png::ColorType;
use sutler_runtime::ErrorKind;
use sutler_texture::Texture;

use crate::{
    files::{self, HEIGHT, WIDTH, chunk, png_declaring},
    game::{Game, refusal},
};

#[test]
fn a_size_that_the_file_cannot_hold_is_refused_before_the_budget_is_asked() {
    let png = |side| png_declaring(side, side, ColorType::Rgba, &[]);
    for file in [png(16000), png(i32::MAX as u32), files::jpeg_declaring(5, &[0x30, 0, 0x30, 0])] {
        let why = refusal("a.png", &file);
        assert!(why.ends_with(&format!("its {} bytes cannot hold", file.len())), "{why}");
    }
}

#[test]
fn only_a_rule_lets_an_area_above_the_default_through() {
    let padding = chunk(b"paDd", &vec![0; 300 << 10]);
    let game = Game::new("a.png", &png_declaring(16385, 16384, ColorType::Grayscale, &padding));
    let why = game.refusal("a.png");
    assert!(why.starts_with("its 16385 x 16384 pixels are more than the limit of 268435456"));

    let game = game.rule("max_pixels = 300_000_000");
    let error = game.folder(Some(4 << 20)).load::<Texture>("a.png").wait().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Budget, "{error}");
}

#[test]
fn a_rule_can_lower_the_limit() {
    for file in [files::png(), files::jpeg(|_| {})] {
        let game = Game::new("a.png", &file).rule(&format!("max_pixels = {}", WIDTH * HEIGHT - 1));
        assert!(game.refusal("a.png").contains("`max_pixels`"));
        let game = game.rule(&format!("max_pixels = {}", WIDTH * HEIGHT));
        game.pack(None).unwrap().load::<Texture>("a.png").wait().unwrap();
    }
}

#[test]
fn a_jpeg_needs_room_for_its_decoder_but_keeps_only_its_pixels() {
    for rule in ["raw = false", "raw = true"] {
        let game = Game::new("a.jpg", &files::jpeg(|_| {})).rule(rule);
        let error = game.folder(Some(32 << 10)).load::<Texture>("a.jpg").wait().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Budget, "{error}");

        let assets = game.pack(Some(1 << 20)).unwrap();
        let texture = assets.load::<Texture>("a.jpg").wait().unwrap();
        let held = texture.pixels().len().next_multiple_of(16) as u64;
        assert_eq!(assets.stats().kinds.iter().map(|kind| kind.bytes).sum::<u64>(), held);
    }
}
