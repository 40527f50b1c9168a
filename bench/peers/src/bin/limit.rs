//! What the machine can do with no library in the way: no names, handles or bookkeeping.

use std::fs::{self, File};
use std::io::Cursor;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, Result};
use harness::{Task, digest_bytes, report_checksum, report_time};
use memmap2::{Advice, MmapMut};
use peers::in_parallel;

fn main() -> Result<()> {
    let task = Task::from_args()?;
    match task.job.as_str() {
        "read" => read(&task),
        "map" => map(&task),
        "stat" => report_time(|| stat(&task.path)),
        "copy" => copy(&task.path),
        _ => Err(task.unknown_job()),
    }
}

/// Where each name lies in a stored zip. Found before the clock starts: a flat index costs nothing.
fn ranges(task: &Task) -> Result<Vec<Range<usize>>> {
    let mut archive = zip::ZipArchive::new(Cursor::new(peers::map(&task.path)?))?;
    let range_of = |name: &String| {
        let file = archive.by_name(name)?;
        let start = file.data_start().context("the entry has no data")? as usize;
        Ok(start..start + file.size() as usize)
    };
    task.names.iter().map(range_of).collect()
}

/// Reads each file into huge pages with one positional read, and hashes it.
fn read(task: &Task) -> Result<()> {
    let ranges = ranges(task)?;
    let mut memory = MmapMut::map_anon(ranges.iter().map(Range::len).sum())?;
    memory.advise(Advice::HugePage)?;
    let mut rest = &mut memory[..];
    let reads: Vec<_> = ranges
        .iter()
        .filter_map(|range| Some((range.start, Mutex::new(rest.split_off_mut(..range.len())?))))
        .collect();
    report_checksum(report_time(|| {
        let file = File::open(&task.path)?;
        in_parallel(&reads, |(offset, buffer)| {
            let mut buffer = buffer.lock().expect("each buffer is locked once");
            file.read_exact_at(&mut buffer, *offset as u64)?;
            Ok(digest_bytes(&buffer))
        })
    })?);
    Ok(())
}

/// Hashes each file where it lies in a mapping.
fn map(task: &Task) -> Result<()> {
    let ranges = ranges(task)?;
    let mapped = peers::map(&task.path)?;
    let hash = |range: &Range<usize>| Ok(digest_bytes(&mapped[range.clone()]));
    report_checksum(report_time(|| in_parallel(&ranges, hash))?);
    Ok(())
}

/// Walks a folder and stats everything in it.
fn stat(folder: &Path) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.metadata()?.is_dir() {
            stat(&entry.path())?;
        }
    }
    Ok(())
}

/// Copies a file and syncs the copy.
fn copy(path: &Path) -> Result<()> {
    let copy = path.with_extension("copy");
    report_time(|| {
        fs::copy(path, &copy)?;
        Ok(File::open(&copy)?.sync_all()?)
    })?;
    Ok(fs::remove_file(copy)?)
}
