//! Files that change under a player.

use sutler::{Late, Player, Preloads};

use crate::stage::*;

/// A player that has made one pass over the four frames of `name`.
fn playing(stage: &Stage, name: &str) -> Player {
    let mut player = Player::new(stage.assets.load(name).wait().unwrap());
    stage.play(&mut player, 4);
    player
}

#[test]
fn a_repainted_picture_shows_at_once_whether_or_not_it_was_resident() {
    let stage = Game::new(&[film("abcd", "")]).folder();
    let mut player = playing(&stage, &name(0));
    player.set_window(2 * SIZE);
    stage.play(&mut player, 4);
    stage.edit("a.png", picture('x', 64));
    stage.edit("d.png", picture('y', 64));
    assert_eq!(stage.play(&mut player, 5), "xbcyx");
}

#[test]
fn a_picture_may_change_its_size() {
    let game = Game::new(&[film("abcd", "")]);
    let stage = game.folder();
    let mut player = playing(&stage, &name(0));
    game.write("a.png", picture('x', 9));
    // Only a watch knows which files an animation was cooked from.
    stage.assets.reload(["a.png", &name(0)]);
    stage.assets.finish_reloads();
    assert_eq!(stage.play(&mut player, 5), "xbcdx");
}

#[test]
fn a_player_keeps_its_clip_and_its_time_when_the_animation_changes() {
    let clips = "clips = [{ name = 'walk', from = 1, to = 3 }]";
    let stage = Game::new(&[film("abcd", clips), film("e", "")]).folder();
    let mut player = playing(&stage, &name(0));
    player.play("walk").unwrap();
    assert_eq!(stage.play(&mut player, 4), "bcdb");
    let more = clips.replace("[{", "[{ name = 'rest', frames = [0] }, {");
    stage.edit(&name(0), film("aedb", &more));
    assert_eq!((&*stage.play(&mut player, 4), player.clip()), ("dbed", "walk"));
    assert_eq!(stage.resident(), "bde");

    // With its clip and its frame gone, it goes on with all the frames.
    stage.edit(&name(0), film("be", ""));
    assert_eq!((&*stage.play(&mut player, 3), player.clip()), ("beb", ""));
}

#[test]
fn a_broken_save_changes_nothing() {
    let stage = Game::new(&[film("abcd", "")]).folder();
    let mut player = playing(&stage, &name(0));
    stage.edit(&name(0), film("dcba", "fps = -1"));
    stage.edit("b.png", &picture('x', 64)[..99]);
    assert_eq!(stage.play(&mut player, 4), "abcd");
}

/// Each letter is a frame of that red.
fn gif(letters: &str, side: u16) -> Vec<u8> {
    let palette: Vec<_> = (0..128).flat_map(|red| [red, 0, 0]).collect();
    let mut encoder = gif::Encoder::new(Vec::new(), side, side, &palette).unwrap();
    encoder.set_repeat(gif::Repeat::Infinite).unwrap();
    for letter in letters.bytes() {
        let indices = vec![letter; usize::from(side).pow(2)];
        let frame = gif::Frame::from_indexed_pixels(side, side, indices, None);
        encoder.write_frame(&gif::Frame { delay: 10, ..frame }).unwrap();
    }
    encoder.into_inner().unwrap()
}

fn apng(letters: &str, side: u16) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, side.into(), side.into());
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_animated(letters.len() as u32, 0).unwrap();
    encoder.set_frame_delay(1, 10).unwrap();
    let mut writer = encoder.write_header().unwrap();
    for letter in letters.bytes() {
        writer.write_image_data(&[letter, 0, 0].repeat(usize::from(side).pow(2))).unwrap();
    }
    writer.finish().unwrap();
    file
}

#[test]
fn a_gif_or_an_apng_switches_together_with_its_sheets() {
    // Small frames share a page, and each large one is a sheet.
    for (name, encode) in [("a.gif", gif as fn(&str, u16) -> _), ("a.png", apng)] {
        for side in [8, 256] {
            let game = Game::new(&[]);
            game.write(name, encode("abcd", side));
            let stage = game.folder();
            let mut player = playing(&stage, name);
            for letters in ["axcd", "ef", "ghijkl"] {
                stage.edit(name, encode(letters, side));
                assert_eq!(stage.play(&mut player, letters.len()), letters, "{name} of {side}");
            }
        }
    }
}

#[test]
fn adding_a_reloaded_animation_again_preloads_what_it_uses_now() {
    let stage = Game::new(&[film("abc", ""), film("d", "")]).folder();
    let mut preloads = Preloads::default();
    preloads.load_all(&stage.assets, &name(0)).unwrap();
    stage.edit(&name(0), film("dc", ""));
    preloads.add(&stage.animation(0));
    assert_eq!(stage.resident(), "c");
    preloads.wait().unwrap();
    assert_eq!(stage.play(&mut stage.player(0, Late::KeepLast), 2), "dc");
}
