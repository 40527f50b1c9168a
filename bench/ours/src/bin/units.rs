//! Holds some animations with all their sheets, or the same frames untrimmed, and prints their memory.
//! Both jobs have the same checksum only if they show the same pixels in as many frames.

use anyhow::{Result, anyhow};
use harness::{Task, digest_bytes, report_checksum};
use sutler::{Animation, Assets, Texture};

fn main() -> Result<()> {
    let task = Task::from_args()?;
    let assets = Assets::builder().mount(&task.path).idle_cache(0).build()?;
    let mut digests = Vec::new();
    let bytes = match &*task.job {
        "animations" => animations(&assets, &task.names, &mut digests)?,
        "frames" => frames(&assets, &task.names, &mut digests)?,
        _ => return Err(task.unknown_job()),
    };
    println!("memory {}", bytes as f64 / f64::from(1 << 20));
    digests.sort_unstable();
    report_checksum(digests);
    Ok(())
}

/// What the budget counts: the tables and the whole pages.
fn animations(assets: &Assets, names: &[String], digests: &mut Vec<u64>) -> Result<u64> {
    let mut held = Vec::new();
    for name in names {
        let animation = assets.load::<Animation>(name).wait()?;
        let sheets = animation.sheets().iter().map(|sheet| sheet.texture.load().wait());
        let sheets = sheets.collect::<Result<Vec<_>, _>>()?;
        let mut canvas = vec![0; (animation.width() * animation.height() * 4) as usize];
        for frame in animation.frames() {
            let composed = animation.compose(frame, |at| Some(&*sheets[at]), &mut canvas);
            composed.map_err(|error| anyhow!("{name}: {error}"))?;
            digests.push(digest_visible(animation.width(), &canvas));
        }
        held.push((animation, sheets));
    }
    Ok(assets.stats().pools[0].used)
}

fn frames(assets: &Assets, names: &[String], digests: &mut Vec<u64>) -> Result<u64> {
    let frame = |name| {
        let texture = assets.load::<Texture>(name).wait()?;
        digests.push(digest_visible(texture.width(), texture.pixels()));
        Ok(texture.pixels().len() as u64)
    };
    names.iter().map(frame).sum()
}

/// Of the places and colours of the pixels that show, whatever the size of the canvas.
fn digest_visible(width: u32, pixels: &[u8]) -> u64 {
    let shown = (0u32..).zip(pixels.as_chunks::<4>().0).filter(|(_, pixel)| pixel[3] != 0);
    let placed =
        |(at, pixel): (u32, &_)| [(at % width).to_le_bytes(), (at / width).to_le_bytes(), *pixel];
    digest_bytes(&shown.flat_map(placed).flatten().collect::<Vec<_>>())
}
