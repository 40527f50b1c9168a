//! Streaming along a schedule, on a simulated disk.

use std::{ops::Range, time::Duration};

use sutler::{Assets, Bytes, ErrorKind, Lazy, Schedule, Timeline, Use, source::SimulatedDisk};

use crate::fixture::*;

const SIZE: u64 = 64 * KIB;
const FRAME: Duration = Duration::from_millis(100);

/// Files of [`SIZE`], and a cursor that passes one position in each [`FRAME`].
struct Stage {
    assets: Assets,
    disk: SimulatedDisk,
    files: Vec<Lazy<Bytes>>,
    /// What opening the pack has read.
    opening: u64,
}

impl Stage {
    fn new(count: u64, budget: Option<u64>) -> Self {
        let (builder, disk) = on_disk(&numbered(count, SIZE));
        let assets = builder.build().unwrap();
        assets.set_budget(budget.map(|files| files * SIZE + 32 * KIB));
        assets.list("**").unwrap();
        let files = (0..count).map(|number| assets.lazy(number.to_string())).collect();
        Self { opening: disk.stats().bytes, assets, disk, files }
    }

    fn schedule(
        &self,
        length: f64,
        uses: impl IntoIterator<Item = (usize, Range<f64>)>,
    ) -> Schedule {
        Schedule::new(
            length,
            uses.into_iter().map(|(file, during)| Use::new(&self.files[file], during)),
        )
        .unwrap()
    }

    /// A timeline that uses these files one after the other.
    fn timeline(&self, order: impl IntoIterator<Item = usize>) -> Timeline {
        let uses: Vec<_> = order
            .into_iter()
            .zip(0u32..)
            .map(|(file, at)| (file, at.into()..f64::from(at + 1)))
            .collect();
        let mut timeline = Timeline::new(&self.schedule(uses.len() as f64, uses));
        timeline.set_speed(10.0);
        timeline
    }

    fn pass(&self, time: Duration) {
        for _ in 0..time.as_millis() {
            run(&self.assets);
            self.disk.advance(Duration::from_millis(1));
        }
        run(&self.assets);
    }

    /// Plays some frames, and counts the late ones.
    fn play(&self, timeline: &mut Timeline, frames: usize) -> usize {
        let is_late = |_: &usize| {
            let is_late = !timeline.poll().unwrap();
            timeline.wait().unwrap();
            self.pass(FRAME);
            timeline.advance(FRAME);
            is_late
        };
        (0..frames).filter(is_late).count()
    }

    fn resident(&self) -> Vec<usize> {
        (0..self.files.len()).filter(|file| self.files[*file].is_ready()).collect()
    }

    fn reads(&self) -> u64 {
        (self.disk.stats().bytes - self.opening) / SIZE
    }
}

#[test]
fn it_loads_in_the_order_of_first_use_and_not_of_the_pack() {
    let stage = Stage::new(6, None);
    // Each is a batch of its own while the budget has room for only one more.
    let (order, mut timeline) = ([4, 1, 5, 0], stage.timeline([4, 1, 4, 5, 0]));
    timeline.seek(0.0);
    for count in 1..=4 {
        stage.assets.set_budget(count as u64 * SIZE + 32 * KIB);
        stage.pass(FRAME / 4);
        let mut first = order[..count].to_vec();
        first.sort_unstable();
        assert_eq!(stage.resident(), first);
    }
}

#[test]
fn the_window_slides_and_releases_each_file_after_its_last_use() {
    let stage = Stage::new(20, None);
    let mut timeline = stage.timeline((0..20).chain([3]));
    timeline.set_window(4 * SIZE).unwrap();
    timeline.wait().unwrap();
    for at in 0..16 {
        stage.pass(FRAME);
        assert_eq!(stage.resident(), Vec::from_iter(at..at + 4));
        assert_eq!((timeline.claimed_bytes(), used(&stage.assets)), (4 * SIZE, 4 * SIZE));
        timeline.advance(FRAME);
    }
    assert_eq!(stage.play(&mut timeline, 5), 0);
    assert_eq!((stage.resident(), stage.reads()), (vec![], 21));
}

#[test]
fn a_late_file_goes_to_the_front_and_is_read_and_counted_once() {
    let stage = Stage::new(40, None);
    let background: Vec<_> = stage.files.iter().map(Lazy::prefetch).collect();
    let mut timeline = stage.timeline([39]);
    timeline.wait().unwrap();
    assert_eq!(stage.resident(), [39]);
    stage.pass(2 * FRAME);
    assert!(background.iter().all(|file| file.is_ready()));
    assert_eq!((stage.reads(), used(&stage.assets)), (40, 40 * SIZE));
}

#[test]
fn a_deadline_at_risk_is_not_read_in_a_batch_with_the_background() {
    let stage = Stage::new(40, None);
    let _background: Vec<_> = stage.files.iter().map(Lazy::prefetch).collect();
    let mut timeline = stage.timeline([39]);
    timeline.seek(0.0);
    // One seek, and one file.
    stage.pass(Duration::from_millis(10));
    assert_eq!(stage.resident(), [39]);
}

#[test]
fn releasing_one_timeline_takes_nothing_from_another() {
    let stage = Stage::new(5, None);
    let mut timelines = [stage.timeline([0, 1, 2]), stage.timeline([1, 3, 4])];
    for timeline in &mut timelines {
        timeline.set_window(2 * SIZE).unwrap();
        timeline.seek(0.0);
    }
    stage.pass(FRAME);
    assert_eq!((stage.resident(), stage.reads()), (vec![0, 1, 3], 3));
    timelines[0].release();
    assert_eq!(stage.resident(), [1, 3]);
}

#[test]
fn the_cap_pauses_it_and_a_release_resumes_it() {
    let stage = Stage::new(8, Some(4));
    let held = [6, 7].map(|file| stage.files[file].load().wait().unwrap());
    let mut timeline = stage.timeline(0..6);
    timeline.seek(0.0);
    stage.pass(FRAME);
    assert_eq!(stage.resident(), [0, 1, 6, 7]);
    drop(held);
    stage.pass(FRAME);
    assert_eq!(stage.resident(), [0, 1, 2, 3]);
}

#[test]
fn a_loop_larger_than_the_cap_reads_a_third_of_itself_at_most() {
    for (window, budget) in [(Some(32), None), (None, Some(32))] {
        for speed in [10.0, -10.0] {
            let stage = Stage::new(40, budget);
            let mut timeline = stage.timeline(0..40);
            window.into_iter().for_each(|files| timeline.set_window(files * SIZE).unwrap());
            timeline.set_looping(true);
            timeline.set_speed(speed);
            timeline.seek(0.5);
            assert_eq!(stage.play(&mut timeline, 40), 1);
            let first_pass = stage.reads();
            assert_eq!(stage.play(&mut timeline, 120), 0);
            // Eviction of the least recently used reads all 40 in each pass.
            assert!(
                stage.reads() - first_pass <= 40,
                "{} in three passes",
                stage.reads() - first_pass
            );
            assert!(used(&stage.assets) <= 32 * SIZE);
        }
    }
}

#[test]
fn loops_that_share_a_budget_give_up_what_is_needed_farthest_ahead() {
    let stage = Stage::new(40, Some(32));
    let mut timelines = [stage.timeline(0..20), stage.timeline(20..40)];
    timelines.iter_mut().for_each(|timeline| timeline.set_looping(true));
    let mut reads = Vec::new();
    for _ in 0..5 {
        for _ in 0..20 {
            timelines
                .iter_mut()
                .for_each(|timeline| assert!(timeline.poll().unwrap() || reads.is_empty()));
            stage.pass(FRAME);
            timelines.iter_mut().for_each(|timeline| timeline.advance(FRAME));
        }
        reads.push(stage.reads());
    }
    assert!(reads[4] - reads[1] <= 40, "{reads:?}");
}

#[test]
fn a_loop_that_fits_is_read_once_and_comes_back_after_an_eviction() {
    let stage = Stage::new(8, None);
    let mut timeline = stage.timeline(0..8);
    timeline.set_looping(true);
    assert_eq!((stage.play(&mut timeline, 20), stage.reads()), (1, 8));
    stage.assets.set_budget(0);
    stage.assets.set_budget(None);
    assert_eq!(stage.resident(), [0; 0]);
    assert_eq!((stage.play(&mut timeline, 20), stage.reads()), (1, 16));
}

#[test]
fn the_window_follows_seeks_turns_and_changes_of_speed() {
    let stage = Stage::new(60, None);
    let mut timeline = stage.timeline(0..60);
    timeline.set_window(12 * SIZE).unwrap();
    let mut resident_at = |position, speed| {
        timeline.set_speed(speed);
        timeline.seek(position);
        stage.pass(2 * FRAME);
        stage.resident()
    };
    assert_eq!(resident_at(30.5, 2.0), [30, 31, 32]);
    assert_eq!(resident_at(30.5, 5.0), Vec::from_iter(30..=35));
    assert_eq!(resident_at(30.5, 0.0), Vec::from_iter(30..=35));
    assert_eq!(resident_at(30.5, 100.0), Vec::from_iter(30..42));
    assert_eq!(resident_at(30.5, -3.0), [27, 28, 29, 30]);
    assert_eq!(resident_at(1.5, -3.0), [0, 1]);
    assert_eq!(resident_at(900.0, 3.0), [0; 0]);
}

#[test]
fn uses_may_overlap_repeat_and_have_no_length() {
    let stage = Stage::new(4, None);
    let uses = [
        (0, 0.0..1000.0),
        (1, 10.0..20.0),
        (1, 15.0..400.0),
        (2, 500.0..500.0),
        (3, 900.0..1000.0),
    ];
    let mut track = Timeline::new(&stage.schedule(1000.0, uses));
    track.set_window(2 * SIZE).unwrap();
    for (position, resident) in
        [(0.0, [0, 1]), (399.0, [0, 1]), (400.0, [0, 2]), (500.0, [0, 2]), (501.0, [0, 3])]
    {
        track.seek(position);
        stage.pass(FRAME);
        assert_eq!(stage.resident(), resident, "at {position}");
    }
}

#[test]
fn random_moves_always_find_what_is_in_use_and_stay_in_the_window() {
    for seed in 0..100 {
        let (mut rng, stage) = (fastrand::Rng::with_seed(seed), Stage::new(12, Some(12)));
        let random_use = |_| {
            let start = rng.u32(..100);
            (rng.usize(..12), start.into()..f64::from(start + rng.u32(1..6)).min(100.0))
        };
        let uses: Vec<(usize, Range<f64>)> =
            (0..150).map(random_use).take(1 + seed as usize * 2).collect();
        let mut timeline = Timeline::new(&stage.schedule(100.0, uses.clone()));
        let window =
            (1..).map(|files| files * SIZE).find(|it| timeline.set_window(*it).is_ok()).unwrap();
        for _ in 0..50 {
            match rng.u8(..8) {
                0 => timeline.seek(rng.f64() * 120.0 - 10.0),
                1 => timeline.set_speed(rng.i32(-20..20).into()),
                2 => timeline.set_looping(rng.bool()),
                _ => timeline.advance(FRAME),
            }
            timeline.wait().unwrap();
            let mut in_use =
                uses.iter().filter(|(_, during)| during.contains(&timeline.position()));
            assert!(in_use.all(|(file, _)| stage.files[*file].is_ready()), "seed {seed}");
            assert!(timeline.claimed_bytes() <= window, "seed {seed}");
        }
        drop(timeline);
        stage.pass(FRAME);
        stage.assets.unload_unused();
        assert_eq!(used(&stage.assets), 0, "seed {seed}");
    }
}

#[test]
fn what_cannot_fit_or_load_is_an_error() {
    let stage = Stage::new(2, Some(1));
    let mut timeline = Timeline::new(&stage.schedule(9.0, [(0, 0.0..9.0), (1, 4.0..5.0)]));
    let error = timeline.set_window(SIZE).unwrap_err().to_string();
    assert!(error.contains("position 4 takes 128") && error.contains("window is 64"), "{error}");
    assert_eq!(timeline.wait().unwrap_err().kind(), ErrorKind::Budget);

    let missing = Use::new(&stage.assets.lazy::<Bytes>("none"), 0.0..1.0);
    assert_eq!(Schedule::new(1.0, [missing.clone()]).unwrap_err().kind(), ErrorKind::Missing);
    let mut timeline = Timeline::new(&Schedule::new(1.0, [missing.bytes(1)]).unwrap());
    assert_eq!(timeline.wait().unwrap_err().kind(), ErrorKind::Missing);
    assert_eq!(timeline.poll().unwrap_err().kind(), ErrorKind::Missing);
    for (length, during) in [
        (0.0, 0.0..0.0),
        (f64::NAN, 0.0..1.0),
        (2.0, -1.0..1.0),
        (2.0, 1.0..3.0),
        (2.0, f64::NAN..1.0),
    ] {
        assert!(Schedule::new(length, [Use::new(&stage.files[0], during)]).is_err());
    }
}
