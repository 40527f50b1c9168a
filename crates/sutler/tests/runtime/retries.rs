//! What is tried again after a load or a reload has failed, and what the game hears of it.

use std::{fs, sync::Arc};

use sutler::{
    Assets, Bytes, Handle, Input, LoadError, Overlay, Resource,
    source::{MemoryFiles, MemoryRanges, Pack},
};

use crate::fixture::*;

fn overlay(files: &[(&str, &str)]) -> Overlay {
    Overlay::files(MemoryFiles::from_iter(texts(files)))
}

#[test]
fn an_unmount_restores_a_child_under_the_mods_own_parent() {
    let assets = Editable::of(&[("hull.node", "wood")]).builder().build().unwrap();
    let mount =
        assets.mount(overlay(&[("hull.node", "steel"), ("raft.node", "raft\nhull.node")])).unwrap();
    let [hull, raft] = ["hull.node", "raft.node"].map(|name| assets.load::<Node>(name));
    raft.wait().unwrap();
    assets.unmount(&mount);
    assets.finish_reloads();
    assert_eq!([tree(&hull), tree(&raft)], ["wood", "raft(steel)"]);
}

#[test]
fn a_deleted_twin_does_not_pass_its_old_child_on() {
    let parent = "ship\nhull.node";
    let files = Editable::of(&[("hull.node", "wood"), ("a.node", parent), ("b.node", parent)]);
    let assets = files.builder().build().unwrap();
    let [a, b] = ["a.node", "b.node"].map(|name| assets.load::<Node>(name));
    run(&assets);
    files.edit(&assets, "b.node", None);
    files.edit(&assets, "hull.node", "steel");
    assets.finish_reloads();
    assert_eq!([tree(&a), tree(&b)], ["ship(steel)", "ship(wood)"]);
}

#[test]
fn a_broken_parent_that_is_dropped_no_longer_holds_its_child_back() {
    let files = Editable::of(&[("hull.node", "wood"), ("raft.node", "raft\nhull.node")]);
    let assets = files.builder().build().unwrap();
    let [hull, raft] = ["hull.node", "raft.node"].map(|name| assets.load::<Node>(name));
    raft.wait().unwrap();
    files.edit(&assets, "raft.node", "bad");
    files.edit(&assets, "hull.node", "steel");
    assets.finish_reloads();
    assert_eq!(tree(&hull), "wood");
    drop(raft);
    assets.finish_reloads();
    assert_eq!(tree(&hull), "steel");
}

#[test]
fn a_mount_under_a_budget_replaces_all_that_fit_one_by_one() {
    for threads in [0, 2] {
        let files = |seed: u64| {
            (0..16).map(|n| (n.to_string(), noise(seed + n, 64 * KIB))).collect::<Vec<_>>()
        };
        let assets = packed(&files(0)).threads(threads).budget(20 * 64 * KIB).build().unwrap();
        let held: Vec<_> = (0..16).map(|n| assets.load::<Bytes>(n.to_string())).collect();
        held.iter().for_each(|it| drop(it.wait().unwrap()));
        let pack = Pack::new(MemoryRanges(pack(&files(100)))).unwrap();
        assets.mount(Overlay::source(pack)).unwrap();
        assets.finish_reloads();
        let new =
            held.iter().zip(100..).filter(|(it, n)| **it.get().unwrap() == *noise(*n, 64 * KIB));
        assert_eq!(new.count(), 16, "{threads} threads");
    }
}

#[test]
fn a_reload_that_had_no_room_is_tried_again_when_there_is_some() {
    let large = |letter: &str| letter.repeat(40 * KIB as usize);
    let files = Editable::of(&[("a", &large("a")), ("x", &large("x"))]);
    let assets = files.builder().budget(100 * KIB).build().unwrap();
    let [a, x] = ["a", "x"].map(|name| assets.load::<Bytes>(name));
    run(&assets);
    files.edit(&assets, "a", &*large("b"));
    assets.finish_reloads();
    drop(x);
    assets.finish_reloads();
    assert_eq!(a.get().unwrap()[0], b'b');
}

#[test]
fn watching_under_a_full_budget_reports_nothing_when_nothing_changed() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("a"), noise(1, 60 * KIB)).unwrap();
    let assets = Assets::builder().mount(folder.path()).budget(100 * KIB).build().unwrap();
    let _a = assets.load::<Bytes>("a").wait().unwrap();
    assets.watch().unwrap();
    assets.finish_reloads();
    assert_eq!(changes(&assets), [""; 0]);
}

#[test]
fn a_value_from_code_mends_the_parent_that_missed_it() {
    let mut mended = Vec::new();
    for replaces in [false, true] {
        let assets = Editable::of(&[("ship.node", "ship\nhull.node")]).builder().build().unwrap();
        let ship = assets.load::<Node>("ship.node");
        ship.wait().unwrap_err();
        let hull = assets.load::<Node>("hull.node");
        if replaces {
            hull.replace(Node { label: "made".into(), children: Vec::new() })
        } else {
            drop(assets.insert("hull.node", Node { label: "made".into(), children: Vec::new() }))
        }
        assets.finish_reloads();
        mended.push((hull.is_ready(), ship.is_ready()));
    }
    assert_eq!(mended, [(true, true); 2]);
}

/// Holds a handle to the text that its own names.
struct Material(Handle<Text>);

impl Resource for Material {
    fn load(input: Input<'_>) -> Result<Self, LoadError> {
        input.load(input.text()?).map(Self)
    }
}

/// Copies the text of its material, as far as it is there.
struct Model(String, Option<String>);

impl Resource for Model {
    fn load(input: Input<'_>) -> Result<Self, LoadError> {
        let material = input.need::<Material>("material")?;
        Ok(Self(input.text()?.into(), material.0.get().map(|text| text.0.clone())))
    }
}

#[test]
fn a_handle_inside_a_ready_need_is_ready_during_a_reload() {
    let mut seen = Vec::new();
    for paint in ["red", "bad"] {
        let files = Editable::of(&[("model", "1"), ("material", "paint"), ("paint", "red")]);
        let assets = files.builder().build().unwrap();
        let model = assets.load::<Model>("model");
        assert_eq!(model.wait().unwrap().1.as_deref(), Some("red"));
        assets.mount(overlay(&[("model", "2"), ("paint", paint)])).unwrap();
        assets.finish_reloads();
        let model = model.get().unwrap();
        seen.push((paint, model.0.clone(), model.1.clone()));
    }
    assert!(seen.iter().all(|(.., copy)| copy.is_some()), "{seen:?}");
}

struct Picky;

impl Resource for Picky {
    fn load(input: Input<'_>) -> Result<Self, LoadError> {
        input.need::<Text>("text")?;
        Err("never".into())
    }
}

#[test]
fn an_old_failure_is_not_reported_again_at_every_unrelated_change() {
    let files = Editable::of(&[("picky", ""), ("text", "t"), ("other", "0")]);
    let assets = files.builder().build().unwrap();
    let (picky, _other) = (assets.load::<Picky>("picky"), assets.load::<Text>("other"));
    run(&assets);
    assert!(picky.error().is_some());
    files.edit(&assets, "other", "1");
    assets.finish_reloads();
    assert_eq!(changes(&assets), ["other"]);
}

#[test]
fn a_level_made_in_code_follows_files_that_go_and_come() {
    let files = Editable::of(&[("props/a", "a"), ("props/b", "b")]);
    let assets = files.builder().build().unwrap();
    assets.load::<Text>("props/c").wait().unwrap_err();
    let level = assets.level_of(["props"]);
    level.wait().unwrap();
    files.edit(&assets, "props/c", "c");
    assets.finish_reloads();
    let after_adding = level.progress().items;
    files.edit(&assets, "props/a", None);
    files.edit(&assets, "props/b", None);
    assets.finish_reloads();
    assert_eq!((after_adding, level.progress().items), (3, 1));
}

#[test]
fn mounting_a_folder_that_the_source_lacks_is_an_error() {
    let assets = Editable::of(&[]).builder().build().unwrap();
    assert!(assets.mount(overlay(&[("lang/fr/a", "a")]).folder("lang/de")).is_err());
}

struct Noted(MemoryFiles, #[expect(dead_code, reason = "it is only counted")] Arc<()>);

impl sutler::source::Files for Noted {
    fn label(&self) -> &str {
        "a mod"
    }

    fn list(
        &self,
        enter: &dyn Fn(&sutler::source::FileInfo) -> bool,
    ) -> std::io::Result<Vec<sutler::source::FileInfo>> {
        self.0.list(enter)
    }

    fn open(&self, name: &str) -> std::io::Result<sutler::source::OpenFile> {
        self.0.open(name)
    }
}

#[test]
fn an_unmounted_source_is_closed_though_some_load_has_failed() {
    let (assets, alive) = (Editable::of(&[]).builder().build().unwrap(), Arc::new(()));
    let mount = assets
        .mount(Overlay::files(Noted(MemoryFiles::from_iter([("a", "a")]), alive.clone())))
        .unwrap();
    let failed = assets.load::<Text>("unrelated");
    failed.wait().unwrap_err();
    assets.unmount(&mount);
    assets.finish_reloads();
    assert_eq!(Arc::strong_count(&alive), 1);
}
