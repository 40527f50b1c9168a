//! The budget is never passed, and nothing hangs at it.

use sutler::{
    Assets, Bytes, Cost, Entry, ErrorKind, Handle, Input, LoadError, LoadState, Resource,
};

use crate::fixture::*;

fn load_numbered(assets: &Assets, count: u64) -> Vec<Handle<Bytes>> {
    (0..count).map(|number| assets.load(number.to_string())).collect()
}

#[test]
fn background_loads_pause_at_the_cap_and_resume_on_release() {
    for builder in both(&numbered(8, 100 * KIB)) {
        let assets = builder.budget(550 * KIB).threads(0).build().unwrap();
        let mut handles = load_numbered(&assets, 8);
        run(&assets);
        assert_eq!((ready(&handles), handles[7].state()), (5, LoadState::Paused));
        handles.drain(..2);
        run(&assets);
        assert_eq!((ready(&handles), handles.len()), (5, 6));
        assets.set_budget(None);
        run(&assets);
        assert_eq!(ready(&handles), 6);
    }
}

#[test]
fn a_wait_with_no_room_names_the_largest_holders_and_stays_queued() {
    let files = [("large", 600), ("small", 100), ("next", 500)]
        .map(|(name, len)| (name.into(), noise(len, len * KIB)));
    for builder in both(&files) {
        let assets = builder.budget(1024 * KIB).build().unwrap();
        let held = ["large", "small"].map(|name| assets.load::<Bytes>(name).wait().unwrap());
        let next = assets.load::<Bytes>("next");
        let error = next.wait().unwrap_err();
        let expected = "cannot load \"next\": it needs room for 500.0 KiB, but the budget of the pool \"main\" is 1.0 MiB, of which \
                        700.0 KiB is in use\n   600.0 KiB held by \"large\"\n   100.0 KiB held by \"small\"";
        assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::Budget, expected));
        drop(held);
        assert!(next.wait().is_ok());
    }
}

#[test]
fn what_could_never_fit_fails_without_a_wait_and_loads_once_the_budget_grows() {
    for builder in both(&numbered(1, 200 * KIB)) {
        let assets = builder.budget(100 * KIB).threads(0).build().unwrap();
        let handle = assets.load::<Bytes>("0");
        run(&assets);
        let error = handle.error().unwrap().to_string();
        assert!(error.contains("takes 200.0 KiB") && error.contains("is 100.0 KiB"), "{error}");
        assets.set_budget(200 * KIB);
        assert!(handle.wait().is_ok());
    }
}

#[test]
fn a_wait_evicts_the_unclaimed_and_then_the_least_urgent_prefetch() {
    for builder in both(&numbered(5, 100 * KIB)) {
        let assets = builder.budget(350 * KIB).threads(0).build().unwrap();
        let prefetches = [("0", 2), ("1", 1)].map(|(name, priority)| {
            let prefetch = assets.prefetch::<Bytes>(name);
            prefetch.set_priority(priority);
            prefetch
        });
        run(&assets);
        assets.load::<Bytes>("2").wait().unwrap();
        let _third = assets.load::<Bytes>("3").wait().unwrap();
        assert!(prefetches.iter().all(|prefetch| prefetch.is_ready()));
        let fourth = assets.load::<Bytes>("4").wait().unwrap();
        assert_eq!(prefetches.each_ref().map(|prefetch| prefetch.is_ready()), [true, false]);
        drop(fourth);
        run(&assets);
        assert!(prefetches[1].is_ready());
    }
}

#[test]
fn lowering_the_budget_unloads_all_but_what_is_held() {
    let assets = packed(&numbered(8, 100 * KIB)).threads(0).build().unwrap();
    let mut handles = load_numbered(&assets, 8);
    run(&assets);
    handles.truncate(2);
    assets.set_budget(450 * KIB);
    assert_eq!(used(&assets), 400 * KIB);
    assets.set_budget(0);
    assert_eq!((used(&assets), ready(&handles)), (200 * KIB, 2));
}

#[test]
fn an_engine_charges_its_own_memory() {
    let assets = packed(&numbered(4, 100 * KIB)).budget(400 * KIB).threads(0).build().unwrap();
    let _held = assets.load::<Bytes>("0").wait().unwrap();
    assets.load::<Bytes>("1").wait().unwrap();
    let prefetch = assets.prefetch::<Bytes>("2");
    run(&assets);

    let charge = assets.pool("main").charge(300 * KIB).unwrap();
    let error = assets.pool("main").charge(1).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Budget && error.to_string().contains("held by \"0\""),
        "{error}"
    );
    run(&assets);
    assert!(!prefetch.is_ready());
    drop(charge);
    run(&assets);
    assert!(prefetch.is_ready());
}

/// Lives in the pool `gpu`, and keeps nothing in the main one.
struct Uploaded;

impl Resource for Uploaded {
    fn load(_: Input<'_>) -> Result<Self, LoadError> {
        Ok(Self)
    }

    fn cost(entry: &Entry) -> Cost {
        Cost { pool: Some(("gpu", entry.size())), ..Cost::default() }
    }
}

#[test]
fn a_named_pool_has_its_own_limit() {
    for builder in both(&numbered(6, 100 * KIB)) {
        let assets = builder.threads(0).build().unwrap();
        let gpu = assets.pool("gpu");
        gpu.set_limit(250 * KIB);
        let mut handles = assets.load_all::<Uploaded>("").unwrap();
        handles.truncate(3);
        run(&assets);
        assert_eq!((ready(&handles), gpu.used()), (2, 200 * KIB));
        let last = handles.pop().unwrap();
        assert!(last.wait().unwrap_err().to_string().contains("\"gpu\""));
        handles.clear();
        last.wait().unwrap();
        assert_eq!((used(&assets), assets.stats().pools[1].peak), (0, 200 * KIB));
    }
}

/// Takes ten times its file, which nothing announces.
struct Inflated(#[expect(dead_code)] sutler::Buffer);

impl Resource for Inflated {
    fn load(mut input: Input<'_>) -> Result<Self, LoadError> {
        let len = input.bytes()?.len();
        input.charge(2 * len as u64)?;
        input.buffer(8 * len).map(Self)
    }
}

#[test]
fn a_loader_that_takes_more_than_it_declared_still_cannot_pass_the_budget() {
    for builder in both(&numbered(30, 10 * KIB)) {
        let assets = builder.budget(256 * KIB).build().unwrap();
        let prefetches: Vec<_> =
            (0..30).map(|number| assets.prefetch::<Inflated>(number.to_string())).collect();
        prefetches.into_iter().for_each(|prefetch| prefetch.wait().unwrap());
        assert!(assets.stats().pools[0].peak <= 256 * KIB);
    }
}

#[test]
fn a_sweep_of_mixed_sizes_stays_inside_the_budget_and_gives_all_memory_back() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut file = |seed| match (random.u64(..1 << 20) >> random.u8(..16), random.bool()) {
        (len, true) => noise(seed, len),
        (len, false) => noise(seed, 64).repeat(len as usize / 64),
    };
    let files: Vec<_> = (0..300).map(|seed| (seed.to_string(), file(seed))).collect();
    for builder in both(&files) {
        let assets = builder.budget(2048 * KIB).threads(3).build().unwrap();
        let prefetches: Vec<_> =
            files.iter().map(|(name, _)| assets.prefetch::<Bytes>(name)).collect();
        for (prefetch, (name, bytes)) in prefetches.into_iter().zip(&files) {
            assert!(**assets.load::<Bytes>(name).wait().unwrap() == **bytes, "{}", prefetch.name());
        }
        let pool = assets.pool("main");
        assert!(assets.stats().pools[0].peak <= 2048 * KIB);
        drop(assets);
        assert_eq!(pool.used(), 0);
    }
}

#[test]
fn a_wait_that_only_its_own_view_holds_up_fails_instead_of_hanging() {
    for threads in [0, 1] {
        let assets =
            packed(&numbered(2, 100 * KIB)).budget(150 * KIB).threads(threads).build().unwrap();
        assets.load::<Bytes>("0").wait().unwrap();
        let view = assets.view();
        let error = assets.load::<Bytes>("1").wait().unwrap_err();
        assert!(error.to_string().contains("still in a view"), "{error}");
        drop(view);
        assert!(assets.load::<Bytes>("1").wait().is_ok());
    }
}

#[test]
fn parents_that_wait_for_a_need_keep_no_blocks_in_its_way() {
    struct Parent;

    impl Resource for Parent {
        fn load(input: Input<'_>) -> Result<Self, LoadError> {
            input.need::<Bytes>("/child").map(|_| Self)
        }
    }

    let files = [numbered(64, 30 * KIB), vec![("child".into(), noise(99, 600 * KIB))]].concat();
    for builder in both(&files) {
        let assets = builder.budget(1024 * KIB).threads(0).build().unwrap();
        let parents = assets.load_all::<Parent>("[0-9]*").unwrap();
        run(&assets);
        assert_eq!(ready(&parents), 64);
    }
}

#[test]
fn a_full_named_pool_holds_up_no_other() {
    for builder in both(&numbered(3, 100 * KIB)) {
        let assets = builder.threads(0).build().unwrap();
        assets.pool("gpu").set_limit(150 * KIB);
        let uploads = ["0", "1"].map(|name| assets.load::<Uploaded>(name));
        run(&assets);
        let other = assets.load::<Bytes>("2");
        run(&assets);
        assert!(ready(&uploads) == 1 && other.is_ready());
    }
}

#[test]
fn a_charge_outlasts_another_threads_view_but_not_its_own() {
    let assets = packed(&numbered(1, 100 * KIB)).budget(150 * KIB).threads(0).build().unwrap();
    let cached =
        assets.load::<Bytes>("0").wait().map(|value| sutler::Ref::handle(&value).lazy()).unwrap();
    let view = assets.view();
    std::thread::scope(|scope| {
        let charge = scope.spawn(|| assets.pool("main").charge(100 * KIB).is_ok());
        while cached.state() == LoadState::Ready {
            std::thread::yield_now();
        }
        assert!(assets.pool("main").charge(100 * KIB).is_err());
        drop(view);
        assert!(charge.join().unwrap());
    });
}

#[test]
fn a_touch_that_finds_no_room_is_forgotten_once_the_touches_stop() {
    let clock = sutler::source::SimulatedDisk::new(std::time::Duration::ZERO, 1);
    let files = [numbered(2, 100 * KIB), texts(&[("small", "x")])].concat();
    let assets = packed(&files).budget(150 * KIB).clock(clock.clone()).threads(0).build().unwrap();
    let _held = assets.load::<Bytes>("0").wait().unwrap();
    assert!(assets.view().touch(&assets.lazy::<Bytes>("1")).is_none());
    let small = assets.load::<Bytes>("small");
    for _ in 0..3 {
        clock.advance(std::time::Duration::from_secs(1));
        run(&assets);
    }
    assert!(small.is_ready());
}

#[test]
fn the_heap_gives_back_the_pages_between_small_blocks() {
    let large = (0..6).map(|number| (format!("large-{number}"), vec![number; 2 << 20]));
    let files: Vec<_> = numbered(4096, 4 * KIB).into_iter().chain(large).collect();
    let assets = packed(&files).budget(17 << 20).idle_cache(0).threads(0).build().unwrap();
    let small = load_numbered(&assets, 4096);
    run(&assets);
    let kept: Vec<_> = small.into_iter().step_by(4).collect();
    let large = assets.load_all::<Bytes>("large-*").unwrap();
    run(&assets);
    assert!(ready(&large) == 6 && assets.stats().held_bytes <= 21 << 20);
    assert!(
        kept.iter().zip(0..).all(|(small, at)| **small.get().unwrap() == *noise(4 * at, 4 * KIB))
    );
}
