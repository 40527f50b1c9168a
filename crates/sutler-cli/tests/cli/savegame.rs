//! `sutler ls` of a savegame.

use serde_json::json;

use crate::sandbox::Sandbox;

const SAMPLE: &[u8] = include_bytes!("../../../sutler/tests/saves/version-1.save");

#[test]
fn ls_lists_the_header_and_the_blocks_of_a_savegame_of_any_name() {
    let sandbox = Sandbox::new();
    sandbox.write("slot1", SAMPLE);
    let text = sandbox.run("ls slot1").succeeds().out;
    assert!(text.starts_with("header: Day 3, the cellar\n") && text.lines().count() == 4, "{text}");
    let expected = json!([
        { "name": "hall/Café.chest", "kind": "gold", "size": 2, "version": 1 },
        { "name": "hall/Café.chest", "kind": "note", "size": 0, "version": 2 },
    ]);
    assert_eq!(sandbox.json("ls slot1 --only hall"), expected);
}

#[test]
fn ls_refuses_a_cut_savegame_and_one_among_other_sources() {
    let sandbox = Sandbox::new();
    sandbox.write("game.save", &SAMPLE[..SAMPLE.len() - 1]);
    sandbox.run("ls game.save").fails_with("\"game.save\": it is cut short");
    sandbox.run("ls . game.save").fails_with("\"game.save\": it is a savegame");
}
