//! Identity outlives residency, and blocks live as long as their cooker says.

use std::{
    fs,
    io::{Read, Seek, SeekFrom},
    time::Duration,
};

use sutler::{
    Assets, Bytes, Cooked, Cooker, Holder, Input, Job, Kind, Lifetime, LoadError, LoadState,
    Resource, Shape,
};

use crate::fixture::*;

#[test]
fn a_lazy_resource_loads_on_first_use_and_returns_after_unloading() {
    let log = Log::default();
    let assets = packed(&texts(&[("a", "one")])).state(log.clone()).threads(0).build().unwrap();
    let lazy = assets.lazy::<Text>("a");
    for _ in 0..2 {
        run(&assets);
        assert_eq!(lazy.state(), LoadState::Unloaded);
        assert!(assets.view().touch(&lazy).is_none());
        run(&assets);
        assert_eq!(assets.view().touch(&lazy).unwrap().0, "one");
        assert_eq!(assets.holders("a"), [Holder::Cache]);

        let handle = lazy.load();
        assert!(!lazy.unload() && handle.lazy() == lazy);
        drop(handle);
        assert!(lazy.unload());
    }
    assert_eq!(log.take(), ["one", "one"]);
}

#[test]
fn touching_a_failed_resource_every_frame_tries_it_once() {
    let log = Log::default();
    let assets = packed(&texts(&[("a", "bad")])).state(log.clone()).threads(0).build().unwrap();
    let lazy = assets.lazy::<Text>("a");
    for _ in 0..3 {
        assert!(assets.view().touch(&lazy).is_none());
        run(&assets);
    }
    assert!(lazy.error().is_some() && log.take().len() == 1);
    assert!(lazy.load().wait().is_err() && log.take().len() == 1);
}

#[test]
fn the_least_recently_used_leaves_first() {
    for builder in both(&numbered(4, 100 * KIB)) {
        let assets = builder.budget(350 * KIB).threads(0).build().unwrap();
        let lazies = [0, 1, 2, 3].map(|number| assets.lazy::<Bytes>(number.to_string()));
        lazies[..3].iter().for_each(|lazy| drop(lazy.load().wait().unwrap()));
        [2, 1, 0].iter().for_each(|at| assert!(assets.view().touch(&lazies[*at]).is_some()));
        lazies[3].load().wait().unwrap();
        assert_eq!(lazies.map(|lazy| lazy.state() == LoadState::Ready), [true, true, false, true]);
    }
}

#[test]
fn with_no_budget_the_idle_cache_is_still_bounded() {
    let assets = packed(&numbered(20, 100 * KIB)).idle_cache(500 * KIB).threads(0).build().unwrap();
    (0..20).for_each(|number| drop(assets.load::<Bytes>(number.to_string()).wait().unwrap()));
    assert_eq!(used(&assets), 400 * KIB);
}

#[test]
fn what_views_keep_using_is_spared_by_the_idle_limit_until_they_stop() {
    let clock = sutler::source::SimulatedDisk::new(Duration::ZERO, 1);
    let builder = packed(&numbered(4, 100 * KIB)).clock(clock.clone());
    let assets = builder.idle_cache(50 * KIB).threads(0).build().unwrap();
    let lazies = [0, 1, 2, 3].map(|number| assets.lazy::<Bytes>(number.to_string()));
    let frame = |drawn: usize| {
        let seen =
            lazies[..drawn].iter().filter_map(|lazy| assets.view().touch(lazy).map(|_| ())).count();
        clock.advance(Duration::from_millis(100));
        run(&assets);
        seen
    };
    assert_eq!(frame(4), 0);
    (0..50).for_each(|_| assert_eq!(frame(4), 4));
    (0..50).for_each(|_| assert_eq!(frame(1), 1));
    assert_eq!(used(&assets), 100 * KIB);
}

#[test]
fn a_value_from_code_stays_until_it_is_destroyed() {
    let assets = packed(&texts(&[("a", "file")])).idle_cache(0).threads(0).build().unwrap();
    let lazy = assets.insert("a", Text("code".into())).lazy();
    assets.unload_unused();
    assert!(!lazy.unload());
    assert_eq!(assets.holders("a"), [Holder::Inserted]);

    let handle = lazy.load();
    lazy.destroy();
    assert_eq!(handle.get().unwrap().0, "code");
    drop(handle);
    assert_eq!(lazy.load().wait().unwrap().0, "file");
}

#[test]
fn loading_again_just_after_the_last_handle_was_dropped_works() {
    for idle_cache in [0, 1 << 20] {
        let assets = packed(&texts(&[("a", "one")])).idle_cache(idle_cache).build().unwrap();
        for round in 0..2000 {
            let handle = assets.load::<Text>("a");
            assert!(round % 2 == 0 || handle.wait().unwrap().0 == "one");
        }
    }
}

/// Three blocks of 64 KiB: fixed, discard and saved.
struct Three(Vec<Result<sutler::Block, LoadError>>);

impl Resource for Three {
    const KIND: Kind = Kind::new("three");

    fn load(mut input: Input<'_>) -> Result<Self, LoadError> {
        assert!(input.block(1)? == noise(1, 64 * KIB));
        Ok(Self((0..3).map(|index| input.take(index)).collect()))
    }
}

struct ThreeCooker;

impl Cooker for ThreeCooker {
    const KIND: Kind = Three::KIND;
    const EXTENSIONS: &[&str] = &["three"];

    fn cook(&self, _: &Job<'_>) -> Result<Cooked, LoadError> {
        let blocks = (0..).zip([Lifetime::Fixed, Lifetime::Discard, Lifetime::Saved]);
        Ok(blocks.fold(Cooked::new(), |cooked, (seed, lifetime)| {
            cooked.block_as(noise(seed, 64 * KIB), Shape::default(), lifetime)
        }))
    }
}

#[test]
fn a_fixed_block_is_mapped_and_a_discard_block_is_gone_after_its_loader() {
    let folder = tempfile::tempdir().unwrap();
    let (source, pack) = (folder.path().join("assets"), folder.path().join("game.pack"));
    fs::create_dir(&source).unwrap();
    fs::write(source.join("a.three"), "").unwrap();
    sutler::cook(&source).unwrap().cooker(ThreeCooker).no_cache().write(&pack).unwrap();

    for (path, is_pack) in [(source, false), (pack, true)] {
        let assets = Assets::builder().mount(path).cooker(ThreeCooker).threads(0).build().unwrap();
        let three = assets.load::<Three>("a.three").wait().unwrap();
        let [Ok(fixed), Err(refusal), Ok(saved)] = &three.0[..] else { panic!("{:?}", three.0) };
        assert!(**fixed == *noise(0, 64 * KIB) && **saved == *noise(2, 64 * KIB));
        assert!(refusal.to_string().contains("discard"));
        assert_eq!(
            (fixed.is_mapped(), saved.is_mapped(), used(&assets)),
            (is_pack, false, 128 * KIB)
        );
    }
}

#[test]
fn a_file_larger_than_the_budget_is_read_and_sought_as_a_stream() {
    let video = [noise(1, 3000 * KIB), noise(2, 100).repeat(30_000)].concat();
    for builder in both(&[("video".into(), video.clone())]) {
        let assets = builder.budget(1024 * KIB).build().unwrap();
        let mut stream = assets.stream("video").unwrap();
        let mut all = Vec::new();
        stream.read_to_end(&mut all).unwrap();
        assert!(all == video);

        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..50 {
            let (back, mut piece) = (random.usize(1000..=video.len()), [0; 1000]);
            stream.seek(SeekFrom::End(-(back as i64))).unwrap();
            stream.read_exact(&mut piece).unwrap();
            assert_eq!(piece, video[video.len() - back..][..1000]);
        }
        assert!(stream.seek(SeekFrom::Current(i64::MIN)).is_err());
        assert!(assets.stats().pools[0].peak <= 1024 * KIB);
    }
}
