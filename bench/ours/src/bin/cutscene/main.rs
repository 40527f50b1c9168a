//! Streams long animations under a cap.

mod frames;

use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result};
use harness::{Task, digest_bytes, report_checksum, report_time};
use sutler::{Animation, Assets, Late, Player, Texture};

const CAP: u64 = 64 << 20;
/// How many passes over the loop are counted, after the first.
const PASSES: usize = 5;

fn main() -> Result<()> {
    let task = Task::from_args()?;
    match &*task.job {
        "crop" => frames::crop(&task),
        "cook" => frames::cook(&task),
        "play" => play(&task),
        "rush" => rush(&task),
        "loop" => in_a_loop(&task),
        "lru" => least_recently_used(&task),
        _ => Err(task.unknown_job()),
    }
}

fn open(task: &Task) -> Result<Assets> {
    Ok(Assets::builder().mount(&task.path).budget(CAP).build()?)
}

/// A player that has waited for the first frame of the animation that the task's names are.
fn start(assets: &Assets, task: &Task) -> Result<Player> {
    let name = frames::animation_of(&task.names[0])?;
    let mut player = Player::new(assets.load::<Animation>(name).wait()?);
    player.set_late(Late::Wait);
    player.draw()?;
    Ok(player)
}

fn frame_time(player: &Player) -> Duration {
    player.animation().frames()[0].duration
}

/// Shows the next `count` frames, each at its time, and counts those that were not there.
fn keep_time(player: &mut Player, count: usize) -> Result<usize> {
    let (began, step, mut late) = (Instant::now(), frame_time(player), 0);
    for frame in 1..=count as u32 {
        thread::sleep((step * frame).saturating_sub(began.elapsed()));
        player.advance(step);
        if player.draw()?.is_none_or(|shown| shown.is_stale) {
            let behind = began.elapsed().saturating_sub(step * frame);
            eprintln!("frame {frame} is late, and was asked for {behind:.1?} after its time");
            late += 1;
        }
    }
    Ok(late)
}

fn play(task: &Task) -> Result<()> {
    let assets = open(task)?;
    let mut player = start(&assets, task)?;
    player.set_late(Late::KeepLast);
    println!("late {}", keep_time(&mut player, 1999)?);
    println!("peak {}", of_this_process("status", "VmHWM:")? / 1024.0);
    Ok(())
}

fn rush(task: &Task) -> Result<()> {
    let (digests, _assets) = report_time(|| {
        let assets = open(task)?;
        let mut player = start(&assets, task)?;
        let digest = |_| {
            let shown = player.draw()?.context("a frame that was waited for is missing")?;
            let view = assets.view();
            let (texture, _) = shown.images(&view).next().context("a frame is empty")?;
            let row = texture.pixels().chunks(texture.width() as usize * 4).nth(shown.index);
            let digest = digest_bytes(row.context("there are more frames than rows")?);
            drop(view);
            player.advance(frame_time(&player));
            Ok(digest)
        };
        Ok((task.names.iter().map(digest).collect::<Result<Vec<_>>>()?, assets))
    })?;
    report_checksum(digests);
    Ok(())
}

fn in_a_loop(task: &Task) -> Result<()> {
    let assets = open(task)?;
    let mut player = start(&assets, task)?;
    report_later_passes(|| keep_time(&mut player, task.names.len()).map(drop))
}

/// Plain loads, which leave it to the cache of unclaimed resources what stays.
fn least_recently_used(task: &Task) -> Result<()> {
    let assets = open(task)?;
    let show = |name| Ok(assets.load::<Texture>(name).wait().map(drop)?);
    report_later_passes(|| task.names.iter().try_for_each(show))
}

/// Prints the MiB that the kernel has `read` for this process in a pass after the first.
fn report_later_passes(mut pass: impl FnMut() -> Result<()>) -> Result<()> {
    pass()?;
    let before = of_this_process("io", "rchar:")?;
    (0..PASSES).try_for_each(|_| pass())?;
    let bytes = of_this_process("io", "rchar:")? - before;
    println!("read {}", bytes / PASSES as f64 / f64::from(1 << 20));
    Ok(())
}

fn of_this_process(file: &str, key: &str) -> Result<f64> {
    let text = fs::read_to_string(format!("/proc/self/{file}"))?;
    let value = text.lines().find_map(|line| line.strip_prefix(key)).context("no such line")?;
    Ok(value.trim_end_matches("kB").trim().parse()?)
}
