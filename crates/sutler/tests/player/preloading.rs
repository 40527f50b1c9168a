//! Loading ahead of any player, and releasing again.

use sutler::{ErrorKind, Late, Preloads};

use crate::stage::*;

#[test]
fn animations_load_one_after_the_other_and_each_in_the_order_of_first_use() {
    let stage = Game::new(&[film("fc", ""), film("ebead", "")]).pack();
    let mut preloads = Preloads::default();
    [1, 0].into_iter().for_each(|number| preloads.add(&stage.animation(number)));
    for (room, resident) in (1..).zip(["e", "be", "abe", "abde", "abdef", "abcdef"]) {
        assert!(!preloads.is_ready());
        stage.set_budget(room);
        stage.pass(FRAME);
        assert_eq!(stage.resident(), resident);
    }
    assert!(preloads.is_ready() && stage.reads() == 6);
}

#[test]
fn one_frame_loads_only_its_own_images() {
    let frames = "frames = [{ images = ['a.png', 'b.png'] }, { images = ['c.png', 'a.png'] }]";
    for stage in Game::new(&[frames.into()]).both() {
        let mut preloads = Preloads::default();
        preloads.add_frame(&stage.animation(0), 1);
        stage.pass(FRAME);
        assert!(preloads.is_ready() && stage.resident() == "ac");
    }
}

#[test]
fn everything_loads_at_once_and_then_plays_with_no_read() {
    for stage in Game::new(&[film("abc", "mode = 'once'"), film("cd", "")]).both() {
        let mut preloads = Preloads::default();
        preloads.load_all(&stage.assets, "**").unwrap();
        assert_eq!((&*stage.resident(), stage.counted()), ("abcd", 4));
        let read = stage.disk.stats();
        assert_eq!(stage.play(&mut stage.player(0, Late::KeepLast), 4), "abcc");
        assert_eq!((&*stage.resident(), stage.disk.stats()), ("abcd", read));
        preloads.release_all();
        assert_eq!(stage.assets.pool("main").used(), 0);
    }
}

#[test]
fn releasing_one_animation_never_takes_an_image_from_another() {
    for stage in Game::new(&[film("abc", ""), film("bd", ""), film("ce", "")]).both() {
        let (mut preloads, mut player) = (Preloads::default(), stage.player(2, Late::Wait));
        [0, 1, 0].into_iter().for_each(|number| preloads.add(&stage.animation(number)));
        stage.play(&mut player, 2);
        assert_eq!((&*stage.resident(), stage.counted()), ("abcde", 5));
        preloads.release(&stage.animation(0));
        assert_eq!(stage.resident(), "bcde");
        drop(preloads);
        assert_eq!(stage.resident(), "ce");
    }
}

#[test]
fn the_cap_pauses_a_preload_and_a_release_resumes_it() {
    let stage = Game::new(&[film("abc", ""), film("def", "")]).pack();
    let (mut preloads, animations) = (Preloads::default(), [0, 1].map(|it| stage.animation(it)));
    stage.set_budget(4);
    animations.iter().for_each(|animation| preloads.add(animation));
    stage.pass(10 * FRAME);
    assert_eq!(stage.resident(), "abcd");
    preloads.release(&animations[0]);
    stage.pass(FRAME);
    assert_eq!((&*stage.resident(), stage.reads()), ("def", 6));
}

#[test]
fn a_preload_takes_no_room_from_a_loop_that_is_playing() {
    let stage = Game::new(&[film("abc", ""), film("def", "")]).pack();
    let (mut player, mut preloads) = (stage.player(0, Late::KeepLast), Preloads::default());
    stage.set_budget(4);
    assert_eq!(stage.play(&mut player, 6), "-bcabc");
    preloads.add(&stage.animation(1));
    assert_eq!((&*stage.play(&mut player, 6), stage.reads()), ("abcabc", 4));
}

#[test]
fn a_player_takes_room_from_a_preload_which_comes_back_afterwards() {
    let stage = Game::new(&[film("ab", ""), film("cdef", "")]).pack();
    let (mut player, mut preloads) = (stage.player(0, Late::KeepLast), Preloads::default());
    stage.set_budget(4);
    preloads.add(&stage.animation(1));
    stage.pass(FRAME);
    assert_eq!((&*stage.play(&mut player, 4), &*stage.resident()), ("-bab", "abcd"));
    drop(player);
    stage.pass(FRAME);
    assert_eq!(stage.resident(), "cdef");
}

#[test]
fn a_wait_for_more_than_the_budget_fails_and_stands_in_nobodys_way() {
    let stage = Game::new(&[film("abcd", ""), film("ef", "")]).pack();
    let (mut player, mut preloads) = (stage.player(1, Late::KeepLast), Preloads::default());
    stage.set_budget(3);
    preloads.add(&stage.animation(0));
    assert_eq!(preloads.wait().unwrap_err().kind(), ErrorKind::Budget);
    assert_eq!(stage.play(&mut player, 4), "-fef");
}
