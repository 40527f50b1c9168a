//! Runs the real store, bell and alarm under many schedules:
//!
//! ```text
//! RUSTFLAGS="--cfg shuttle" cargo test -p sutler-runtime --lib --target-dir target/shuttle races
//! ```
//!
//! Shuttle switches threads at each lock and atomic from `sync.rs`, and reports a lost wake-up as a
//! deadlock. It treats every ordering as `SeqCst`; `.ci/tsan` checks the weaker ones.

use std::{
    future::poll_fn,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    task::Poll,
};

use shuttle::{future::block_on, thread};
use sutler_pack::{BlockDraft, EntryDraft, Glob, Kind, Lifetime, codec::Shape};

use crate::{
    Block, Bytes, Config, Crew, Description, ErrorKind, Fetched, Found, Input, Listing, LoadError,
    LoadState, Manager, Memory, Resource, Source, Task,
    memory::{Budget, MAIN},
    sync::{Bell, Mutex, lock},
};

/// Random schedules find shallow races, and those with few switches find the deep ones.
fn explore(test: fn()) {
    shuttle::check_random(test, 2000);
    shuttle::check_pct(test, 2000, 3);
}

/// Runs each of `threads` on a thread of its own.
fn race<const N: usize>(threads: [&(dyn Fn() + Sync); N]) {
    thread::scope(|scope| threads.into_iter().for_each(|run| _ = scope.spawn(run)));
}

/// A manager without workers, in which every name is [`LEN`] copies of its first byte.
fn manager(budget: Option<u64>) -> Manager {
    let sources: Vec<Box<dyn Source>> = vec![Box::new(Letters)];
    Manager::new(Config { sources, budget, threads: 0, ..Config::default() }).unwrap()
}

/// Has a bit set for each [`Tracked`] that was dropped.
#[derive(Clone, Default)]
struct Graveyard(Arc<AtomicU32>);

struct Tracked(u32, Graveyard);

impl Graveyard {
    fn track(&self, number: u32) -> Tracked {
        Tracked(number, self.clone())
    }

    fn dropped(&self) -> u32 {
        self.0.load(Relaxed)
    }

    /// Checks that `value` stays alive while other threads run.
    fn read(&self, value: &Tracked) -> u32 {
        let number = value.0;
        thread::yield_now();
        assert_eq!(self.dropped() >> number & 1, 0, "value {number} was dropped under its reader");
        number
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        self.1.0.fetch_add(1 << self.0, Relaxed);
    }
}

impl Resource for Tracked {
    fn load(_: Input<'_>) -> Result<Self, LoadError> {
        Err("it is only made in code".into())
    }
}

/// With a second replacement, a value freed too soon could hide behind the next at its address.
#[test]
fn get_counts_its_value_before_a_replacement_can_drop_it() {
    explore(|| {
        let (manager, values) = (manager(None), Graveyard::default());
        let handle = manager.insert("a", values.track(0));
        let replace = || _ = manager.insert("a", values.track(1));
        race([&replace, &|| _ = values.read(&handle.get().unwrap())]);
    });
}

#[test]
fn a_reader_keeps_its_value_while_it_is_replaced() {
    explore(|| {
        let (manager, values) = (manager(None), Graveyard::default());
        let handle = manager.insert("a", values.track(0));
        race([
            &|| (1..3).for_each(|number| _ = manager.insert("a", values.track(number))),
            &|| assert!(values.read(&handle.get().unwrap()) <= values.read(&handle.get().unwrap())),
            &|| _ = values.read(manager.view().get(&handle).unwrap()),
        ]);
        assert_eq!(values.dropped(), 0b011);
    });
}

#[test]
fn a_view_keeps_its_value_while_it_is_unloaded() {
    explore(|| {
        let (manager, values) = (manager(None), Graveyard::default());
        let lazy = manager.insert("a", values.track(0)).lazy();
        let read = || _ = manager.view().find("a").map(|value| values.read(value));
        let replace = || {
            lazy.destroy();
            manager.insert("a", values.track(1)).lazy().destroy();
        };
        race([&replace, &read, &read]);
        assert_eq!(values.dropped(), 0b11);
    });
}

#[test]
fn a_reader_sees_all_of_a_switch_or_none() {
    explore(|| {
        let (manager, values) = (manager(None), Graveyard::default());
        let [a, b] = [("a", 0), ("b", 1)].map(|(name, it)| manager.insert(name, values.track(it)));
        a.replace(values.track(2));
        b.replace(values.track(3));
        let in_a_view = || {
            let view = manager.view();
            let [a, b] = [&a, &b].map(|handle| values.read(view.get(handle).unwrap()));
            assert_eq!(a + 1, b);
        };
        let in_turn = || assert!(values.read(&a.get().unwrap()) < values.read(&b.get().unwrap()));
        race([&|| manager.update(), &in_a_view, &in_turn]);
        assert_eq!(values.dropped(), 0b0011);
    });
}

#[test]
fn a_name_keeps_its_slot_while_the_table_grows() {
    explore(|| {
        let (manager, values) = (manager(None), Graveyard::default());
        let old = manager.insert("old", values.track(0));
        let add = |numbers: std::ops::Range<u32>| {
            numbers.for_each(|number| _ = manager.lazy::<Tracked>(number.to_string()));
        };
        // The first table takes 49 slots.
        add(0..47);
        let load_new = || manager.load::<Tracked>("new");
        let new = Mutex::new(Vec::new());
        race([
            &|| {
                add(47..49);
                let inserted = manager.insert("new", values.track(1));
                assert!(manager.view().find::<Tracked>("new").is_some());
                lock(&new).push(inserted);
            },
            &|| {
                let loaded = load_new();
                lock(&new).push(loaded);
            },
            &|| {
                assert_eq!(manager.view().find("old").map(|value| values.read(value)), Some(0));
                assert_eq!(manager.load("old"), old);
            },
        ]);
        assert!(lock(&new).iter().all(|handle| *handle == load_new()));
    });
}

#[test]
fn a_first_pin_that_races_the_last_unpin_keeps_the_value() {
    explore(|| {
        let (manager, values) = (manager(None), Graveyard::default());
        let last = manager.insert("a", values.track(0));
        last.lazy().destroy();
        let (last, counts) = (Mutex::new(Some(last)), Arc::strong_count(manager.core()));
        let pin = || {
            let handle = manager.load::<Tracked>("a");
            let was_ready = handle.is_ready();
            thread::yield_now();
            assert_eq!(
                handle.state(),
                if was_ready { LoadState::Ready } else { LoadState::Queued }
            );
        };
        race([&|| drop(lock(&last).take()), &pin, &pin]);
        assert_eq!((values.dropped(), manager.stats().unloaded), (1, 1));
        assert_eq!(Arc::strong_count(manager.core()), counts - 1);
    });
}

/// Sleeps as a worker does, until `look` finds something.
fn listen_until<T>(bell: &Bell, key: u32, look: impl Fn() -> Option<T>) -> T {
    let found = block_on(poll_fn(|context| {
        bell.listen(key, context.waker());
        look().map_or(Poll::Pending, Poll::Ready)
    }));
    // The ring was meant for a listener that still has nothing.
    if bell.leave(key) {
        bell.ring(1);
    }
    found
}

#[test]
fn no_ring_of_the_bell_is_lost() {
    explore(|| {
        let (bell, work) = (Bell::default(), Mutex::new(Vec::new()));
        let give = || {
            lock(&work).push(());
            bell.ring(1);
        };
        let take = |key| listen_until(&bell, key, || lock(&work).pop());
        race([&give, &give, &|| take(1), &|| take(2)]);
        assert_eq!(bell.listeners(), 0);
    });
}

#[test]
fn no_release_of_memory_goes_unheard() {
    explore(|| {
        let (budget, bell) = (Budget::new(), Arc::new(Bell::default()));
        let (pool, relief) = (&budget.pools()[MAIN], bell.clone());
        budget.on_relief(move || relief.ring(1));
        pool.set_limit(2);
        let held = Mutex::new(vec![pool.reserve(1), pool.reserve(1)]);
        let release = || {
            let reservation = lock(&held).pop();
            drop(reservation);
        };
        let look = || {
            budget.await_relief();
            pool.reserve(2)
        };
        race([&release, &release, &|| _ = listen_until(&bell, 1, look)]);
        assert_eq!((pool.used(), pool.peak()), (0, 2));
    });
}

#[test]
fn two_waits_for_one_load_both_end() {
    explore(|| {
        let manager = manager(None);
        let wait = || assert_eq!(**block_on(manager.load::<Bytes>("a").into_future()).unwrap(), *A);
        race([&wait, &wait]);
    });
}

#[test]
fn a_wait_gets_the_room_that_a_view_lets_go() {
    explore(|| {
        let manager = manager(Some(LEN as u64));
        let load = |name| block_on(manager.load::<Bytes>(name).into_future()).unwrap();
        load("a");
        let read = || {
            let view = manager.view();
            let bytes = view.find::<Bytes>("a");
            thread::yield_now();
            assert!(bytes.is_none_or(|bytes| **bytes == *A));
        };
        race([&read, &|| _ = load("b")]);
    });
}

#[test]
fn a_wait_is_refused_once_a_view_lets_go_of_too_little() {
    explore(|| {
        let manager = manager(Some(LEN as u64));
        let load = |name| block_on(manager.load::<Bytes>(name).into_future());
        let _held = load("a").unwrap();
        let read = || {
            let _view = manager.view();
            manager.insert("made", Bytes::from(Vec::new())).lazy().destroy();
        };
        race([&read, &|| assert_eq!(load("b").unwrap_err().kind(), ErrorKind::Budget)]);
    });
}

const LEN: usize = 64;
const A: &[u8] = &[b'a'; LEN];

struct Letters;

fn letters(name: &str) -> [u8; LEN] {
    [name.as_bytes()[0]; LEN]
}

impl Source for Letters {
    fn label(&self) -> &str {
        "letters"
    }

    fn describe<'a>(
        &'a self,
        names: &'a [&'a str],
    ) -> Task<'a, Vec<Result<Option<Found>, LoadError>>> {
        let find = |name: &&str| {
            let blocks = vec![BlockDraft::of(&letters(name), Shape::default(), Lifetime::Kept)];
            let entry = EntryDraft { blocks, ..EntryDraft::new(*name, Kind::BYTES) }.finish()?;
            Ok(Some(Found::new(Description::Exact(entry))))
        };
        Box::pin(async move { names.iter().map(find).collect() })
    }

    fn read<'a>(
        &'a self,
        batch: &'a [&'a Found],
        memory: &'a mut Memory,
        _: &'a Crew,
    ) -> Task<'a, Vec<Result<Fetched, LoadError>>> {
        let read = |found: &&Found| {
            Ok(Fetched { entry: None, blocks: vec![memory.copy(&letters(found.name()))?] })
        };
        Box::pin(async move { batch.iter().map(read).collect() })
    }

    fn read_piece<'a>(
        &'a self,
        _: &'a Found,
        _: u64,
        _: &'a mut Memory,
    ) -> Task<'a, Result<(u64, Block), LoadError>> {
        unreachable!("nothing here streams")
    }

    fn list<'a>(&'a self, _: &'a Glob) -> Task<'a, Result<Vec<Listing>, LoadError>> {
        unreachable!("nothing here lists")
    }
}
