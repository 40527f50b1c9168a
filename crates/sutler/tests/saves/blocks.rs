//! Reading and changing saved blocks, and what they survive.

use std::panic::{AssertUnwindSafe, catch_unwind};

use sutler::{Bytes, Input, LoadError, Resource, Saved, source::MemoryFiles};

use crate::fixture::{Chest, Folder, Gold, builder, chest, game, names, save};

#[test]
fn identical_chests_keep_separate_state() {
    let files = ["a", "b", "c"].map(|name| format!("assets/{name}.chest"));
    for assets in Folder::new(&files.each_ref().map(|name| (&**name, "5"))).open_both() {
        let together = [assets.load::<Chest>("a.chest"), assets.load("b.chest")];
        let [a, b] = together.map(|handle| handle.wait().unwrap());
        a.state.change(|gold| gold.0 += 1);
        let c = chest(&assets, "c.chest");
        assert_eq!([a.gold(), b.gold(), c.gold()], [6, 5, 5]);
        assert_eq!(names(&save(&assets)), ["a.chest"]);
    }
}

#[test]
fn identical_chests_that_a_level_held_untyped_keep_separate_state() {
    let level = ("assets/all.level.toml", "assets = ['*.chest']");
    for assets in
        Folder::new(&[("assets/a.chest", "5"), ("assets/b.chest", "5"), level]).open_both()
    {
        let level = assets.level("all.level.toml");
        level.wait().unwrap();
        chest(&assets, "b.chest").state.set(Gold(1));
        assert_eq!(chest(&assets, "a.chest").gold(), 5);
        assert_eq!(names(&save(&assets)), ["b.chest"]);
    }
}

#[test]
fn state_survives_unloading() {
    let assets = game(&[("a.chest", "5")]);
    chest(&assets, "a.chest").state.set(Gold(9));
    assets.unload_unused();
    assert_eq!(assets.stats().ready, 0);
    assert_eq!(names(&save(&assets)), ["a.chest"]);
    assert_eq!(chest(&assets, "a.chest").gold(), 9);
}

#[test]
fn state_survives_eviction() {
    let files: MemoryFiles = [("a.chest", "5"), ("b.txt", "other")].into_iter().collect();
    let assets = builder().mount_files(files).idle_cache(0).threads(0).build().unwrap();
    chest(&assets, "a.chest").state.set(Gold(9));
    let _other = assets.load::<Bytes>("b.txt").wait().unwrap();
    assert!(!assets.load::<Chest>("a.chest").is_ready());
    assert_eq!(chest(&assets, "a.chest").gold(), 9);
}

#[test]
fn an_accessor_outlives_its_resource_and_the_assets() {
    let assets = game(&[("a.chest", "5")]);
    let state = chest(&assets, "a.chest").state.clone();
    assets.unload_unused();
    state.set(Gold(7));
    assert_eq!(chest(&assets, "a.chest").gold(), 7);
    drop(assets);
    assert_eq!(state.change(|gold| gold.0), 7);
}

#[test]
fn a_reader_keeps_the_state_that_it_got() {
    let state = game(&[]).saved_or("purse", Gold(1)).unwrap();
    let before = state.get();
    state.change(|gold| gold.0 += state.get().0);
    assert_eq!((*before, *state.get()), (Gold(1), Gold(2)));
}

#[test]
fn a_reset_block_has_its_zero_and_leaves_the_save() {
    let assets = game(&[("a.chest", "5")]);
    let a = chest(&assets, "a.chest");
    a.state.set(Gold(5));
    assert!(a.state.is_changed());
    a.state.reset();
    assert!(!a.state.is_changed() && a.gold() == 5 && names(&save(&assets)).is_empty());
}

#[test]
fn a_transaction_happens_at_its_commit_or_never() {
    let assets = game(&[("a.chest", "5")]);
    let (a, purse) = (chest(&assets, "a.chest"), assets.saved_or("purse", Gold(1)).unwrap());
    for (commit, expected) in [(false, [5, 1]), (true, [0, 6])] {
        let mut step = assets.transaction();
        let gold = std::mem::take(&mut step.edit(&a.state).0);
        step.edit(&purse).0 += gold;
        assert!(a.gold() == 5 && names(&save(&assets)).is_empty());
        if commit {
            step.commit()
        } else {
            drop(step)
        }
        assert_eq!([a.gold(), purse.get().0], expected);
    }
}

#[test]
fn a_transaction_sees_its_own_changes_through_any_accessor() {
    let assets = game(&[]);
    let [one, other] = [1, 1].map(|zero| assets.saved_or("purse", Gold(zero)).unwrap());
    let mut step = assets.transaction();
    step.set(&one, Gold(8));
    assert_eq!(*step.edit(&other), Gold(8));
    step.reset(&other);
    assert_eq!(*step.edit(&one), Gold(1));
}

#[test]
fn a_change_that_panics_changes_nothing() {
    let purse = game(&[]).saved_or("purse", Gold(1)).unwrap();
    let halfway = |gold: &mut Gold| {
        gold.0 = 99;
        panic!("halfway")
    };
    catch_unwind(AssertUnwindSafe(|| purse.change(halfway))).unwrap_err();
    assert!(!purse.is_changed());
    purse.change(|gold| gold.0 += 1);
    assert_eq!(*purse.get(), Gold(2));
}

#[test]
#[should_panic = "make one `transaction`"]
fn a_change_inside_a_change_says_what_to_do_and_does_not_hang() {
    let assets = game(&[]);
    let [a, b] = ["a", "b"].map(|name| assets.saved_or(name, Gold(1)).unwrap());
    a.change(|_| b.set(Gold(2)));
}

#[test]
fn blocks_from_code_are_listed_after_a_restore_until_they_are_removed() {
    let first = game(&[]);
    for (name, gold) in
        [("drops/b", 2), ("drops\\a", 1), ("drops/A", 3), ("drops/c", 4), ("purse", 5)]
    {
        first.insert_saved(name, Gold(gold)).unwrap();
    }
    first.list_saved::<Gold>("drops/c").unwrap()[0].reset();
    let _untouched = first.saved_or("drops/d", Gold(6)).unwrap();

    let second = game(&[]);
    second.restore_bytes(&save(&first)).unwrap();
    let drops = second.list_saved::<Gold>("drops").unwrap();
    let found: Vec<_> = drops.iter().map(|drop| (drop.name(), drop.get().0)).collect();
    assert_eq!(found, [("drops/A", 3), ("drops/a", 1), ("drops/b", 2)]);
    second.new_game();
    assert!(second.list_saved::<Gold>("**").unwrap().is_empty() && !drops[0].is_changed());
}

#[test]
fn a_type_with_no_cooker_has_state_with_a_zero_from_its_loader() {
    struct Pile(Saved<Gold>);

    impl Resource for Pile {
        fn load(input: Input<'_>) -> Result<Self, LoadError> {
            input.saved_or(Gold(input.text()?.parse()?)).map(Self)
        }
    }

    let assets = game(&[("a.txt", "3"), ("b.txt", "3")]);
    let [a, b] = ["a.txt", "b.txt"].map(|name| assets.load::<Pile>(name).wait().unwrap());
    a.0.set(Gold(4));
    assert_eq!([a.0.get().0, b.0.get().0], [4, 3]);
}

#[test]
fn a_loader_that_runs_twice_finds_the_same_state() {
    struct Vault(Saved<Gold>);

    impl Resource for Vault {
        fn load(input: Input<'_>) -> Result<Self, LoadError> {
            let state = input.saved_or(Gold(0))?;
            input.need::<Chest>("a.chest").map(|_| Self(state))
        }
    }

    let assets = game(&[("vault", ""), ("a.chest", "5")]);
    assets.insert_saved("vault", Gold(2)).unwrap();
    assert_eq!(*assets.load::<Vault>("vault").wait().unwrap().0.get(), Gold(2));
}

#[test]
fn asking_for_a_block_that_the_cooker_did_not_make_names_the_call() {
    #[derive(Debug)]
    struct Pile;

    impl Resource for Pile {
        fn load(mut input: Input<'_>) -> Result<Self, LoadError> {
            input.saved::<Gold>().map(|_| Self)
        }
    }

    let error = game(&[("a.txt", "3")]).load::<Pile>("a.txt").wait().unwrap_err().to_string();
    assert!(error.contains("a.txt") && error.contains("Cooked::saved"), "{error}");
}
