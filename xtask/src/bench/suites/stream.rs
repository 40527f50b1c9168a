//! Suite `stream`: getting the right resource first while many others are loading.

use std::fs;

use anyhow::{Context, Result};

use crate::bench::contender::{BEVY, BEVY_BLOCKING, MIMALLOC, SUTLER};
use crate::bench::cook::{Settings, pack};
use crate::bench::figure::{Figure, Target::Faster};
use crate::bench::input::Input;
use crate::bench::names::Names;
use crate::games::WESNOTH;

const BACKLOG: usize = 10_000;

pub(super) fn figures() -> Result<Vec<Figure>> {
    let game = Input::game(&WESNOTH)?;
    Ok(vec![urgent_image(&game)?])
}

fn urgent_image(game: &Input) -> Result<Figure> {
    let names = backlog_and_urgent(game)?;
    let folder = game.only(&names);
    let bevy = |on| [BEVY, BEVY_BLOCKING].map(|bevy| bevy.on(on).trial("urgent", &folder));
    let ours = SUTLER.trial("urgent", &pack(game, Settings::Default).only(&names));
    Ok(Figure::new("wesnoth: an urgent image behind 10,000", &ours, Faster(500.0), &bevy(None))
        .beside(&[&bevy(MIMALLOC)[..], &[SUTLER.trial("urgent", &folder)]].concat()))
}

/// The first PNGs, then one of 72 x 72 that is a copy of none of them and so cannot be shared.
fn backlog_and_urgent(game: &Input) -> Result<Names> {
    let folder = game.ready()?;
    let mut pngs = game.names.ending_in("png");
    let backlog: Vec<String> = pngs.by_ref().take(BACKLOG).collect();
    let queued = backlog.iter().map(|name| fs::read(folder.join(name)));
    let queued: Vec<Vec<u8>> = queued.collect::<Result<_, _>>()?;
    // The width and the height in a PNG's header.
    let is_tile = |png: &[u8]| png.get(16..24) == Some(&[0, 0, 0, 72, 0, 0, 0, 72]);
    let suits = |name: &String| {
        fs::read(folder.join(name)).is_ok_and(|png| is_tile(&png) && !queued.contains(&png))
    };
    let urgent = pngs.find(suits).context("the game has no 72 x 72 image left")?;
    Names::new("wesnoth-urgent", backlog.into_iter().chain([urgent]))
}
