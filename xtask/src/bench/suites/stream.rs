//! Suite `stream`: getting the right resource first, and staying inside a budget.

use std::fs;

use anyhow::{Context, Result};

use crate::bench::contender::{BEVY, BEVY_BLOCKING, Contender, MIMALLOC, SUTLER};
use crate::bench::cook::{Settings, pack};
use crate::bench::figure::Figure;
use crate::bench::figure::Target::{Faster, Within};
use crate::bench::input::Input;
use crate::bench::names::Names;
use crate::bench::trial::Trial;
use crate::games::{SUPERTUXKART, WESNOTH};

const BACKLOG: usize = 10_000;
/// How far a process may be above its budget, in MiB.
const MARGIN: f64 = 24.0;

/// Sutler under a budget, and that budget in MiB.
type Budgeted = (Contender, f64);
const IN_48_MIB: Budgeted = (Contender::budgeted("sutler in 48 MiB", "48MiB"), 48.0);
const IN_96_MIB: Budgeted = (Contender::budgeted("sutler in 96 MiB", "96MiB"), 96.0);

pub(super) fn figures() -> Result<Vec<Figure>> {
    let [wesnoth, kart] = [Input::game(&WESNOTH)?, Input::game(&SUPERTUXKART)?];
    let pngs = Names::new("wesnoth-png", wesnoth.names.ending_in("png"))?;
    let images = pack(&wesnoth, Settings::Default).only(&pngs);

    let mut figures = vec![urgent_image(&wesnoth)?, priorities(&images)?];
    figures.extend(sweeps(&wesnoth, IN_48_MIB).into_iter().chain(sweeps(&kart, IN_96_MIB)));
    let play = IN_48_MIB.0.trial("play", &images).slow();
    let (abandon, running) =
        (SUTLER.trial("abandon", &images), Trial::bound("those running", "finished", 100.0));
    let levels = SUTLER.trial("levels", &wesnoth.only(&pngs)).slow();
    let one_read = Trial::bound("one sequential read", "reads", 1.0);
    figures.extend([
        peak_memory("wesnoth: an hour of play, peak memory".into(), &play, IN_48_MIB),
        Figure::new(
            "wesnoth: loads that finish once all handles are dropped",
            &abandon,
            Within(1.0),
            &[running],
        )
        .of("finished", "%"),
        idle_update()?,
        Figure::new(
            "wesnoth: the slowest of three levels on a slow disk",
            &levels,
            Within(1.5),
            &[one_read],
        )
        .of("reads", "reads"),
    ]);
    Ok(figures)
}

fn priorities(images: &Input) -> Result<Figure> {
    let queued =
        images.only(&Names::new("wesnoth-queued", images.names.list[..BACKLOG].iter().cloned())?);
    let loads = SUTLER.trial("queue", &queued).labelled("10,000 calls of load");
    Ok(Figure::new(
        "wesnoth: change 10,000 priorities",
        &SUTLER.trial("reprioritise", &queued),
        Within(1.0),
        &[loads],
    ))
}

fn sweeps(game: &Input, budgeted: Budgeted) -> Vec<Figure> {
    let of = |(form, input): (&str, Input)| {
        let name =
            |what| format!("{}: sweep of the {form} in {} MiB, {what}", game.label, budgeted.1);
        let (ours, free) = (
            budgeted.0.trial("sweep", &input),
            SUTLER.trial("sweep", &input).labelled("no budget"),
        );
        [
            peak_memory(name("peak memory"), &ours, budgeted),
            Figure::new(name("speed"), &ours, Faster(0.8), &[free]),
        ]
    };
    [("pack", pack(game, Settings::Default)), ("folder", game.clone())]
        .into_iter()
        .flat_map(of)
        .collect()
}

fn peak_memory(name: String, ours: &Trial, (_, budget): Budgeted) -> Figure {
    let allowed = Trial::bound("the budget and 24 MiB", "peak", budget + MARGIN);
    Figure::new(name, ours, Within(1.0), &[allowed]).of("peak", "MiB")
}

fn idle_update() -> Result<Figure> {
    let many = Input::generated_pack("resident", &Names::generated("resident", 100_000)?);
    let few = SUTLER
        .trial("update", &many.only(&Names::generated("resident-few", 100)?))
        .labelled("100 resident");
    Ok(Figure::new(
        "update with 100,000 resident",
        &SUTLER.trial("update", &many),
        Within(2.0),
        &[few],
    )
    .of("update", "ns"))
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
