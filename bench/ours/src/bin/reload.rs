//! Sutler with hot reloading, on a folder.

use std::sync::mpsc;

use anyhow::{Context, Result};
use harness::{Artist, Task, digest_image, heap_bytes, report_reads};
use sutler::{Assets, Bytes, Handle, Resource, Texture};

fn main() -> Result<()> {
    let task = Task::from_args()?;
    match task.job.as_str() {
        "delay" => delay(&task),
        "reads" => reads(&task),
        "memory" => memory(&task),
        _ => Err(task.unknown_job()),
    }
}

fn watched(task: &Task) -> Result<Assets> {
    let assets = Assets::open(&task.path)?;
    assets.watch()?;
    Ok(assets)
}

fn hold<T: Resource>(assets: &Assets, names: &[String]) -> Result<Vec<Handle<T>>> {
    let handles: Vec<_> = names.iter().map(|name| assets.load(name)).collect();
    handles.iter().try_for_each(|handle| handle.wait().map(drop))?;
    Ok(handles)
}

fn digest(handle: &Handle<Texture>) -> u64 {
    handle.get().map_or(0, |it| digest_image(it.width(), it.height(), it.pixels()))
}

fn delay(task: &Task) -> Result<()> {
    let (artist, names) = Artist::new(task)?;
    let assets = watched(task)?;
    let handles = hold(&assets, names)?;
    artist.report_delay(|| {
        assets.update();
        digest(&handles[0])
    })
}

/// The option `off` leaves reloading off.
fn reads(task: &Task) -> Result<()> {
    let assets = if task.option.is_some() { Assets::open(&task.path)? } else { watched(task)? };
    let (names, handles) = (&task.names, hold::<Bytes>(&assets, &task.names)?);
    report_reads("get", names, |index| Some(handles[index].get()?.len()))?;
    let view = assets.view();
    report_reads("view", names, |index| Some(view.get(&handles[index])?.len()))?;
    report_reads("find", names, |index| Some(view.find::<Bytes>(&names[index])?.len()))
}

/// Prints the `kB` in use after as many reloads as the option says.
fn memory(task: &Task) -> Result<()> {
    let count: usize = task.option.as_deref().context("how many reloads?")?.parse()?;
    let (artist, names) = Artist::new(task)?;
    let (told, notices) = mpsc::sync_channel(1);
    let before = heap_bytes();
    let assets = watched(task)?;
    assets.listen(move |_| _ = told.send(()));
    let handles = hold(&assets, &names[..1])?;
    for number in 0..count {
        let old = digest(&handles[0]);
        artist.save(number)?;
        while digest(&handles[0]) == old {
            notices.recv()?;
            assets.finish_reloads();
        }
    }
    assets.update();
    println!("kB {}", (heap_bytes() - before + assets.pool("main").used() as usize) as f64 / 1e3);
    Ok(())
}
