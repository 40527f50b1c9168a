//! Reads any text as `sutler.toml` and as a level, and loads a few files under what it says.

#![no_main]

use sutler_cook::{Cooking, Recipe};
use sutler_runtime::{Config, ErrorKind, Manager};
use sutler_sources::MemoryFiles;

const FILES: [(&str, &[u8]); 4] = [
    ("maps/a.cfg", b"image = \"b.txt\"\n"),
    ("maps/b.txt", b"b"),
    ("art [old]/é#1.txt", b"c"),
    (".hidden/d.txt", b"d"),
];

fn load_with(name: &str, text: &[u8]) {
    let files: MemoryFiles = FILES.into_iter().chain([(name, text)]).collect();
    let Ok(source) = Cooking::new(files, Recipe::default()) else { return };
    let mut config = Config::default();
    config.sources.push(Box::new(source));
    config.threads = 0;
    let manager = Manager::new(config).unwrap();
    let level = manager.level_of(["**"]);
    _ = level.wait();
    for error in level.missing().into_iter().filter_map(|missing| missing.error) {
        assert_ne!(error.kind(), ErrorKind::Panic, "{error}");
    }
}

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    load_with("sutler.toml", text);
    load_with("maps/town.level.toml", text);
});
