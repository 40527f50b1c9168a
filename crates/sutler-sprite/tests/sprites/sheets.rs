//! Trimming, pages, sharing and streaming.

use sutler_sprite::Animation;
use sutler_texture::{Format, Texture};

use crate::game::{Game, Played, encode};

const NAME: &str = "a.anim.toml";

/// An opaque rectangle of noise in a transparent border.
fn noise(seed: u32, [width, height]: [u32; 2], border: u32) -> Vec<u8> {
    let mut pixels = vec![0; (width * height * 4) as usize];
    let mut random = fastrand::Rng::with_seed(seed.into());
    let rows = pixels.as_chunks_mut::<4>().0.chunks_mut(width as usize);
    for row in rows.take((height - border) as usize).skip(border as usize) {
        let inside = &mut row[border as usize..(width - border) as usize];
        inside.fill_with(|| (random.u32(..) | 0xFF << 24).to_le_bytes());
    }
    pixels
}

fn numbered(frames: &[Vec<u8>], size: [u32; 2]) -> Game {
    let add = |game: Game, (at, frame): (_, &Vec<u8>)| {
        game.file(&format!("{at}.png"), encode(size, frame))
    };
    frames.iter().enumerate().fold(Game::new().file(NAME, "frames = '*.png'"), add)
}

#[test]
fn small_frames_fill_pages_in_the_order_of_their_use() {
    let frames: Vec<_> = (0..80).map(|at| noise(at, [128, 128], 5 + at % 20)).collect();
    let played = numbered(&frames, [128, 128]).play(NAME);
    assert!(played.frames == frames);
    let sheets = played.animation.sheets();
    assert!(sheets.windows(2).all(|pair| pair[0].last_frame + 1 == pair[1].first_frame));
    let shown: u64 = (0..80).map(|at| (118 - at % 20 * 2u64).pow(2) * 4).sum();
    let held: u64 = sheets.iter().map(|sheet| sheet.bytes()).sum();
    assert!(sheets.len() >= 3 && held < shown * 5 / 4, "{held} bytes for {shown}");
}

#[test]
fn around_each_image_of_a_page_is_its_own_edge() {
    let frames: Vec<_> = (0..12).map(|at| noise(at, [16, 16], at % 8)).collect();
    let assets = numbered(&frames, [16, 16]).pack().unwrap();
    let animation = assets.load::<Animation>(NAME).wait().unwrap();
    let page = animation.sheets()[0].texture.load().wait().unwrap();
    let at = |x, y| page.pixels().as_chunks::<4>().0[(y * page.width() + x) as usize];
    for rect in animation.frames().iter().map(|frame| frame.images[0].rect) {
        let (right, bottom) = (rect.x + rect.width, rect.y + rect.height);
        for y in rect.y.saturating_sub(1)..page.height().min(bottom + 1) {
            for x in rect.x.saturating_sub(1)..page.width().min(right + 1) {
                assert_eq!(at(x, y), at(x.clamp(rect.x, right - 1), y.clamp(rect.y, bottom - 1)));
            }
        }
    }
}

#[test]
fn an_image_that_only_moves_is_stored_once() {
    let game = Game::new().png("1.png", "ab.. ....").png("2.png", ".... ..ab");
    let played = game.file(NAME, "frames = '*.png'").play(NAME);
    let [sheet] = played.animation.sheets() else { panic!() };
    assert_eq!((sheet.bytes(), sheet.first_frame, sheet.last_frame), (8, 0, 1));
}

fn share_their_first_sheet(game: &Game) -> [bool; 2] {
    [game.folder(None), game.pack().unwrap()].map(|assets| {
        let sheet =
            |name| assets.load::<Animation>(name).wait().unwrap().sheets()[0].texture.load().wait();
        let (first, second) = (sheet(NAME).unwrap(), sheet("b.anim.toml").unwrap());
        std::ptr::eq(first.pixels(), second.pixels())
    })
}

#[test]
fn animations_hold_equal_images_once() {
    let game = |a, b| {
        let game = Game::new()
            .png("1.png", ".ab")
            .png("copy.png", "ab..")
            .png("2.png", "c")
            .png("3.png", "d");
        game.file(NAME, a).file("b.anim.toml", b)
    };
    let placed =
        game("frames.images = ['1.png', '2.png']", "frames.images = ['copy.png', '3.png']");
    assert_eq!(share_their_first_sheet(&placed), [true; 2]);
    let reordered =
        game("frames = ['1.png', '2.png', '3.png']", "frames = ['3.png', '2.png', 'copy.png']");
    assert_eq!(share_their_first_sheet(&reordered), [true; 2]);
    let overlapping = game("frames = ['1.png', '2.png']", "frames = ['copy.png', '3.png']");
    assert_eq!(share_their_first_sheet(&overlapping.rule("**", "atlas = false")), [true; 2]);
}

#[test]
fn a_large_frame_is_its_own_file_or_that_file_trimmed() {
    let frames = [noise(0, [300, 300], 0), noise(1, [300, 300], 10), noise(2, [300, 300], 140)];
    let played = numbered(&frames, [300, 300]).play(NAME);
    assert!(played.frames == frames);
    assert_eq!(played.sheets(), ["0.png", "1.png#trimmed", "a.anim.toml#sheet-2"]);
    assert_eq!(played.animation.sheets()[1].bytes(), 280 * 280 * 4);
}

#[test]
fn the_border_of_a_large_frame_ends_at_its_outermost_faint_pixels() {
    let mut frame = vec![0; 400 * 400 * 4];
    [(90, 7), (3, 50), (390, 51), (80, 300)]
        .iter()
        .for_each(|(x, y)| frame[(y * 400 + x) * 4 + 3] = 1);
    let frames = [frame, vec![0; 400 * 400 * 4]];
    let played = numbered(&frames, [400, 400]).play(NAME);
    assert!(played.frames == frames);
    let image = played.animation.frames()[0].images[0];
    assert_eq!((image.offset, image.rect.width, image.rect.height), ([3, 7], 388, 294));
}

#[test]
fn a_folder_plays_frames_that_are_far_more_than_its_budget() {
    let frames: Vec<_> = (0..24).map(|at| noise(at, [300, 300], at % 2)).collect();
    let game = numbered(&frames, [300, 300]);
    assert!(Played::of(&game.folder(Some(2 << 20)), NAME).frames == frames);
}

#[test]
fn a_folder_counts_both_forms_of_a_file_that_it_trims() {
    let game = numbered(&[noise(0, [300, 300], 10)], [300, 300]);
    let assets = game.folder(Some(2 << 20));
    assets.load::<Texture>("0.png#trimmed").wait().unwrap();
    assert!(assets.stats().pools[0].peak >= (300 * 300 + 280 * 280) * 4);
}

#[test]
fn a_still_image_is_an_animation_of_one_frame() {
    let played = Game::new().png("a.png", ".a b.").play("a.png");
    assert_eq!((played.art(), played.sheets()), (vec![".a b.".into()], vec!["a.png"]));
}

#[test]
fn composing_refuses_a_wrong_canvas_or_sheet() {
    let animation = Game::new().png("a.png", "ab").play("a.png").animation;
    let other = Texture::new(3, 1, Format::Rgba8, vec![0; 12]).unwrap();
    let why = |sheet: Option<&Texture>, canvas: &mut [u8]| {
        animation.compose(&animation.frames()[0], |_| sheet, canvas).unwrap_err().to_string()
    };
    assert_eq!(why(None, &mut [0; 4]), "4 bytes are not 2 x 1 pixels of RGBA8");
    assert_eq!(why(None, &mut [0; 8]), "its sheet \"a.png\" is not loaded");
    assert_eq!(
        why(Some(&other), &mut [0; 8]),
        "its sheet \"a.png\" has changed its size or format"
    );
}
