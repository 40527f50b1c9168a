//! Unrolls a clip into the frames of one cycle, and says which is on at any time.

use std::{ops::Range, time::Duration};

use sutler_runtime::{Error, Schedule, Use};

use crate::{Animation, Clip, Direction};

/// Times are in nanoseconds, so that no rounding adds up.
#[derive(Debug)]
pub(super) struct Cycle {
    /// Each frame that it shows, after the time when that ends.
    steps: Box<[(u64, usize)]>,
    /// When the last of them ends.
    pub(super) period: u64,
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
        let steps: Box<[_]> = steps.collect();
        let (count, period) = (steps.len() as u64, steps[steps.len() - 1].0);
        let end = total.map(|total| {
            let (cycles, last) = ((total - 1) / count, (total - 1) % count);
            cycles.saturating_mul(period).saturating_add(steps[last as usize].0)
        });
        Self { steps, period, end }
    }

    /// The first moment of the clip, or going backwards its last.
    pub(super) fn start(&self, is_reversed: bool) -> Duration {
        Duration::from_nanos(if is_reversed { self.end.unwrap_or(self.period) - 1 } else { 0 })
    }

    /// How far into its cycle the clip is at `time`. Once it is over, it stays on its last frame.
    pub(super) fn phase(&self, time: u64) -> u64 {
        self.end.map_or(time, |end| time.min(end - 1)) % self.period
    }

    /// The frame at `phase`, and the phases for which it stays on.
    pub(super) fn frame(&self, phase: u64) -> (usize, Range<u64>) {
        let (before, rest) =
            self.steps.split_at(self.steps.partition_point(|(end, _)| *end <= phase));
        let (end, frame) = rest[0];
        (frame, before.last().map_or(0, |(start, _)| *start)..end)
    }

    /// Whether another cycle follows the one that `time` is in, or going backwards comes before it.
    pub(super) fn comes_again(&self, time: u64, is_reversed: bool) -> bool {
        self.end.is_none_or(|end| match is_reversed {
            false => time / self.period < (end - 1) / self.period,
            true => time.min(end - 1) >= self.period,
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
        Schedule::new(seconds(self.period), uses)
    }
}
