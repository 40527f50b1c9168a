//! Rules that change while the game runs.

use std::fs;

use crate::game::{Game, play_until, write};

const NOTES: [(&str, &str); 2] = [("a.note", "colour"), ("b.note", "colour")];

fn colour(pattern: &str, colour: &str) -> String {
    format!("[[rule]]\nmatch = '{pattern}'\ncolour = '{colour}'\n")
}

#[test]
fn new_rules_cook_only_the_files_that_they_treat_differently() {
    let game = Game::new(&NOTES, &["a.note", "b.note"]);
    game.write("sutler.toml", &colour("a.note", "red"));
    game.is_told(&["a.note"]);
    assert_eq!((game.text("a.note"), game.cooked()), ("red".into(), vec!["a.note".into()]));

    game.write("sutler.toml", &format!("# The same.\n{}", colour("a.*", "red")));
    game.is_told_no_more();

    fs::remove_file(game.path("sutler.toml")).unwrap();
    game.is_told(&["a.note"]);
    assert_eq!(game.text("a.note"), "");
}

#[test]
fn broken_rules_are_reported_and_the_old_ones_stay() {
    let rules = colour("*", "red");
    let mut game = Game::new(&[NOTES[0], NOTES[1], ("sutler.toml", &rules)], &["a.note"]);
    game.write("sutler.toml", "[[rule]]\nmatch = '*'\ncolor = 'blue'");
    let error = play_until(&game.assets, || game.errors().pop());
    assert!(error.contains("sutler.toml") && error.contains("line 3"), "{error}");
    game.hold("b.note");
    assert_eq!(game.text("b.note"), "red");

    game.write("sutler.toml", &colour("*.note", "blue"));
    game.is_told(&["a.note", "b.note", "fence"]);
    assert_eq!(game.text("a.note"), "blue");
}

#[test]
fn rules_outside_the_folder_are_watched() {
    let game = Game::with(&NOTES, &["a.note"], |root, recipe| {
        write(recipe.config.insert(root.join("../rules/game.toml")), "");
    });
    game.write("../rules/game.toml", &colour("a.note", "red"));
    game.is_told(&["a.note"]);
    assert_eq!(game.text("a.note"), "red");
}

#[test]
fn a_rule_for_an_emitted_source_cooks_the_file_that_emits_it() {
    let game = Game::new(&[("a.note", "source p.note colour")], &["a.note#p.note"]);
    game.write("sutler.toml", &colour("a.note#p.note", "red"));
    game.is_told(&["a.note"]);
    assert_eq!(game.text("a.note#p.note"), "red");
}

#[test]
fn a_hidden_folder_that_a_rule_brings_back_is_watched_from_then_on() {
    let files = [(".extra/a.txt", "old"), ("all.note", "glob .extra/*")];
    let game = Game::new(&files, &[".extra/a.txt", "all.note"]);
    game.write("sutler.toml", "[[rule]]\nmatch = '.extra'\nskip = false");
    game.is_told(&[".extra/a.txt", "all.note"]);
    assert_eq!([game.text(".extra/a.txt"), game.text("all.note")], ["old", "/.extra/a.txt"]);

    game.write(".extra/a.txt", "new");
    game.is_told(&[".extra/a.txt"]);
    assert_eq!(game.text(".extra/a.txt"), "new");
}
