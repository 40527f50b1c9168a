//! `sutler unpack`.

use crate::sandbox::{EXAMPLE_FILES, Sandbox, files};

#[test]
fn what_is_unpacked_cooks_to_the_same_pack() {
    let sandbox = Sandbox::with_example();
    for (source, out) in [("game.pack", "a"), ("assets", "b")] {
        assert_eq!(sandbox.json(&format!("unpack {source} -o {out}"))["unpacked"], EXAMPLE_FILES);
        assert!(sandbox.read(&format!("{out}/sky.jpg")) == sandbox.read("assets/sky.jpg"));
        let cook = format!("cook {out} -o again.pack --no-cache --config assets/sutler.toml");
        sandbox.run(&cook).succeeds();
        assert!(sandbox.read("again.pack") == sandbox.read("game.pack"));
    }
}

#[test]
fn bytes_come_back_as_they_were_whatever_their_size_and_name() {
    let sandbox = Sandbox::new();
    sandbox.write_noise(2, 1_000_001);
    for name in ["empty", "C#4.wav", "é [1]/{a}.txt"] {
        sandbox.write(&format!("assets/{name}"), name.trim_start_matches("empty"));
    }
    sandbox.run("cook assets -o game.pack").succeeds();
    sandbox.run("unpack game.pack -o out").succeeds();
    assert!(files(&sandbox.path("out")) == files(&sandbox.path("assets")));
}

#[test]
fn a_source_is_never_written_to() {
    let sandbox = Sandbox::with_example();
    for out in ["assets", "assets/new/deep", "new/../assets"] {
        sandbox.run(&format!("unpack assets -o {out}")).fails_with("would change the source");
    }
    assert!(!sandbox.path("assets/new").exists());

    sandbox.write("mod/mod/a.txt", "text");
    sandbox.run("unpack mod -o .").fails_with("would change the source");
    assert!(!sandbox.path("mod/a.txt").exists());
}

#[test]
#[cfg(unix)]
fn a_link_in_the_folder_is_never_followed() {
    use std::os::unix::fs::symlink;

    let sandbox = Sandbox::with_example();
    sandbox.write("elsewhere/mine.txt", "mine");
    sandbox.write("out/kept.txt", "");
    symlink("../elsewhere", sandbox.path("out/ui")).unwrap();
    symlink("../elsewhere/mine.txt", sandbox.path("out/sky.jpg")).unwrap();
    let report = sandbox.run("unpack game.pack -o out --json").fails_with("is a link").json();
    assert_eq!(report["failed"], 2);
    assert_eq!(files(&sandbox.path("elsewhere")), [("mine.txt".into(), b"mine".into())]);
}

#[test]
fn a_kept_source_comes_back_byte_for_byte() {
    let sandbox = Sandbox::with_example();
    sandbox.write("assets/sutler.toml", "[[rule]]\nmatch = 'props/coin.png'\nkeep_source = true");
    let original = [sandbox.read("assets/props/coin.png"), b"a trailer".into()].concat();
    sandbox.write("assets/props/coin.png", &original);
    sandbox.run("cook assets -o game.pack").succeeds();
    sandbox.run("unpack game.pack -o out").succeeds();
    assert!(sandbox.read("out/props/coin.png") == original);
}
