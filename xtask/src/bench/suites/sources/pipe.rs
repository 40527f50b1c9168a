//! A whole game's pack through a real pipe.

use anyhow::Result;

use crate::bench::cook::{Settings, pack};
use crate::bench::figure::Figure;
use crate::bench::figure::Target::Within;
use crate::bench::input::Input;
use crate::bench::program::Program;
use crate::bench::trial::{Sample, Trial};
use crate::games::{SUPERTUXKART, WESNOTH};
use crate::process::output;

const PIPE: Program = Program::new("ours", "pipe");

pub(super) fn figures() -> Result<Vec<Figure>> {
    Ok([Input::game(&WESNOTH)?, Input::game(&SUPERTUXKART)?].iter().flat_map(of_game).collect())
}

fn of_game(game: &Input) -> [Figure; 2] {
    let pack = pack(game, Settings::Default);
    let ours = trial("sutler, pipe", "pipe", &pack);
    let limit = trial("the file, and draining the pipe", "file-and-drain", &pack);
    let early = Trial::bound("5% of the pack", "arrived", 5.0);
    let name = |what| format!("{}: through a pipe, {what}", game.label);
    [
        Figure::new(name("arrived by the first resource"), &ours, Within(1.0), &[early])
            .of("arrived", "%"),
        Figure::new(name("everything"), &ours, Within(1.2), &[limit]),
    ]
}

fn trial(label: &str, job: &'static str, pack: &Input) -> Trial {
    let input = pack.clone();
    Trial::new(label, &pack.label, move |cache| {
        PIPE.built()?;
        Sample::parse(&output(&mut input.names.job(PIPE, job, input.ready_in(cache)?)?)?)
    })
}
