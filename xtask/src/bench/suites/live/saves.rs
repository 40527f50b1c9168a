//! What a save costs, among few blocks and among many.

use std::process::Command;

use anyhow::Result;

use crate::bench::figure::Figure;
use crate::bench::figure::Target::Within;
use crate::bench::program::Program;
use crate::bench::trial::{Sample, Trial};
use crate::process::output;

const SAVES: Program = Program::new("ours", "saves");

pub(super) fn figures() -> Result<Vec<Figure>> {
    let (many, few) = (among("among 100,000", 100_000), [among("among 1,000", 1_000)]);
    let figure = |what, most| {
        Figure::new(format!("save 100 of 100,000 blocks, {what}"), &many, Within(most), &few)
    };
    Ok(vec![
        figure("time to a file", 2.0),
        figure("time to memory", 2.0).of("memory", "µs"),
        figure("size", 1.1).of("size", "B"),
    ])
}

fn among(label: &str, count: usize) -> Trial {
    Trial::new(label, "save 100 blocks", move |_| {
        Sample::parse(&output(Command::new(SAVES.built()?).arg(count.to_string()))?)
    })
}
