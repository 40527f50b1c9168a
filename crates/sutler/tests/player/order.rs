//! Which frame is on at which time.

use std::time::Duration;

use sutler::{Late, Player};

use crate::stage::*;

/// The frames at steps of a [`FRAME`], with a `|` at the first step that finds the clip finished.
fn steps(stage: &Stage, player: &mut Player, count: usize) -> String {
    let mut letters = String::new();
    for _ in 0..count {
        letters.extend((player.is_finished() && !letters.contains('|')).then_some('|'));
        letters.push(stage.draw(player));
        player.advance(FRAME);
    }
    letters
}

/// Frames, settings, and twelve steps forwards and backwards.
const ORDERS: [[&str; 4]; 19] = [
    ["abcd", "", "abcdabcdabcd", "dcbadcbadcba"],
    ["abcd", "mode = 'once'", "abcd|dddddddd", "dcba|aaaaaaaa"],
    ["abcd", "repeat = 2", "abcdabcd|dddd", "dcbadcba|aaaa"],
    ["abcd", "mode = 'reverse'", "dcbadcbadcba", "abcdabcdabcd"],
    ["abcd", "mode = 'reverse'\nrepeat = 2", "dcbadcba|aaaa", "abcdabcd|dddd"],
    ["abcd", "mode = 'ping-pong'", "abcdcbabcdcb", "bcdcbabcdcba"],
    ["abcd", "mode = 'ping-pong'\nrepeat = 1", "abcd|dddddddd", "dcba|aaaaaaaa"],
    ["abcd", "mode = 'ping-pong'\nrepeat = 2", "abcdcba|aaaaa", "abcdcba|aaaaa"],
    ["abcd", "mode = 'ping-pong'\nrepeat = 3", "abcdcbabcd|dd", "dcbabcdcba|aa"],
    ["abc", "mode = 'ping-pong'\nrepeat = 4", "abcbabcba|aaa", "abcbabcba|aaa"],
    ["abcd", "mode = 'ping-pong-reverse'", "dcbabcdcbabc", "cbabcdcbabcd"],
    ["abcd", "mode = 'ping-pong-reverse'\nrepeat = 2", "dcbabcd|ddddd", "dcbabcd|ddddd"],
    ["ab", "mode = 'ping-pong'", "abababababab", "babababababa"],
    ["ab", "mode = 'ping-pong'\nrepeat = 3", "abab|bbbbbbbb", "baba|aaaaaaaa"],
    ["a", "mode = 'ping-pong'", "aaaaaaaaaaaa", "aaaaaaaaaaaa"],
    ["a", "mode = 'ping-pong'\nrepeat = 3", "aaa|aaaaaaaaa", "aaa|aaaaaaaaa"],
    ["a.ba", "", "a.baa.baa.ba", "ab.aab.aab.a"],
    ["..", "size = [1, 1]\nmode = 'once'", "..|..........", "..|.........."],
    ["abcd", "repeat = 4294967295", "abcdabcdabcd", "dcbadcbadcba"],
];

#[test]
fn every_mode_and_count_of_passes_plays_forwards_and_backwards() {
    for stage in Game::new(&ORDERS.map(|[frames, more, ..]| film(frames, more))).both() {
        for (number, [frames, more, forwards, backwards]) in ORDERS.into_iter().enumerate() {
            for (speed, expected) in [(1.0, forwards), (-1.0, backwards)] {
                let mut player = stage.player(number, Late::Wait);
                player.set_speed(speed);
                player.play("").unwrap();
                assert_eq!(steps(&stage, &mut player, 12), expected, "{frames} {more}");
            }
        }
    }
}

fn uneven() -> Game {
    let frames = [('a', 250), ('b', 30), ('c', 120)];
    let frames = frames.map(|(it, ms)| format!("[[frames]]\nimages = ['{it}.png']\nms = {ms}\n"));
    Game::new(&[frames.concat()])
}

#[test]
fn a_frame_lasts_from_its_first_nanosecond_to_its_last() {
    for stage in uneven().both() {
        let mut player = stage.player(0, Late::Wait);
        for (ms, before, after) in [(280, 'b', 'c'), (250, 'a', 'b'), (4000, 'c', 'a')] {
            player.seek(Duration::from_millis(ms) - Duration::from_nanos(1));
            assert_eq!(stage.draw(&mut player), before);
            player.advance(Duration::from_nanos(1));
            assert_eq!(stage.draw(&mut player), after);
        }
        assert_eq!(steps(&stage, &mut player, 8), "aaacaaac");
    }
}

#[test]
fn the_speed_can_change_at_any_time() {
    for stage in Game::new(&[film("abcdefgh", "")]).both() {
        let mut player = stage.player(0, Late::Wait);
        for (speed, expected) in [(0.5, "aabb"), (3.0, "cfad"), (0.0, "gggg"), (-2.0, "gecag")] {
            player.set_speed(speed);
            assert_eq!(steps(&stage, &mut player, expected.len()), expected);
        }
    }
}

#[test]
fn a_clip_that_ends_can_be_sought_past_its_end_and_played_again() {
    let stage = Game::new(&[film("abc", "repeat = 2")]).pack();
    let mut player = stage.player(0, Late::Wait);
    player.seek(4 * FRAME);
    assert_eq!(steps(&stage, &mut player, 3), "bc|c");
    player.seek(Duration::MAX);
    player.advance(Duration::MAX);
    assert_eq!((player.time(), stage.draw(&mut player)), (6 * FRAME, 'c'));
    player.play("").unwrap();
    assert_eq!(steps(&stage, &mut player, 7), "abcabc|c");
}

#[test]
fn nothing_drifts_in_three_hours() {
    const STEP: Duration = Duration::from_nanos(16_666_667);
    let stage = uneven().pack();
    for (speed, expected) in [(1.0, 216_000), (-1.0, 399_784_000), (3.0, 648_000)] {
        let mut player = stage.player(0, Late::Wait);
        player.set_speed(speed);
        (0..3 * 3600 * 60).for_each(|_| player.advance(STEP));
        // That is 27,000 cycles, and a third of a nanosecond for each step.
        assert_eq!(player.time(), Duration::from_nanos(expected));
    }
}

#[test]
fn a_named_clip_has_its_own_frames_and_mode() {
    let clips = "clips = [{ name = 'walk', from = 1, to = 3, mode = 'ping-pong' },
        { name = 'hit', frames = [4, 0, 4], mode = 'once' }]";
    for stage in Game::new(&[film("abcde", clips)]).both() {
        let mut player = stage.player(0, Late::Wait);
        for (clip, expected) in [("walk", "bcdcbc"), ("hit", "eae|eee"), ("", "abcdea")] {
            player.play(clip).unwrap();
            assert_eq!((&*steps(&stage, &mut player, 6), player.clip()), (expected, clip));
        }
    }
}
