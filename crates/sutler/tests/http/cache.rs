//! The cache of downloads.

use std::{fs, path::PathBuf, thread};

use sutler::source::Http;

use crate::{
    game::{FILE_LEN, Game, http, noise},
    host::{Host, Traffic},
};

/// The first request, which tells what version the host has.
const FRONT: usize = 12 << 10;

fn cached(game: &Game) -> Http {
    http().cache(game.path("cache"))
}

fn start(game: &Game, http: &Http, host: &Host) -> Traffic {
    game.load_from(http, &host.url("game.pack?token=hunter2")).unwrap();
    host.traffic()
}

fn cache_files(game: &Game) -> Vec<PathBuf> {
    fs::read_dir(game.path("cache")).unwrap().map(|child| child.unwrap().path()).collect()
}

#[test]
fn a_second_start_takes_one_request_and_the_cache_has_no_secret() {
    let game = Game::new(0);
    let host = Host::of(&game.path(""));
    start(&game, &cached(&game), &host);
    assert_eq!(start(&game, &cached(&game), &host).requests, 1);
    for path in cache_files(&game) {
        let all = [path.as_os_str().as_encoded_bytes(), &fs::read(&path).unwrap()].concat();
        assert!(!all.windows(7).any(|bytes| bytes == b"hunter2"));
    }
}

#[test]
fn a_new_version_takes_its_index_and_the_blocks_that_are_new() {
    let mut game = Game::new(0);
    let host = Host::of(&game.path(""));
    start(&game, &cached(&game), &host);
    game.files.remove(3);
    game.files[50].1 = noise(1000, FILE_LEN);
    game.files[150].0 = "renamed.bin".into();
    game.write(|cook| cook);
    let index = game.pack().len() - game.files.len() * FILE_LEN;
    let traffic = start(&game, &cached(&game), &host);
    assert!(traffic.bytes <= index + FILE_LEN, "{traffic:?}");
}

#[test]
fn whatever_is_damaged_is_downloaded_again_once() {
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.iter_mut().step_by(997).for_each(|byte| *byte ^= 0x80),
        |bytes| bytes.truncate(bytes.len() / 2 + 1),
        |bytes| bytes.fill(0xff),
    ];
    for (damage, extension) in damages.into_iter().flat_map(|it| [(it, "data"), (it, "keys")]) {
        let game = Game::new(0);
        let host = Host::of(&game.path(""));
        start(&game, &cached(&game), &host);
        for path in cache_files(&game).iter().filter(|path| path.extension().unwrap() == extension)
        {
            let mut bytes = fs::read(path).unwrap();
            damage(&mut bytes);
            fs::write(path, bytes).unwrap();
        }
        assert!(start(&game, &cached(&game), &host).bytes > FRONT);
        assert_eq!(start(&game, &cached(&game), &host).bytes, FRONT);
    }
}

#[test]
fn the_cache_stays_under_its_size_keeps_the_latest_and_removes_only_its_own() {
    let (home, size) = (Game::new(0), 2_000_000);
    let http = cached(&home).cache_size(size);
    fs::create_dir(home.path("cache")).unwrap();
    fs::write(home.path("cache/saved.data"), "").unwrap();
    for game in (1..6).map(Game::new) {
        let host = Host::of(&game.path(""));
        start(&game, &http, &host);
        assert!(
            cache_files(&home).iter().map(|path| path.metadata().unwrap().len()).sum::<u64>()
                <= size
        );
        assert_eq!(start(&game, &http, &host).bytes, FRONT);
    }
    assert!(home.path("cache/saved.data").exists());
}

#[test]
fn games_that_share_a_cache_may_trim_it_under_each_other() {
    let home = Game::new(0);
    let http = cached(&home).cache_size(1_200_000);
    thread::scope(|scope| {
        for seed in [1, 1, 2, 3] {
            let http = &http;
            scope.spawn(move || {
                let game = Game::new(seed);
                let host = Host::of(&game.path(""));
                (0..4).for_each(|_| _ = start(&game, http, &host));
            });
        }
    });
}

#[test]
fn a_cache_that_cannot_be_written_is_done_without() {
    let game = Game::new(0);
    start(&game, &http().cache(game.path("game.pack/cache")), &Host::of(&game.path("")));
}

#[test]
fn one_host_never_gets_the_blocks_of_another() {
    let game = Game::new(0);
    let host = Host::of(&game.path(""));
    let first = start(&game, &cached(&game), &host);
    let url = host.url("game.pack").replace("127.0.0.1", "localhost");
    game.load_from(&cached(&game), &url).unwrap();
    assert_eq!(host.traffic().bytes, first.bytes);
}
