//! The figures of zips: each game's, stored and deflated, and one of a million entries.

use anyhow::Result;

use crate::bench::contender::{ASSETS_MANAGER, MIMALLOC, PHYSFS, SUTLER, SUTLER_RAW, ZIP_CRATE};
use crate::bench::figure::Figure;
use crate::bench::figure::Target::Faster;
use crate::bench::input::Input;
use crate::bench::names::Names;
use crate::games::{SUPERTUXKART, WESNOTH};

pub(super) fn figures() -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for game in [Input::game(&WESNOTH)?, Input::game(&SUPERTUXKART)?] {
        let pngs = Names::new(&format!("{}-png", game.label), game.names.ending_in("png"))?;
        let zips = [("stored", game.zip(), 2.0), ("deflated", game.deflated_zip(), 1.0)];
        for (form, zip, times) in zips {
            let name = |job| format!("{}: {job} from a {form} zip", game.label);
            figures.push(figure(name("bytes"), "bytes", &zip, times));
            figures.push(figure(name("pixels"), "pixels", &zip.only(&pngs), 1.0));
        }
    }
    let names = Names::generated("million", 1_000_000)?;
    let one = Names::new("one-in-a-million", [names.list[500_000].clone()])?;
    let zip = Input::generated_zip("million", &names).only(&one);
    // PhysFS does not open it in nine minutes.
    let peers = [ASSETS_MANAGER, ZIP_CRATE].map(|peer| peer.trial("bytes", &zip));
    let name = "a zip of a million entries: open and read one";
    figures.push(Figure::new(name, &SUTLER_RAW.trial("bytes", &zip), Faster(1.0), &peers));
    Ok(figures)
}

fn figure(name: String, job: &'static str, zip: &Input, times: f64) -> Figure {
    let ours = if job == "bytes" { SUTLER_RAW } else { SUTLER };
    let peers = [ASSETS_MANAGER, PHYSFS, ZIP_CRATE].map(|peer| peer.trial(job, zip));
    let on_mimalloc = [ASSETS_MANAGER, ZIP_CRATE].map(|peer| peer.on(MIMALLOC).trial(job, zip));
    Figure::new(name, &ours.trial(job, zip), Faster(times), &peers).beside(&on_mimalloc)
}
