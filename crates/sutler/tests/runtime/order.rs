//! What loads first, and what does not load at all.

use std::time::Duration;

use sutler::{Assets, Handle};

use crate::fixture::*;

/// Assets with no threads over the files `a` to `e`, which are all queued.
fn queued(builder: sutler::Builder) -> (Assets, Log, [Handle<Text>; 5]) {
    let log = Log::default();
    let assets = builder.state(log.clone()).threads(0).build().unwrap();
    let handles = ["a", "b", "c", "d", "e"].map(|name| assets.load(name));
    (assets, log, handles)
}

fn letters() -> Vec<(String, Vec<u8>)> {
    let nodes = [("top.node", "top\nchild.node"), ("child.node", "child")];
    texts(&[&["a", "b", "c", "d", "e"].map(|name| (name, name))[..], &nodes].concat())
}

#[test]
fn waits_come_first_then_deadlines_at_risk_then_priorities() {
    for builder in both(&letters()) {
        let (assets, log, [a, b, c, d, e]) = queued(builder);
        a.set_priority(-1);
        a.set_deadline(Duration::from_secs(3600));
        c.set_priority(5);
        d.set_deadline(Duration::ZERO);
        e.wait().unwrap();
        run(&assets);
        assert_eq!(log.take(), ["e", "d", "c", "b", "a"]);
        assert!(b.is_ready());
    }
}

#[test]
fn a_priority_falls_when_the_handle_that_raised_it_goes() {
    let (assets, log, [.., d, e]) = queued(packed(&letters()));
    let keen = e.clone();
    keen.set_priority(9);
    d.set_priority(1);
    drop(keen);
    run(&assets);
    assert_eq!(log.take()[0], "d");
}

#[test]
fn urgency_passes_down_to_needs() {
    for builder in both(&letters()) {
        let (assets, log, letters) = queued(builder);
        letters.iter().for_each(|letter| letter.set_priority(1));
        assets.load::<Node>("top.node").wait().unwrap();
        assert_eq!(log.take(), ["child", "top"]);
    }
}

#[test]
fn dropping_the_last_handle_cancels_a_load_that_has_not_started() {
    for builder in both(&texts(&[("0", "gate"), ("1", "1"), ("2", "2"), ("3", "3")])) {
        let (log, (gate, entered, open)) = (Log::default(), Gate::new());
        let assets = builder.state(log.clone()).state(gate).threads(1).build().unwrap();
        let mut handles = assets.load_all::<Text>("").unwrap();
        entered.recv().unwrap();
        let last = handles.pop().unwrap();
        drop(handles);
        open.send(()).unwrap();
        last.wait().unwrap();
        assert_eq!(log.take(), ["gate", "3"]);
    }
}

#[test]
fn neighbours_are_read_together_whatever_order_they_were_asked_in() {
    let (builder, disk) = on_disk(&numbered(200, KIB));
    let assets = builder.build().unwrap();
    assets.list("").unwrap();
    let before = disk.stats().reads;
    let mut names: Vec<_> = (0..200).map(|number| number.to_string()).collect();
    fastrand::Rng::with_seed(1).shuffle(&mut names);
    let handles: Vec<_> = names.iter().map(|name| assets.load::<sutler::Bytes>(name)).collect();
    while ready(&handles) < 200 {
        run(&assets);
        disk.advance(Duration::from_millis(1));
    }
    assert_eq!(disk.stats().reads - before, 1);
    assert_eq!(assets.request_order(), names);
}

#[test]
fn a_deadline_that_was_at_risk_and_then_was_not_is_still_kept() {
    let clock = sutler::source::SimulatedDisk::new(Duration::ZERO, 1);
    let files = [letters(), numbered(2000, 0)].concat();
    let (assets, log, [.., e]) = queued(packed(&files).clock(clock.clone()));
    let burst = assets.load_all::<Text>("[0-9]*").unwrap();
    assets.update_for(Duration::ZERO);
    e.set_deadline(Duration::from_secs(1));
    drop(burst);
    let other = assets.load::<Text>("absent");
    assert!(other.wait().is_err());
    e.set_priority(-1);
    clock.advance(Duration::from_millis(990));
    run(&assets);
    assert_eq!(log.take().into_iter().find(|text| !text.is_empty()).unwrap(), "e");
}
