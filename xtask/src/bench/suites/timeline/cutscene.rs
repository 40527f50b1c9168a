//! Long animations that stream under 64 MiB.

use anyhow::{Context, Result};

use crate::bench::figure::Figure;
use crate::bench::figure::Target::{Faster, Within};
use crate::bench::input::Input;
use crate::bench::make::make;
use crate::bench::names::Names;
use crate::bench::program::Program;
use crate::bench::trial::{Sample, Trial};
use crate::games::WESNOTH;
use crate::process::output;

const CUTSCENE: Program = Program::new("ours", "cutscene");
const PNG_FRAMES: Program = Program::new("peers", "png-frames");

pub(super) fn figures() -> Result<Vec<Figure>> {
    let (pngs, pan) = crops("1920x1080", 300)?;
    let played = trial("sutler, pack", CUTSCENE, "play", &pan).slow();
    let frames = Trial::bound("all frames after the first", "late", 1999.0);
    let allowed = Trial::bound("the cap and 24 MiB", "peak", 64.0 + 24.0);
    let rushed = trial("sutler, pack", CUTSCENE, "rush", &pan);
    let decoded = trial("PNGs on every core", PNG_FRAMES, "rush", &pngs);

    // A frame is 1 MiB.
    let (_, too_long) = crops("512x512", 80)?;
    let looped = trial("sutler, timeline", CUTSCENE, "loop", &too_long).slow();
    let cached = trial("least recently used", CUTSCENE, "lru", &too_long).slow();
    Ok(vec![
        Figure::new("1080p at 120 a second: late frames", &played, Within(0.0), &[frames])
            .of("late", "frames"),
        Figure::new("1080p at 120 a second: peak memory", &played, Within(1.0), &[allowed])
            .of("peak", "MiB"),
        Figure::new("1080p as fast as it comes: 300 frames", &rushed, Faster(5.0), &[decoded]),
        Figure::new("a loop 1.25x the cap: read in a pass", &looped, Within(0.333), &[cached])
            .of("read", "MiB"),
    ])
}

/// A folder of `count` frames that pan over Wesnoth's map, and its pack.
fn crops(size: &str, count: usize) -> Result<(Input, Input)> {
    let is_map = |(name, _): &(String, _)| name.ends_with("core/images/maps/background.jpg");
    let (_, map) = Input::game(&WESNOTH)?.files().find(is_map).context("the game has no map")?;
    let label = format!("pan-{size}");
    let names = Names::new(&label, (0..count).map(|number| format!("{size}/{number}.png")))?;

    let frames = names.clone();
    let folder = Input::new(&label, &names, move |folder| {
        let crop = || output(frames.job(CUTSCENE, "crop", folder)?.arg(&map)).map(drop);
        make(folder, &[&frames.file], crop)
    });
    let source = folder.clone();
    let pack = Input::new(&format!("{label}.pack"), &names, move |pack| {
        let (names, folder) = (&source.names, source.ready()?);
        let cook = || output(names.job(CUTSCENE, "cook", pack)?.arg(folder)).map(drop);
        make(pack, &[&CUTSCENE.built()?, folder], cook)
    });
    Ok((folder, pack))
}

fn trial(label: &str, program: Program, job: &'static str, input: &Input) -> Trial {
    let input = input.clone();
    Trial::new(label, &format!("{job} of {}", input.label), move |cache| {
        // Built first, since a build could push the input out of the page cache.
        program.built()?;
        Sample::parse(&output(&mut input.names.job(program, job, input.ready_in(cache)?)?)?)
    })
}
