//! Unrolls a clip into the frames of one cycle, and says which is on at any time.

use std::time::Duration;

use sutler_runtime::{Error, Schedule, Use};

use crate::{Animation, Clip, Direction};

/// Times are in nanoseconds, so that no rounding adds up.
#[derive(Debug)]
pub(super) struct Cycle {
    /// Each frame that it shows, after the time when that ends.
    steps: Box<[(u64, usize)]>,
    /// When the clip is over, unless it goes on for ever.
    pub(super) end: Option<u64>,
}

pub(super) fn seconds(nanoseconds: u64) -> f64 {
    Duration::from_nanos(nanoseconds).as_secs_f64()
}

pub(super) fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

impl Cycle {
    pub(super) fn new(animation: &Animation, clip: &Clip) -> Self {
        let mut frames: Vec<_> = clip.frames.iter().map(|frame| *frame as usize).collect();
        if matches!(clip.direction, Direction::Reverse | Direction::PingPongReverse) {
            frames.reverse();
        }
        let count = frames.len();
        let turns =
            matches!(clip.direction, Direction::PingPong | Direction::PingPongReverse) && count > 1;
        if turns {
            frames.extend_from_within(1..count - 1);
            frames[count..].reverse();
        }
        // Two passes share the frame at which they turn.
        let shared = u64::from(turns);
        let total =
            clip.passes.map(|passes| u64::from(passes.get()) * (count as u64 - shared) + shared);
        frames.truncate(total.and_then(|total| total.try_into().ok()).unwrap_or(usize::MAX));

        let steps = frames.into_iter().scan(0u64, |time, frame| {
            *time = time.saturating_add(nanoseconds(animation.frames()[frame].duration));
            Some((*time, frame))
        });
        let mut cycle = Self { steps: steps.collect(), end: None };
        cycle.end = total.map(|total| {
            let (cycles, last) =
                ((total - 1) / cycle.steps.len() as u64, (total - 1) % cycle.steps.len() as u64);
            cycles.saturating_mul(cycle.period()).saturating_add(cycle.steps[last as usize].0)
        });
        cycle
    }

    pub(super) fn period(&self) -> u64 {
        self.steps[self.steps.len() - 1].0
    }

    /// How far into its cycle the clip is at `time`. Once it is over, it stays on its last frame.
    pub(super) fn phase(&self, time: u64) -> u64 {
        self.end.map_or(time, |end| time.min(end - 1)) % self.period()
    }

    pub(super) fn frame(&self, phase: u64) -> usize {
        self.steps[self.steps.partition_point(|(end, _)| *end <= phase)].1
    }

    /// Whether another cycle follows the one that `time` is in, or going backwards comes before it.
    pub(super) fn comes_again(&self, time: u64, is_reversed: bool) -> bool {
        self.end.is_none_or(|end| match is_reversed {
            false => time / self.period() < (end - 1) / self.period(),
            true => time.min(end - 1) >= self.period(),
        })
    }

    /// When each sheet is used, in seconds.
    pub(super) fn schedule(&self, animation: &Animation) -> Result<Schedule, Error> {
        let starts = [0].into_iter().chain(self.steps.iter().map(|(end, _)| *end));
        let uses = starts.zip(&self.steps).flat_map(|(start, &(end, frame))| {
            animation.frames()[frame].images.iter().map(move |image| {
                let sheet = &animation.sheets()[image.sheet];
                Use::new(&sheet.texture, seconds(start)..seconds(end)).bytes(sheet.bytes())
            })
        });
        Schedule::new(seconds(self.period()), uses)
    }
}
