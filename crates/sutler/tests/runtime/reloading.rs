//! Replacing values under live handles.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
};

use sutler::{Assets, Bytes, ErrorKind, Handle, Input, LoadError, Ref, Resource};

use crate::fixture::*;

const SHIP: [(&str, &str); 4] = [
    ("fleet.node", "fleet\nship.node\nflag.node"),
    ("ship.node", "ship\nhull.node"),
    ("hull.node", "wood"),
    ("flag.node", "flag"),
];

fn fleet() -> (Editable, Assets, Handle<Node>, Log) {
    let (files, log) = (Editable::of(&SHIP), Log::default());
    let assets = files.builder().state(log.clone()).build().unwrap();
    let fleet = assets.load::<Node>("fleet.node");
    assert_eq!(tree(&fleet), "fleet(ship(wood) flag)");
    log.take();
    (files, assets, fleet, log)
}

fn leaf(label: &str) -> Node {
    Node { label: label.into(), children: Vec::new() }
}

#[test]
fn a_change_rebuilds_what_was_made_from_it_and_nothing_else() {
    let (files, assets, fleet, log) = fleet();
    let old = fleet.get().unwrap();
    files.edit(&assets, "hull.node", "steel");
    run(&assets);
    assert_eq!(tree(&fleet), "fleet(ship(steel) flag)");
    assert_eq!(old.tree(), "fleet(ship(wood) flag)");
    assert_eq!(log.take(), ["steel", "ship", "fleet"]);
    assert_eq!(changes(&assets), ["fleet.node", "hull.node", "ship.node"]);
    assert_eq!(changes(&assets), [""; 0]);
    assert_eq!(Ref::handle(&fleet.get().unwrap().children[0]), assets.load("ship.node"));
}

#[test]
fn nothing_switches_before_update() {
    let (files, assets, fleet, log) = fleet();
    files.edit(&assets, "hull.node", "steel");
    // A wait does the work of assets that have no workers, and this one comes last.
    files.edit(&assets, "other.node", "other");
    assets.load::<Node>("other.node").wait().unwrap();
    assert!(log.take().contains(&"steel".into()));
    assert_eq!(tree(&assets.load("hull.node")), "wood");
    assert_eq!(tree(&fleet), "fleet(ship(wood) flag)");
}

#[test]
fn a_view_sees_the_values_of_the_moment_when_it_began() {
    let (files, assets, fleet, _) = fleet();
    let view = assets.view();
    for hull in ["steel", "gold"] {
        files.edit(&assets, "hull.node", hull);
        run(&assets);
    }
    assert_eq!(view.get(&fleet).unwrap().tree(), "fleet(ship(wood) flag)");
    assert_eq!(view.find::<Node>("hull.node").unwrap().tree(), "wood");
    assert_eq!(assets.view().find::<Node>("hull.node").unwrap().tree(), "gold");
}

#[test]
fn the_same_bytes_run_no_loader() {
    let (files, assets, _fleet, log) = fleet();
    SHIP.iter().for_each(|(name, text)| files.edit(&assets, name, *text));
    run(&assets);
    assert_eq!((log.take(), changes(&assets)), (vec![], vec![]));
}

#[test]
fn a_broken_or_deleted_file_keeps_the_old_value_until_it_is_mended() {
    for broken in [Some("bad"), Some("panic"), Some("x\nnowhere.node"), Some("x\nfleet.node"), None]
    {
        let (files, assets, fleet, _) = fleet();
        files.edit(&assets, "hull.node", broken);
        run(&assets);
        assert_eq!(tree(&fleet), "fleet(ship(wood) flag)");
        assert!(changes(&assets).contains(&"hull.node!".into()), "{broken:?}");
        files.edit(&assets, "hull.node", "steel");
        run(&assets);
        assert_eq!(tree(&fleet), "fleet(ship(steel) flag)");
    }
}

#[test]
fn undoing_a_broken_edit_takes_its_error_back() {
    let (files, assets, _fleet, _) = fleet();
    for (text, news) in [("bad", "hull.node!"), ("wood", "hull.node")] {
        files.edit(&assets, "hull.node", text);
        run(&assets);
        assert_eq!(changes(&assets), [news]);
    }
}

#[test]
fn a_child_waits_for_a_parent_that_cannot_be_rebuilt() {
    let (files, assets, fleet, _) = fleet();
    let hull = assets.load::<Node>("hull.node");
    files.edit(&assets, "ship.node", "ship\nhull.node\nmast.node");
    files.edit(&assets, "hull.node", "steel");
    run(&assets);
    assert_eq!([tree(&hull), tree(&fleet)], ["wood", "fleet(ship(wood) flag)"]);
    files.edit(&assets, "mast.node", "mast");
    run(&assets);
    assert_eq!([tree(&hull), tree(&fleet)], ["steel", "fleet(ship(steel mast) flag)"]);
}

#[test]
fn a_handle_that_failed_becomes_ready_once_the_cause_is_gone() {
    let files = Editable::of(&SHIP[..3]);
    let assets = files.builder().build().unwrap();
    let fleet = assets.load::<Node>("fleet.node");
    assert_eq!(fleet.wait().unwrap_err().culprit(), "flag.node");
    files.edit(&assets, "FLAG.node", "flag");
    assets.finish_reloads();
    assert!(fleet.is_ready());
    assert_eq!(
        (tree(&fleet), changes(&assets)),
        ("fleet(ship(wood) flag)".into(), vec!["fleet.node".into()])
    );
}

#[test]
fn twins_part_when_one_changes_and_join_when_it_changes_back() {
    for edited in ["a", "b"] {
        let files = Editable::of(&[("a", "same"), ("b", "same")]);
        let assets = files.builder().build().unwrap();
        let [a, b] = ["a", "b"]
            .map(|name| assets.load::<Bytes>(name).wait().unwrap())
            .map(|it| Ref::handle(&it));
        let one_copy = used(&assets);
        files.edit(&assets, edited, "else");
        run(&assets);
        assert_eq!(
            [&a, &b].map(|it| **it.get().unwrap() == *b"else"),
            [edited == "a", edited == "b"]
        );
        assert_eq!((changes(&assets), used(&assets)), (vec![edited.into()], 2 * one_copy));
        files.edit(&assets, edited, "same");
        run(&assets);
        assert!(Ref::ptr_eq(&a.get().unwrap(), &b.get().unwrap()));
        assert_eq!(used(&assets), one_copy);
    }
}

#[test]
fn a_member_switches_without_its_level() {
    let files = Editable::of(&[("a", "old"), ("all.level.toml", "assets = ['a']")]);
    let assets = files.builder().build().unwrap();
    let level = assets.level("all.level.toml");
    level.wait().unwrap();
    files.edit(&assets, "a", "new");
    // The level's blocks are out of date, so they are not lent.
    assert_eq!(assets.load::<Text>("a").wait().unwrap().0, "new");
    run(&assets);
    assert_eq!(changes(&assets), ["a"]);
    assert_eq!(**assets.view().find::<Bytes>("a").unwrap(), *b"new");
}

#[test]
fn what_views_use_lazily_never_disappears() {
    let files = Editable::of(&[("a", "old")]);
    let assets = files.builder().idle_cache(0).build().unwrap();
    let lazy = assets.lazy::<Text>("a");
    let shown = || assets.view().touch(&lazy).map(|text| text.0.clone());
    shown();
    run(&assets);
    files.edit(&assets, "a", "new");
    assert_eq!(shown().unwrap(), "old");
    run(&assets);
    assert_eq!(shown().unwrap(), "new");
}

/// Copies the text of the file that its own names, which it reads through a handle.
struct Copier(String);

impl Resource for Copier {
    fn load(input: Input<'_>) -> Result<Self, LoadError> {
        let copy = input.load::<Text>(input.text()?)?.get().ok_or("it is not ready")?.0.clone();
        input.on_main_thread(|| Ok(Self(copy)))
    }
}

#[test]
fn a_loader_that_reads_through_a_handle_sees_the_replacement() {
    let files = Editable::of(&[("copy", "text"), ("text", "old")]);
    let assets = files.builder().build().unwrap();
    let copy = assets.load::<Copier>("copy");
    copy.wait().unwrap();
    files.edit(&assets, "text", "new");
    run(&assets);
    assert_eq!(copy.get().unwrap().0, "new");
}

/// Accepts only a text that is not `short`, and does without one that is missing.
struct Picky(Option<Ref<Text>>);

impl Resource for Picky {
    fn load(input: Input<'_>) -> Result<Self, LoadError> {
        match input.need::<Text>(input.text()?).ok() {
            Some(text) if text.0 == "short" => Err("the text is too short".into()),
            text => Ok(Self(text)),
        }
    }
}

#[test]
fn a_parent_that_refused_its_child_or_did_without_it_is_mended_with_it() {
    for (before, is_held) in [(Some("short"), false), (Some("short"), true), (None, false)] {
        let files = Editable::of(&[("picky", "text")]);
        let assets = files.builder().build().unwrap();
        files.edit(&assets, "text", before);
        let _text = is_held.then(|| assets.load::<Text>("text"));
        let picky = assets.load::<Picky>("picky");
        assert!(picky.wait().ok().is_none_or(|picky| picky.0.is_none()));
        files.edit(&assets, "text", "long");
        assets.finish_reloads();
        assert_eq!(picky.get().unwrap().0.as_ref().unwrap().0, "long");
    }
}

#[test]
fn a_loader_that_was_running_during_a_switch_runs_again() {
    let files = Editable::of(&[("ship.node", "gate\nhull.node"), ("hull.node", "wood")]);
    let (gate, has_entered, open) = Gate::new();
    let assets = files.builder().threads(2).state(gate).build().unwrap();
    let ship = assets.load::<Node>("ship.node");
    has_entered.recv().unwrap();
    files.edit(&assets, "hull.node", "steel");
    assets.finish_reloads();
    (0..2).for_each(|_| open.send(()).unwrap());
    assert_eq!(tree(&ship), "gate(steel)");
}

#[test]
fn a_value_from_code_switches_with_what_is_made_from_it_and_then_ignores_its_file() {
    let (files, assets, fleet, _) = fleet();
    let hull = assets.load::<Node>("hull.node");
    ["first", "painted"].into_iter().for_each(|label| hull.replace(leaf(label)));
    assert_eq!(tree(&hull), "wood");
    run(&assets);
    assert_eq!(tree(&fleet), "fleet(ship(painted) flag)");
    files.edit(&assets, "hull.node", "steel");
    run(&assets);
    assert_eq!(tree(&hull), "painted");
}

#[test]
fn a_value_from_code_is_kept_even_if_its_handle_is_dropped_first() {
    let assets = Editable::of(&SHIP).builder().idle_cache(0).build().unwrap();
    Ref::handle(&assets.load::<Node>("hull.node").wait().unwrap()).replace(leaf("painted"));
    run(&assets);
    assert_eq!(tree(&assets.load("hull.node")), "painted");
}

#[test]
fn inserting_is_at_once_and_the_users_follow() {
    let (_, assets, fleet, _) = fleet();
    assert_eq!(tree(&assets.insert("hull.node", leaf("painted"))), "painted");
    run(&assets);
    assert_eq!(tree(&fleet), "fleet(ship(painted) flag)");
}

#[test]
fn a_reload_with_no_room_fails_and_holds_nothing_up() {
    let large = |letter: &str| letter.repeat(60 * KIB as usize);
    let files = Editable::of(&[("a", &large("a")), ("small", "small")]);
    let assets = files.builder().budget(100 * KIB).build().unwrap();
    let a = assets.load::<Bytes>("a");
    a.wait().unwrap();
    files.edit(&assets, "a", &*large("b"));
    let small = assets.load::<Bytes>("small");
    run(&assets);
    assert!(small.is_ready() && a.get().unwrap()[0] == b'a');
    assert_eq!(assets.changes()[0].error.as_ref().unwrap().kind(), ErrorKind::Budget);
}

#[test]
fn many_reloads_leave_nothing_behind() {
    let (files, assets, _fleet, _) = fleet();
    let counts = || (used(&assets), assets.stats().ready, assets.stats().unloaded);
    let before = counts();
    for number in 0..200 {
        files.edit(&assets, "hull.node", &*number.to_string());
        run(&assets);
    }
    assert_eq!(counts(), before);
}

#[test]
fn readers_on_other_threads_never_see_half_of_a_switch() {
    let files = Editable::of(&SHIP);
    let assets = files.builder().threads(2).build().unwrap();
    let [fleet, hull] = ["fleet.node", "hull.node"].map(|name| assets.load::<Node>(name));
    fleet.wait().unwrap();
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        let reader = scope.spawn(|| {
            while !is_done.load(Relaxed) {
                let view = assets.view();
                let before = &view.get(&hull).unwrap().label;
                thread::yield_now();
                assert_eq!(view.get(&fleet).unwrap().tree(), format!("fleet(ship({before}) flag)"));
            }
        });
        for number in (0..300).take_while(|_| !reader.is_finished()) {
            files.edit(&assets, "hull.node", &*number.to_string());
            assets.finish_reloads();
        }
        is_done.store(true, Relaxed);
    });
}
