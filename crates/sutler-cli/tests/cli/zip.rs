//! Every command on a zip.

use std::{fs::File, io::Write};

use zip::{ZipWriter, write::SimpleFileOptions};

use crate::sandbox::{EXAMPLE_FILES, Ran, SUTLER, Sandbox, files};

fn write_zip(sandbox: &Sandbox, entries: &[(impl AsRef<str>, impl AsRef<[u8]>)]) {
    let mut zip = ZipWriter::new(File::create(sandbox.path("game.pk3")).unwrap());
    for (name, bytes) in entries {
        zip.start_file(name.as_ref(), SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes.as_ref()).unwrap();
    }
    zip.add_symlink("link", "../secret", SimpleFileOptions::default()).unwrap();
    zip.finish().unwrap();
}

#[test]
fn a_zip_answers_every_command_as_its_folder_does() {
    let sandbox = Sandbox::with_example();
    write_zip(&sandbox, &files(&sandbox.path("assets")));
    for command in ["ls SOURCE", "why SOURCE props/coin.png", "verify SOURCE"] {
        let run = |source| sandbox.run(&command.replace("SOURCE", source)).succeeds().out;
        assert_eq!(run("game.pk3"), run("assets"));
    }
    assert_eq!(sandbox.json("load game.pk3")["loaded"], EXAMPLE_FILES);
    assert!(sandbox.run("cook game.pk3 -o zip.pack").succeeds().out.contains("symbolic link"));
    assert!(sandbox.read("zip.pack") == sandbox.read("game.pack"));
}

#[test]
fn unpack_gives_the_files_as_they_were_and_says_what_it_leaves_out() {
    let sandbox = Sandbox::with_example();
    write_zip(&sandbox, &files(&sandbox.path("assets")));
    assert!(sandbox.run("unpack game.pk3 -o out").succeeds().err.contains("symbolic link"));
    let unpacked = files(&sandbox.path("out"));
    assert_eq!(unpacked.len(), EXAMPLE_FILES);
    assert!(unpacked.iter().all(|(name, bytes)| sandbox.read(&format!("assets/{name}")) == *bytes));
}

#[test]
fn entries_that_would_leave_the_folder_are_refused_and_the_others_written() {
    let sandbox = Sandbox::new();
    let absolute = sandbox.path("absolute").display().to_string();
    let paths = ["../up", "..\\back", &absolute, "C:/drive"];
    write_zip(
        &sandbox,
        &[&paths[..], &["good"]].concat().iter().map(|path| (*path, "text")).collect::<Vec<_>>(),
    );
    for command in ["unpack game.pk3 -o out", "verify game.pk3", "ls game.pk3", "load game.pk3"] {
        paths.iter().fold(sandbox.run(command), |ran, path| ran.fails_with(path));
    }
    let written: Vec<_> = files(&sandbox.path("")).into_iter().map(|(name, _)| name).collect();
    assert_eq!(written, ["game.pk3", "out/good"]);
}

#[test]
fn a_folder_wins_over_a_file_of_its_name() {
    let sandbox = Sandbox::new();
    write_zip(&sandbox, &[("a", "file"), ("a.txt", "beside"), ("a/b", "inside")]);
    sandbox.run("unpack game.pk3 -o out").fails_with("also the folder");
    assert_eq!(sandbox.read("out/a/b"), b"inside");
}

#[test]
fn the_environment_sets_the_expansion_limit() {
    let sandbox = Sandbox::new();
    write_zip(&sandbox, &[("zeros", vec![0; 2_000_000])]);
    let unpack = |limit| {
        let mut command = sandbox.command(SUTLER, "unpack game.pk3 -o out");
        Ran::from(command.env("SUTLER_ZIP_EXPANSION", limit).output().unwrap())
    };
    unpack("1 MB").fails_with("\"zeros\"").fails_with("expansion limit");
    assert!(!sandbox.path("out/zeros").exists());
    unpack("much").fails_with("SUTLER_ZIP_EXPANSION");
    unpack("2MiB").succeeds();
}
