//! What the cook does with broken files, wrong cookers and a place that it cannot write to.

use std::{fs, panic};

use sutler::{
    Assets, Error,
    ErrorKind::{Invalid, Missing, Panic},
    Stage,
};

use crate::{
    note::Notes,
    project::{Project, assert_says, error_of, names, recipe, show},
};

/// A project with a pack, in which four files have since gone wrong.
fn gone_wrong() -> Project {
    let project = Project::new(&[("good.note", "good"), ("wood-01.txt", "wood")]);
    project.pack();
    project.write("bad.note", "fail no good");
    project.write("lost.note", "need wood_01.txt");
    project.write("panics.note", "panic oh no");
    project.write("stray.note", "refer nowhere");
    project
}

fn culprits(errors: &[Error]) -> Vec<&str> {
    errors.iter().map(Error::name).collect()
}

#[test]
fn every_broken_file_is_reported_in_one_run_and_the_old_pack_stays() {
    let project = gone_wrong();
    project.write("innocent.note", "need bad.note");
    let old = project.pack_bytes();
    // The second time, the good results come from the cache.
    for errors in [project.errors(), project.errors()] {
        assert_eq!(culprits(&errors), ["bad.note", "lost.note", "panics.note", "stray.note"]);
        let kinds: Vec<_> = errors.iter().map(Error::kind).collect();
        assert_eq!(kinds, [Invalid, Missing, Panic, Missing]);
        assert_says(&errors[1], &["it needs \"wood_01.txt\"", "did you mean \"wood-01.txt\"?"]);
    }
    assert_eq!(project.pack_bytes(), old);
    assert_eq!(project.files_in("out"), [project.pack_path()]);
}

#[test]
fn keeping_going_writes_the_pack_without_the_broken_files_and_reports_them_each_time() {
    let project = gone_wrong();
    project.settle();
    for _ in 0..2 {
        assert_eq!(project.run(project.cook().keep_going(true)).broken.len(), 4);
    }
    assert_eq!(names(&project.packed(), "**"), ["good.note", "wood-01.txt"]);
    assert_eq!(project.errors().len(), 4);
}

#[test]
fn a_cooker_that_panics_fails_one_resource_of_a_folder() {
    let project = gone_wrong();
    let assets = project.folder();
    let error = error_of(&assets, "panics.note");
    assert_eq!(error.kind(), Panic);
    assert_says(error, &["panics.note", "its cooker panicked: oh no"]);
    assert_eq!(show(&assets, "good.note").unwrap(), "note:good");
}

#[test]
fn two_claims_on_one_kind_are_refused() {
    let project = Project::new(&[]);
    let cook = project.cook().cooker(Notes::<2>).write(project.pack_path());
    assert_says(cook.unwrap_err(), &["\"note\"", "claimed already"]);
    let folder = Assets::builder().recipe(recipe()).cooker(Notes::<2>).mount(project.root());
    assert_says(folder.build().unwrap_err(), &["\"note\"", "claimed already"]);
}

#[test]
fn a_cook_that_dies_while_writing_leaves_the_old_pack_whole() {
    let project = Project::new(&[("a", "old")]);
    project.pack();
    project.write("a", "new");
    let cook = project.cook().on_progress(|progress| assert_ne!(progress.stage, Stage::Writing));
    assert!(panic::catch_unwind(panic::AssertUnwindSafe(|| project.run(cook))).is_err());
    assert_eq!(show(&project.packed(), "a").unwrap(), "bytes:old");
}

#[cfg(unix)]
#[test]
fn what_a_killed_cook_left_is_removed_by_the_next() {
    let project = Project::new(&[("a", "a")]);
    fs::create_dir_all(project.beside("out/.sutler-folder.partial")).unwrap();
    fs::write(project.beside("out/.sutler-folder.partial/1.bundle"), "results").unwrap();
    fs::write(project.beside("out/.sutler-file.partial"), "half a pack").unwrap();
    project.run(project.cook().no_cache());
    assert_eq!(project.files_in("out"), [project.pack_path()]);
}

#[test]
fn a_folder_is_refused_as_the_pack() {
    let project = Project::new(&[]);
    assert_says(project.cook().write(project.root()).unwrap_err(), &["not a regular file"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_whose_name_is_no_name_is_reported() {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};
    let project = Project::new(&[("back\\slash", "")]);
    fs::write(project.root().join(OsStr::from_bytes(b"latin-\xe9")), "").unwrap();
    assert_eq!(culprits(&project.errors()), ["back\\slash", "latin-\u{fffd}"]);
    assert_eq!(names(&project.folder(), "**"), [""; 0]);
}
