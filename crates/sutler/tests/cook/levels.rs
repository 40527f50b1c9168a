//! What a level file can list.

use sutler::ErrorKind::Cycle;

use crate::project::{Project, assert_says, error_of};

/// A town whose folder's name has the characters of a glob in it.
fn town(members: &str) -> Project {
    Project::new(&[
        ("town [2]/town.level.toml", &format!("assets = {members}")),
        ("town [2]/props/box.txt", "box"),
        ("town [2]/props/deep/axe.txt", "axe"),
        ("town [2]/props/box.psd", "art"),
        ("levels/shop.level.toml", "assets = ['/ship.note']"),
        ("levels/sign[1].txt", "sign"),
        ("ship.note", "need sky.txt\npart hull oak"),
        ("sky.txt", "sky"),
    ])
}

const TOWN: &str = "town [2]/town.level.toml";

#[track_caller]
fn expect(members: &str, shown: &str) {
    town(members).expect(&[(TOWN, Ok(&format!("level: {shown}")))]);
}

#[test]
fn a_level_lists_files_and_parts_from_its_folder_or_the_root() {
    expect(
        r"['props\Box.txt', '/sky.txt', '../ship.note#hull']",
        "[bytes:box] [bytes:sky] [note:oak]",
    );
    expect("['/levels/sign[1].txt']", "[bytes:sign]");
}

#[test]
fn a_glob_or_a_folder_picks_what_ships() {
    expect("['props/*']", "[bytes:box]");
    for members in ["['props/**']", "['props']", "['props/']", "['.']", "['**']"] {
        expect(members, "[bytes:box] [bytes:axe]");
    }
}

#[test]
fn other_levels_are_members_only_by_name_or_by_a_glob_for_levels() {
    expect("['/levels']", "[bytes:sign]");
    for members in ["['/levels/shop.level.toml']", "['/**/*.level.toml']"] {
        expect(members, "[level: [note: [bytes:sky]]]");
    }
}

#[test]
fn a_level_loads_its_closure_with_each_member_once() {
    for assets in town("['props', 'props/box.txt', '/levels/shop.level.toml']").both() {
        let level = assets.level(TOWN);
        level.wait().unwrap();
        let progress = level.progress();
        assert_eq!((progress.ready_items, progress.bytes, progress.exact), (4, 9, true));
    }
}

#[test]
fn a_member_that_picks_nothing_is_an_error() {
    assert_says(&town("['prop/*']").errors()[0], &[TOWN, "\"prop/*\" picks no file"]);
    assert_says(&town("['/skye.txt']").errors()[0], &[TOWN, "did you mean \"sky.txt\""]);
}

#[test]
fn an_unknown_key_is_an_error_with_its_line() {
    let project = Project::new(&[("a.level.toml", "# The town\nasset = ['a']")]);
    for error in [project.errors().remove(0), error_of(&project.folder(), "a.level.toml")] {
        assert_says(error, &["line 2", "`asset`", "`assets`"]);
    }
}

#[test]
fn levels_that_list_each_other_are_a_cycle() {
    let project = Project::new(&[
        ("a.level.toml", "assets = ['b.level.toml']"),
        ("b.level.toml", "assets = ['a.level.toml']"),
    ]);
    assert_eq!(project.errors()[0].kind(), Cycle);
    assert_eq!(project.folder().level("a.level.toml").wait().unwrap_err().kind(), Cycle);
}
