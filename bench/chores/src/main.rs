//! The untimed work around a sample: makes inputs and controls the page cache.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};
use harness::{Task, payload};
use memmap2::MmapMut;
use rustix::fs::{Advice, fadvise, syncfs};
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

/// More than any contender needs.
const RECALLED_BYTES: usize = 3 << 30;

fn main() -> Result<()> {
    let task = Task::from_args()?;
    match task.job.as_str() {
        "warm" => prepare(&task, |mut file| io::copy(&mut file, &mut io::sink()).map(drop)),
        "evict" => prepare(&task, |file| Ok(fadvise(file, 0, None, Advice::DontNeed)?)),
        "zip" => zip(&task, CompressionMethod::Stored),
        "deflate" => zip(&task, CompressionMethod::Deflated),
        "generate" => generate(&task),
        "repaint" => repaint(&task.path),
        _ => Err(task.unknown_job()),
    }
}

/// Readies the machine for a sample, calling `action` on the archive or on each named file.
fn prepare(task: &Task, action: impl Fn(File) -> io::Result<()>) -> Result<()> {
    // Dirty pages cannot be evicted, and writing them back would disturb the next sample.
    syncfs(File::open(&task.path)?)?;
    if task.path.is_file() {
        action(File::open(&task.path)?)?;
    } else {
        task.names.iter().try_for_each(|name| action(File::open(task.path.join(name))?))?;
    }
    recall_memory()
}

/// Touches memory and frees it. A virtual machine may give free memory back to its host within
/// seconds, and the next touch then costs ten times as much: without this, a sample's time would
/// depend on how much the one before it had just freed.
fn recall_memory() -> Result<()> {
    let mut memory = MmapMut::map_anon(RECALLED_BYTES)?;
    memory.advise(memmap2::Advice::HugePage)?;
    memory.chunks_mut(4096).for_each(|page| page[0] = 1);
    black_box(memory);
    Ok(())
}

/// Writes a zip of the folder named by the option, or of generated files without one.
fn zip(task: &Task, method: CompressionMethod) -> Result<()> {
    let options = SimpleFileOptions::default().compression_method(method);
    let mut zip = ZipWriter::new(BufWriter::new(File::create(&task.path)?));
    for name in &task.names {
        zip.start_file(name, options)?;
        zip.write_all(&match &task.option {
            Some(folder) => fs::read(Path::new(folder).join(name))?,
            None => payload(name),
        })?;
    }
    Ok(zip.finish()?.flush()?)
}

/// Writes a folder of generated files.
fn generate(task: &Task) -> Result<()> {
    for name in &task.names {
        let path = task.path.join(name);
        fs::create_dir_all(path.parent().context("a name is empty")?)?;
        fs::write(path, payload(name))?;
    }
    Ok(())
}

/// Gives a PNG's first pixel a value that it has not had before, so no cache knows the result.
fn repaint(path: &Path) -> Result<()> {
    let mut image = image::open(path)?.into_rgba8();
    let pixel = &mut image.get_pixel_mut(0, 0).0;
    *pixel = u32::from_le_bytes(*pixel).wrapping_add(1).to_le_bytes();
    Ok(image.save(path)?)
}
