//! The JSON sheets of Aseprite and TexturePacker.

use std::num::NonZeroU32;

use sutler_sprite::Direction;

use crate::game::Game;

const NAME: &str = "art/s.json";
/// A walk of two frames, whose second is trimmed and turned a quarter clockwise.
const SPRITES: [&str; 2] = [
    r#""frame": {"x": 0, "y": 0, "w": 1, "h": 1}, "sourceSize": {"w": 4, "h": 2}"#,
    r#""frame": {"x": 1, "y": 0, "w": 3, "h": 2}, "rotated": true, "pivot": {"x": 0.5, "y": 1},
       "spriteSourceSize": {"x": 1, "y": 0, "w": 3, "h": 2}, "sourceSize": {"w": 4, "h": 2}"#,
];
const FRAMES: [&str; 2] = ["z... ....", ".abc .def"];

fn sheet(json: &str) -> Game {
    let json = json.replace("$0", SPRITES[0]).replace("$1", SPRITES[1]);
    let game = Game::new().png("art/s.png", "zda .eb .fc").file(NAME, json);
    game.rule("**/*.json", "kind = 'animation'\nfps = 20")
}

#[test]
fn named_sprites_sort_by_number_in_each_form_of_the_file() {
    for json in [
        r#"{"frames": {"w10": {$1}, "w9": {$0}}, "meta": {"image": "s.png"}}"#,
        r#"{"frames": [{"filename": "w10", $1}, {"filename": "w9", $0}]}"#,
        r#"{"frames": {"w10": {$1}, "w9": {$0}}, "meta": {"image": "D:\\art\\s.png"}}"#,
        r#"{"textures": [{"image": "s.png", "frames": [{"filename": "w10", $1}]},
                         {"image": "S.PNG", "frames": [{"filename": "w9", $0}]}]}"#,
    ] {
        let played = sheet(json).play(NAME);
        assert_eq!((played.art(), played.millis()), (FRAMES.map(Into::into).into(), vec![50, 50]));
        assert_eq!(*played.animation.clip("w10").unwrap().frames, [1]);
        assert_eq!(played.animation.frames()[1].pivot, [2.0, 2.0]);
    }
}

const TAGGED: &str = r#"{"frames": {"b": {$0, "duration": 30}, "a": {$1, "duration": 40}}, "meta": {
    "frameTags": [{"name": "go", "from": 0, "to": 1, "direction": "pingpong_reverse", "repeat": "3"}],
    "slices": [{"name": "feet", "keys": [
        {"frame": 0, "bounds": {"x": 1, "y": 1, "w": 2, "h": 1}, "pivot": {"x": 1, "y": 0}}]}]}}"#;

#[test]
fn timed_frames_keep_their_order_tags_and_slices() {
    let played = sheet(TAGGED).play(NAME);
    assert_eq!((played.art(), played.millis()), (FRAMES.map(Into::into).into(), vec![30, 40]));
    let clip = played.animation.clip("go").unwrap();
    assert_eq!((clip.direction, clip.passes), (Direction::PingPongReverse, NonZeroU32::new(3)));
    assert_eq!(played.animation.frames()[0].pivot, [2.0, 1.0]);
}

#[test]
fn a_mistake_is_named() {
    for (json, why) in [
        ("[1", "it is not the JSON of an Aseprite or TexturePacker sheet"),
        (r#"{"frames": [{$0, "anchor": {"x": 3e38, "y": 0}}]}"#, "is not finite"),
        (r#"{"speed": 3}"#, "it has no frames"),
        (r#"{"frames": [{$0}], "meta": {"image": "t.png"}}"#, "\"art/t.png\""),
        (
            r#"{"frames": [{"frame": {"x": 2, "y": 0, "w": 2, "h": 1}}]}"#,
            "reach outside \"art/s.png\"",
        ),
        (r#"{"frames": {"a": {$0}}, "animations": {"go": ["b"]}}"#, "\"b\", which is no frame"),
    ] {
        sheet(json).refuses(NAME, why);
    }
}
