//! The same inputs give the same pack, and the cache changes only how long that takes.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::{Arc, Barrier, Once},
    thread,
    time::{Duration, SystemTime},
};

use sutler::{Cook, CookReport, Recipe, source::MemoryFiles};

use crate::{
    note::Notes,
    project::{Project, assert_says, noise, recipe, show},
};

const FILES: [(&str, &str); 10] = [
    ("a.note", "need b.txt\nrefer c.note#loud\npart one 1\nsource in.note colour"),
    ("b.txt", "old"),
    ("c.note", "colour"),
    ("includes.note", "include drafts/text"),
    ("drafts/text", "old"),
    ("globs.note", "glob props/*"),
    ("finds.note", "find extra.txt"),
    ("props/box.txt", "old"),
    ("built.note", "target\nversion"),
    ("sutler.toml", SKIP_DRAFTS),
];
const SKIP_DRAFTS: &str = "[[rule]]\nmatch = 'drafts'\nskip = true\n";
const SHIPPED: u64 = 8;

fn cooked_once() -> Project {
    let project = Project::new(&FILES);
    project.settle();
    assert_eq!(project.pack().cooked, SHIPPED);
    project
}

/// Cooks with the cache, and checks that a cook without it gives the same pack.
#[track_caller]
fn recook_by(project: &Project, cook: impl Fn() -> Cook) -> CookReport {
    project.settle();
    let report = project.run(cook());
    assert!(project.pack_bytes() == project.clean_bytes(cook()), "the cache changed the pack");
    report
}

#[track_caller]
fn recook(project: &Project) -> CookReport {
    recook_by(project, || project.cook())
}

fn text(project: &Project, name: &str) -> String {
    show(&project.packed(), name).unwrap()
}

fn set_modified(path: &Path, time: SystemTime) {
    File::options().write(true).open(path).unwrap().set_modified(time).unwrap();
}

fn cache_files(project: &Project) -> Vec<PathBuf> {
    project.files_in("cache/cooked-1")
}

#[test]
fn the_pack_is_the_same_whatever_the_path_times_threads_and_cache() {
    let expected = cooked_once().pack_bytes();
    let other = Project::new(&FILES.into_iter().rev().collect::<Vec<_>>());
    for ((name, _), days) in FILES.into_iter().zip(1..) {
        set_modified(&other.path(name), SystemTime::UNIX_EPOCH + Duration::from_hours(24 * days));
    }
    for threads in [1, 3, 16] {
        assert_eq!(other.clean_bytes(other.cook().threads(threads)), expected);
        other.run(other.cook().threads(threads));
        assert_eq!(other.pack_bytes(), expected);
        fs::remove_file(other.pack_path()).unwrap();
    }
    assert_eq!(other.clean_bytes(Cook::new(MemoryFiles::from_iter(FILES), recipe())), expected);
}

#[test]
fn an_edit_that_keeps_the_size_and_the_modification_time_is_noticed() {
    let project = cooked_once();
    let time = project.path("b.txt").metadata().unwrap().modified().unwrap();
    project.write("b.txt", "new");
    set_modified(&project.path("b.txt"), time);
    assert_eq!(recook(&project).cooked, 1);
    assert_eq!(text(&project, "b.txt"), "bytes:new");
}

#[test]
fn edits_in_quick_succession_are_each_noticed() {
    let project = Project::new(&[]);
    for digit in 0..10 {
        project.write("a.txt", digit.to_string());
        project.pack();
        assert_eq!(text(&project, "a.txt"), format!("bytes:{digit}"));
    }
}

#[test]
fn a_change_to_an_included_file_cooks_its_user_again() {
    let project = cooked_once();
    project.write("drafts/text", "new");
    assert_eq!(recook(&project).cooked, 1);
    assert_eq!(text(&project, "includes.note"), "note:new");
}

#[test]
fn a_file_that_could_not_be_included_cooks_its_user_again_when_it_arrives() {
    let project = Project::new(&[("tries.note", "try extra.psd")]);
    project.pack();
    project.write("extra.psd", "extra");
    project.pack();
    assert_eq!(text(&project, "tries.note"), "note:there");
}

#[test]
fn a_new_file_cooks_again_those_that_looked_for_it() {
    let project = cooked_once();
    project.write("props/axe.txt", "axe");
    project.write("extra.txt", "extra");
    assert_eq!(recook(&project).cooked, 4);
    assert_eq!(text(&project, "globs.note"), "note:/props/axe.txt /props/box.txt");
    assert_eq!(text(&project, "finds.note"), "note:/extra.txt");
}

#[test]
fn a_setting_cooks_again_the_files_and_emitted_sources_that_it_matches() {
    let project = cooked_once();
    let rule = "[[rule]]\nmatch = ['c.note', '*#in.note']\ncolour = 'red'";
    project.write("sutler.toml", [SKIP_DRAFTS, rule].concat());
    assert_eq!(recook(&project).cooked, 2);
    assert_eq!(text(&project, "c.note#loud"), "note:RED");
    assert_eq!(text(&project, "a.note#in.note"), "note:red");
}

#[test]
fn a_new_cooker_version_or_target_cooks_only_cooked_files_again() {
    let project = cooked_once();
    let mut recipe = Recipe::default();
    recipe.cookers = recipe.cookers.with(Notes::<2>);
    assert_eq!(recook_by(&project, || project.cook_by(recipe.clone())).cached, 2);
    assert_eq!(text(&project, "built.note"), "note:any2");
    recipe.target = Some("phone".into());
    assert_eq!(recook_by(&project, || project.cook_by(recipe.clone())).cached, 2);
    assert_eq!(text(&project, "built.note"), "note:phone2");
}

#[test]
fn a_small_cook_takes_nothing_from_a_fast_one() {
    let project = cooked_once();
    assert_eq!(recook_by(&project, || project.cook().small(true)).cached, 0);
}

#[test]
fn a_moved_or_copied_file_is_cooked_again_only_if_its_name_mattered() {
    let project = Project::new(&[
        ("x/plain.note", "plain\npart one 1"),
        ("x/named.note", "name"),
        ("x/near.note", "need it.txt"),
        ("x/it.txt", "x"),
        ("y/it.txt", "y"),
    ]);
    recook(&project);
    for name in ["plain.note", "named.note", "near.note"] {
        fs::rename(project.path(&format!("x/{name}")), project.path(&format!("y/{name}"))).unwrap();
    }
    fs::copy(project.path("y/plain.note"), project.path("twin.note")).unwrap();
    assert_eq!(recook(&project).cooked, 2);
    assert_eq!(text(&project, "y/named.note"), "note:y/named.note");
    assert_eq!(text(&project, "y/near.note"), "note: [bytes:y]");
    assert_eq!(text(&project, "twin.note#one"), "note:1");
}

#[test]
fn two_files_that_swap_names_swap_contents() {
    let project = Project::new(&[("a", "1"), ("b", "2")]);
    recook(&project);
    for (from, to) in [("a", "c"), ("b", "a"), ("c", "b")] {
        fs::rename(project.path(from), project.path(to)).unwrap();
    }
    recook(&project);
    assert_eq!(text(&project, "a"), "bytes:2");
}

#[cfg(target_os = "linux")]
#[test]
fn removing_one_of_two_spellings_of_a_name_leaves_the_other_with_its_own_bytes() {
    let project = Project::new(&[("\u{e9}", "composed"), ("e\u{301}", "decomposed")]);
    project.settle();
    assert_says(&project.errors()[0], &["two files have this name"]);
    fs::remove_file(project.path("\u{e9}")).unwrap();
    recook(&project);
    assert_eq!(text(&project, "\u{e9}"), "bytes:decomposed");
}

#[test]
fn no_damage_to_the_cache_reaches_the_pack() {
    let project = cooked_once();
    let expected = project.pack_bytes();
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        for path in cache_files(&project) {
            let mut bytes = fs::read(&path).unwrap();
            let at = random.usize(..=bytes.len());
            match bytes.get_mut(at) {
                Some(byte) if seed % 3 > 0 => *byte ^= 1 << random.u8(..8),
                _ => bytes.truncate(at),
            }
            fs::write(path, bytes).unwrap();
        }
        fs::remove_file(project.pack_path()).unwrap();
        project.pack();
        assert_eq!(project.pack_bytes(), expected, "seed {seed}");
    }
}

#[test]
fn a_damaged_block_in_the_cache_is_cooked_again_with_a_warning() {
    let project = Project::new(&[]);
    project.write("noise", noise(1, 10_000));
    project.pack();
    let is_bundle = |path: &PathBuf| path.extension().is_some_and(|end| end == "bundle");
    let bundle = cache_files(&project).into_iter().find(is_bundle).unwrap();
    let mut bytes = fs::read(&bundle).unwrap();
    bytes[5_000] ^= 1;
    fs::write(bundle, bytes).unwrap();
    fs::remove_file(project.pack_path()).unwrap();
    let report = recook(&project);
    assert_eq!(report.cooked, 1);
    assert_says(report.warnings.concat(), &["damaged"]);
}

#[test]
fn a_cache_that_cannot_be_opened_is_a_warning() {
    let project = Project::new(&FILES);
    fs::write(project.beside("cache"), "a file").unwrap();
    assert_says(recook(&project).warnings.concat(), &["without the cache"]);
}

#[cfg(unix)]
#[test]
fn with_nothing_changed_the_pack_is_left_alone() {
    let project = Project::new(&FILES);
    project.write(".git/HEAD", "old");
    project.write("sutler.toml", [SKIP_DRAFTS, "[[rule]]\nmatch = '.git'\nskip = true"].concat());
    let first = recook(&project);
    project.write(".git/HEAD", "new");
    let second = project.pack();
    assert!(second.up_to_date && !first.up_to_date);
    assert_eq!((second.cooked, second.cached), (0, SHIPPED));
    assert_eq!((second.entries, second.pack_bytes), (first.entries, first.pack_bytes));
}

#[test]
fn a_touched_or_deleted_pack_is_written_again_from_the_cache() {
    let project = cooked_once();
    set_modified(&project.pack_path(), SystemTime::UNIX_EPOCH);
    let touched = recook(&project);
    fs::remove_file(project.pack_path()).unwrap();
    for report in [touched, recook(&project)] {
        assert_eq!((report.up_to_date, report.cached), (false, SHIPPED));
    }
}

#[test]
fn a_removed_file_leaves_the_pack() {
    let project = cooked_once();
    fs::remove_file(project.path("built.note")).unwrap();
    assert_eq!(recook(&project).files.count, SHIPPED - 1);
}

#[test]
fn the_cache_stays_under_its_cap_and_keeps_what_was_used_last() {
    const CAP: u64 = 350_000;
    let project = Project::new(&[]);
    for seed in 0..8 {
        project.write("noise", noise(seed, 100_000));
        project.run(project.cook().cache_size(CAP));
        let sizes = cache_files(&project).into_iter().map(|path| path.metadata().unwrap().len());
        assert!(sizes.sum::<u64>() <= CAP);
    }
    fs::remove_file(project.pack_path()).unwrap();
    assert_eq!(project.pack().cached, 1);
    project.write("noise", noise(0, 100_000));
    assert_eq!(project.pack().cached, 0);
}

#[test]
fn cooks_at_once_share_a_cache_and_a_pack_even_as_they_empty_the_cache() {
    let project = Project::new(&FILES);
    let expected = project.clean_bytes(project.cook());
    for cap in [0, Cook::CACHE_SIZE, 0, 0] {
        let all_cooking = Arc::new(Barrier::new(3));
        thread::scope(|scope| {
            for _ in 0..3 {
                let (all_cooking, first) = (all_cooking.clone(), Once::new());
                let meet = move |_| first.call_once(|| _ = all_cooking.wait());
                scope.spawn(|| project.run(project.cook().cache_size(cap).on_progress(meet)));
            }
        });
        assert_eq!(project.pack_bytes(), expected);
        fs::remove_file(project.pack_path()).unwrap();
    }
}

#[test]
fn the_cache_is_trimmed_even_if_the_pack_is_up_to_date() {
    let project = Project::new(&[("a", "1")]);
    project.settle();
    project.pack();
    project.run(project.cook().cache_size(0));
    assert_eq!(project.files_in("cache/cooked-1"), [project.beside("cache/cooked-1/lock")]);
}
