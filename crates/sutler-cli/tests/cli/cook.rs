//! `sutler cook`.

use std::process::Stdio;

use serde_json::json;

use crate::sandbox::{EXAMPLE_FILES, Ran, SUTLER, Sandbox, files, names};

#[test]
fn the_summary_has_what_was_left_out_and_what_stayed_plain() {
    let sandbox = Sandbox::new();
    for name in ["a.txt", "b.TXT", "c.psd", ".secret"] {
        sandbox.write(&format!("assets/{name}"), "four");
    }
    let out = sandbox.run("cook assets -o a.pack").succeeds().out;
    assert!(out.contains("stored as plain bytes: 2 .txt\n"), "{out}");
    assert!(out.contains("left out (an art source): 1 .psd\n"), "{out}");

    let report = sandbox.json("cook assets -o b.pack");
    assert_eq!(report["plain"], json!([{"extension": "txt", "count": 2, "bytes": 8}]));
    assert_eq!(report["left_out"][0]["reason"], "hidden");
    assert_eq!(report["pack_bytes"], sandbox.read("b.pack").len());
}

#[test]
fn a_rule_that_matches_nothing_is_a_warning() {
    let sandbox = Sandbox::with_example();
    sandbox.write("other.toml", "[[rule]]\nmatch = 'nowhere/**'\nraw = true");
    let ran = sandbox.run("cook assets -o game.pack --config other.toml").succeeds();
    assert!(ran.err.starts_with("warning: \"nowhere/**\""), "{ran:?}");
}

#[test]
fn cooking_again_after_an_edit_gives_the_pack_of_a_clean_cook() {
    let sandbox = Sandbox::with_example();
    sandbox.write("assets/text/welcome.txt", "Farewell.");
    let report = sandbox.json("cook assets -o game.pack");
    assert_eq!(report["entries"], EXAMPLE_FILES);
    assert_ne!(report["cached"], 0);
    assert_eq!(sandbox.json("cook assets -o clean.pack --no-cache --threads 1")["cached"], 0);
    assert!(sandbox.read("game.pack") == sandbox.read("clean.pack"));
}

#[test]
fn every_broken_file_is_reported_and_the_old_pack_stays() {
    let sandbox = Sandbox::with_example();
    let old = sandbox.read("game.pack");
    sandbox.write("assets/a.png", "no picture");
    sandbox.write("assets/b.level.toml", "assets = ['nothing.png']");
    let ran = sandbox.run("cook assets -o game.pack --json").fails_with("nothing.png");
    assert_eq!(names(&ran.json()["errors"]), ["a.png", "b.level.toml"]);
    assert!(sandbox.read("game.pack") == old);
}

#[test]
fn keep_going_writes_the_pack_without_the_broken_files_and_still_fails() {
    let sandbox = Sandbox::new();
    sandbox.write("assets/a.png", "no picture");
    sandbox.write("assets/b.txt", "text");
    for _ in 0..2 {
        sandbox.run("cook assets -o game.pack --keep-going").fails_with("a.png");
        assert_eq!(sandbox.names("game.pack"), ["b.txt"]);
    }
}

#[test]
fn raw_stores_every_file_as_bytes() {
    let sandbox = Sandbox::with_example();
    sandbox.run("cook assets -o raw.pack --raw").succeeds();
    let rows = sandbox.json("ls raw.pack");
    assert!(rows.as_array().unwrap().iter().all(|row| row["kind"] == "bytes"));
}

#[test]
fn a_small_ordered_or_segmented_pack_differs_and_loads() {
    let sandbox = Sandbox::with_example();
    sandbox.run("load game.pack --only units --record order.txt").succeeds();
    for option in ["--small", "--order order.txt", "--segment-size 4k"] {
        sandbox.run(&format!("cook assets -o other.pack {option}")).succeeds();
        assert!(sandbox.read("other.pack") != sandbox.read("game.pack"), "{option}");
        assert_eq!(sandbox.json("load other.pack")["loaded"], EXAMPLE_FILES);
    }
}

#[test]
fn the_cache_is_where_it_is_told_to_be_and_is_trimmed() {
    let sandbox = Sandbox::new();
    sandbox.write_noise(20, 10_000);
    let size = |cache| files(&sandbox.path(cache)).iter().map(|(_, it)| it.len()).sum::<usize>();
    sandbox.run("cook assets -o a.pack --cache large").succeeds();
    sandbox.run("cook assets -o a.pack --cache small --cache-size 50kB").succeeds();
    assert!(size("large") > 200_000 && size("small") <= 50_000);
    assert!(!sandbox.path("cache").exists());
}

#[test]
fn cooks_at_once_on_one_cache_all_give_the_same_pack() {
    let sandbox = Sandbox::new();
    sandbox.write_noise(300, 5000);
    sandbox.run("cook assets -o clean.pack --no-cache").succeeds();
    let cooks = ["a.pack", "b.pack", "a.pack"].map(|pack| {
        let mut cook = sandbox.command(SUTLER, &format!("cook assets -o {pack}"));
        cook.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    });
    for cook in cooks {
        Ran::from(cook.wait_with_output().unwrap()).succeeds();
    }
    sandbox.run("cook assets -o later.pack").succeeds();
    for pack in ["a.pack", "b.pack", "later.pack"] {
        assert!(sandbox.read(pack) == sandbox.read("clean.pack"), "{pack}");
    }
}

#[cfg(unix)]
#[test]
fn many_threads_need_few_open_files() {
    let sandbox = Sandbox::new();
    sandbox.write_noise(200, 300_000);
    let script = r#"ulimit -n 32 && exec "$0" cook assets -o game.pack --threads 32"#;
    let mut shell = sandbox.command("sh", "-c");
    let output = shell.args([script, SUTLER]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
