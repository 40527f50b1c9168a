//! Takes the samples in rounds, so that a change in the machine's speed falls on every side alike.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};

use super::figure::Figure;
use super::trial::{PageCache, Sample, Trial};

/// The most samples of a slow trial, and of any trial when cold.
const SLOW_SAMPLES: usize = 3;

#[derive(Default)]
pub(super) struct Samples(BTreeMap<(PageCache, String), Vec<Sample>>);

impl Samples {
    /// Fails after any round in which the sides of a figure loaded different data.
    pub(super) fn take(figures: &[Figure], count: usize) -> Result<Self> {
        let mut samples = Self::default();
        for cache in [PageCache::Warm, PageCache::Cold] {
            let mut seen = BTreeSet::new();
            let mut trials: Vec<&Trial> = figures.iter().flat_map(|f| f.trials(cache)).collect();
            trials.retain(|trial| seen.insert(&trial.id));
            for round in 1..=count {
                if round > SLOW_SAMPLES {
                    trials.retain(|trial| !trial.slow && cache == PageCache::Warm);
                }
                for trial in &trials {
                    let sample = (trial.sample)(cache).with_context(|| trial.id.clone())?;
                    eprintln!("{cache:?} {round}: {} {:.2?}", trial.id, sample.metrics);
                    samples.0.entry((cache, trial.id.clone())).or_default().push(sample);
                }
                figures.iter().try_for_each(|figure| samples.check_agreement(figure, cache))?;
            }
        }
        Ok(samples)
    }

    pub(super) fn median(&self, trial: &Trial, cache: PageCache, metric: &str) -> Result<f64> {
        let values = self.of(trial, cache).iter().map(|sample| sample.get(metric));
        let mut values: Vec<f64> = values.collect::<Result<_>>()?;
        values.sort_by(f64::total_cmp);
        Ok(f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2]))
    }

    fn of(&self, trial: &Trial, cache: PageCache) -> &[Sample] {
        &self.0[&(cache, trial.id.clone())]
    }

    fn check_agreement(&self, figure: &Figure, cache: PageCache) -> Result<()> {
        let mut sides: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for trial in figure.trials(cache) {
            for checksum in self.of(trial, cache).iter().filter_map(|s| s.checksum.as_ref()) {
                sides.entry(checksum).or_default().insert(&trial.label);
            }
        }
        ensure!(sides.len() <= 1, "{}: the checksums differ: {sides:#?}", figure.name);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::{cell::RefCell, rc::Rc};

    use super::*;
    use crate::bench::figure::Target;

    fn comparing(ours: &Trial, peer: Trial) -> Figure {
        Figure::new("figure", ours, Target::Faster(1.0), &[peer])
    }

    #[test]
    fn trials_take_turns_and_a_shared_one_runs_once_a_round() {
        let order = Rc::new(RefCell::new(String::new()));
        let [a, b, c] = ["a", "b", "c"].map(|label| {
            let order = order.clone();
            Trial::new(label, "", move |_| {
                order.borrow_mut().push_str(label);
                Ok(Sample::default())
            })
        });
        Samples::take(&[comparing(&a, b), comparing(&a, c.slow())], 4).unwrap();
        assert_eq!(*order.borrow(), "abcabcabcab");
    }

    #[test]
    fn the_median_ignores_an_outlier() {
        let times = RefCell::new(vec![2.0, 900.0, 1.0]);
        let next = move |_| Ok(Sample::of("ms", times.borrow_mut().remove(0)));
        let trial = Trial::new("ours", "", next);
        let samples = Samples::take(&[comparing(&trial, trial.clone())], 3).unwrap();
        assert_eq!(samples.median(&trial, PageCache::Warm, "ms").unwrap(), 2.0);
    }

    #[test]
    fn sides_that_loaded_different_data_fail_the_run() {
        let [ours, peer] = ["checksum 01", "checksum 02"]
            .map(|report| Trial::new(report, "", move |_| Sample::parse(report)));
        let error = Samples::take(&[comparing(&ours, peer)], 1).err().unwrap();
        assert!(error.to_string().contains("the checksums differ"));
    }
}
