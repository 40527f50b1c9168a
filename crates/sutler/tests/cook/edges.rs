//! What a cooker can emit: references, parts, sources and variants.

use std::fs;

use sutler::{
    Bytes, Cook,
    ErrorKind::{BadName, Cycle, Invalid, Missing},
    source::MemoryFiles,
};

use crate::{
    note::Seen,
    project::{Project, assert_says, error_of, recipe, show},
};

#[test]
fn a_reference_starts_at_the_file_the_root_or_a_part() {
    let note = "need near\nneed ..\\TOP\nneed /top\nneed #own\npart own mine";
    Project::new(&[("dir/a.note", note), ("dir/near", "near"), ("top", "top")])
        .expect(&[("dir/a.note", Ok("note: [bytes:near] [bytes:top] [bytes:top] [note:mine]"))]);
}

#[test]
fn entries_may_refer_to_each_other() {
    Project::new(&[("a.note", "refer b.note"), ("b.note", "refer a.note")])
        .expect(&[("a.note", Ok("note: ->b.note"))]);
}

#[test]
fn equal_files_in_two_folders_keep_their_own_needs() {
    let note = "need it";
    Project::new(&[("x/a.note", note), ("y/a.note", note), ("x/it", "x"), ("y/it", "y")])
        .expect(&[("x/a.note", Ok("note: [bytes:x]")), ("y/a.note", Ok("note: [bytes:y]"))]);
}

#[test]
fn no_reference_leaves_the_root() {
    for command in ["need", "refer", "include", "glob", "find"] {
        let project = Project::new(&[("a.note", &format!("{command} ../secret"))]);
        fs::write(project.beside("secret"), "secret").unwrap();
        for error in [project.errors().remove(0), error_of(&project.folder(), "a.note")] {
            assert_eq!(error.kind(), BadName, "{command}");
            assert_says(error, &["a.note", "out of the root"]);
        }
    }
}

#[test]
fn parts_load_alone_and_are_listed_only_on_request() {
    let project = Project::new(&[("ship.note", "part hull oak\npart mast/0 pine"), ("b", "")]);
    project.expect(&[
        ("ship.note#hull", Ok("note:oak")),
        ("SHIP.note#Mast\\0", Ok("note:pine")),
        ("ship.note#keel", Err(Missing)),
        ("ship.note/#hull", Err(Missing)),
        ("b#hull", Err(Missing)),
    ]);
    project.expect_names("**", &["b", "ship.note"]);
    project.expect_names("*#*", &["ship.note#hull"]);
    project.expect_names("ship.note#mast", &["ship.note#mast/0"]);
}

#[test]
fn an_emitted_source_is_cooked_by_its_extension() {
    let note = "need #in.note\nsource in.note name;need #raw.txt;source raw.txt deep";
    Project::new(&[("a.note", note)]).expect(&[
        ("a.note", Ok("note: [note:a.note#in.note [bytes:deep]]")),
        ("a.note#in.note#raw.txt", Ok("bytes:deep")),
    ]);
}

#[test]
fn an_emitted_source_that_is_broken_fails_its_file() {
    let project = Project::new(&[("a.note", "source in.note fail no good")]);
    assert_says(&project.errors()[0], &["a.note", "#in.note", "no good"]);
    assert_eq!(show(&project.folder(), "a.note"), Err(Invalid));
}

#[test]
fn two_parts_with_one_name_are_refused() {
    let project = Project::new(&[("a.note", "part x 1\npart x 2")]);
    assert_says(&project.errors()[0], &["two parts called \"#x\""]);
}

#[test]
fn a_variant_ships_if_an_entry_names_it_and_leaves_the_plain_name_alone() {
    let project = Project::new(&[
        ("a.note", "need b.note#loud"),
        ("b.note", "quiet\npart x 1"),
        ("c.note", "unnamed"),
    ]);
    project.expect(&[
        ("a.note", Ok("note: [note:QUIET]")),
        ("b.note", Ok("note:quiet")),
        ("b.note#loud#x", Ok("note:1")),
    ]);
    assert_eq!(show(&project.packed(), "c.note#loud"), Err(Missing));
}

#[test]
fn a_folder_cooks_a_variant_only_once_the_budget_has_admitted_it() {
    let project = Project::new(&[("a.note", &format!("fail cooked\n{}", "a".repeat(1 << 20)))]);
    let builder = sutler::Assets::builder().recipe(recipe()).mount(project.root());
    let assets = builder.budget(1 << 19).build().unwrap();
    let [file, variant] = ["a.note", "A.note#Loud"].map(|name| error_of(&assets, name).kind());
    assert!(variant == file && file != Invalid, "{variant:?}");
}

#[test]
fn a_real_file_wins_over_a_variant() {
    let project = Project::new(&[("a.note", "a"), ("a.note#loud", "file"), ("b#c.note", "b")]);
    project.write("d.note", "need b#c.note#loud");
    project.expect(&[("a.note#loud", Ok("bytes:file")), ("b#c.note#loud", Ok("note:B"))]);
}

#[test]
fn a_real_file_wins_over_a_part() {
    let project = Project::new(&[
        ("C#4.wav", "file"),
        ("D#4.note", "part x of-sharp"),
        ("a.note", "part 4.wav part\npart 5.wav part"),
        ("a.note#4.wav", "file"),
    ]);
    project.expect(&[
        ("c#4.wav", Ok("bytes:file")),
        ("D#4.note#x", Ok("note:of-sharp")),
        ("a.note#4.wav", Ok("bytes:file")),
        ("a.note#5.wav", Ok("note:part")),
    ]);
    project.expect_names("**", &["C#4.wav", "D#4.note", "a.note", "a.note#4.wav"]);
    project.expect_names("D#4.note#*", &["D#4.note#x"]);
    for assets in project.both() {
        assert_eq!(assets.load_all::<Bytes>("a.note#*").unwrap().len(), 1, "{assets:?}");
    }
}

#[test]
fn a_cycle_of_needs_is_refused_with_its_path() {
    let project = Project::new(&[
        ("a.note", "need b.note"),
        ("b.note", "need c.note"),
        ("c.note", "need a.note"),
    ]);
    let [error] = &project.errors()[..] else { panic!("one cycle is one error") };
    assert_says(error, &[r#""a.note" -> "b.note" -> "c.note" -> "a.note""#]);
    assert_eq!((error.kind(), show(&project.folder(), "a.note")), (Cycle, Err(Cycle)));
}

#[test]
fn a_chain_of_100_000_notes_and_levels_cooks_and_loads() {
    const DEPTH: usize = 100_000;
    let link = |at: usize| match at % 10 {
        8 => (format!("{at}.note"), format!("need {}.level.toml", at + 1)),
        9 => (format!("{at}.level.toml"), format!("assets = ['{}.note']", at + 1)),
        _ => (format!("{at}.note"), format!("need {}.note", at + 1)),
    };
    let last = (format!("{DEPTH}.note"), "end".into());
    let files: MemoryFiles = (0..DEPTH).map(link).chain([last]).collect();
    let project = Project::new(&[]);
    project.run(Cook::new(files, recipe()).no_cache());

    let first = project.packed().load::<Seen>("0.note").wait().unwrap();
    let mut chain = std::iter::successors(Some(&first), |seen| seen.needs.first());
    assert_eq!(chain.nth(DEPTH).unwrap().text, "end");
}
