//! `sutler ls`, `why` and `verify`.

use serde_json::json;

use crate::sandbox::{EXAMPLE_FILES, Sandbox, names};

/// A folder in which each word of a `.txt` file refers to another.
fn linked(files: impl IntoIterator<Item = (String, String)>) -> Sandbox {
    let sandbox = Sandbox::new();
    let rules = r"rule = [{ match = '*.txt', names = [{ pattern = '\w+', suffixes = ['.txt'] }] }]";
    sandbox.write("assets/sutler.toml", rules);
    for (name, text) in files {
        sandbox.write(&format!("assets/{name}.txt"), text);
    }
    sandbox
}

#[test]
fn ls_gives_a_folder_the_names_kinds_and_sizes_of_its_pack() {
    let sandbox = Sandbox::with_example();
    let listed = sandbox.run("ls game.pack").succeeds().out;
    assert_eq!(listed.lines().count(), EXAMPLE_FILES);
    assert_eq!(sandbox.run("ls assets").succeeds().out, listed);
    let row = &sandbox.json("ls game.pack --only ui/heart.png")[0];
    assert_eq!((&row["kind"], &row["size"]), (&json!("texture"), &json!(64 * 64 * 4)));
}

#[test]
fn ls_shows_the_parts_in_a_pack() {
    let sandbox = Sandbox::with_example();
    sandbox.write("assets/sutler.toml", "[[rule]]\nmatch = 'sky.jpg'\nkeep_source = true");
    sandbox.run("cook assets -o game.pack").succeeds();
    assert_eq!(sandbox.names("game.pack --only *.jpg"), ["sky.jpg", "sky.jpg#source"]);
    assert_eq!(sandbox.names("game.pack --only *#source"), ["sky.jpg#source"]);
}

#[test]
fn ls_says_which_source_wins() {
    let sandbox = Sandbox::with_example();
    sandbox.write("mod/text/Welcome.txt", "Hello.");
    let rows = sandbox.json("ls game.pack mod --only text");
    assert_eq!(names(&rows), ["text/Welcome.txt"]);
    assert_eq!(rows[0]["source"], "mod");
}

#[test]
fn why_follows_needs_up_to_the_levels() {
    let sandbox = Sandbox::with_example();
    let tree = "\
props/coin.png
└─ needed by data/slime.json
   └─ needed by cave.level.toml
loaded by cave.level.toml
";
    for source in ["game.pack", "assets"] {
        assert_eq!(sandbox.run(&format!("why {source} ./Props/coin.png")).succeeds().out, tree);
    }
    let reasons = sandbox.json("why game.pack ui/heart.png");
    assert_eq!(reasons["levels"], json!(["cave.level.toml", "town.level.toml"]));
    assert_eq!(reasons["roots"], reasons["levels"]);
    let edge = json!({"from": "cave.level.toml", "edge": "needs", "to": "ui/heart.png"});
    assert_eq!(reasons["edges"][0], edge);
    sandbox.run("why game.pack coin.png").fails_with("did you mean \"props/coin.png\"");
}

#[test]
fn why_goes_round_a_cycle_once() {
    let sandbox = linked([("a".into(), "b".into()), ("b".into(), "a".into())]);
    let tree = "\
a.txt
└─ referred to by b.txt
   └─ referred to by a.txt (see above)
no level loads it
";
    assert_eq!(sandbox.run("why assets a.txt").succeeds().out, tree);
}

#[test]
fn why_cuts_the_tree_of_a_huge_graph_but_not_its_json() {
    let sandbox = linked((0..2000).map(|at| (format!("{at}"), format!("0 {}", at.max(1) - 1))));
    assert!(sandbox.run("why assets 0.txt").succeeds().out.lines().count() < 100);
    assert_eq!(sandbox.json("why assets 1.txt")["roots"], json!(["1999.txt"]));
}

#[test]
fn verify_names_every_entry_that_has_a_damaged_block() {
    let sandbox = Sandbox::new();
    sandbox.write_noise(3, 1000);
    sandbox.write("assets/twin.bin", sandbox.read("assets/0/0.bin"));
    sandbox.run("cook assets -o game.pack").succeeds();
    assert_eq!(sandbox.json("verify game.pack")["entries"], 4);

    let mut pack = sandbox.read("game.pack");
    for noise in ["assets/0/0.bin", "assets/2/2.bin"].map(|name| sandbox.read(name)) {
        let start = pack.windows(noise.len()).position(|window| window == noise).unwrap();
        pack[start + 500] ^= 1;
    }
    sandbox.write("game.pack", &pack);
    let report = sandbox.run("verify game.pack --json").fails_with("damaged").json();
    assert_eq!(names(&report["errors"]), ["0/0.bin", "2/2.bin", "twin.bin"]);
    sandbox.run("unpack game.pack -o out").fails_with("damaged");

    sandbox.write("game.pack", &pack[..pack.len() / 2]);
    sandbox.run("verify game.pack").fails_with("");
}

#[test]
fn verify_finds_the_broken_files_and_references_of_a_folder() {
    let sandbox = Sandbox::with_example();
    assert_eq!(sandbox.json("verify assets")["entries"], EXAMPLE_FILES);
    sandbox.write("assets/a.png", "no picture");
    sandbox.write("assets/b.level.toml", "assets = ['gone.txt']");
    sandbox.run("verify assets").fails_with("a.png").fails_with("gone.txt");
}

#[test]
fn verify_names_an_entry_whose_need_is_not_in_the_pack() {
    let sandbox = Sandbox::new();
    sandbox.write("assets/a.png", "no picture");
    sandbox.write("assets/b.level.toml", "assets = ['a.png']");
    sandbox.run("cook assets -o game.pack --keep-going").fails_with("a.png");
    sandbox.run("verify game.pack").fails_with("b.level.toml").fails_with("not in the pack");
}
