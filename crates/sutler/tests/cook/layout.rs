//! Where blocks go: stored once, in load order, and in segments.

use std::{
    fs,
    io::{self, Read, Seek},
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use sutler::{
    Bytes, Cook, ErrorKind,
    source::{FileInfo, Files, Folder, OpenFile, ReadSeek},
};

use crate::project::{Project, assert_says, error_of, noise, recipe, show};

/// Files of 1,000 bytes that do not compress, each different.
fn with_noise(names: &[&str]) -> Project {
    let project = Project::new(&[]);
    names.iter().zip(0..).for_each(|(name, seed)| project.write(name, noise(seed, 1000)));
    project
}

/// For each segment, the names of its blocks in the order in which they are stored.
fn segments(project: &Project) -> Vec<String> {
    let mut placed = Vec::new();
    for entry in project.entries() {
        placed.extend(entry.blocks().map(|block| (block.place, entry.name().to_owned())));
    }
    placed.sort();
    let names =
        |run: &[(_, String)]| run.iter().map(|(_, name)| &**name).collect::<Vec<_>>().join(" ");
    placed.chunk_by(|a, b| a.0.segment == b.0.segment).map(names).collect()
}

fn segment_files(project: &Project) -> Vec<PathBuf> {
    project.files_in("out").into_iter().filter(|path| *path != project.pack_path()).collect()
}

#[test]
fn equal_blocks_are_stored_once_even_if_one_is_fixed() {
    let project = Project::new(&[("sutler.toml", "[[rule]]\nmatch = 'c'\nfixed = true")]);
    let content = [noise(1, 20_000), vec![0; 80_000]].concat();
    ["a", "b", "c"].iter().for_each(|name| project.write(name, &content));
    let report = project.pack();
    assert_eq!(report.shared_bytes, 200_000);
    assert_eq!(report.pack_bytes, project.pack_bytes().len() as u64);
    assert!(report.pack_bytes < 101_000);
    for name in ["c", "a"] {
        let bytes = project.packed().load::<Bytes>(name).wait().unwrap();
        assert!(bytes[..] == content && bytes.is_mapped() == (name == "c"));
    }
}

#[test]
fn dependencies_come_before_their_users() {
    let project = with_noise(&["y", "z"]);
    project.write("a.note", "a\nneed m.note\nneed y");
    project.write("m.note", "m\nneed z");
    project.pack();
    assert_eq!(segments(&project), ["z m.note y a.note"]);
}

#[test]
fn a_recorded_run_sets_the_order() {
    let project = with_noise(&["a", "b", "c", "d"]);
    let assets = project.folder();
    for name in ["d", "gone", "B"] {
        _ = show(&assets, name);
    }
    project.settle();
    project.pack();
    project.run(project.cook().order(assets.request_order()));
    assert_eq!(segments(&project), ["d b a c"]);
}

#[test]
fn each_of_two_levels_is_one_run_with_what_they_share_between() {
    let project = with_noise(&["a", "b", "c", "d", "e", "f"]);
    project.write("one.level.toml", "assets = ['f', 'c', 'b']");
    project.write("two.level.toml", "assets = ['e', 'c', 'd']");
    project.pack();
    assert_eq!(segments(&project), ["f b c e d a"]);
}

#[test]
fn segments_hold_at_most_their_size_unless_one_block_is_larger() {
    let project = with_noise(&["a", "b", "c", "e"]);
    project.write("d", noise(9, 5000));
    let report = project.run(project.cook().segment_size(2500));
    assert_eq!(segments(&project), ["a b", "c", "d", "e"]);
    let sizes = project.files_in("out").into_iter().map(|path| path.metadata().unwrap().len());
    assert_eq!(report.pack_bytes, sizes.sum::<u64>());
    assert_eq!(project.packed().load::<Bytes>("d").wait().unwrap()[..], noise(9, 5000));
}

#[test]
fn a_rule_puts_files_in_a_segment_and_a_level_takes_its_own_members_along() {
    let project = with_noise(&["both", "cave", "loose", "music/a", "town"]);
    project.write("cave.level.toml", "assets = ['cave', 'both', 'music']");
    project.write("town.level.toml", "assets = ['town', 'both']");
    let rule = |glob, name| format!("[[rule]]\nmatch = '{glob}'\nsegment = '{name}'\n");
    project.write("sutler.toml", rule("music", "music") + &rule("cave.level.toml", "cave"));
    project.pack();
    assert_eq!(segments(&project), ["both town loose", "cave", "music/a"]);
}

#[test]
fn segments_that_a_new_pack_does_not_use_are_removed_one_cook_later() {
    let project = with_noise(&["a", "b", "c"]);
    project.run(project.cook().segment_size(1));
    let old = segment_files(&project);
    let running = project.packed();
    project.write("c", "changed");
    project.run(project.cook().segment_size(1));
    assert_eq!(running.load::<Bytes>("c").wait().unwrap()[..], noise(2, 1000));
    drop(running);
    let new = segment_files(&project);
    assert_eq!((new.len(), new.iter().filter(|path| old.contains(path)).count()), (3, 2));

    fs::write(project.beside("out/game.pack.sig"), "someone else's").unwrap();
    project.pack();
    assert_eq!(segment_files(&project).len(), 3);
    project.run(project.cook().no_cache());
    assert_eq!(segment_files(&project), [project.beside("out/game.pack.sig")]);
}

#[test]
fn a_missing_segment_fails_only_its_own_entries_and_the_next_cook_restores_it() {
    let project = Project::new(&[("a", "first"), ("b", "second")]);
    project.settle();
    project.run(project.cook().segment_size(1));
    let segment = segment_files(&project).remove(0);
    fs::remove_file(&segment).unwrap();
    let assets = project.packed();
    assert_eq!(show(&assets, "a").unwrap(), "bytes:first");
    assert_eq!(error_of(&assets, "b").kind(), ErrorKind::Source);
    assert_says(
        error_of(&assets, "b"),
        &["its segment", segment.file_name().unwrap().to_str().unwrap()],
    );
    project.run(project.cook().segment_size(1));
    assert_eq!(show(&project.packed(), "b").unwrap(), "bytes:second");
}

/// Passes on to `T`, and notes the longest read.
struct Watched<T>(T, Arc<AtomicUsize>);

impl Files for Watched<Folder> {
    fn label(&self) -> &str {
        self.0.label()
    }

    fn list(&self, enter: &dyn Fn(&FileInfo) -> bool) -> io::Result<Vec<FileInfo>> {
        self.0.list(enter)
    }

    fn open(&self, name: &str) -> io::Result<OpenFile> {
        let OpenFile { size, reader } = self.0.open(name)?;
        Ok(OpenFile { size, reader: Box::new(Watched(reader, self.1.clone())) })
    }
}

impl Read for Watched<Box<dyn ReadSeek>> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.1.fetch_max(into.len(), Relaxed);
        self.0.read(into)
    }
}

impl Seek for Watched<Box<dyn ReadSeek>> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}

#[test]
fn a_large_file_is_cooked_a_piece_at_a_time() {
    let project = Project::new(&[]);
    let content = [noise(1, 1 << 20), vec![7; 16 << 20], noise(2, 12_345)].concat();
    project.write("video", &content);
    let longest = Arc::new(AtomicUsize::new(0));
    for cached in [0, 1] {
        let files = Watched(Folder::open(project.root()).unwrap(), longest.clone());
        let report = project.run(Cook::new(files, recipe()).cache(project.beside("cache")));
        assert_eq!(report.cached, cached);
    }
    assert!(longest.load(Relaxed) <= 256 << 10);
    for assets in [project.folder(), project.packed()] {
        let mut streamed = Vec::new();
        assets.stream("video").unwrap().read_to_end(&mut streamed).unwrap();
        assert!(streamed == content);
    }
}

#[test]
fn named_segments_share_blocks_only_with_the_unnamed_one() {
    let project = Project::new(&[("base", "1"), ("x/a", "1"), ("x/b", "2"), ("y/b", "2")]);
    let rule = |name| format!("[[rule]]\nmatch = '{name}'\nsegment = '{name}'\n");
    project.write("sutler.toml", rule("x") + &rule("y"));
    project.pack();
    assert_eq!(segments(&project), ["base x/a", "x/b", "y/b"]);
    assert_eq!(segment_files(&project).len(), 2);
}
