//! `sutler load`.

use serde_json::json;

use crate::sandbox::{EXAMPLE_FILES, Sandbox, names};

/// Each way to load, of which all must give the same counts.
const WAYS: [&str; 6] = [
    "game.pack",
    "game.pack --sweep",
    "game.pack --threads 0",
    "assets",
    "assets --sweep",
    "assets --sweep --threads 0",
];

#[test]
fn every_name_loads_from_a_pack_and_from_a_folder() {
    let sandbox = Sandbox::with_example();
    for way in WAYS {
        let report = sandbox.json(&format!("load {way}"));
        assert_eq!(report["loaded"], EXAMPLE_FILES, "{way}");
        assert_eq!((&report["failed"], &report["errors"]), (&json!(0), &json!([])));
        assert!(report["peak_bytes"].as_u64() > Some(0) && report["seconds"].as_f64() > Some(0.0));
    }
}

#[test]
fn a_pattern_loads_what_it_picks_and_a_level_all_that_it_needs() {
    let sandbox = Sandbox::with_example();
    for way in WAYS {
        assert_eq!(sandbox.json(&format!("load {way} --only tiles"))["loaded"], 3, "{way}");
        // Eight members, and the two pictures that the slime's JSON names.
        let level = sandbox.json(&format!("load {way} --level cave.level.toml"));
        assert_eq!(level["loaded"], 10, "{way}");
    }
}

#[test]
fn a_name_that_is_no_level_fails() {
    let sandbox = Sandbox::with_example();
    sandbox.run("load game.pack --level sky.jpg").fails_with("it is not a level");
    let ran = sandbox.run("load game.pack --level cav.level.toml --json");
    assert_eq!(ran.fails_with("did you mean \"cave.level.toml\"").json()["failed"], 1);
}

#[test]
fn broken_files_are_counted_and_the_rest_still_load() {
    let sandbox = Sandbox::new();
    sandbox.write("assets/a.png", "no picture");
    sandbox.write("assets/b.png", "no picture");
    sandbox.write("assets/c[1].txt", "text");
    for way in ["", "--sweep"] {
        let report = sandbox.run(&format!("load assets --json {way}")).fails_with("b.png").json();
        assert_eq!((&report["loaded"], &report["failed"]), (&json!(1), &json!(2)));
        assert_eq!(names(&report["errors"]), ["a.png", "b.png"]);
        assert_eq!(sandbox.json(&format!("load assets --raw {way}"))["loaded"], 3);
    }
}

#[test]
fn a_level_with_a_missing_member_fails() {
    let sandbox = Sandbox::new();
    sandbox.write("assets/a.level.toml", "assets = ['gone.txt']");
    for way in ["", "--sweep", "--level a.level.toml", "--level a.level.toml --sweep"] {
        let ran = sandbox.run(&format!("load assets --json {way}")).fails_with("gone.txt");
        assert_eq!(ran.json()["failed"], 1, "{way}");
    }
}

#[test]
fn what_is_too_much_to_hold_fails_and_can_be_swept() {
    let sandbox = Sandbox::new();
    sandbox.write_noise(300, 20_000);
    sandbox.write("assets/all.level.toml", "assets = ['**']");
    sandbox.run("cook assets -o game.pack").succeeds();
    for source in ["assets", "game.pack"] {
        for (level, names) in [("", 301), ("--level all.level.toml", 300)] {
            let call = format!("load {source} {level} --budget 256KiB");
            let held = sandbox.run(&format!("{call} --json")).fails_with("use --sweep");
            assert!(held.json()["failed"].as_u64() > Some(0) && !held.err.contains("#level"));

            let swept = sandbox.json(&format!("{call} --sweep"));
            assert_eq!(swept["loaded"], names);
            assert!(swept["peak_bytes"].as_u64() <= Some(256 << 10));
        }
    }
}

#[test]
fn a_sweep_fails_only_what_cannot_fit_alone() {
    let sandbox = Sandbox::new();
    sandbox.write_noise(10, 1000);
    sandbox.write("assets/0/huge.bin", vec![1; 1 << 20]);
    let report = sandbox.run("load assets --sweep --budget 64k --json").fails_with("budget").json();
    assert_eq!(report["loaded"], 10);
    assert_eq!(names(&report["errors"]), ["0/huge.bin"]);
}

#[test]
fn a_later_source_hides_an_earlier_one() {
    let sandbox = Sandbox::with_example();
    sandbox.write("mod/ui/heart.png", "no picture");
    sandbox.run("load mod game.pack").succeeds();
    sandbox.run("load game.pack mod").fails_with("ui/heart.png");
}

#[test]
fn a_record_has_one_name_on_each_line() {
    let sandbox = Sandbox::with_example();
    sandbox.run("load game.pack --only ui --record order.txt").succeeds();
    assert_eq!(sandbox.read("order.txt"), b"ui/gold.png\nui/heart.png\n");
}
