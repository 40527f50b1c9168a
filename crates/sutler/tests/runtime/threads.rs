//! Workers, the main thread, and the end of it all.

use std::{
    sync::Barrier,
    thread::{self, ThreadId},
    time::Duration,
};

use sutler::{Bytes, ErrorKind, Input, LoadError, Ref, Resource, source::SimulatedDisk};

use crate::fixture::*;

/// Knows which thread finished it, which takes a millisecond of simulated time.
struct OnMain(ThreadId);

impl Resource for OnMain {
    fn load(input: Input<'_>) -> Result<Self, LoadError> {
        let clock = input.state::<SimulatedDisk>()?.clone();
        input.on_main_thread(move || {
            clock.advance(Duration::from_millis(1));
            Ok(Self(thread::current().id()))
        })
    }
}

fn with_clock(builder: sutler::Builder) -> sutler::Builder {
    let clock = SimulatedDisk::new(Duration::ZERO, 1);
    builder.clock(clock.clone()).state(clock)
}

#[test]
fn a_wait_on_the_main_thread_does_that_threads_work() {
    for builder in both(&numbered(20, 16)) {
        let assets = with_clock(builder).build().unwrap();
        let handles = assets.load_all::<OnMain>("").unwrap();
        assert!(handles.iter().all(|handle| handle.wait().unwrap().0 == thread::current().id()));
    }
}

#[test]
fn update_stops_at_the_end_of_its_slice() {
    let assets = with_clock(packed(&numbered(20, 16))).threads(0).build().unwrap();
    let handles = assets.load_all::<OnMain>("").unwrap();
    assert_eq!(ready(&handles), 0);
    assets.update_for(Duration::from_millis(5));
    assert_eq!(ready(&handles), 5);
}

#[test]
fn a_slow_loader_holds_up_none_of_its_neighbours() {
    for builder in both(&texts(&[("0", "gate"), ("1", "1"), ("2", "2")])) {
        let (gate, entered, open) = Gate::new();
        let assets = builder.state(gate).threads(2).build().unwrap();
        let handles = assets.load_all::<Text>("").unwrap();
        entered.recv().unwrap();
        assert!(handles[1..].iter().all(|handle| handle.wait().is_ok()));
        open.send(()).unwrap();
        assert!(handles[0].wait().is_ok());
    }
}

#[test]
fn two_threads_can_wait_on_parents_of_one_child() {
    let files = texts(&[("a.node", "a\nc.node"), ("b.node", "b\nc.node"), ("c.node", "c")]);
    for threads in [0, 1, 2] {
        let assets = packed(&files).idle_cache(0).threads(threads).build().unwrap();
        let barrier = Barrier::new(2);
        let wait = |name| {
            barrier.wait();
            assets.load::<Node>(name).wait().unwrap()
        };
        for _ in 0..100 {
            let (a, b) = thread::scope(|scope| {
                let a = scope.spawn(|| wait("a.node"));
                (wait("b.node"), a.join().unwrap())
            });
            assert!(Ref::ptr_eq(&a.children[0], &b.children[0]));
        }
    }
}

#[test]
fn dropping_the_assets_fails_what_is_loading_and_keeps_what_is_held() {
    let (log, (gate, entered, open)) = (Log::default(), Gate::new());
    let files = [texts(&[("held", "held"), ("slow", "gate")]), numbered(100, 0)].concat();
    let assets = packed(&files).state(log.clone()).state(gate).threads(1).build().unwrap();
    let held = assets.load::<Text>("held").wait().unwrap();
    let _slow = assets.load::<Text>("slow");
    entered.recv().unwrap();
    let queued = assets.load_all::<Text>("[0-9]*").unwrap();
    thread::scope(|scope| {
        scope.spawn(move || drop(assets));
        assert!(queued.iter().all(|handle| handle.wait().unwrap_err().kind() == ErrorKind::Closed));
        open.send(()).unwrap();
    });
    assert_eq!((&*held.0, log.take()), ("held", vec!["held".into(), "gate".to_string()]));
}

#[test]
fn nothing_is_leaked_once_the_assets_and_their_handles_are_gone() {
    let state = std::sync::Arc::new(());
    let files = [texts(&[("a.node", "a\nb.node"), ("b.node", "b")]), numbered(500, KIB)].concat();
    for builder in both(&files) {
        let assets = builder.state(state.clone()).build().unwrap();
        let node = assets.load::<Node>("a.node").wait().unwrap();
        let others = (
            assets.load_all::<Bytes>("").unwrap(),
            assets.lazy::<Text>("7"),
            assets.insert("x", Text("x".into())),
        );
        drop((assets, others));
        assert_eq!(node.children[0].label, "b");
        drop(node);
        assert_eq!(std::sync::Arc::strong_count(&state), 1);
    }
}
