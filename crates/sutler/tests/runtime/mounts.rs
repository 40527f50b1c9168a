//! Mods, DLC and languages: sources that come and go.

use std::{
    fs,
    io::{self, Read},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
};

use sutler::{
    Assets, Bytes, ErrorKind, Overlay,
    source::{FileInfo, Files, MemoryFiles, MemoryRanges, OpenFile, Pack},
};

use crate::fixture::*;

/// The same files, loose and packed.
fn overlays(files: &[(&str, &str)]) -> [Overlay; 2] {
    let pack = Pack::new(MemoryRanges(pack(&texts(files)))).unwrap();
    [Overlay::files(MemoryFiles::from_iter(texts(files))), Overlay::source(pack)]
}

/// A game that can cook nodes, with `base` mounted.
fn game(base: &[(&str, &str)]) -> Assets {
    loose(&[]).mount(overlays(base).into_iter().last().unwrap()).build().unwrap()
}

fn text(assets: &Assets, name: &str) -> String {
    assets.load::<Text>(name).wait().unwrap().0.clone()
}

fn names(assets: &Assets, pattern: &str) -> Vec<String> {
    assets.list(pattern).unwrap().into_iter().map(|listing| listing.name).collect()
}

#[test]
fn a_mount_wins_in_any_letter_case_and_unmounting_restores_with_no_update() {
    for overlay in overlays(&[("UI/Title.TXT", "mod"), ("new.txt", "new")]) {
        let assets = game(&[("ui/title.txt", "base")]);
        assert_eq!(text(&assets, "ui/title.txt"), "base");
        assert!(assets.load::<Text>("new.txt").wait().is_err());

        let mount = assets.mount(overlay).unwrap();
        assert_eq!([text(&assets, "ui/title.txt"), text(&assets, "new.txt")], ["mod", "new"]);
        assert_eq!(names(&assets, "**"), ["UI/Title.TXT", "new.txt"]);

        assert!(assets.unmount(&mount) && !assets.unmount(&mount));
        assert_eq!(text(&assets, "ui/title.txt"), "base");
        assert_eq!(assets.load::<Text>("new.txt").wait().unwrap_err().kind(), ErrorKind::Missing);
    }
}

#[test]
fn a_packed_parent_gets_the_overriding_child_under_a_live_handle() {
    for overlay in overlays(&[("hull.node", "steel")]) {
        let assets = game(&[("ship.node", "ship\nhull.node"), ("hull.node", "wood")]);
        let ship = assets.load::<Node>("ship.node");
        assert_eq!(tree(&ship), "ship(wood)");
        let mount = assets.mount(overlay).unwrap();
        assert_eq!(tree(&ship), "ship(wood)");
        assets.finish_reloads();
        assert_eq!(tree(&ship), "ship(steel)");
        assert_eq!(changes(&assets), ["hull.node", "ship.node"]);
        assets.unmount(&mount);
        assets.finish_reloads();
        assert_eq!(tree(&ship), "ship(wood)");
    }
}

#[test]
fn an_overriding_parent_brings_its_own_needs_and_lets_the_old_ones_go() {
    for overlay in overlays(&[("ship.node", "raft\nlog.node"), ("log.node", "log")]) {
        let assets = game(&[("ship.node", "ship\nhull.node"), ("hull.node", "wood")]);
        let ship = assets.load::<Node>("ship.node");
        ship.wait().unwrap();
        assets.mount(overlay).unwrap();
        assets.finish_reloads();
        assert_eq!(tree(&ship), "raft(log)");
        assert!(assets.lazy::<Node>("hull.node").unload());
    }
}

#[test]
fn what_was_held_at_a_mount_is_not_cached_once_it_is_dropped() {
    for overlay in overlays(&[("hull.node", "steel")]) {
        let assets = game(&[("ship.node", "ship\nhull.node"), ("hull.node", "wood")]);
        let ship = assets.load::<Node>("ship.node");
        ship.wait().unwrap();
        let mount = assets.mount(overlay).unwrap();
        drop(ship);
        assert_eq!(tree(&assets.load("ship.node")), "ship(steel)");
        assets.unmount(&mount);
        assert_eq!(tree(&assets.load("ship.node")), "ship(wood)");
    }
}

#[test]
fn a_held_resource_outlives_its_only_source_and_says_so() {
    let assets = game(&[]);
    let mount = assets.mount(Overlay::files(MemoryFiles::from_iter([("a", "mod")]))).unwrap();
    let held = assets.load::<Text>("a");
    held.wait().unwrap();
    assets.unmount(&mount);
    assets.finish_reloads();
    assert_eq!((&*held.get().unwrap().0, changes(&assets)), ("mod", vec!["a!".into()]));
    drop(held);
    assert!(assets.load::<Text>("a").wait().is_err());
}

#[test]
fn unmounting_a_folder_that_was_deleted_restores_what_it_hid() {
    let (assets, folder) = (game(&[("a", "base")]), tempfile::tempdir().unwrap());
    fs::write(folder.path().join("a"), "mod").unwrap();
    let mount = assets.mount(folder.path()).unwrap();
    assert_eq!(text(&assets, "a"), "mod");
    drop(folder);
    assets.unmount(&mount);
    assert_eq!(text(&assets, "a"), "base");
}

#[test]
fn under_a_prefix_references_stay_inside_the_source() {
    let dlc =
        [("maps/a.node", "a\n/b.node"), ("b.node", "dlc"), ("c", "/d"), ("d", ""), ("e", "e")];
    for overlay in overlays(&dlc) {
        let assets = game(&[("b.node", "base"), ("c", "/d"), ("d", "e"), ("e", "")]);
        let depth = |name| assets.load::<Includer>(name).wait().unwrap().0[0].0.len();
        assets.mount(overlay.at("DLC\\frost/")).unwrap();
        assert_eq!(tree(&assets.load("dlc/frost/maps/a.node")), "a(dlc)");
        assert_eq!(tree(&assets.load("b.node")), "base");
        assert_eq!([depth("c"), depth("dlc/frost/c")], [1, 0]);
        assert_eq!(names(&assets, "dlc/**/*.node"), ["DLC/frost/b.node", "DLC/frost/maps/a.node"]);
        let mut streamed = String::new();
        assets.stream("dlc/frost/e").unwrap().read_to_string(&mut streamed).unwrap();
        assert_eq!(streamed, "e");
    }
}

#[test]
fn a_language_folder_goes_over_the_root() {
    let files = [
        ("menu.node", "menu\ntitle.node\nfont.node"),
        ("title.node", "hello"),
        ("font.node", "font"),
        ("lang/fr/title.node", "salut\naccent.node\n/font.node"),
        ("lang/fr/accent.node", "é"),
    ];
    for overlay in overlays(&files) {
        let assets = game(&files);
        let menu = assets.load::<Node>("menu.node");
        assert_eq!(tree(&menu), "menu(hello font)");
        assets.mount(overlay.folder("Lang/FR")).unwrap();
        assets.finish_reloads();
        assert_eq!(tree(&menu), "menu(salut(é font) font)");
        assert_eq!(names(&assets, "*"), ["accent.node", "font.node", "menu.node", "title.node"]);
    }
}

#[test]
fn a_prefix_cannot_leave_the_root() {
    let [overlay, _] = overlays(&[]);
    assert_eq!(game(&[]).mount(overlay.at("../up")).unwrap_err().kind(), ErrorKind::BadName);
}

#[test]
fn origins_say_who_serves_a_name_and_what_it_hides() {
    let assets = game(&[("a", "base")]);
    let [loose, packed] = overlays(&[("A", "mod")]).map(|overlay| assets.mount(overlay).unwrap());
    let origins = assets.origins("a").unwrap().into_iter().map(|it| (it.mount, it.name));
    let base = assets.mounts()[1].clone();
    assert_eq!(
        origins.collect::<Vec<_>>(),
        [(packed, "A".into()), (loose, "A".into()), (base, "a".into())]
    );
    assert_eq!(assets.origins("b").unwrap(), []);
}

#[test]
fn a_level_made_in_code_follows_the_mounts() {
    let assets = game(&[("props/a", "a")]);
    let level = assets.level_of(["props"]);
    level.wait().unwrap();
    let mount = assets.mount(Overlay::files(MemoryFiles::from_iter([("props/b", "b")]))).unwrap();
    assets.finish_reloads();
    assert_eq!(level.progress().ready_items, 2);
    assets.unmount(&mount);
    assets.finish_reloads();
    assert_eq!(level.progress().items, 1);
}

/// Counts the lookups that reach it.
struct Counted(MemoryFiles, Arc<AtomicUsize>);

impl Files for Counted {
    fn label(&self) -> &str {
        "a mod"
    }

    fn list(&self, enter: &dyn Fn(&FileInfo) -> bool) -> io::Result<Vec<FileInfo>> {
        self.0.list(enter)
    }

    fn open(&self, name: &str) -> io::Result<OpenFile> {
        self.0.open(name)
    }

    fn candidates(&self, wanted: &str) -> io::Result<Vec<FileInfo>> {
        self.1.fetch_add(1, Relaxed);
        self.0.candidates(wanted)
    }
}

#[test]
fn under_many_mounts_only_those_that_have_a_name_are_asked() {
    let (assets, lookups) =
        (game(&[("base", "base"), ("common", "base")]), Arc::<AtomicUsize>::default());
    let mount = |number: usize| {
        let files =
            [format!("own-{number}"), "Common".into()].map(|name| (name, number.to_string()));
        assets.mount(Overlay::files(Counted(files.into_iter().collect(), lookups.clone()))).unwrap()
    };
    let mounts: Vec<_> = (0..200).map(mount).collect();
    lookups.store(0, Relaxed);
    assert_eq!(["base", "own-7", "common"].map(|name| text(&assets, name)), ["base", "7", "199"]);
    assert_eq!(lookups.load(Relaxed), 2);
    mounts[100..].iter().for_each(|mount| assert!(assets.unmount(mount)));
    assert_eq!(text(&assets, "common"), "99");
    let error = assets.load::<Bytes>("own-100").wait().unwrap_err().to_string();
    assert!(error.contains("any of the 101 sources over it") && error.len() < 200, "{error}");
}

#[test]
fn under_many_mounts_a_file_that_is_added_to_a_folder_is_found() {
    let (assets, folder) = (game(&[]), tempfile::tempdir().unwrap());
    (0..8).for_each(|_| _ = assets.mount(folder.path()).unwrap());
    fs::write(folder.path().join("late"), "late").unwrap();
    assert_eq!(text(&assets, "late"), "late");
}

#[test]
fn no_value_of_a_source_is_left_once_it_is_unmounted_whatever_was_loading() {
    let files = |text: &str| {
        (0..20).map(|name| (name.to_string(), format!("{text}{name}"))).collect::<Vec<_>>()
    };
    let base = MemoryFiles::from_iter(files("base"));
    let assets = Assets::builder().mount_files(base).threads(2).build().unwrap();
    for _ in 0..100 {
        let mount = assets.mount(Overlay::files(MemoryFiles::from_iter(files("mod")))).unwrap();
        let handles = thread::scope(|scope| {
            scope.spawn(|| assets.unmount(&mount));
            (0..20).map(|name| assets.load::<Text>(name.to_string())).collect::<Vec<_>>()
        });
        assets.finish_reloads();
        assert!(handles.iter().all(|handle| handle.wait().unwrap().0.starts_with("base")));
    }
}
