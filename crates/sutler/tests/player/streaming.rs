//! What a player loads, keeps and releases by itself.

use sutler::Late;

use crate::stage::*;

const LONG: &str = "abcdefghijklmnopqrst";

#[test]
fn nothing_loads_until_the_first_draw_which_starts_the_prefetch() {
    for stage in Game::new(&[film(LONG, "mode = 'once'")]).both() {
        let mut player = stage.player(0, Late::KeepLast);
        player.advance(FRAME * 5 / 2);
        stage.pass(FRAME);
        assert_eq!(stage.resident(), "");
        assert_eq!(stage.draw(&mut player), '-');
        stage.pass(FRAME);
        // A second's worth.
        assert_eq!(stage.resident(), "cdefghijklm");
        assert_eq!(stage.play(&mut player, 19), "cdefghijklmnopqrstt");
    }
}

#[test]
fn a_picture_is_released_after_its_last_frame_and_not_before() {
    for stage in Game::new(&[film("abacdbe", "mode = 'once'")]).both() {
        let mut player = stage.player(0, Late::Wait);
        for resident in ["abcde", "abcde", "bcde", "bde", "be", "e", "e", "e"] {
            stage.play(&mut player, 1);
            assert_eq!(stage.resident(), resident);
        }
        assert!(stage.reads() <= 5);
    }
}

#[test]
fn a_long_loop_stays_in_its_window_or_the_budget_and_is_never_late() {
    let game = Game::new(&[film(LONG, "")]);
    for stage in game.both() {
        let mut player = stage.player(0, Late::KeepLast);
        player.set_window(3 * SIZE);
        assert_eq!(stage.play(&mut player, 1), "-");
        for letter in LONG.chars().cycle().skip(1).take(45) {
            assert_eq!(stage.play(&mut player, 1), letter.to_string());
            assert!(stage.counted() <= 3);
        }
    }
    for stage in game.both() {
        // A folder needs room for the PNG and its decoder too.
        stage.set_budget(12);
        assert_eq!(stage.play(&mut stage.player(0, Late::KeepLast), 60)[1..], LONG.repeat(3)[1..]);
        assert!(stage.assets.stats().pools[0].peak <= 12 * SIZE + TABLES);
    }
}

#[test]
fn the_window_turns_with_the_player() {
    for stage in Game::new(&[film(LONG, "mode = 'once'")]).both() {
        let mut player = stage.player(0, Late::KeepLast);
        player.set_window(3 * SIZE);
        player.seek(FRAME * 21 / 2);
        assert_eq!(stage.play(&mut player, 2), "-l");
        player.set_speed(-1.0);
        assert_eq!(stage.play(&mut player, 6), "mMkjih");
        stage.pass(FRAME);
        assert_eq!(stage.resident(), "efg");
    }
}

#[test]
fn another_window_reads_nothing_again_and_leaves_no_blank() {
    let stage = Game::new(&[film(LONG, "mode = 'once'")]).pack();
    let mut player = stage.player(0, Late::KeepLast);
    let mut letters = stage.play(&mut player, 1);
    for pictures in [15, 12, 20] {
        player.set_window(pictures * SIZE);
        letters += &stage.play(&mut player, 6);
    }
    assert_eq!((&*letters, stage.reads()), ("-bcdefghijklmnopqrs", 20));
}

#[test]
fn changing_clips_leaves_no_blank_and_keeps_what_both_use() {
    let clips = "clips = [{ name = 'walk', from = 0, to = 2 }, { name = 'run', frames = [3, 1] }]";
    for stage in Game::new(&[film("abcd", clips)]).both() {
        let mut player = stage.player(0, Late::KeepLast);
        player.play("walk").unwrap();
        assert_eq!(stage.play(&mut player, 5), "-bcab");
        player.play("run").unwrap();
        assert_eq!(stage.resident(), "bc");
        assert_eq!(stage.play(&mut player, 4), "Cbdb");
        assert_eq!(stage.resident(), "bd");
        assert!(stage.reads() <= 4);
    }
}

#[test]
fn releasing_or_dropping_a_player_takes_nothing_from_another() {
    for stage in Game::new(&[film("abc", ""), film("cd", "")]).both() {
        let mut players = [0, 1].map(|number| stage.player(number, Late::Wait));
        players.iter_mut().for_each(|player| _ = stage.play(player, 4));
        assert_eq!((&*stage.resident(), stage.counted()), ("abcd", 4));
        let [mut first, second] = players;
        first.release();
        first.advance(FRAME);
        stage.pass(FRAME);
        assert_eq!(stage.resident(), "cd");
        assert_eq!(stage.play(&mut first, 4), "cabc");
        drop(second);
        assert_eq!(stage.resident(), "abc");
    }
}
