//! The jobs of the suite `stream`: priorities, budgets and levels.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, anyhow, ensure};
use fastrand::Rng;
use harness::{Task, report_checksum, report_time};
use sutler::source::{FileRanges, MemoryFiles, Pack, SimulatedDisk};
use sutler::{Assets, Bytes, Clock, Cook, ErrorKind, Size, Texture};

use crate::{digest_texture, request, wait};

/// How many resources a sweep asks for ahead of the one that it waits for.
const WINDOW: usize = 512;
const FRAMES_IN_AN_HOUR: u32 = 60 * 60 * 60;

pub(crate) fn urgent(task: &Task) -> Result<()> {
    let (backlog, urgent) = task.backlog_and_urgent()?;
    let assets = Assets::open(&task.path)?;
    let _queued = request::<Texture>(&assets, backlog);
    let (texture, _handle) = report_time(|| {
        let handle = assets.load::<Texture>(urgent);
        Ok((handle.wait()?, handle))
    })?;
    report_checksum([digest_texture(&texture)]);
    Ok(())
}

/// With no workers, so that every load stays queued.
pub(crate) fn queue(task: &Task) -> Result<()> {
    let assets = Assets::builder().mount(&task.path).threads(0).build()?;
    report_time(|| Ok(request::<Texture>(&assets, &task.names))).map(drop)
}

pub(crate) fn reprioritise(task: &Task) -> Result<()> {
    let assets = Assets::builder().mount(&task.path).threads(0).build()?;
    let (handles, mut random) = (request::<Texture>(&assets, &task.names), Rng::with_seed(1));
    report_time(|| {
        handles.iter().for_each(|handle| handle.set_priority(random.i32(-1000..1000)));
        Ok(())
    })
}

/// Opens the task's source, with its option as the budget.
fn open_with_budget(task: &Task) -> Result<Assets> {
    let builder = Assets::builder().mount(&task.path);
    Ok(match &task.option {
        Some(size) => builder.budget(size.parse::<Size>().map_err(|error| anyhow!(error))?.0),
        None => builder,
    }
    .build()?)
}

fn report_peak_memory() -> Result<()> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    println!("peak {}", line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0);
    Ok(())
}

pub(crate) fn sweep(task: &Task) -> Result<()> {
    report_time(|| {
        let assets = open_with_budget(task)?;
        let listed = assets.list("")?;
        ensure!(listed.len() == task.names.len(), "the source has other names than the task");
        let mut rest = listed.iter().map(|listing| assets.prefetch_listed(listing));
        let mut window: VecDeque<_> = rest.by_ref().take(WINDOW).collect();
        while let Some(next) = window.pop_front() {
            next.wait()?;
            window.extend(rest.next());
        }
        Ok(assets)
    })?;
    report_peak_memory()
}

/// Each frame takes two random images, and holds each for between a frame and about nine minutes.
/// When the budget is full of held images, the one that has longest to go is let go early.
pub(crate) fn play(task: &Task) -> Result<()> {
    let (assets, mut random) = (open_with_budget(task)?, Rng::with_seed(1));
    let mut held = BTreeMap::new();
    for frame in 0..FRAMES_IN_AN_HOUR {
        for number in 0..2 {
            let handle = assets.load::<Texture>(&task.names[random.usize(..task.names.len())]);
            while let Err(error) = handle.wait() {
                ensure!(error.kind() == ErrorKind::Budget && held.pop_first().is_some(), error);
            }
            let until = frame + (2f32.powf(random.f32() * 15.0) as u32);
            held.insert((Reverse(until), frame, number), handle);
        }
        while held.last_key_value().is_some_and(|((until, ..), _)| until.0 <= frame) {
            held.pop_last();
        }
        assets.update();
    }
    report_peak_memory()
}

/// Reports how many loads end after their handles are gone, out of 100 that were running.
pub(crate) fn abandon(task: &Task) -> Result<()> {
    let assets = Assets::builder().mount(&task.path).idle_cache(u64::MAX).build()?;
    let mut handles = request::<Texture>(&assets, &task.names);
    handles[100].wait()?;
    // From the back, so that the workers are still busy when the last one goes.
    while handles.pop().is_some() {}
    let before = assets.stats();
    thread::sleep(Duration::from_millis(200));
    let finished = assets.stats().ready - before.ready;
    ensure!(before.ready < task.names.len() / 2, "the load was nearly over");
    println!("finished {}", 100.0 * finished as f64 / before.loading.max(1) as f64);
    Ok(())
}

pub(crate) fn idle_update(task: &Task) -> Result<()> {
    const CALLS: u32 = 1_000_000;
    let assets = Assets::open(&task.path)?;
    let _resident = wait(&request::<Bytes>(&assets, &task.names))?;
    let start = Instant::now();
    (0..CALLS).for_each(|_| assets.update());
    println!("update {}", start.elapsed().as_secs_f64() * 1e9 / f64::from(CALLS));
    Ok(())
}

/// Cooks the images with three levels, and reports the slowest level's time on a simulated disk as a
/// multiple of one seek and one read of its stored bytes.
pub(crate) fn levels(task: &Task) -> Result<()> {
    const SEEK: Duration = Duration::from_millis(8);
    const SPEED: u64 = 100_000_000;
    let mut random = Rng::with_seed(1);
    let pool = random.choose_multiple(&task.names, 2000);
    let levels = ["a", "b", "c"].map(|name| {
        (format!("{name}.level.toml"), random.choose_multiple(pool.iter().copied(), 1000))
    });

    let images = task.names.iter().map(|name| Ok((name, fs::read(task.path.join(name))?)));
    let lists =
        levels.iter().map(|(name, members)| Ok((name, format!("assets = {members:?}").into())));
    let files = images.chain(lists).collect::<Result<MemoryFiles>>()?;
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("levels.pack");
    Cook::new(files, sutler::recipe()).no_cache().write(&path)?;
    let entries = Pack::open(&path)?.entries()?;

    let mut worst = 0f64;
    for (name, members) in &levels {
        let blocks =
            entries.iter().filter(|entry| members.iter().any(|name| *name == entry.name()));
        let blocks =
            blocks.flat_map(|entry| entry.blocks()).map(|block| (block.id, block.stored_len()));
        let bytes: u64 = blocks.collect::<HashMap<_, _>>().values().sum();

        let disk = SimulatedDisk::new(SEEK, SPEED);
        let pack = Pack::lazy(disk.holding(FileRanges::open(&path)?));
        let assets = Assets::builder().mount_source(pack).clock(disk.clone()).threads(0).build()?;
        assets.list("*.level.toml")?;
        let start = disk.now();
        assets.level(name).wait()?;
        let sequential = SEEK.as_secs_f64() + bytes as f64 / SPEED as f64;
        worst = worst.max((disk.now() - start).as_secs_f64() / sequential);
    }
    println!("reads {worst}");
    Ok(())
}
