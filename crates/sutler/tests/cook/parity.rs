//! A folder and its pack give the same values, listings and kinds of error.

use std::io::Read;

use fastrand::Rng;
use sutler::{
    Assets, Bytes,
    ErrorKind::{BadName, Missing},
};

use crate::project::{Project, recipe, show};

#[test]
fn every_spelling_of_a_name_gives_the_same_answer() {
    Project::new(&[("units/elf", "elf"), ("empty", ""), ("sutler.toml/a", "a")]).expect(&[
        (".\\units//x/../Elf", Ok("bytes:elf")),
        ("/units/elf/", Ok("bytes:elf")),
        ("empty", Ok("bytes:")),
        ("sutler.toml/a", Ok("bytes:a")),
        ("units", Err(Missing)),
        ("units/elf/ear", Err(Missing)),
        (&"long".repeat(100), Err(Missing)),
        ("#", Err(Missing)),
        ("", Err(BadName)),
        ("../assets/empty", Err(BadName)),
        ("a\0", Err(BadName)),
    ]);
}

#[cfg(target_os = "linux")]
#[test]
fn names_that_differ_only_in_case_need_an_exact_match() {
    Project::new(&[("dir/elf", "small"), ("DIR/Elf", "large")]).expect(&[
        ("dir/elf", Ok("bytes:small")),
        ("DIR/Elf", Ok("bytes:large")),
        ("dir/Elf", Err(BadName)),
    ]);
}

#[test]
fn an_empty_folder_makes_an_empty_pack() {
    let project = Project::new(&[]);
    project.expect_names("**", &[]);
    project.expect(&[("a", Err(Missing))]);
}

const FOLDERS: [&str; 7] = ["", "", "a/", "a/b c/", "E\u{301}/", "[x]/", ".hid/"];
const STEMS: [&str; 6] = ["one", "Two", "C#4", "\u{e9}", "n[1]", "one.note#x"];
const ENDS: [&str; 8] = [".note", ".note", ".2.NOTE", ".txt", ".cfg", "", ".psd", ".level.toml"];
const PARTS: [&str; 7] = ["", "", "#x", "#X.txt", "#in.note", "#in.note#y", "#source"];
const GLOBS: [&str; 9] =
    ["**", "a", "*.note", "**/*.txt", "a/**", "\u{e9}/*", "**/c#4*", "**/*#*", "*.{cfg,psd}"];
const SETTINGS: [&str; 9] = [
    "raw = true",
    "fixed = true",
    "skip = true",
    "skip = false",
    "keep_source = true",
    "kind = 'note'",
    "colour = 'red'",
    "segment = 'other'",
    "names = [{ pattern = '^find (.*)', optional = true }]",
];

fn pick<T: AsRef<str>>(random: &mut Rng, choices: &[T]) -> String {
    random.choice(choices).unwrap().as_ref().into()
}

fn respell(random: &mut Rng, name: &str) -> String {
    match random.u8(..6) {
        0 => name.to_uppercase(),
        1 => format!("./{}", name.replace('/', "\\")),
        _ => name.into(),
    }
}

/// Up to four lines, whose references lead to `others`.
fn random_note(random: &mut Rng, others: &[String]) -> String {
    let line = |_| {
        let other = pick(random, others);
        let other = respell(random, &other);
        match random.u8(..12) {
            0 | 1 => format!("need /{other}"),
            2 => format!("refer /{other}"),
            3 => format!("find /{other}"),
            4 => format!("include /{other}"),
            5 => format!("glob {}", pick(random, &GLOBS)),
            6 => "part x 1\nneed #x".into(),
            7 => "source x.txt 2".into(),
            8 => "source in.note colour;part y 3".into(),
            _ => pick(random, &["name", "colour", "some text"]),
        }
    };
    (0..4).map(line).collect::<Vec<_>>()[random.usize(..=4)..].join("\n")
}

/// A project that cooks, and the names of the files that were tried in it.
fn random_project(random: &mut Rng) -> (Project, Vec<String>) {
    let project = Project::new(&[("first", "first")]);
    let rule =
        |_| format!("[[rule]]\nmatch = '{}'\n{}\n", pick(random, &GLOBS), pick(random, &SETTINGS));
    project.write("sutler.toml", (0..3).map(rule).collect::<String>());
    let mut names = vec!["first".to_owned()];
    for _ in 0..16 {
        let name = [pick(random, &FOLDERS), pick(random, &STEMS), pick(random, &ENDS)].concat();
        let text = match name.ends_with(".level.toml") {
            true => format!("assets = ['/{}', '/{}']", pick(random, &names), pick(random, &GLOBS)),
            false => random_note(random, &names),
        };
        project.write(&name, text);
        names.push(name);
    }
    // Emptying the broken files changes what others include, so this tests the cache too.
    while let Err(failure) = project.cook().write(project.pack_path()) {
        for name in &names {
            let file = sutler::name::compose(name);
            if failure.errors.iter().any(|error| error.name().starts_with(&*file)) {
                project.write(name, if name.ends_with(".level.toml") { "assets = []" } else { "" });
            }
        }
    }
    (project, names)
}

/// All that a game can learn of `name`.
fn answers(assets: &Assets, name: &str) -> String {
    let bytes = assets.load::<Bytes>(name).wait().map(|bytes| bytes.to_vec());
    let streamed = assets.stream(name).map(|mut stream| {
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).map(|_| bytes).unwrap()
    });
    let [bytes, streamed] = [bytes, streamed].map(|result| result.map_err(|error| error.kind()));
    format!("{:?} {bytes:?} {streamed:?}", show(assets, name))
}

#[test]
fn random_projects_give_the_same_answers_from_the_folder_and_the_pack() {
    let seeds = std::env::var("SUTLER_SEEDS").map_or(40, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let random = &mut Rng::with_seed(seed);
        let (project, names) = random_project(random);
        assert!(project.pack_bytes() == project.clean_bytes(project.cook()), "seed {seed}");
        // Under a budget, a cook whose estimate was too low runs again.
        let folder =
            Assets::builder().recipe(recipe()).mount(project.root()).threads(seed as usize % 3);
        let folder = if random.bool() { folder.budget(1 << 20) } else { folder }.build().unwrap();
        let pack = project.packed();
        for glob in GLOBS {
            assert_eq!(folder.list(glob).unwrap(), pack.list(glob).unwrap(), "seed {seed}: {glob}");
        }
        for (name, part) in names.iter().flat_map(|name| PARTS.map(|part| (name, part))) {
            let name = respell(random, &[name, part].concat());
            assert_eq!(answers(&folder, &name), answers(&pack, &name), "seed {seed}: {name}");
        }
    }
}
