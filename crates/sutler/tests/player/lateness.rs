//! Frames that are not there in time.

use sutler::{Clock, Late};

use crate::stage::*;

const LONG: &str = "abcdefghijklmnopqrst";

#[test]
fn after_a_seek_the_last_frame_is_kept_or_the_new_one_waited_for() {
    let game = Game::new(&[film(LONG, "")]);
    for (late, expected) in [(Late::KeepLast, "Cqr"), (Late::Wait, "pqr")] {
        for stage in game.both() {
            let mut player = stage.player(0, late);
            player.set_window(3 * SIZE);
            stage.play(&mut player, 2);
            player.seek(15 * FRAME);
            assert_eq!(stage.play(&mut player, 3), expected);
            stage.pass(FRAME);
            assert_eq!(stage.resident(), "ast");
        }
    }
}

#[test]
fn waiting_on_a_slow_disk_shows_every_frame_at_the_disks_pace() {
    let stage = Game::new(&[film(LONG, "mode = 'once'")]).on_disk(3 * FRAME);
    let mut player = stage.player(0, Late::Wait);
    let began = stage.disk.now();
    assert_eq!((&*stage.play(&mut player, 20), stage.reads()), (LONG, 20));
    // Reading takes 60, and showing 20, partly meanwhile.
    assert!(stage.disk.now() - began < 75 * FRAME);
}

#[test]
fn keeping_the_last_on_a_slow_disk_drops_frames_but_keeps_time_and_moves_on() {
    let stage = Game::new(&[film(LONG, "mode = 'once'")]).on_disk(FRAME * 5 / 2);
    let mut player = stage.player(0, Late::KeepLast);
    player.set_window(3 * SIZE);
    let began = stage.disk.now();
    let step = |_| {
        assert!(stage.resident().len() <= 3 + 2);
        stage.play(&mut player, 1).to_lowercase()
    };
    let letters: String = (0..30).map(step).collect();
    assert_eq!(stage.disk.now() - began, 30 * FRAME, "it blocked");
    let mut seen = Vec::from(letters.trim_start_matches('-'));
    assert!(seen.is_sorted() && seen.len() >= 20 && seen.ends_with(b"t"), "{letters}");
    seen.dedup();
    assert!(seen.len() >= 4, "{letters}");
}

#[test]
fn a_late_frame_passes_the_background_and_is_read_and_counted_once() {
    for late in [Late::Wait, Late::KeepLast] {
        let stage = Game::new(&[film(LONG, "mode = 'once'")]).pack();
        let (mut player, mut preloads) = (stage.player(0, late), sutler::Preloads::default());
        preloads.add(player.animation());
        player.seek(19 * FRAME);
        stage.draw(&mut player);
        stage.pass(FRAME / 10);
        assert_eq!(stage.draw(&mut player), 't');
        assert!(!preloads.is_ready());
        stage.pass(2 * FRAME);
        assert!(preloads.is_ready());
        assert_eq!((stage.reads(), stage.counted()), (20, 20));
    }
}

#[test]
fn with_room_for_one_frame_it_neither_freezes_nor_goes_blank() {
    let stage = Game::new(&[film("abcdefgh", "")]).pack();
    stage.set_budget(1);
    assert_eq!(stage.play(&mut stage.player(0, Late::KeepLast), 9), "-AcCeEgGa");
}

#[test]
fn the_cap_pauses_a_player_and_a_release_resumes_it() {
    let stage = Game::new(&[film("abcd", ""), film("efg", "")]).pack();
    let (mut player, mut preloads) = (stage.player(0, Late::KeepLast), sutler::Preloads::default());
    stage.set_budget(3);
    preloads.add(&stage.animation(1));
    preloads.wait().unwrap();
    assert_eq!((&*stage.play(&mut player, 4), &*stage.resident()), ("----", "efg"));
    preloads.release_all();
    assert_eq!(stage.play(&mut player, 5), "-bcda");
}
