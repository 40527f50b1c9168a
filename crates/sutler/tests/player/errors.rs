//! What cannot be played.

use sutler::{ErrorKind, Late, Preloads};

use crate::stage::*;

#[test]
fn a_frame_that_cannot_fit_the_window_or_the_budget_is_an_error_until_it_can() {
    let game =
        Game::new(&["frames = [{ images = ['a.png'] }, { images = ['a.png', 'b.png'] }]".into()]);
    for late in [Late::KeepLast, Late::Wait] {
        for stage in game.both() {
            let mut player = stage.player(0, late);
            let assert_refused = |player: &mut sutler::Player, why: &str| {
                let error = player.draw().unwrap_err();
                let text = error.to_string();
                assert_eq!(error.kind(), ErrorKind::Budget);
                assert!(text.contains(".png") && text.contains("0.1 takes 32"), "{text}");
                assert!(text.contains(why), "{text}");
            };
            player.set_window(SIZE);
            assert_refused(&mut player, "window is 16");
            player.set_window(2 * SIZE);
            stage.set_budget(1);
            assert_refused(&mut player, "budget is 24");
            stage.assets.set_budget(None);
            assert!(stage.play(&mut player, 3).ends_with('a'));
            player.set_window(SIZE);
            assert_refused(&mut player, "window is 16");
        }
    }
}

#[test]
fn a_frame_that_cannot_be_read_is_an_error_and_the_next_ones_play() {
    for late in [Late::KeepLast, Late::Wait] {
        let stage = Game::new(&[film("abcd", "")]).pack();
        let mut player = stage.player(0, late);
        player.set_window(2 * SIZE);
        stage.play(&mut player, 1);
        stage.disk.set_faults([0..u64::MAX; 1]);
        stage.play(&mut player, 1);
        stage.disk.set_faults([]);
        let error = player.draw().unwrap_err();
        assert!(error.name() == "c.png" && error.to_string().contains("fault"), "{error}");
        stage.pass(FRAME);
        player.advance(FRAME);
        assert_eq!(stage.play(&mut player, 5), "dabcd");
    }
}

#[test]
fn an_unknown_clip_and_a_glob_that_picks_nothing_say_so() {
    for stage in Game::new(&[film("ab", "clips = [{ name = 'walk', frames = [1] }]")]).both() {
        let mut player = stage.player(0, Late::Wait);
        let error = player.play("run").unwrap_err();
        assert_eq!((error.name(), error.kind()), (&*name(0), ErrorKind::Missing));
        assert!(error.to_string().ends_with(r#"no clip "run", only ["walk"]"#), "{error}");
        assert_eq!(stage.play(&mut player, 3), "aba");

        let error = Preloads::default().load_all(&stage.assets, "units/**").unwrap_err();
        assert_eq!((error.name(), error.kind()), ("units/**", ErrorKind::Missing));
    }
}
