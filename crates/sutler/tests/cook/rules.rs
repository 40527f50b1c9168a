//! What `sutler.toml` can say, and how its mistakes are reported.

use std::fs;

use sutler::{
    Assets, Bytes,
    ErrorKind::{Missing, WrongKind},
};

use crate::project::{Project, assert_says, error_of, recipe, show};

fn ruled(rules: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::new(files);
    project.write("sutler.toml", rules);
    project
}

#[test]
fn the_last_rule_with_a_key_wins() {
    let rules = "rule = [
        { match = '**', colour = 'red', raw = true },
        { match = ['b.*', 'c.*'], raw = false },
        { match = 'c.*', colour = 'blue' },
    ]";
    ruled(rules, &["a.note", "b.note", "c.note"].map(|name| (name, "colour"))).expect(&[
        ("a.note", Ok("bytes:colour")),
        ("b.note", Ok("note:red")),
        ("c.note", Ok("note:blue")),
    ]);
}

#[test]
fn a_raw_recipe_stores_every_file_as_bytes() {
    let project = Project::new(&[("a.note", "fail")]);
    let mut recipe = recipe();
    recipe.raw = true;
    project.run(project.cook_by(recipe));
    assert_eq!(show(&project.packed(), "a.note").unwrap(), "bytes:fail");
}

#[test]
fn only_fixed_files_are_mapped() {
    let project = ruled("[[rule]]\nmatch = 'a'\nfixed = true", &[("a", "1"), ("b", "2")]);
    let [_, pack] = project.both();
    let is_mapped = |name| pack.load::<Bytes>(name).wait().unwrap().is_mapped();
    assert!(is_mapped("a") && !is_mapped("b"));
}

#[test]
fn a_later_rule_takes_a_file_out_of_a_skipped_folder() {
    let rules = "rule = [{ match = 'drafts', skip = true }, { match = '**/done', skip = false }]";
    let project = ruled(rules, &[("drafts/a", ""), ("drafts/deep/done", "")]);
    project.expect_names("**", &["drafts/deep/done"]);
    project.expect(&[("drafts/a", Err(Missing))]);
    assert_says(error_of(&project.folder(), "drafts/a"), &["skipped by a rule"]);
}

#[test]
fn a_cooked_file_has_its_bytes_only_if_a_rule_keeps_them() {
    let rules = "[[rule]]\nmatch = 'a.note'\nkeep_source = true";
    for assets in ruled(rules, &[("a.note", "name"), ("b.note", "name")]).both() {
        assert_eq!(show(&assets, "a.note").unwrap(), "note:a.note");
        assert_eq!(&assets.load::<Bytes>("a.note").wait().unwrap()[..], b"name");
        let error = assets.load::<Bytes>("b.note").wait().unwrap_err();
        assert_eq!(error.kind(), WrongKind);
        assert_says(error, &["raw = true", "keep_source = true"]);
    }
}

#[test]
fn a_rule_gives_a_cooker_files_of_any_extension() {
    let rules = "rule = [{ match = '**', raw = true }, { match = '*.txt', kind = 'note' }]";
    ruled(rules, &[("a.txt", "name")]).expect(&[("a.txt", Ok("note:a.txt"))]);
}

const NAMES: &str = r#"
[[rule]]
match = "**/*.cfg"

[[rule.names]]
pattern = '^image=(.*)$'
folders = [".", "/images"]
suffixes = [".img"]
needs = true

[[rule.names]]
pattern = 'next=(\S+)'
optional = true
"#;

#[test]
fn patterns_find_needs_and_references_in_a_games_own_format() {
    let text = "image=near\r\nimage=Elf\r\nimage=Elf\r\nnext=b.cfg next=unwritten.cfg";
    let files = [
        ("units/a.cfg", text),
        ("units/b.cfg", "next=a.cfg"),
        ("units/near", "near"),
        ("images/near", "far"),
        ("images/elf.img", "elf"),
    ];
    let expected = format!("bytes:{text} [bytes:near] [bytes:elf] ->units/b.cfg");
    ruled(NAMES, &files).expect(&[("units/a.cfg", Ok(&expected))]);
}

#[test]
fn a_name_that_a_pattern_finds_and_no_folder_has_is_an_error_with_its_line() {
    let project = ruled(NAMES, &[("a.cfg", "\n\nimage=orc")]);
    for error in [project.errors().remove(0), error_of(&project.folder(), "a.cfg")] {
        assert_says(error, &["a.cfg", "line 3", "\"orc\"", "/images"]);
    }
}

#[test]
fn a_mistake_in_the_rules_is_reported_with_its_line() {
    let cases: [(&str, &[&str]); 9] = [
        ("\n[[rules]]", &["line 2", "`rules`", "`rule`"]),
        ("[[rule]]\nmatch = 'a'\nfixd = true", &["line 3", "`fixd`", "`fixed`"]),
        ("[[rule]]\r\nmatch = 'a'\r\ncolor = 'red'", &["line 3", "`color`", "`colour`"]),
        ("[[rule]]\nmatch = 'a'\n[[rule.names]]\npatern = 'a'", &["line 4", "`pattern`"]),
        ("[[rule]]\nmatch = 'a'\n[[rule.names]]\npattern = '('", &["line 4", "unclosed group"]),
        ("[[rule]]\nmatch = 'a'\nraw = 'yes'", &["line 3", "boolean"]),
        ("\n[[rule]]\nraw = true", &["line 2", "`match`"]),
        ("\n[[rule]]\nmatch = 'a'\nkind = 'noet'", &["line 2", "\"noet\"", "\"note\""]),
        ("[[rule]]\nmatch = \"maps\\old\"", &["line 2", "single quotes"]),
    ];
    for (rules, phrases) in cases {
        let project = ruled(rules, &[]);
        let folder = Assets::builder().recipe(recipe()).mount(project.root()).build();
        for error in [project.errors().remove(0), folder.unwrap_err()] {
            assert_says(error, &[phrases, &["sutler.toml"]].concat());
        }
    }
}

#[test]
fn a_setting_of_the_wrong_type_is_reported_with_its_line() {
    let project = ruled("[[rule]]\nmatch = '**'\ncolour = 3", &[("a.note", "colour")]);
    assert_says(&project.errors()[0], &["a.note", "sutler.toml, line 3", "`colour`"]);
}

#[test]
fn a_glob_that_matches_nothing_is_a_warning() {
    let report = ruled("[[rule]]\nmatch = '*.txt'\nfixed = true", &[("dir/a.txt", "")]).pack();
    assert_says(report.warnings.concat(), &["line 1", "\"**/*.txt\""]);
}

#[test]
fn rules_work_as_they_are_written_on_any_system() {
    let rules = "\u{feff}[[rule]]\r\nmatch = '.\\MY CAF\u{c9}\\*.Note'\r\nraw = true\r\n";
    let project =
        ruled(rules, &[("My Cafe\u{301}/a b.NOTE", "name"), ("b.NOTE", "\u{feff}name\r\n")]);
    project.expect_names("**", &["My Caf\u{e9}/a b.NOTE", "b.NOTE"]);
    project.expect(&[
        ("My Caf\u{e9}/a b.NOTE", Ok("bytes:name")),
        ("my cafe\u{301}\\a b.note", Ok("bytes:name")),
        ("b.note", Ok("note:b.NOTE")),
    ]);
}

#[test]
fn the_rules_can_come_from_a_file_elsewhere() {
    let project = ruled("not even TOML", &[("a.note", "colour")]);
    fs::write(project.beside("other.toml"), "[[rule]]\nmatch = '**'\ncolour = 'red'").unwrap();
    let mut recipe = recipe();
    recipe.config = Some(project.beside("other.toml"));
    project.run(project.cook_by(recipe));
    assert_eq!(show(&project.packed(), "a.note").unwrap(), "note:red");
}
