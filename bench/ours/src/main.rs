//! Sutler on a folder or a pack, through its public API and with its default settings.

mod stream;

use anyhow::Result;
use harness::{
    Task, digest_bytes, digest_image, heap_bytes, payload, report_checksum, report_overhead,
    report_reads, report_time,
};
use sutler::{Assets, Bytes, Cook, Handle, Ref, Resource, Texture, source::MemoryFiles};

fn main() -> Result<()> {
    let task = Task::from_args()?;
    match task.job.as_str() {
        "bytes" => load::<Bytes>(&task, |bytes| digest_bytes(bytes)),
        "pixels" => load(&task, digest_texture),
        "handles" => handles(&task),
        "urgent" => stream::urgent(&task),
        "queue" => stream::queue(&task),
        "reprioritise" => stream::reprioritise(&task),
        "sweep" => stream::sweep(&task),
        "play" => stream::play(&task),
        "abandon" => stream::abandon(&task),
        "update" => stream::idle_update(&task),
        "levels" => stream::levels(&task),
        "generate" => generate(&task),
        _ => Err(task.unknown_job()),
    }
}

fn digest_texture(texture: &Texture) -> u64 {
    digest_image(texture.width(), texture.height(), texture.pixels())
}

fn request<T: Resource>(assets: &Assets, names: &[String]) -> Vec<Handle<T>> {
    names.iter().map(|name| assets.load(name)).collect()
}

fn wait<T: Resource>(handles: &[Handle<T>]) -> Result<Vec<Ref<T>>> {
    handles.iter().map(|handle| Ok(handle.wait()?)).collect()
}

fn load<T: Resource>(task: &Task, digest: fn(&T) -> u64) -> Result<()> {
    let (values, _handles, _assets) = report_time(|| {
        let assets = Assets::open(&task.path)?;
        let handles = request::<T>(&assets, &task.names);
        Ok((wait(&handles)?, handles, assets))
    })?;
    report_checksum(values.iter().map(|value| digest(value)));
    Ok(())
}

fn handles(task: &Task) -> Result<()> {
    let names = &task.names;
    let before = heap_bytes();
    let assets = Assets::open(&task.path)?;
    let handles = request::<Bytes>(&assets, names);
    report_checksum(wait(&handles)?.iter().map(|bytes| digest_bytes(bytes)));
    report_overhead(heap_bytes() - before + assets.pool("main").used() as usize, names, &handles);

    let view = assets.view();
    report_reads("get", names, |index| Some(view.get(&handles[index])?.len()))?;
    report_reads("find", names, |index| Some(view.find::<Bytes>(&names[index])?.len()))
}

/// Writes a pack of generated files that never exist on disk.
fn generate(task: &Task) -> Result<()> {
    let files: MemoryFiles = task.names.iter().map(|name| (name.clone(), payload(name))).collect();
    Cook::new(files, sutler::recipe()).no_cache().write(&task.path)?;
    Ok(())
}
