//! What many mods cost the game under them.

use anyhow::Result;

use crate::bench::cook::{Settings, pack};
use crate::bench::figure::Figure;
use crate::bench::figure::Target::Within;
use crate::bench::input::Input;
use crate::bench::program::Program;
use crate::bench::trial::{Sample, Trial};
use crate::games::WESNOTH;
use crate::process::output;

const MOUNTS: Program = Program::new("ours", "mounts");

pub(super) fn figures() -> Result<Vec<Figure>> {
    let game = pack(&Input::game(&WESNOTH)?, Settings::Raw);
    let figure = |(job, what)| {
        let (many, one) = (under("200 mounts", 199, job, &game), under("one mount", 0, job, &game));
        Figure::new(format!("wesnoth: {what} under 200 mounts"), &many, Within(2.0), &[one])
    };
    Ok([("lookup", "look up every name"), ("bytes", "load every file")].map(figure).into())
}

fn under(label: &str, mods: usize, job: &'static str, game: &Input) -> Trial {
    let game = game.clone();
    Trial::new(label, &format!("{job} of {}", game.label), move |cache| {
        let mut command = game.names.job(MOUNTS, job, game.ready_in(cache)?)?;
        Sample::parse(&output(command.arg(mods.to_string()))?)
    })
}
