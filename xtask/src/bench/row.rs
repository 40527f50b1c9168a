//! Judges a figure from its samples, and shows the result as a table or as JSON.

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use super::figure::Figure;
use super::sampling::Samples;
use super::trial::{PageCache, Trial};

pub(super) struct Row<'a> {
    figure: &'a Figure,
    warm: Comparison<'a>,
    cold: Option<Comparison<'a>>,
}

struct Comparison<'a> {
    ours: f64,
    peer: f64,
    peer_label: &'a str,
    ratio: f64,
    medians: Map<String, Value>,
}

impl<'a> Comparison<'a> {
    fn new(figure: &'a Figure, samples: &Samples, cache: PageCache) -> Result<Self> {
        let median = |trial: &'a Trial| -> Result<(&str, f64)> {
            Ok((&trial.label, samples.median(trial, cache, figure.metric)?))
        };
        let (_, ours) = median(&figure.ours)?;
        let peers: Vec<_> = figure.peers.iter().map(median).collect::<Result<_>>()?;
        let best = peers.into_iter().min_by(|a, b| a.1.total_cmp(&b.1));
        let (peer_label, peer) = best.context("a figure has no peer")?;
        let entry = |trial| median(trial).map(|(label, value)| (label.into(), value.into()));
        let medians = figure.trials(cache).into_iter().map(entry).collect::<Result<_>>()?;
        Ok(Self { ours, peer, peer_label, ratio: figure.target.ratio(ours, peer), medians })
    }

    fn to_json(&self) -> Value {
        json!({
            "ours": self.ours,
            "peer": self.peer,
            "peer_name": self.peer_label,
            "ratio": self.ratio,
            "medians": self.medians,
        })
    }

    fn cells(&self, name: &str, unit: &str, target: &str, met: &str) -> [String; 7] {
        let [ours, peer] = [self.ours, self.peer].map(|value| format!("{} {unit}", round(value)));
        let ratio = format!("{}x", round(self.ratio));
        [name, &ours, &peer, self.peer_label, &ratio, target, met].map(str::to_owned)
    }
}

impl<'a> Row<'a> {
    pub(super) fn new(figure: &'a Figure, samples: &Samples) -> Result<Self> {
        let compare = |cache| Comparison::new(figure, samples, cache);
        let cold = figure.cold.then(|| compare(PageCache::Cold)).transpose()?;
        Ok(Self { figure, warm: compare(PageCache::Warm)?, cold })
    }

    fn met(&self) -> bool {
        self.figure.target.is_met_by(self.warm.ratio)
    }

    pub(super) fn to_json(&self) -> Value {
        let mut row = self.warm.to_json();
        row["figure"] = self.figure.name.as_str().into();
        row["unit"] = self.figure.unit.into();
        row["target"] = self.figure.target.to_string().into();
        row["met"] = self.met().into();
        row["cold"] = self.cold.as_ref().map(Comparison::to_json).into();
        row
    }
}

/// A Markdown table, aligned so that it also reads well in a terminal.
pub(super) fn table(rows: &[Row<'_>]) -> String {
    let heading = ["figure", "ours", "best peer or limit", "which is", "ratio", "target", "met"];
    let mut lines = vec![heading.map(str::to_owned), ["---"; 7].map(str::to_owned)];
    for row in rows {
        let Figure { name, unit, target, .. } = row.figure;
        let met = if row.met() { "yes" } else { "NO" };
        lines.push(row.warm.cells(name, unit, &target.to_string(), met));
        lines.extend(row.cold.as_ref().map(|cold| cold.cells("  cold", unit, "", "")));
    }
    let mut table = String::new();
    for line in &lines {
        for (column, cell) in line.iter().enumerate() {
            let width = lines.iter().map(|line| line[column].len()).max().unwrap_or(0);
            table += &format!("| {cell:width$} ");
        }
        table += "|\n";
    }
    table
}

/// At least three significant digits.
fn round(value: f64) -> String {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 4.0) as usize;
    format!("{value:.decimals$}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::figure::Target::{self, Faster, Within};
    use crate::bench::trial::Sample;

    /// Ours takes 10 ms and the best peer 40; cold, each takes 100 ms longer.
    fn judge(target: Target) -> Value {
        let times = [("ours", 10.0), ("slow", 90.0), ("quick", 40.0), ("limit", 1.0)];
        let [ours, slow, quick, limit] = times.map(|(label, ms)| {
            Trial::new(label, "", move |cache| {
                Ok(Sample::of("ms", if cache == PageCache::Cold { ms + 100.0 } else { ms }))
            })
        });
        let figures = [Figure::new("a", &ours, target, &[slow, quick]).beside(&[limit]).and_cold()];
        Row::new(&figures[0], &Samples::take(&figures, 1).unwrap()).unwrap().to_json()
    }

    #[test]
    fn a_row_compares_with_the_best_peer_and_shows_the_rest() {
        let row = judge(Faster(4.0));
        assert_eq!(row["figure"], "a");
        assert_eq!(row["peer_name"], "quick");
        assert_eq!(row["ratio"], 4.0);
        assert_eq!(row["medians"]["limit"], 1.0);
        assert_eq!(row["cold"]["peer"], 140.0);
    }

    #[test]
    fn a_target_is_met_at_its_bound_and_missed_beyond_it() {
        assert_eq!(judge(Faster(4.0))["met"], true);
        assert_eq!(judge(Faster(4.01))["met"], false);
        assert_eq!(judge(Within(0.25))["met"], true);
        assert_eq!(judge(Within(0.24))["met"], false);
    }
}
