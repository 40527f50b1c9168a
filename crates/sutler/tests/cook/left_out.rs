//! Nothing ships by accident.

use sutler::{ErrorKind::Missing, LeftOut, Tally};

use crate::project::{Project, assert_says, error_of, names, open};

const UNWANTED: [(&str, &str); 12] = [
    (".env", "hidden"),
    (".git/config", "hidden"),
    ("art/.DS_Store", "hidden"),
    ("art/Thumbs.db", "litter"),
    ("a.txt~", "litter"),
    ("a.txt.bak", "litter"),
    ("#a.txt#", "litter"),
    ("__MACOSX/a.txt", "litter"),
    ("art/elf.PSD", "art source"),
    ("art/elf.kra", "art source"),
    ("art/ship.blend1", "art source"),
    ("sutler.toml", "config"),
];

fn littered() -> Project {
    let project = Project::new(&[("a.txt", "a"), ("b.TXT", "bb"), ("art/sutler.toml", "")]);
    UNWANTED.iter().for_each(|(name, _)| project.write(name, "\n"));
    project
}

#[test]
fn hidden_files_litter_art_sources_and_the_config_do_not_ship() {
    let project = littered();
    project.expect_names("**", &["a.txt", "art/sutler.toml", "b.TXT"]);
    project.expect(&UNWANTED.map(|(name, _)| (name, Err(Missing))));
    for (name, why) in UNWANTED {
        assert_says(error_of(&project.folder(), name), &[why, "skip = false"]);
    }
}

#[test]
fn the_report_sums_up_by_extension_what_was_left_out_and_what_is_plain() {
    let report = littered().pack();
    assert_eq!(report.plain["txt"], Tally { count: 2, bytes: 3 });
    assert_eq!(report.left_out[&(LeftOut::ArtSource, "psd".into())], Tally { count: 1, bytes: 1 });
    assert_eq!(report.left_out.values().map(|tally| tally.count).sum::<u64>(), 12);
}

#[test]
fn a_rule_brings_any_of_them_back() {
    let project = littered();
    project.write("sutler.toml", "[[rule]]\nmatch = ['.git/con*', '**/*.psd']\nskip = false");
    let expected = [".git/config", "a.txt", "art/elf.PSD", "art/sutler.toml", "b.TXT"];
    project.expect_names("**", &expected);
}

#[test]
fn a_rule_that_cancels_a_skip_brings_back_nothing_else() {
    let project = Project::new(
        &["art/a", "art/final/.env", "art/final/b", "art/final/b.psd"].map(|name| (name, "")),
    );
    project.write(
        "sutler.toml",
        "[[rule]]\nmatch = 'art'\nskip = true\n[[rule]]\nmatch = 'art/final'\nskip = false",
    );
    project.expect_names("**", &["art/final/b"]);
}

#[test]
fn a_pack_never_replaces_a_source_file() {
    let project = Project::new(&[("notes.txt", "mine")]);
    for name in ["notes.txt", "new/../notes.txt"] {
        assert_says(project.cook().write(project.path(name)).unwrap_err(), &["files to cook"]);
    }
    assert_eq!(std::fs::read(project.path("notes.txt")).unwrap(), b"mine");
}

#[test]
fn needing_what_is_left_out_says_why() {
    let project = littered();
    project.write("a.note", "need art/elf.PSD");
    assert_says(&project.errors()[0], &["a.note", "art/elf.PSD", "an art source"]);
}

#[test]
fn a_cooker_may_read_an_art_source_but_nothing_hidden_even_if_it_is_skipped() {
    let project = littered();
    project.write("sutler.toml", "[[rule]]\nmatch = '.env'\nskip = true");
    project.write("art.note", "include art/elf.kra");
    project.write("spy.note", "include .env");
    let [error] = &project.errors()[..] else { panic!("one file is broken") };
    assert_says(error, &["spy.note", "hidden"]);
}

#[test]
fn a_pack_its_segments_and_its_cache_inside_the_folder_do_not_ship() {
    let project = Project::new(&[("a", "1"), ("b", "2"), ("game.pack.txt", "3")]);
    let pack = project.path("game.pack");
    for _ in 0..2 {
        project.cook().segment_size(1).cache(project.path("cache")).write(&pack).unwrap();
        assert_eq!(names(&open(&pack), "**"), ["a", "b", "game.pack.txt"]);
    }
}

#[cfg(unix)]
mod links {
    use std::{fs, os::unix::fs::symlink};

    use super::*;

    fn linked(links: &[(&str, &str)]) -> Project {
        let project = Project::new(&[("dir/a", "a")]);
        fs::create_dir(project.beside("outside")).unwrap();
        fs::write(project.beside("outside/b"), "b").unwrap();
        links.iter().for_each(|(name, to)| symlink(to, project.path(name)).unwrap());
        project
    }

    #[test]
    fn links_inside_the_root_are_followed() {
        let project = linked(&[("file", "dir/a"), ("folder", "dir")]);
        project.expect_names("**", &["dir/a", "file", "folder/a"]);
        project.expect(&[("file", Ok("bytes:a")), ("Folder/a", Ok("bytes:a"))]);
    }

    #[test]
    fn links_that_dangle_or_loop_are_left_out() {
        let project = linked(&[("gone", "nowhere"), ("self", "self"), ("dir/up", "..")]);
        project.expect_names("**", &["dir/a"]);
        project
            .expect(&["gone", "self", "self/a", "dir/up/dir/a"].map(|name| (name, Err(Missing))));
        assert_says(error_of(&project.folder(), "gone"), &["dangles"]);
    }

    #[test]
    fn links_that_leave_the_root_are_left_out_even_if_they_come_back() {
        let back = ("../outside/back", "../assets/dir");
        let project = linked(&[("file", "../outside/b"), ("out", "../outside"), back]);
        project.expect_names("**", &["dir/a"]);
        project.expect(&["file", "out/b", "out/back/a"].map(|name| (name, Err(Missing))));
        assert_says(error_of(&project.folder(), "out/b"), &["leaves the root"]);
        project.write("spy.note", "include out/b");
        assert_says(&project.errors()[0], &["leaves the root"]);
    }

    #[test]
    fn a_rule_brings_back_what_is_behind_a_link() {
        let project = linked(&[("out", "../outside")]);
        project.write("sutler.toml", "[[rule]]\nmatch = 'out/**'\nskip = false");
        project.expect_names("**", &["dir/a", "out/b"]);
        project.expect(&[("out/b", Ok("bytes:b"))]);
    }
}
