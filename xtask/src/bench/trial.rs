//! One side of a comparison, and what one run of it gives.

use std::collections::BTreeMap;
use std::process::Command;
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Context, Result, bail};

use crate::process::output;

/// Whether the input's data is in memory when a sample starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PageCache {
    Warm,
    Cold,
}

#[derive(Clone)]
pub(super) struct Trial {
    /// Who competes, as shown in a row.
    pub(super) label: String,
    /// Who competes and at what. Trials with one id are run once, however many figures have them.
    pub(super) id: String,
    pub(super) slow: bool,
    pub(super) sample: Rc<dyn Fn(PageCache) -> Result<Sample>>,
}

impl Trial {
    pub(super) fn new(
        label: &str,
        work: &str,
        sample: impl Fn(PageCache) -> Result<Sample> + 'static,
    ) -> Self {
        let id = format!("{label}: {work}");
        Self { label: label.into(), id, slow: false, sample: Rc::new(sample) }
    }

    /// A side that is only a number to stay under.
    pub(super) fn bound(label: &str, metric: &'static str, value: f64) -> Self {
        Self::new(label, &format!("{metric} {value}"), move |_| Ok(Sample::of(metric, value)))
    }

    pub(super) fn labelled(self, label: &str) -> Self {
        Self { label: label.into(), ..self }
    }

    /// Marks a trial that takes so long that it gets fewer samples.
    pub(super) fn slow(self) -> Self {
        Self { slow: true, ..self }
    }
}

#[derive(Debug, Default)]
pub(super) struct Sample {
    pub(super) metrics: BTreeMap<String, f64>,
    pub(super) checksum: Option<String>,
}

impl Sample {
    pub(super) fn of(metric: &str, value: f64) -> Self {
        Self { metrics: [(metric.into(), value)].into(), checksum: None }
    }

    /// The time from a command's start to its exit.
    pub(super) fn time(command: &mut Command) -> Result<Self> {
        let start = Instant::now();
        output(command)?;
        Ok(Self::of("ms", start.elapsed().as_secs_f64() * 1e3))
    }

    /// Reads the `KEY VALUE` lines that a contender prints.
    pub(super) fn parse(report: &str) -> Result<Self> {
        let mut sample = Self::default();
        for line in report.lines() {
            match line.split_once(' ') {
                Some(("checksum", checksum)) => sample.checksum = Some(checksum.into()),
                Some((key, value)) if let Ok(value) = value.parse() => {
                    sample.metrics.insert(key.into(), value);
                }
                _ => bail!("a contender printed {line:?}"),
            }
        }
        Ok(sample)
    }

    pub(super) fn get(&self, metric: &str) -> Result<f64> {
        self.metrics.get(metric).copied().with_context(|| format!("a sample has no {metric:?}"))
    }
}
