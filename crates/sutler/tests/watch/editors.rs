//! The ways in which programs save a file.

use std::{
    fs::{self, File},
    io::Write,
    time::SystemTime,
};

use crate::game::Game;

/// Shows that `save`, which leaves "new" in `a.note`, gives one reload and no error.
#[track_caller]
fn reloads_once(save: impl FnOnce(&Game)) {
    let game = Game::new(&[("a.note", "old"), ("other.txt", "")], &["a.note"]);
    save(&game);
    game.is_told(&["a.note"]);
    game.is_told_no_more();
    assert_eq!(game.text("a.note"), "new");
    assert_eq!((game.cooked(), game.errors()), (vec!["a.note".into()], vec![]));
}

/// Lasts until the watcher has seen all that came before.
fn pause(game: &Game) {
    game.write("other.txt", "a later save");
    game.is_told(&["other.txt"]);
}

#[test]
fn a_plain_save_reloads_once() {
    reloads_once(|game| game.write("a.note", "new"));
}

#[test]
fn a_save_by_rename_reloads_once() {
    reloads_once(|game| {
        game.write("a.note.Xq3z", "new");
        game.rename("a.note.Xq3z", "a.note");
    });
}

#[test]
fn a_save_that_keeps_a_backup_reloads_once() {
    reloads_once(|game| {
        game.rename("a.note", "a.note~");
        game.write("a.note", "new");
    });
}

#[test]
fn a_file_that_is_deleted_and_created_again_reloads_once() {
    reloads_once(|game| {
        fs::remove_file(game.path("a.note")).unwrap();
        pause(game);
        game.write("a.note", "new");
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_save_in_pieces_reloads_once() {
    reloads_once(|game| {
        let mut file = File::create(game.path("a.note")).unwrap();
        for piece in ["", "n", "ew"] {
            file.write_all(piece.as_bytes()).unwrap();
            pause(game);
        }
    });
}

#[test]
fn a_file_that_is_emptied_and_closed_before_it_is_written_reloads_once() {
    reloads_once(|game| {
        game.write("a.note", "");
        pause(game);
        game.write("a.note", "new");
    });
}

#[test]
fn a_touch_or_a_save_of_the_same_bytes_runs_no_cooker() {
    let files = [("sub/a.note", "include ../b.psd"), ("b.psd", "b")];
    let game = Game::new(&files, &["sub/a.note"]);
    let file = File::options().write(true).open(game.path("sub/a.note")).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
    drop(file);
    game.write("b.psd", "b");
    game.is_told_no_more();
    assert_eq!(game.cooked(), [""; 0]);
}

#[test]
fn a_broken_save_keeps_the_old_value_until_it_is_mended() {
    let game = Game::new(&[("a.note", "old")], &["a.note"]);
    game.write("a.note", "fail a slip");
    game.is_told(&["a.note"]);
    assert!(matches!(&game.errors()[..], [error] if error.contains("a slip")));
    assert_eq!(game.text("a.note"), "old");

    game.write("a.note", "new");
    game.is_told(&["a.note"]);
    assert_eq!((game.text("a.note"), game.errors()), ("new".into(), vec![]));
}
