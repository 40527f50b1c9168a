//! Everything that a cooker looked at is watched, and nothing else is cooked again.

use std::fs;

use crate::game::Game;

#[test]
fn a_change_to_an_included_file_cooks_just_those_that_include_it() {
    let files = [
        ("a.note", "include art/Shared.psd"),
        ("b.note", "include /ART/shared.psd"),
        ("c.note", "c"),
        ("art/Shared.psd", "old"),
    ];
    let game = Game::new(&files, &["a.note", "b.note", "c.note"]);
    game.write("art/Shared.psd", "new");
    game.is_told(&["a.note", "b.note"]);
    assert_eq!([game.text("a.note"), game.text("b.note")], ["new", "new"]);
    assert_eq!(game.cooked(), ["a.note", "b.note"]);
}

#[test]
fn a_file_that_is_no_longer_included_is_no_longer_followed() {
    let game = Game::new(&[("a.note", "include b.psd"), ("b.psd", "b")], &["a.note"]);
    game.write("a.note", "alone");
    game.is_told(&["a.note"]);
    game.write("b.psd", "changed");
    game.is_told_no_more();
}

#[test]
fn what_was_missing_loads_when_it_arrives_even_in_a_new_folder_or_another_case() {
    let files = [("a.note", "include new/b.psd"), ("c.note", "find new/d.txt")];
    let game = Game::new(&files, &["a.note", "c.note", "new/d.txt"]);
    assert_eq!([game.text("a.note"), game.text("c.note")], ["-", "nothing"]);
    game.write("New/B.psd", "b");
    game.write("New/D.txt", "d");
    game.is_told(&["New/D.txt", "a.note", "c.note"]);
    assert_eq!(
        ["a.note", "c.note", "new/d.txt"].map(|name| game.text(name)),
        ["b", "/New/D.txt", "d"]
    );
}

#[test]
fn a_glob_follows_which_files_there_are_and_not_what_is_in_them() {
    let files = [("a.note", "glob art/*.txt"), ("art/1.txt", "1"), ("art/x.bin", "x")];
    let game = Game::new(&files, &["a.note"]);
    game.write("art/1.txt", "other");
    game.write("art/y.bin", "y");
    game.is_told(&["art/1.txt", "art/y.bin"]);

    game.write("art/2.txt", "2");
    game.is_told(&["a.note", "art/2.txt"]);
    assert_eq!(game.text("a.note"), "/art/1.txt /art/2.txt");

    fs::remove_file(game.path("art/1.txt")).unwrap();
    game.is_told(&["a.note", "art/1.txt"]);
    assert_eq!(game.text("a.note"), "/art/2.txt");
}

#[test]
fn globs_in_other_folders_and_of_skipped_files_are_followed_too() {
    let files = [
        ("sutler.toml", "[[rule]]\nmatch = '**/*.txt'\nskip = true"),
        ("a.note", "skipped art/elf/*"),
        ("b.note", "skipped art/orc/*"),
        ("art/elf/1.txt", "1"),
        ("art/orc/1.txt", "1"),
    ];
    let game = Game::new(&files, &["a.note", "b.note"]);
    game.write("art/elf/2.txt", "2");
    game.is_told(&["a.note"]);
    assert_eq!(game.text("a.note"), "/art/elf/1.txt /art/elf/2.txt");

    fs::remove_file(game.path("art/orc/1.txt")).unwrap();
    game.is_told(&["b.note"]);
    assert_eq!(game.text("b.note"), "");
}

#[test]
fn a_variant_is_cooked_once_for_each_change_to_its_file() {
    let game = Game::new(&[("a.note", "old")], &["a.note#loud"]);
    game.write("a.note", "new");
    game.is_told(&["a.note"]);
    assert_eq!((game.text("a.note#loud"), game.cooked()), ("NEW".into(), vec!["a.note".into()]));
}

#[test]
fn parts_and_variants_follow_what_their_file_includes() {
    let files = [("a.note", "source p.note include b.psd\ninclude b.psd"), ("b.psd", "old")];
    let game = Game::new(&files, &["a.note#p.note", "a.note#loud"]);
    game.write("b.psd", "new");
    game.is_told(&["a.note"]);
    assert_eq!([game.text("a.note#p.note"), game.text("a.note#loud")], ["new", "NEW"]);
}

#[test]
fn what_was_loaded_before_watching_began_is_followed_too() {
    let game = Game::new(&[("a.note", "include b.psd"), ("b.psd", "old")], &[]);
    let builder = sutler::Assets::builder().cooker(crate::note::Notes::<1>);
    let assets = builder.mount(game.path("")).build().unwrap();
    let note = assets.load::<crate::note::Seen>("a.note");
    note.wait().unwrap();
    assets.watch().unwrap();
    assets.finish_reloads();
    game.write("b.psd", "new");
    crate::game::play_until(&assets, || note.get().filter(|seen| seen.text == "new"));
}
