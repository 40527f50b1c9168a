//! A pack through a stream that cannot seek.

use std::{
    fs::{self, File},
    io::{self, Cursor, Read, Write},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
};

use sutler::{
    Assets, Builder, Bytes, Cook, Error, ErrorKind, LoadState,
    source::{
        MemoryFiles, Pipe,
        suite::{self, Failures},
    },
};

const MIB: u64 = 1 << 20;

/// A pack of files called `000`, `001` and so on, stored in that order, that do not compress.
pub(crate) struct Game {
    files: Vec<Vec<u8>>,
    pub(crate) pack: Vec<u8>,
}

fn name(number: usize) -> String {
    format!("{number:03}")
}

impl Game {
    pub(crate) fn new(count: usize, len: usize) -> Self {
        Self::with(count, len, &[], |cook| cook)
    }

    fn with(count: usize, len: usize, more: &[(&str, &str)], set: fn(Cook) -> Cook) -> Self {
        let mut files = vec![vec![0; len]; count];
        let mut random = fastrand::Rng::with_seed(1);
        files.iter_mut().for_each(|file| random.fill(file));
        let named = files.iter().enumerate().map(|(number, bytes)| (name(number), &bytes[..]));
        let more = more.iter().map(|(name, text)| (name.to_string(), text.as_bytes()));
        let cook = Cook::new(named.chain(more).collect::<MemoryFiles>(), sutler::recipe());
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("game.pack");
        set(cook.no_cache().order((0..count).map(name))).write(&path).unwrap();
        Self { files, pack: fs::read(path).unwrap() }
    }

    /// How much of the pack lies before the end of a file.
    pub(crate) fn end_of(&self, number: usize) -> usize {
        let file = &self.files[number];
        let tail = &file[file.len() - 16..];
        self.pack.windows(16).position(|bytes| bytes == tail).unwrap() + 16
    }

    fn pipe(&self) -> Pipe {
        Pipe::new("the pipe", Cursor::new(self.pack.clone())).unwrap()
    }

    pub(crate) fn load(&self, assets: &Assets, number: usize) -> Result<(), Error> {
        let bytes = assets.load::<Bytes>(name(number)).wait()?;
        assert!(bytes[..] == self.files[number], "{number}");
        Ok(())
    }
}

pub(crate) fn mount(builder: Builder, pipe: Pipe) -> Assets {
    builder.mount_source(pipe).build().unwrap()
}

#[track_caller]
pub(crate) fn assert_fails<T>(result: Result<T, Error>, phrases: &[&str]) {
    let error = result.map(drop).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Source, "{error}");
    phrases.iter().for_each(|phrase| assert!(error.to_string().contains(phrase), "{error}"));
}

#[test]
fn a_pipe_passes_the_suite() -> Result<(), Failures> {
    suite::run(|fixture, builder| {
        let ((reader, mut writer), mut pack) = (io::pipe()?, File::open(fixture.pack())?);
        thread::spawn(move || io::copy(&mut pack, &mut writer));
        Ok(builder.mount_source(Pipe::new("the pipe", reader)?))
    })
}

#[cfg(unix)]
#[test]
fn a_pipe_that_is_mounted_by_its_path_is_read_as_a_stream() {
    use std::os::fd::AsRawFd;
    let (game, (reader, mut writer)) = (Game::new(3, 100), io::pipe().unwrap());
    writer.write_all(&game.pack).unwrap();
    let assets = Assets::open(format!("/dev/fd/{}", reader.as_raw_fd())).unwrap();
    game.load(&assets, 2).unwrap();
}

#[test]
fn each_resource_is_ready_as_soon_as_its_own_bytes_are_in() {
    let game = Game::new(5, 1000);
    for threads in [0, 1, 4] {
        let (reader, mut writer) = io::pipe().unwrap();
        writer.write_all(&game.pack[..game.end_of(0)]).unwrap();
        let pipe = Pipe::new("the pipe", reader).unwrap();
        let assets = mount(Assets::builder().threads(threads), pipe);
        let last = assets.load::<Bytes>(name(4));
        for number in 0..4 {
            game.load(&assets, number).unwrap();
            assert!(!last.is_ready());
            writer.write_all(&game.pack[game.end_of(number)..game.end_of(number + 1)]).unwrap();
        }
        last.wait().unwrap();
    }
}

#[test]
fn with_no_budget_nothing_is_lost_in_any_order() {
    let game = Game::new(40, 100_000);
    let assets = mount(Assets::builder(), game.pipe().keep_unread(0).keep_read(0));
    (0..40).rev().for_each(|number| game.load(&assets, number).unwrap());
}

#[test]
fn what_has_gone_by_unread_waits_in_the_free_room_of_the_budget() {
    let game = Game::new(40, 100_000);
    let assets = mount(Assets::builder().budget(8 * MIB), game.pipe().keep_unread(0));
    (0..40).rev().for_each(|number| game.load(&assets, number).unwrap());
    assert!((4_000_000..=8 * MIB).contains(&assets.stats().pools[0].peak));
}

#[test]
fn what_is_kept_never_takes_the_room_of_a_load() {
    let game = Game::new(40, 100_000);
    let assets = mount(Assets::builder().budget(8 * MIB), game.pipe().keep_unread(0));
    game.load(&assets, 39).unwrap();
    assert!(assets.pool("main").charge(8 * MIB - 200_000).is_ok());
}

#[test]
fn names_that_are_asked_for_together_all_load_in_any_order_with_nothing_kept() {
    let game = Game::new(200, 30_000);
    for seed in 0..6 {
        let mut numbers: Vec<_> = (0..200).step_by(8).collect();
        fastrand::Rng::with_seed(seed).shuffle(&mut numbers);
        let builder = Assets::builder().budget(MIB).threads(seed as usize % 3);
        let assets = mount(builder, game.pipe().keep_unread(0).keep_read(0));
        let _held: Vec<_> = numbers.iter().map(|it| assets.load::<Bytes>(name(*it))).collect();
        numbers.iter().for_each(|number| game.load(&assets, *number).unwrap());
    }
}

#[test]
fn the_oldest_of_what_nobody_asked_for_goes_first_and_asking_for_it_is_an_error() {
    let game = Game::new(40, 100_000);
    let assets = mount(Assets::builder().budget(MIB / 2), game.pipe().keep_unread(500_000));
    assets.entry(name(1)).unwrap();
    for number in [39, 38, 35, 1] {
        game.load(&assets, number).unwrap();
    }
    assert_fails(game.load(&assets, 34), &["\"034\" from the pipe", "gone by", "keep_unread"]);
}

#[test]
fn an_evicted_resource_returns_only_while_its_bytes_are_kept() {
    let game = Game::new(10, 100_000);
    let assets = mount(Assets::builder().threads(0), game.pipe().keep_read(300_000));
    (0..10).for_each(|number| game.load(&assets, number).unwrap());
    assets.unload_unused();
    game.load(&assets, 7).unwrap();
    assert_fails(game.load(&assets, 6), &["\"006\"", "gone by", "keep_read"]);
}

#[test]
fn what_a_later_parent_needs_is_kept_for_it_and_no_longer() {
    let rules = "[[rule]]\nmatch = '*.txt'\nnames = [{ pattern = '(.+)', needs = true }]";
    let more = [("sutler.toml", rules), ("child.txt", "000"), ("parent.txt", "child.txt")];
    let game = Game::with(10, 100_000, &more, |cook| cook);
    let builder = Assets::builder().threads(0).budget(MIB / 2).idle_cache(0);
    let assets = mount(builder, game.pipe().keep_unread(150_000).keep_read(0));
    (0..10).for_each(|number| game.load(&assets, number).unwrap());
    for name in ["child.txt", "parent.txt"] {
        assets.unload_unused();
        assets.load::<Bytes>(name).wait().unwrap();
    }
    assets.unload_unused();
    assert_fails(game.load(&assets, 0), &["gone by"]);
}

#[test]
fn a_block_that_two_names_share_is_kept_until_both_have_read_it() {
    let game = Game::with(3, 1000, &[("a", "equal"), ("b", "equal")], |cook| cook);
    let assets = mount(Assets::builder(), game.pipe().keep_read(0));
    for name in ["b", "a"] {
        assert_eq!(&assets.fetch(name).unwrap().1[0][..], b"equal");
    }
    assert_fails(assets.fetch("a"), &["gone by"]);
}

#[test]
fn a_file_larger_than_the_budget_streams_and_is_not_kept() {
    let game = Game::new(1, 5_000_000);
    let assets = mount(Assets::builder().budget(MIB), game.pipe().keep_read(0));
    let mut bytes = Vec::new();
    assets.stream(name(0)).unwrap().read_to_end(&mut bytes).unwrap();
    assert!(bytes == game.files[0]);
    let again = assets.stream(name(0)).unwrap().read(&mut [0]).unwrap_err();
    assert!(again.to_string().contains("gone by"), "{again}");
}

#[test]
fn the_stream_is_read_only_a_little_further_than_it_is_asked_to() {
    struct Counting(Cursor<Vec<u8>>, Arc<AtomicUsize>, #[expect(dead_code)] io::PipeWriter);
    impl Read for Counting {
        fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
            self.0.read(into).inspect(|count| _ = self.1.fetch_add(*count, SeqCst))
        }
    }
    let (game, count) = (Game::new(60, 100_000), Arc::new(AtomicUsize::new(0)));
    let (mut dropped, alive) = io::pipe().unwrap();
    let reader = Counting(Cursor::new(game.pack.clone()), count.clone(), alive);
    let assets = mount(Assets::builder(), Pipe::new("the pipe", reader).unwrap());
    game.load(&assets, 3).unwrap();
    drop(assets);
    dropped.read_to_end(&mut Vec::new()).unwrap();
    assert!(count.load(SeqCst) < 3_000_000);
}

#[test]
fn a_stream_cut_anywhere_gives_what_came_before_and_errors_for_the_rest() {
    let game = Game::new(3, 50);
    for len in 1..game.end_of(2) {
        let pipe = Pipe::new("the pipe", Cursor::new(game.pack[..len].to_vec()));
        let Ok(pipe) = pipe else {
            assert!(len < game.end_of(0) - 50);
            assert_fails(pipe, &["the pipe", if len < 8 { "not a" } else { "cut short" }]);
            continue;
        };
        let assets = mount(Assets::builder().threads(0), pipe);
        for number in (0..3).rev() {
            match game.load(&assets, number) {
                result if game.end_of(number) <= len => result.unwrap(),
                result => assert_fails(result, &["the pipe", "cut short"]),
            }
        }
    }
}

#[test]
fn a_damaged_block_fails_alone() {
    let mut game = Game::new(3, 600_000);
    let inside = game.end_of(1) - 400_000;
    game.pack[inside] ^= 1;
    let assets = mount(Assets::builder(), game.pipe());
    assert_fails(game.load(&assets, 1), &["damaged"]);
    [0, 2].into_iter().for_each(|number| game.load(&assets, number).unwrap());
}

#[test]
fn a_block_over_the_limit_is_refused() {
    let game = Game::new(1, 2000);
    let assets = mount(Assets::builder(), game.pipe().with_largest_block(1000));
    assert_fails(game.load(&assets, 0), &["with_largest_block"]);
}

#[test]
fn what_is_in_another_segment_is_an_error_and_the_rest_loads() {
    let game = Game::with(2, 1000, &[], |cook| cook.segment_size(1024));
    let assets = mount(Assets::builder(), game.pipe());
    assert_fails(game.load(&assets, 1), &["segment", "as one file"]);
    game.load(&assets, 0).unwrap();
}

#[test]
fn a_reader_that_fails_or_panics_fails_the_loads_that_wait_for_it() {
    struct Broken(fn() -> io::Error);
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(self.0())
        }
    }
    let game = Game::new(2, 100);
    for broken in [Broken(|| io::Error::other("no luck")), Broken(|| panic!("no luck"))] {
        let reader = Cursor::new(game.pack[..game.end_of(0)].to_vec()).chain(broken);
        let assets = mount(Assets::builder(), Pipe::new("the pipe", reader).unwrap());
        assert_fails(game.load(&assets, 1), &["no luck"]);
        game.load(&assets, 0).unwrap();
    }
}

#[test]
fn dropping_the_assets_does_not_wait_for_a_silent_stream() {
    let (game, (reader, mut writer)) = (Game::new(2, 100), io::pipe().unwrap());
    writer.write_all(&game.pack[..game.end_of(0)]).unwrap();
    let assets = mount(Assets::builder(), Pipe::new("the pipe", reader).unwrap());
    let handle = assets.load::<Bytes>(name(1));
    while handle.state() != LoadState::Loading {
        thread::yield_now();
    }
    drop(assets);
    assert_eq!(handle.wait().unwrap_err().kind(), ErrorKind::Closed);
}
