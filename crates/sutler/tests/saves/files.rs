//! Savegames on disk, and in readers and writers.

use std::{fs, io};

use serde::{Deserialize, Serialize};
use sutler::{ErrorKind, Kind, LoadError, SaveError, SavedState, Savegame};

use crate::fixture::{Folder, Gold, game};

#[test]
fn a_save_makes_its_folder_replaces_the_last_and_leaves_nothing_else() {
    let (assets, folder) = (game(&[]), Folder::new(&[]));
    let (purse, path) = (assets.insert_saved("purse", Gold(1)).unwrap(), folder.path("a/b/1.save"));
    assets.save(&path, "first").unwrap();
    purse.set(Gold(2));
    assets.save(&path, "second").unwrap();
    assets.new_game();
    assert_eq!((assets.restore(&path).unwrap(), purse.get().0), (b"second".into(), 2));
    assert_eq!(fs::read_dir(folder.path("a/b")).unwrap().count(), 1);
}

#[test]
fn a_load_menu_reads_the_header_and_no_further() {
    let (assets, folder) = (game(&[]), Folder::new(&[]));
    assets.insert_saved("purse", Gold(1)).unwrap();
    assets.save(folder.path("1.save"), "day 3").unwrap();
    assert_eq!(Savegame::read_header(folder.path("1.save")).unwrap(), b"day 3");

    let mut file = io::Cursor::new(fs::read(folder.path("1.save")).unwrap());
    assert_eq!(Savegame::read_header_from(&mut file).unwrap(), b"day 3");
    assert_eq!(file.position(), 52 + 5);
    file.get_mut()[53] ^= 1;
    let error = Savegame::read_header_from(&file.get_ref()[..]).unwrap_err();
    assert_eq!(error.downcast_ref(), Some(&SaveError::Damaged("its header")));
}

#[test]
fn an_error_names_the_file_and_the_cause() {
    let folder = Folder::new(&[("notes.txt", "dear diary"), ("empty", ""), ("folder/a", "")]);
    let assets = game(&[]);
    assert_eq!(assets.restore(folder.path("none.save")).unwrap_err().kind(), ErrorKind::Missing);
    let errors = [
        (
            assets.restore(folder.path("notes.txt")).map(drop),
            "notes.txt\": it is not a Sutler savegame",
        ),
        (Savegame::open(folder.path("empty")).map(drop), "empty\": it is cut short"),
        (assets.save(folder.path("folder"), ""), "folder\": it is not a regular file"),
        (assets.save_to(&mut [0; 10][..], ""), "cannot save \"the game\": failed to write"),
    ];
    for (result, text) in errors {
        assert!(result.as_ref().unwrap_err().to_string().contains(text), "{result:?}");
    }
}

#[test]
fn state_that_cannot_be_encoded_leaves_the_old_save() {
    #[derive(Clone)]
    struct Shy;

    impl SavedState for Shy {
        const KIND: Kind = Kind::new("shy");

        fn encode(&self) -> Result<Vec<u8>, LoadError> {
            Err("not today".into())
        }

        fn decode(_: &[u8]) -> Result<Self, LoadError> {
            Ok(Self)
        }
    }

    let (assets, folder) = (game(&[]), Folder::new(&[]));
    assets.save(folder.path("1.save"), "old").unwrap();
    assets.insert_saved("ghost", Shy).unwrap();
    let error = assets.save(folder.path("1.save"), "new").unwrap_err().to_string();
    assert!(error.ends_with("\"ghost\": its \"shy\" state: not today"), "{error}");
    assert_eq!(Savegame::open(folder.path("1.save")).unwrap().header(), b"old");
    assert_eq!(folder.children(), ["1.save"]);
}

#[test]
fn serde_state_that_could_never_be_restored_is_not_saved() {
    #[derive(Clone, Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Item {
        Sword { damage: u32 },
    }

    #[derive(Clone, Serialize, Deserialize)]
    struct Bag(Vec<Item>);

    sutler::serde_state!(Bag, "bag");

    let (assets, folder) = (game(&[]), Folder::new(&[]));
    let bag = assets.insert_saved("player", Bag(Vec::new())).unwrap();
    assets.save(folder.path("1.save"), "old").unwrap();
    bag.change(|bag| bag.0.push(Item::Sword { damage: 3 }));
    let error = assets.save(folder.path("1.save"), "new").unwrap_err().to_string();
    assert!(error.contains("its \"bag\" state") && error.contains("`tag`"), "{error}");
    assert_eq!(assets.restore(folder.path("1.save")).unwrap(), b"old");
}

#[cfg(unix)]
#[test]
fn a_save_goes_through_a_link_and_keeps_the_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::new(&[("cloud/1.save", "")]);
    let (real, link) = (folder.path("cloud/1.save"), folder.path("1.save"));
    fs::set_permissions(&real, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&real, &link).unwrap();
    game(&[]).save(&link, "new").unwrap();
    assert!(link.is_symlink() && Savegame::read_header(&real).unwrap() == b"new");
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
