//! A restore replaces all state under live accessors, or none.

use sutler::{ErrorKind, SaveError};

use crate::fixture::{Gold, chest, game, names, save, save_of};

#[test]
fn a_restore_swaps_all_state_under_live_accessors_and_a_new_game_returns_to_zero() {
    let assets = game(&[("a.chest", "5"), ("b.chest", "6")]);
    let [a, b] = ["a.chest", "b.chest"].map(|name| chest(&assets, name));
    let purse = assets.saved_or("purse", Gold(0)).unwrap();
    let all = || [a.gold(), b.gold(), purse.get().0];
    a.state.set(Gold(1));
    purse.set(Gold(4));
    let mut savegame = Vec::new();
    assets.save_to(&mut savegame, "day 3").unwrap();

    [&a.state, &b.state, &purse].iter().for_each(|state| state.set(Gold(99)));
    assert_eq!(assets.restore_bytes(&savegame).unwrap(), b"day 3");
    assert_eq!(all(), [1, 6, 4]);
    assets.new_game();
    assert_eq!(all(), [5, 6, 0]);
    assert!(names(&save(&assets)).is_empty());
}

#[test]
fn a_snapshot_is_not_changed_by_what_happens_before_it_is_written() {
    let assets = game(&[]);
    let purse = assets.insert_saved("purse", Gold(1)).unwrap();
    let (snapshot, mut savegame) = (assets.snapshot(), Vec::new());
    purse.set(Gold(2));
    assets.new_game();
    snapshot.save_to(&mut savegame, "").unwrap();
    assert_eq!(savegame, save_of(&[("purse", 1)]));
}

#[test]
fn every_cut_and_every_changed_bit_is_refused_and_changes_nothing() {
    let mut whole = Vec::new();
    let assets = game(&[("a.chest", "5")]);
    let a = chest(&assets, "a.chest");
    assets.restore_bytes(&save_of(&[("a.chest", 1), ("purse", 2)])).unwrap();
    assets.save_to(&mut whole, "header").unwrap();
    assets.restore_bytes(&save_of(&[("a.chest", 7), ("other", 8)])).unwrap();
    let before = save(&assets);

    for len in 0..whole.len() {
        let error = assets.restore_bytes(&whole[..len]).unwrap_err();
        assert_eq!(error.downcast_ref(), Some(&SaveError::CutShort), "{len}");
    }
    for bit in 0..whole.len() * 8 {
        let mut damaged = whole.clone();
        damaged[bit / 8] ^= 1 << (bit % 8);
        assert_eq!(assets.restore_bytes(&damaged).unwrap_err().kind(), ErrorKind::Source);
    }
    assets.restore_bytes(&[&whole[..], b"\0"].concat()).unwrap_err();
    assert!(a.gold() == 7 && save(&assets) == before);
}

#[test]
fn the_state_of_an_absent_resource_goes_through_a_save_and_is_there_when_it_returns() {
    let without = game(&[("a.chest", "5")]);
    without.restore_bytes(&save_of(&[("a.chest", 1), ("mod/m.chest", 2)])).unwrap();
    chest(&without, "a.chest").state.set(Gold(3));

    let with = game(&[("a.chest", "5"), ("mod/m.chest", "5")]);
    with.restore_bytes(&save(&without)).unwrap();
    assert_eq!(["a.chest", "mod/m.chest"].map(|name| chest(&with, name).gold()), [3, 2]);
}

#[test]
fn random_play_agrees_with_a_map() {
    let files = [("0.chest", "0"), ("1.chest", "1"), ("2.chest", "2"), ("3.chest", "3")];
    let (assets, mut random) = (game(&files), fastrand::Rng::with_seed(1));
    let (mut model, mut held) = ([None; 4], [const { None }; 4]);
    let mut saves = vec![(save(&assets), model)];
    for step in 0..5000 {
        let at = random.usize(..4);
        let state = || chest(&assets, files[at].0).state.clone();
        match random.u8(..8) {
            0 => {
                model[at] = Some(state().change(|gold| {
                    gold.0 = step;
                    step
                }))
            }
            1 => {
                state().reset();
                model[at] = None;
            }
            2 => held[at] = Some(state()),
            3 => held[at] = None,
            4 => assets.unload_unused(),
            5 => saves.push((save(&assets), model)),
            6 => {
                let (savegame, then) = random.choice(&saves).unwrap();
                assets.restore_bytes(savegame).unwrap();
                model = *then;
            }
            _ => assert_eq!(state().get().0, model[at].unwrap_or(at as u32)),
        }
        for (at, state) in held.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?))) {
            assert_eq!(state.get().0, model[at].unwrap_or(at as u32));
        }
    }
}
