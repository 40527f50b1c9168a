//! What a step costs 10,000 players whose animations are resident.

use std::process::Command;

use crate::bench::figure::{Figure, Target::Within};
use crate::bench::program::Program;
use crate::bench::trial::{Sample, Trial};
use crate::process::output;

const CROWD: Program = Program::new("ours", "crowd");

pub(super) fn figures() -> Vec<Figure> {
    let ours = Trial::new("sutler", "10,000 players", |_| {
        Sample::parse(&output(&mut Command::new(CROWD.built()?))?)
    });
    let figure = |what, share, (label, metric, bound), unit| {
        let (name, bound) = (format!("10,000 players: {what}"), Trial::bound(label, metric, bound));
        Figure::new(name, &ours, Within(share), &[bound]).of(metric, unit)
    };
    vec![
        figure("allocations in 600 steps of each", 0.0, ("one", "allocations", 1.0), "calls"),
        figure("waits for the lock meanwhile", 0.0, ("one", "waits", 1.0), "waits"),
        figure("a step", 1.0, ("all in 2 ms", "step", 200.0), "ns"),
    ]
}
