//! A savegame outlives new cooks, changes of letter case and renames.

use sutler::{Assets, ErrorKind, Overlay, source::MemoryFiles};

use crate::fixture::{Chest, Folder, Gold, chest, game, names, save, save_of};

/// Checks the gold of each chest after a restore, whether it was loaded before that or after.
#[track_caller]
fn check(files: &[(&str, &str)], saved: &[(&str, u32)], gold: &[u32], then_saved: &[&str]) {
    let load =
        |assets: &Assets| -> Vec<_> { files.iter().map(|(name, _)| chest(assets, name)).collect() };
    for is_loaded in [false, true] {
        let assets = game(files);
        let before = is_loaded.then(|| load(&assets));
        assets.restore_bytes(&save_of(saved)).unwrap();
        let chests = before.unwrap_or_else(|| load(&assets));
        assert_eq!(
            chests.iter().map(|chest| chest.gold()).collect::<Vec<_>>(),
            gold,
            "{is_loaded}"
        );
        assert_eq!(names(&save(&assets)), then_saved, "{is_loaded}");
    }
}

#[test]
fn after_a_new_cook_only_untouched_blocks_have_the_new_zero() {
    let folder = Folder::new(&[("assets/a.chest", "5"), ("assets/b.chest", "5")]);
    let [_, old] = folder.open_both();
    let _untouched = chest(&old, "b.chest");
    chest(&old, "a.chest").state.set(Gold(5));

    ["assets/a.chest", "assets/b.chest", "assets/0.chest"]
        .iter()
        .for_each(|name| folder.write(name, "8"));
    for new in folder.open_both() {
        new.restore_bytes(&save(&old)).unwrap();
        assert_eq!(["a.chest", "b.chest"].map(|name| chest(&new, name).gold()), [5, 8]);
    }
}

#[test]
fn every_spelling_of_a_name_reaches_one_state_under_the_name_of_the_file() {
    for assets in Folder::new(&[("assets/Hall/A.chest", "5")]).open_both() {
        chest(&assets, "hall\\a.CHEST").state.set(Gold(1));
        assert_eq!(chest(&assets, "./Hall/A.chest").gold(), 1);
        assert_eq!(names(&save(&assets)), ["Hall/A.chest"]);
    }
}

#[test]
fn state_follows_a_change_of_letter_case() {
    check(&[("hall/é.chest", "5")], &[("Hall/É.chest", 1)], &[1], &["hall/é.chest"]);
}

#[test]
fn two_files_that_differ_only_in_letter_case_keep_separate_state() {
    check(&[("a.chest", "5"), ("A.chest", "5")], &[("A.chest", 1)], &[5, 1], &["A.chest"]);
    check(&[("a.chest", "5"), ("A.chest", "5")], &[("a.chest", 1)], &[1, 5], &["a.chest"]);
}

#[test]
fn state_that_could_belong_to_two_files_is_an_error_and_is_kept() {
    let assets = game(&[("ab.chest", "5"), ("Ab.chest", "5")]);
    assets.restore_bytes(&save_of(&[("AB.chest", 1)])).unwrap();
    let error = assets.load::<Chest>("ab.chest").wait().map(drop).unwrap_err();
    assert!(
        error.kind() == ErrorKind::BadName && error.to_string().contains("AB.chest"),
        "{error}"
    );
    assert_eq!(names(&save(&assets)), ["AB.chest"]);
}

#[test]
fn a_renamed_resource_takes_over_the_state_of_its_old_name() {
    check(&[("new/b.chest", "5\n/old/a.chest")], &[("Old/a.chest", 1)], &[1], &["new/b.chest"]);
}

#[test]
fn state_under_the_new_name_wins_and_then_the_first_old_name() {
    let files = [("c.chest", "5\nb.chest\na.chest")];
    check(&files, &[("a.chest", 1)], &[1], &["c.chest"]);
    check(&files, &[("a.chest", 1), ("b.chest", 2)], &[2], &["a.chest", "c.chest"]);
    check(&files, &[("b.chest", 2), ("c.chest", 3)], &[3], &["b.chest", "c.chest"]);
}

#[test]
fn an_old_name_that_is_in_use_again_keeps_its_state() {
    check(&[("b.chest", "5\na.chest"), ("a.chest", "6")], &[("a.chest", 1)], &[5, 1], &["a.chest"]);
}

#[test]
fn an_accessor_from_code_sees_what_a_renamed_resource_takes_over() {
    let assets = game(&[("b.chest", "5\na.chest")]);
    assets.restore_bytes(&save_of(&[("a.chest", 1)])).unwrap();
    let peek = assets.saved_or("b.chest", Gold(0)).unwrap();
    assert_eq!([chest(&assets, "b.chest").gold(), peek.get().0], [1, 1]);
    assert_eq!(names(&save(&assets)), ["b.chest"]);
}

#[test]
fn under_a_prefix_an_old_name_means_one_in_the_same_source() {
    let (assets, dlc) = (game(&[]), MemoryFiles::from_iter([("b.chest", "5\n/a.chest")]));
    assets.mount(Overlay::files(dlc).at("dlc")).unwrap();
    assets.restore_bytes(&save_of(&[("a.chest", 1), ("dlc/a.chest", 2)])).unwrap();
    assert_eq!(chest(&assets, "dlc/b.chest").gold(), 2);
    assert_eq!(names(&save(&assets)), ["a.chest", "dlc/b.chest"]);
}
