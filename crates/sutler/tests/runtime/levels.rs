//! Many resources under one claim.

use std::time::Duration;

use sutler::{Bytes, Clock, ErrorKind, Level, LoadState};

use crate::fixture::*;

/// `count` numbered files, and levels of ranges of them.
fn with_levels(
    count: u64,
    len: u64,
    levels: &[(&str, std::ops::Range<u64>)],
) -> Vec<(String, Vec<u8>)> {
    let level = |(name, members): &(&str, std::ops::Range<u64>)| {
        let members: Vec<_> = members.clone().map(|number| number.to_string()).collect();
        (format!("{name}.level.toml"), format!("assets = {members:?}").into_bytes())
    };
    numbered(count, len).into_iter().chain(levels.iter().map(level)).collect()
}

fn counts(level: &Level) -> (usize, usize, usize) {
    let progress = level.progress();
    (progress.items, progress.ready_items, progress.failed_items)
}

#[test]
fn a_level_holds_its_roots_globs_and_levels_with_all_that_they_need() {
    let files = texts(&[
        ("town.level.toml", "assets = ['props/**', '/sky', 'base.level.toml']"),
        ("base.level.toml", "assets = ['font', 'sky']"),
        ("props/a.node", "a\n/deep.node"),
        ("deep.node", "deep"),
        ("sky", "sky"),
        ("font", "font"),
        ("other", "other"),
    ]);
    for builder in both(&files) {
        let assets = builder.build().unwrap();
        assets.register::<Node>();
        for level in
            [assets.level("town.level.toml"), assets.level_of(["props/*.node", "base.level.toml"])]
        {
            level.wait().unwrap();
            assets.unload_unused();
            let progress = level.progress();
            assert_eq!((counts(&level), progress.bytes, progress.fraction()), ((4, 4, 0), 12, 1.0));
            assert!(
                assets.load::<Node>("deep.node").is_ready()
                    && assets.view().find::<Bytes>("other").is_none()
            );
        }
        assets.unload_unused();
        assert_eq!(assets.stats().ready, 0);
    }
}

#[test]
fn progress_from_a_pack_is_exact_before_any_block_is_read() {
    let (builder, disk) = on_disk(&with_levels(500, 10 * KIB, &[("a", 0..400)]));
    let assets = builder.build().unwrap();
    let level = assets.level("a.level.toml");
    let mut fractions = Vec::new();
    while !level.is_done() {
        assets.update_for(Duration::ZERO);
        disk.advance(Duration::from_micros(200));
        let progress = level.progress();
        if disk.stats().bytes > 100 * KIB {
            assert_eq!((progress.exact, progress.items, progress.bytes), (true, 400, 4000 * KIB));
            fractions.push(progress.fraction());
        }
    }
    assert!(fractions.is_sorted() && fractions[0] == 0.0 && fractions.last() == Some(&1.0));
}

#[test]
fn going_to_the_next_level_reads_only_the_difference_in_one_run() {
    let (builder, disk) = on_disk(&with_levels(300, 10 * KIB, &[("a", 0..200), ("b", 100..300)]));
    let assets = builder.idle_cache(0).build().unwrap();
    let mut level = assets.level("a.level.toml");
    level.wait().unwrap();
    let (before, began) = (disk.stats(), disk.now());
    level = assets.level("b.level.toml");
    level.wait().unwrap();
    assert_eq!((disk.stats().bytes - before.bytes, used(&assets)), (1000 * KIB, 2000 * KIB));
    assert!(disk.now() - began <= Duration::from_millis(8 + 11));
}

#[test]
fn a_typed_load_of_what_a_level_holds_reads_nothing() {
    let (builder, disk) = on_disk(&texts(&[("a.node", "a\nb.node"), ("b.node", "b"), ("c", "c")]));
    let assets = builder.build().unwrap();
    let level = assets.level_of(["a.node", "c"]);
    level.wait().unwrap();
    let reads = disk.stats().reads;
    assert_eq!(assets.load::<Node>("a.node").wait().unwrap().children[0].label, "b");
    assert_eq!(assets.load::<Text>("c").wait().unwrap().0, "c");
    assert_eq!(disk.stats().reads, reads);
}

#[test]
fn a_level_goes_on_without_a_member_that_fails_and_says_why() {
    for builder in both(&texts(&[("good", "good"), ("bad.node", "bad")])) {
        let assets = builder.threads(0).build().unwrap();
        assets.register::<Node>();
        let level = assets.level_of(["absent", "bad.node", "good"]);
        assert_eq!(level.wait().unwrap_err().culprit(), "absent");
        assert_eq!(counts(&level), (3, 1, 2));
        let missing = level
            .missing()
            .into_iter()
            .map(|missing| (missing.name, missing.state, missing.error.unwrap().kind()));
        let expected = [("absent", ErrorKind::Missing), ("bad.node", ErrorKind::Invalid)];
        assert!(missing.eq(expected.map(|(name, kind)| (name.into(), LoadState::Failed, kind))));
    }
}

#[test]
fn a_level_that_cannot_fit_fails_before_any_block_is_read() {
    let (builder, disk) = on_disk(&with_levels(20, 100 * KIB, &[("a", 0..20)]));
    let assets = builder.budget(1024 * KIB).build().unwrap();
    let error = assets.level("a.level.toml").wait().unwrap_err().to_string();
    assert!(error.contains("takes 2.0 MiB") && error.contains("is 1.0 MiB"), "{error}");
    assert!(disk.stats().bytes < 100 * KIB);
}

#[test]
fn a_level_from_a_folder_that_cannot_fit_fails_with_its_whole_size() {
    let assets = loose(&with_levels(20, 100 * KIB, &[("a", 0..20)]))
        .budget(1024 * KIB)
        .threads(0)
        .build()
        .unwrap();
    let level = assets.level("a.level.toml");
    run(&assets);
    assert!(level.is_done());
    let error = level.wait().unwrap_err().to_string();
    assert!(error.contains("takes 2.0 MiB"), "{error}");
}

#[test]
fn of_two_levels_that_fit_only_one_at_a_time_each_gets_its_turn() {
    for builder in both(&with_levels(20, 100 * KIB, &[("a", 0..10), ("b", 10..20)])) {
        let assets = builder.budget(1500 * KIB).threads(0).build().unwrap();
        let [a, b] = ["a.level.toml", "b.level.toml"].map(|name| assets.level(name));
        run(&assets);
        assert!(
            a.is_done()
                && !b.is_done()
                && b.missing().iter().all(|missing| missing.state == LoadState::Paused)
        );
        assert_eq!(b.wait().unwrap_err().kind(), ErrorKind::Budget);
        drop(a);
        b.wait().unwrap();
    }
}

#[test]
fn a_level_made_in_code_takes_folders_as_a_level_file_does() {
    for builder in both(&texts(&[("tiles/a", "a"), ("tiles/deep/b", "b"), ("other", "c")])) {
        let assets = builder.build().unwrap();
        let level = assets.level_of(["tiles"]);
        level.wait().unwrap();
        assert_eq!(counts(&level), (2, 2, 0));
    }
}

#[test]
fn a_value_that_keeps_a_levels_blocks_weighs_as_much_as_they_do() {
    struct Keeps(#[expect(dead_code)] sutler::Block);

    impl sutler::Resource for Keeps {
        fn load(mut input: sutler::Input<'_>) -> Result<Self, sutler::LoadError> {
            input.take(0).map(Self)
        }
    }

    let assets = packed(&numbered(10, 100 * KIB)).idle_cache(250 * KIB).threads(0).build().unwrap();
    let level = assets.level_of(["*"]);
    level.wait().unwrap();
    let values = assets.load_all::<Keeps>("").unwrap();
    run(&assets);
    assert_eq!((ready(&values), used(&assets)), (10, 1000 * KIB));
    drop((level, values));
    assert!(used(&assets) <= 250 * KIB);
}
