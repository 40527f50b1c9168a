//! Sutler on a level of a pack that is behind a URL.

use std::{collections::BTreeMap, fs::File, io::Read};

use anyhow::{Context, Result};
use harness::{Task, digest_image, report_checksum, report_time};
use sutler::{Assets, Texture};

fn main() -> Result<()> {
    let task = Task::from_args()?;
    match task.job.as_str() {
        "level" => level(&task),
        "allowance" => allowance(&task),
        _ => Err(task.unknown_job()),
    }
}

fn level(task: &Task) -> Result<()> {
    let (images, _level, _assets) = report_time(|| {
        let assets = Assets::open(&task.path)?;
        let level = assets.level(task.option.as_ref().context("no level is named")?);
        level.wait()?;
        let images = task.names.iter().map(|name| assets.load::<Texture>(name).wait());
        Ok((images.collect::<Result<Vec<_>, _>>()?, level, assets))
    })?;
    report_checksum(images.iter().map(|it| digest_image(it.width(), it.height(), it.pixels())));
    Ok(())
}

/// Prints the `kib` that may be downloaded. A block that members share counts once.
fn allowance(task: &Task) -> Result<()> {
    let (assets, mut stored) = (Assets::open(&task.path)?, BTreeMap::new());
    for name in &task.names {
        stored.extend(assets.entry(name)?.blocks().map(|block| (block.place, block.stored_len())));
    }
    let mut header = [0; 32];
    File::open(&task.path)?.read_exact(&mut header)?;
    let index = u64::from_le_bytes(header[24..].try_into()?);
    println!("kib {}", (1.1 * stored.values().sum::<u64>() as f64 + index as f64) / 1024.0);
    Ok(())
}
