//! What the peers share: the values they load and a way to use every core.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{borrow::Cow, marker::PhantomData, thread};

use anyhow::{Error, Result};
use bevy_asset::{Asset, AssetLoader, LoadContext, io::Reader};
use bevy_reflect::TypePath;
use harness::{Task, digest_bytes, digest_image, report_checksum, report_time};
use image::{DynamicImage, ImageFormat};

/// What a peer makes of a file.
pub trait Value: Asset {
    /// Builds the value, without a copy where the bytes are owned and can be kept.
    fn parse(bytes: Cow<'_, [u8]>) -> Result<Self>
    where
        Self: Sized;

    /// A hash of all the data.
    fn digest(&self) -> u64;
}

/// A file as it is.
#[derive(Asset, TypePath)]
pub struct Bytes(pub Vec<u8>);

impl Value for Bytes {
    fn parse(bytes: Cow<'_, [u8]>) -> Result<Self> {
        Ok(Self(bytes.into_owned()))
    }

    fn digest(&self) -> u64 {
        digest_bytes(&self.0)
    }
}

/// A PNG as RGBA at its own depth, decoded by `image` as in bevy_image and assets_manager.
#[derive(Asset, TypePath)]
pub struct Pixels(DynamicImage);

impl Value for Pixels {
    fn parse(bytes: Cow<'_, [u8]>) -> Result<Self> {
        let image = image::load_from_memory_with_format(&bytes, ImageFormat::Png)?;
        let deep = image.color().bytes_per_pixel() > image.color().channel_count();
        Ok(Self(if deep { image.into_rgba16().into() } else { image.into_rgba8().into() }))
    }

    fn digest(&self) -> u64 {
        digest_image(self.0.width(), self.0.height(), self.0.as_bytes())
    }
}

/// Loads a `V` for bevy_asset.
#[derive(TypePath)]
pub struct Loader<V>(PhantomData<V>);

impl<V> Default for Loader<V> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<V: Value> AssetLoader for Loader<V> {
    type Asset = V;
    type Settings = ();
    type Error = Error;

    async fn load(&self, reader: &mut dyn Reader, (): &(), _: &mut LoadContext<'_>) -> Result<V> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        V::parse(bytes.into())
    }
}

/// The number of threads that each peer is given.
pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

/// Maps `items` on every core. Each thread takes the next item, so none idles before the end.
pub fn in_parallel<I: Sync, T: Send + Sync>(
    items: &[I],
    work: impl Fn(&I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let results: Vec<OnceLock<Result<T>>> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let drain = || {
        loop {
            let index = next.fetch_add(1, Relaxed);
            let Some(item) = items.get(index) else { break };
            results[index].get_or_init(|| work(item));
        }
    };
    thread::scope(|scope| {
        for _ in 1..cores().min(items.len()) {
            scope.spawn(drain);
        }
        drain();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// Does the `bytes` or `pixels` job for a peer that only reads files. `open` is timed too, and
/// gives the function that reads one name.
pub fn load_with<Read>(task: &Task, open: impl FnOnce() -> Result<Read>) -> Result<()>
where
    Read: Fn(&str) -> Result<Vec<u8>> + Sync,
{
    match task.job.as_str() {
        "bytes" => load_as::<Bytes, _>(task, open),
        "pixels" => load_as::<Pixels, _>(task, open),
        _ => Err(task.unknown_job()),
    }
}

fn load_as<V: Value, Read>(task: &Task, open: impl FnOnce() -> Result<Read>) -> Result<()>
where
    Read: Fn(&str) -> Result<Vec<u8>> + Sync,
{
    let (values, _still_open) = report_time(|| {
        let read = open()?;
        Ok((in_parallel(&task.names, |name| V::parse(read(name)?.into()))?, read))
    })?;
    report_checksum(values.iter().map(V::digest));
    Ok(())
}

/// Maps one of the benchmark's input files.
pub fn map(path: &std::path::Path) -> Result<memmap2::Mmap> {
    // SAFETY: the driver changes no input while a contender runs.
    Ok(unsafe { memmap2::Mmap::map(&std::fs::File::open(path)?) }?)
}
