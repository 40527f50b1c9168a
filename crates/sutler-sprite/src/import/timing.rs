//! Rates and durations as files and rules write them.

use std::time::Duration;

use serde::Deserialize;
use sutler_cook::Job;
use sutler_runtime::LoadError;

use crate::animation::DEFAULT_DURATION;

/// The duration of a frame, written as frames a second.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Rate(pub(super) Duration);

/// The duration of a frame, written in milliseconds.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
pub(super) struct Millis(pub(super) Duration);

/// The duration of the frames that have none of their own.
pub(super) fn default_duration(job: &Job<'_>, own: Option<Rate>) -> Result<Duration, LoadError> {
    Ok(own.or(job.setting("fps")?).map_or(DEFAULT_DURATION, |rate| rate.0))
}

fn duration(what: &str, written: f64, seconds: f64) -> Result<Duration, String> {
    if !(written.is_finite() && written > 0.0) {
        Err(format!("{what} must be a finite number above zero, not {written}"))
    } else if !(1e-6..=1e6).contains(&seconds) {
        Err(format!("{what} of {written} is outside a microsecond to a million seconds a frame"))
    } else {
        Ok(Duration::from_secs_f64(seconds))
    }
}

impl TryFrom<f64> for Rate {
    type Error = String;

    fn try_from(fps: f64) -> Result<Self, String> {
        duration("a rate", fps, fps.recip()).map(Self)
    }
}

impl TryFrom<f64> for Millis {
    type Error = String;

    fn try_from(millis: f64) -> Result<Self, String> {
        duration("a duration", millis, millis / 1e3).map(Self)
    }
}
