//! What all commands have in common.

use std::io;

use crate::sandbox::{Ran, SUTLER, Sandbox, names};

#[test]
fn every_command_has_help_with_an_example() {
    for command in ["", "cook", "load", "ls", "why", "verify", "unpack"] {
        let help = Sandbox::new().run(&format!("{command} --help")).succeeds().out;
        let (options, example) = help.split_once("Example").unwrap();
        assert!(options.contains("--json") && example.contains(&format!("sutler {command}")));
    }
}

#[test]
fn a_wrong_call_has_the_status_2() {
    let calls = [
        "",
        "bake",
        "cook assets",
        "cook assets -o a --cache b --no-cache",
        "cook assets -o a --threads 0",
        "load",
        "load a --budget lots",
        "ls a --only ../b",
    ];
    for call in calls {
        let ran = Sandbox::new().run(call);
        assert_eq!((ran.status, &*ran.out), (Some(2), ""), "{call}");
    }
}

#[test]
fn a_missing_source_is_named_on_stderr_and_in_the_json() {
    for call in ["cook no -o a", "load no", "ls no", "why no a", "verify no", "unpack no -o a"] {
        let ran = Sandbox::new().run(&format!("{call} --json")).fails_with("cannot open \"no\"");
        assert_eq!(names(&ran.json()["errors"]), ["no"]);
    }
}

#[test]
fn a_pattern_that_picks_nothing_is_an_error() {
    let sandbox = Sandbox::with_example();
    for call in ["load game.pack", "ls game.pack", "ls assets", "unpack game.pack -o out"] {
        sandbox.run(&format!("{call} --only *.png")).fails_with("\"**/*.png\" would look");
    }
}

#[test]
fn there_is_no_progress_bar_without_a_terminal() {
    let sandbox = Sandbox::with_example();
    for call in ["cook assets -o b.pack", "load assets", "verify b.pack", "unpack b.pack -o out"] {
        assert_eq!(sandbox.run(call).succeeds().err, "");
    }
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let sandbox = Sandbox::with_example();
    for call in ["ls game.pack", "ls game.pack --json", "--help"] {
        let (_, writer) = io::pipe().unwrap();
        let ran = Ran::from(sandbox.command(SUTLER, call).stdout(writer).output().unwrap());
        assert_eq!(ran.succeeds().err, "");
    }
}

#[test]
#[cfg(unix)]
fn control_characters_in_names_never_reach_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("assets/a\x1b[2J\n.txt", "text");
    sandbox.write("assets/b\x1b[2J\nerror.png", "no picture");
    let ran = sandbox.run("ls assets").fails_with(r"b\u{1b}[2J");
    assert!(ran.out.ends_with("  a\\u{1b}[2J\\n.txt\n"), "{ran:?}");
    assert!(!ran.err.contains('\x1b') && !ran.err.contains("\nerror"), "{ran:?}");
}
