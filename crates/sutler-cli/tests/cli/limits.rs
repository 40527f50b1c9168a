//! The commands under the limits that a system can set.

use std::fs;

use crate::sandbox::{Ran, SUTLER, Sandbox};

/// A write past 64 blocks kills the process, so it dies at a known point and cannot tidy up.
const KILLED_MIDWAY: &str = "ulimit -c 0; ulimit -f 64";
/// The same write fails instead.
const DISK_FULL: &str = "trap '' XFSZ; ulimit -f 64";

fn run_under(sandbox: &Sandbox, limits: &str, arguments: &str) -> Ran {
    let script = format!("{limits}; exec \"$0\" {arguments}");
    sandbox.command("sh", "-c").args([&script, SUTLER]).output().unwrap().into()
}

/// Stops a cook while it fills the cache, and another while it writes the pack.
fn stop_cooks(limits: &str, check: impl Fn(Ran)) {
    let sandbox = Sandbox::with_example();
    let old = sandbox.read("game.pack");
    sandbox.write_noise(20, 50_000);
    for _ in 0..2 {
        check(run_under(&sandbox, limits, "cook assets -o game.pack"));
        assert!(sandbox.read("game.pack") == old);
        sandbox.run("cook assets -o other.pack").succeeds();
    }
    sandbox.run("cook assets -o game.pack").succeeds();
    sandbox.run("cook assets -o other.pack --no-cache").succeeds();
    assert!(sandbox.read("game.pack") == sandbox.read("other.pack"));
    let mut left: Vec<_> =
        fs::read_dir(sandbox.path("")).unwrap().map(|child| child.unwrap().file_name()).collect();
    left.sort();
    assert_eq!(left, ["assets", "cache", "game.pack", "other.pack"]);
}

#[test]
fn a_cook_that_is_killed_leaves_the_old_pack_whole() {
    stop_cooks(KILLED_MIDWAY, |ran| assert_eq!(ran.status, None, "{ran:?}"));
}

#[test]
fn a_cook_that_fills_the_disk_says_so_and_leaves_the_old_pack_whole() {
    stop_cooks(DISK_FULL, |ran| _ = ran.fails_with("File too large"));
}

#[test]
fn an_unpack_that_fills_the_disk_leaves_no_half_file() {
    let sandbox = Sandbox::new();
    sandbox.write_noise(1, 500_000);
    run_under(&sandbox, DISK_FULL, "unpack assets -o out").fails_with("File too large");
    assert_eq!(fs::read_dir(sandbox.path("out/0")).unwrap().count(), 0);
}

#[test]
fn many_files_cook_and_load_with_32_open_files_allowed() {
    let sandbox = Sandbox::new();
    sandbox.write_noise(1000, 500);
    let run = |arguments: &str| run_under(&sandbox, "ulimit -n 32", arguments).succeeds();
    run("cook assets -o game.pack --threads 8");
    run("cook assets -o split.pack --threads 8 --segment-size 4k");
    for source in ["assets", "game.pack", "split.pack"] {
        assert_eq!(run(&format!("load {source} --threads 8 --json")).json()["loaded"], 1000);
    }
}
