//! The commands on a pack that comes through standard input.

use std::{io::Write, process::Stdio, thread};

use crate::sandbox::{EXAMPLE_FILES, Ran, SUTLER, Sandbox, files};

/// Runs a command with `input` written to it through a real pipe.
fn piped(sandbox: &Sandbox, arguments: &str, input: &[u8]) -> Ran {
    let mut command = sandbox.command(SUTLER, arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    thread::scope(|scope| {
        // A command may end before it has read everything.
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap().into()
    })
}

#[test]
fn every_way_to_load_works_through_a_pipe() {
    let sandbox = Sandbox::with_example();
    let pack = sandbox.read("game.pack");
    for way in ["", "--sweep", "--threads 0", "--sweep --threads 0 --budget 4MiB"] {
        for (pick, count) in
            [("", EXAMPLE_FILES), ("--only tiles", 3), ("--level cave.level.toml", 10)]
        {
            let ran = piped(&sandbox, &format!("load - --json {way} {pick}"), &pack);
            assert_eq!(ran.succeeds().json()["loaded"], count, "{way} {pick}");
        }
    }
}

#[test]
fn inspecting_and_unpacking_give_the_same_through_a_pipe_as_from_the_file() {
    let sandbox = Sandbox::with_example();
    let pack = sandbox.read("game.pack");
    for call in ["ls -", "why - tiles/grass.png"] {
        let of_file = sandbox.run(&call.replace('-', "game.pack")).succeeds();
        assert_eq!(piped(&sandbox, call, &pack).succeeds().out, of_file.out);
    }
    piped(&sandbox, "verify -", &pack).succeeds();
    piped(&sandbox, "unpack - -o piped", &pack).succeeds();
    sandbox.run("unpack game.pack -o plain").succeeds();
    assert!(files(&sandbox.path("piped")) == files(&sandbox.path("plain")));
}

#[test]
fn a_sweep_follows_the_stream_through_far_more_than_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.write_noise(120, 200_000);
    sandbox.write("assets/z-twin.bin", sandbox.read("assets/9/9.bin"));
    sandbox.run("cook assets -o game.pack").succeeds();
    let backwards: Vec<_> = sandbox.names("game.pack").into_iter().rev().collect();
    sandbox.write("order.txt", backwards.join("\n"));
    sandbox.run("cook assets -o game.pack --order order.txt").succeeds();

    let ran = piped(&sandbox, "load - --sweep --budget 1MiB --json", &sandbox.read("game.pack"));
    let report = ran.succeeds().json();
    assert_eq!(report["loaded"], 121);
    assert!(report["peak_bytes"].as_u64() <= Some(1 << 20));
}

#[test]
fn a_pipe_with_no_whole_pack_in_it_fails() {
    let sandbox = Sandbox::with_example();
    let pack = sandbox.read("game.pack");
    piped(&sandbox, "load -", b"").fails_with("\"standard input\": it ended before");
    piped(&sandbox, "load -", &[b'x'; 100]).fails_with("not a");
    piped(&sandbox, "load -", &pack[..pack.len() - 100]).fails_with("cut short");
}
