//! Folders that come, go and move, and links.

use std::fs;
#[cfg(unix)]
use std::os::unix::fs::symlink;

use crate::game::Game;

#[test]
fn a_folder_that_arrives_with_files_in_it_is_told_and_watched() {
    let game = Game::new(&[("../ready/deep/a.txt", "old")], &["art/deep/a.txt"]);
    game.rename("../ready", "art");
    game.is_told(&["art/deep/a.txt"]);
    assert_eq!(game.text("art/deep/a.txt"), "old");

    game.write("art/deep/a.txt", "new");
    game.is_told(&["art/deep/a.txt"]);
    assert_eq!(game.text("art/deep/a.txt"), "new");
}

#[test]
fn a_renamed_folder_is_one_change_and_is_watched_under_its_new_name() {
    let game = Game::new(&[("old/deep/a.txt", "a"), ("all.note", "glob **/*.txt")], &["all.note"]);
    game.rename("old", "new");
    game.is_told(&["all.note", "new/deep/a.txt", "old/deep/a.txt"]);
    assert_eq!(game.text("all.note"), "/new/deep/a.txt");

    game.write("new/deep/a.txt", "b");
    game.is_told(&["new/deep/a.txt"]);
}

#[test]
fn a_removed_folder_leaves_the_old_values_and_an_error() {
    let game = Game::new(&[("art/a.txt", "a")], &["art/a.txt"]);
    fs::remove_dir_all(game.path("art")).unwrap();
    game.is_told(&["art/a.txt"]);
    assert_eq!((game.text("art/a.txt"), game.errors().len()), ("a".into(), 1));
}

#[test]
fn a_root_that_is_removed_and_made_again_reloads_what_differs() {
    let game = Game::new(&[("a.txt", "old"), ("b/b.txt", "same")], &["a.txt", "b/b.txt", "fence"]);
    fs::remove_dir_all(game.path("")).unwrap();
    for (name, text) in [("a.txt", "new"), ("b/b.txt", "same"), ("fence", "fence")] {
        game.write(name, text);
    }
    game.is_told(&["a.txt"]);
    assert_eq!((game.text("a.txt"), game.errors()), ("new".into(), vec![]));
    game.is_told_no_more();
}

#[test]
#[cfg(unix)]
fn a_file_reloads_under_every_name_that_links_give_it() {
    let names = ["again.txt", "alias.txt", "art/a.txt", "mirror/a.txt"];
    let game = Game::with(&[("art/a.txt", "old")], &names, |root, _| {
        let links = [
            ("alias.txt", "art/a.txt"),
            ("again.txt", "alias.txt"),
            ("mirror", "art"),
            ("art/up", ".."),
        ];
        links.iter().for_each(|(link, target)| symlink(target, root.join(link)).unwrap());
    });
    game.write("art/a.txt", "new");
    game.is_told(&names);
    assert_eq!(names.map(|name| game.text(name)), ["new"; 4]);
}

#[test]
#[cfg(unix)]
fn a_link_is_followed_when_its_target_arrives_and_when_it_is_pointed_elsewhere() {
    let game = Game::with(&[("b.psd", "b")], &["link.txt"], |root, _| {
        symlink("later/a.psd", root.join("link.txt")).unwrap();
    });
    game.write("later/a.psd", "a");
    game.is_told(&["link.txt"]);
    assert_eq!(game.text("link.txt"), "a");

    symlink("b.psd", game.path("new.tmp")).unwrap();
    game.rename("new.tmp", "link.txt");
    game.is_told(&["link.txt"]);
    game.write("b.psd", "c");
    game.is_told(&["link.txt"]);
    assert_eq!(game.text("link.txt"), "c");
}

#[test]
#[cfg(unix)]
fn a_link_out_of_the_root_is_watched_only_if_a_rule_ships_it() {
    let rules = "[[rule]]\nmatch = 'shared'\nskip = false";
    let files = [("../far/a.txt", "old"), ("sutler.toml", rules)];
    let game = Game::with(&files, &["shared/a.txt"], |root, _| {
        ["shared", "stray"].iter().for_each(|link| symlink("../far", root.join(link)).unwrap());
    });
    game.write("../far/a.txt", "new");
    game.is_told(&["shared/a.txt"]);
    game.is_told_no_more();
    assert_eq!(game.text("shared/a.txt"), "new");
}
