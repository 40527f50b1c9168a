//! Old state is migrated or refused, and never reset.

use serde::{Deserialize, Serialize};
use sutler::{Assets, ErrorKind, Input, Kind, LoadError, Resource, Saved, SavedState};

use crate::fixture::{Chest, Gold, chest, game, save, save_of};

/// Version 2 of gold, which can read version 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Coins {
    gold: u32,
    silver: u32,
}

impl From<Gold> for Coins {
    fn from(Gold(gold): Gold) -> Self {
        Self { gold, silver: 0 }
    }
}

sutler::serde_state!(Coins, "gold", version 2, from 1 => Gold);

/// Version 2 of gold, which cannot.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Gems(u32);

sutler::serde_state!(Gems, "gold", version 2);

/// Gold whose fields were changed with no new version.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Careless(u32, u32);

sutler::serde_state!(Careless, "gold");

fn save_with(name: &str, state: impl SavedState) -> Vec<u8> {
    let assets = game(&[]);
    assets.insert_saved(name, state).unwrap();
    save(&assets)
}

#[track_caller]
fn refusal(assets: &Assets, savegame: &[u8]) -> String {
    let before = save(assets);
    let error = assets.restore_bytes(savegame).unwrap_err();
    assert!(error.kind() == ErrorKind::Invalid && save(assets) == before, "{error}");
    error.to_string()
}

#[test]
fn old_state_and_the_zero_of_an_old_pack_are_migrated() {
    struct NewChest(Saved<Coins>);

    impl Resource for NewChest {
        const KIND: Kind = Chest::KIND;

        fn load(mut input: Input<'_>) -> Result<Self, LoadError> {
            input.saved().map(Self)
        }
    }

    let assets = game(&[("a.chest", "5")]);
    let a = assets.load::<NewChest>("a.chest").wait().unwrap();
    assert_eq!(*a.0.get(), Coins { gold: 5, silver: 0 });
    assets.restore_bytes(&save_of(&[("a.chest", 1)])).unwrap();
    assert_eq!(save(&assets), save_with("a.chest", Coins { gold: 1, silver: 0 }));
}

#[test]
fn with_no_migration_a_restore_fails_whole() {
    let assets = game(&[]);
    let purse = assets.insert_saved("purse", Gems(3)).unwrap();
    assert_eq!(
        refusal(&assets, &save_of(&[("far/away.chest", 1)])),
        "cannot restore \"the savegame\": \"far/away.chest\": its \"gold\" state has version 1, \
         and there is no migration from that to version 2"
    );
    assert_eq!(purse.get().0, 3);
}

#[test]
fn state_from_a_newer_game_is_refused_by_a_type_that_is_only_registered() {
    let assets = game(&[]);
    assets.register_saved::<Gold>().unwrap();
    assert!(refusal(&assets, &save_with("purse", Gems(1))).contains("none newer than 1"));
}

#[test]
fn state_that_has_too_many_fields_or_too_few_is_refused() {
    let (old, new) = (game(&[("a.chest", "5")]), game(&[]));
    chest(&old, "a.chest").state.set(Gold(1));
    new.register_saved::<Careless>().unwrap();
    assert!(refusal(&old, &save_with("a.chest", Careless(1, 2))).contains("needs a new version"));
    assert!(refusal(&new, &save(&old)).contains("needs a new version"));
}

#[test]
fn state_whose_type_comes_later_and_cannot_read_it_fails_the_load_and_is_kept() {
    let (assets, savegame) = (game(&[("a.chest", "5")]), save_with("a.chest", Gems(1)));
    assets.restore_bytes(&savegame).unwrap();
    let error = assets.load::<Chest>("a.chest").wait().map(drop).unwrap_err().to_string();
    assert!(error.contains("a.chest") && error.contains("has version 2"), "{error}");
    assets.list_saved::<Gold>("**").unwrap_err();
    assert_eq!(save(&assets), savegame);
}

#[test]
fn state_that_nobody_asks_for_keeps_its_bytes_and_its_version() {
    let (assets, savegame) = (game(&[]), save_of(&[("mod/m.chest", 1)]));
    assets.register_saved::<Coins>().unwrap();
    assets.restore_bytes(&savegame).unwrap();
    assert_eq!(save(&assets), savegame);
}

#[test]
fn two_types_cannot_claim_one_kind() {
    let assets = game(&[]);
    assets.register_saved::<Gold>().unwrap();
    let error = assets.saved_or("purse", Gems(1)).unwrap_err().to_string();
    assert!(error.contains("Gold") && error.contains("Gems"), "{error}");
}
