//! A claim about Sutler: what is compared with what, and what would be good enough.

use std::fmt;

use super::trial::{PageCache, Trial};

/// For every metric, less is better.
#[derive(Clone, Copy)]
pub(super) enum Target {
    /// The best peer takes at least this many times as long as Sutler.
    Faster(f64),
    /// Sutler takes at most this many times what the best peer takes.
    Within(f64),
}

impl Target {
    /// The ratio in the direction that the target is stated in.
    pub(super) fn ratio(self, ours: f64, peer: f64) -> f64 {
        match self {
            Self::Faster(_) => peer / ours,
            Self::Within(_) => ours / peer,
        }
    }

    pub(super) fn is_met_by(self, ratio: f64) -> bool {
        match self {
            Self::Faster(least) => ratio >= least,
            Self::Within(most) => ratio <= most,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Faster(least) => write!(f, "{least}x as fast"),
            Self::Within(most) => write!(f, "at most {most}x"),
        }
    }
}

pub(super) struct Figure {
    pub(super) name: String,
    pub(super) target: Target,
    pub(super) ours: Trial,
    /// The best of these is what the target is judged against.
    pub(super) peers: Vec<Trial>,
    /// Measured and shown, but not judged against.
    pub(super) beside: Vec<Trial>,
    pub(super) metric: &'static str,
    pub(super) unit: &'static str,
    pub(super) cold: bool,
}

impl Figure {
    /// A comparison of warm times.
    pub(super) fn new(
        name: impl Into<String>,
        ours: &Trial,
        target: Target,
        peers: &[Trial],
    ) -> Self {
        Self {
            name: name.into(),
            target,
            ours: ours.clone(),
            peers: peers.to_vec(),
            beside: Vec::new(),
            metric: "ms",
            unit: "ms",
            cold: false,
        }
    }

    /// Compares another of the metrics that the trials report.
    pub(super) fn of(self, metric: &'static str, unit: &'static str) -> Self {
        Self { metric, unit, ..self }
    }

    pub(super) fn beside(self, beside: &[Trial]) -> Self {
        Self { beside: beside.to_vec(), ..self }
    }

    /// Also compares with a cold page cache. The target is still judged warm.
    pub(super) fn and_cold(self) -> Self {
        Self { cold: true, ..self }
    }

    /// The trials to sample in this state of the page cache.
    pub(super) fn trials(&self, cache: PageCache) -> Vec<&Trial> {
        let judged = [&self.ours].into_iter().chain(&self.peers);
        match cache {
            PageCache::Warm => judged.chain(&self.beside).collect(),
            PageCache::Cold if self.cold => judged.collect(),
            PageCache::Cold => Vec::new(),
        }
    }
}
