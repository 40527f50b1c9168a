//! State survives reloads and mounts, and an untouched block takes its new zero with the new value.

use std::fs;

use sutler::{Assets, Handle, Input, LoadError, Ref, Resource};

use crate::fixture::{Chest, Folder, Gold, builder, chest, names, save};

fn open(folder: &Folder) -> Assets {
    builder().mount(folder.root()).build().unwrap()
}

#[track_caller]
fn held<T: Resource>(assets: &Assets, name: &str) -> Handle<T> {
    let handle = assets.load(name);
    handle.wait().unwrap();
    handle
}

fn seen(chest: &Handle<Chest>) -> (String, u32) {
    let chest = chest.get().unwrap();
    (chest.text.clone(), chest.gold())
}

#[test]
fn a_reload_keeps_changed_state_and_gives_untouched_state_its_new_zero() {
    let folder = Folder::new(&[("a.chest", "5"), ("b.chest", "5")]);
    let (assets, files) = (open(&folder), ["a.chest", "b.chest"]);
    let [a, b] = files.map(|name| held::<Chest>(&assets, name));
    let old = a.get().unwrap();
    old.state.set(Gold(1));

    files.iter().for_each(|name| folder.write(name, "8"));
    assets.reload(files);
    assets.finish_reloads();
    assert_eq!([seen(&a), seen(&b)], [("8".into(), 1), ("8".into(), 8)]);
    old.state.set(Gold(2));
    assert_eq!([seen(&a).1, seen(&b).1], [2, 8]);
    assets.new_game();
    assert_eq!(seen(&a).1, 8);
}

#[test]
fn a_reload_that_is_thrown_away_changes_no_zero() {
    /// Refuses a chest that has too much.
    struct Room(Ref<Chest>);

    impl Resource for Room {
        fn load(input: Input<'_>) -> Result<Self, LoadError> {
            let chest = input.need::<Chest>("a.chest")?;
            if chest.gold() > 100 { Err("too rich".into()) } else { Ok(Self(chest)) }
        }
    }

    let folder = Folder::new(&[("a.chest", "5"), ("room", "")]);
    let assets = open(&folder);
    let room = held::<Room>(&assets, "room");
    folder.write("a.chest", "500");
    assets.reload(["a.chest"]);
    assets.finish_reloads();
    assert!(assets.changes().iter().any(|change| change.error.is_some()));
    assert_eq!([room.get().unwrap().0.gold(), chest(&assets, "a.chest").gold()], [5, 5]);
}

#[test]
fn state_survives_a_mod_that_comes_and_goes_and_spells_the_name_its_own_way() {
    let (base, extra) =
        (Folder::new(&[("a.chest", "5")]), Folder::new(&[("A.chest", "6"), ("m.chest", "7")]));
    let assets = open(&base);
    let a = held::<Chest>(&assets, "a.chest");
    a.get().unwrap().state.set(Gold(1));

    let mount = assets.mount(extra.root()).unwrap();
    assets.finish_reloads();
    assert_eq!(seen(&a), ("6".into(), 1));
    a.get().unwrap().state.set(Gold(2));
    chest(&assets, "m.chest").state.set(Gold(3));

    assets.unmount(&mount);
    assets.finish_reloads();
    assert_eq!(seen(&a), ("5".into(), 2));
    assets.load::<Chest>("m.chest").wait().map(drop).unwrap_err();
    let savegame = save(&assets);
    assert_eq!(names(&savegame), ["a.chest", "m.chest"]);

    assets.restore_bytes(&savegame).unwrap();
    assets.mount(extra.root()).unwrap();
    assets.finish_reloads();
    assert_eq!([seen(&a).1, chest(&assets, "m.chest").gold()], [2, 3]);
}

#[test]
fn a_file_that_is_renamed_while_the_game_runs_shares_state_with_its_old_accessor() {
    let folder = Folder::new(&[("a.chest", "5")]);
    let assets = open(&folder);
    let old = chest(&assets, "a.chest");
    fs::remove_file(folder.path("a.chest")).unwrap();
    folder.write("b.chest", "5\na.chest");
    assets.reload(["a.chest", "b.chest"]);
    let new = chest(&assets, "b.chest");
    old.state.set(Gold(1));
    assert!(new.gold() == 1 && names(&save(&assets)) == ["b.chest"]);
}
