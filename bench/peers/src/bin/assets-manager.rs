//! assets_manager on a folder or a mapped zip, with hot reloading compiled out.

use std::path::Path;

use anyhow::Result;
use assets_manager::source::{FileContent, FileSystem, Source, Zip};
use assets_manager::{Asset, AssetCache, BoxedError, Handle, SharedString};
use harness::{Task, heap_bytes, report_checksum, report_overhead, report_reads, report_time};
use peers::{Bytes, Pixels, Value, in_parallel};

fn main() -> Result<()> {
    let task = Task::from_args()?;
    let ids: Vec<String> = task.names.iter().map(|name| id_of(name)).collect();
    match task.job.as_str() {
        "bytes" => load::<Bytes>(&task, &ids),
        "pixels" => load::<Pixels>(&task, &ids),
        "handles" => handles(&task, &ids),
        _ => Err(task.unknown_job()),
    }
}

/// `units/elf.png` becomes `units.elf|png`. The library's own ids have no extension, which could
/// not tell apart files that differ only in theirs.
fn id_of(name: &str) -> String {
    let (stem, extension) = name.split_once('.').unwrap_or((name, ""));
    format!("{}|{extension}", stem.replace('/', "."))
}

struct Loaded<V>(V);

impl<V: Value> Asset for Loaded<V> {
    const HOT_RELOADED: bool = false;

    fn load(cache: &AssetCache, id: &SharedString) -> Result<Self, BoxedError> {
        let (stem, extension) = id.split_once('|').ok_or("the id has no extension")?;
        let value = match cache.source().read(stem, extension)? {
            FileContent::Buffer(bytes) => V::parse(bytes.into()),
            content => V::parse(content.as_ref().into()),
        };
        Ok(Self(value?))
    }
}

fn open(path: &Path) -> Result<AssetCache> {
    Ok(if path.is_dir() {
        AssetCache::without_hot_reloading(FileSystem::new(path)?)
    } else {
        AssetCache::without_hot_reloading(Zip::from_bytes(peers::map(path)?)?)
    })
}

fn load_all<'a, V: Value>(
    cache: &'a AssetCache,
    ids: &[String],
) -> Result<Vec<&'a Handle<Loaded<V>>>> {
    in_parallel(ids, |id| Ok(cache.load(id)?))
}

fn report_loaded<V: Value>(handles: &[&Handle<Loaded<V>>]) {
    report_checksum(handles.iter().map(|handle| handle.read().0.digest()));
}

fn load<V: Value>(task: &Task, ids: &[String]) -> Result<()> {
    let handles = report_time(|| load_all::<V>(Box::leak(Box::new(open(&task.path)?)), ids))?;
    report_loaded(&handles);
    Ok(())
}

fn handles(task: &Task, ids: &[String]) -> Result<()> {
    let before = heap_bytes();
    let cache = open(&task.path)?;
    let handles = load_all::<Bytes>(&cache, ids)?;
    report_overhead(heap_bytes() - before, &task.names, &handles);

    let length = |handle: &Handle<Loaded<Bytes>>| handle.read().0.0.len();
    report_reads("get", &task.names, |index| Some(length(handles[index])))?;
    report_reads("find", &task.names, |index| cache.get(&ids[index]).map(length))?;
    report_loaded(&handles);
    Ok(())
}
