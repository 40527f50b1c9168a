//! Reads and decodes the image files that a file names, on all cores and a few at a time.

use std::{num::NonZero, panic, thread};

use sutler_cook::Job;
use sutler_runtime::LoadError;
use sutler_texture::{EncodedImage, Format, Rect, Region};

use super::limits::Limits;

/// The area that is decoded at once, unless one image has more: for a pack, and in a running game.
const PACK_BATCH: u64 = 64 << 20;
const GAME_BATCH: u64 = 4 << 20;
/// The area that makes up for starting a thread.
const THREAD_AREA: u64 = 1 << 18;

pub(super) struct Picture {
    pub(super) rect: Rect,
    /// What is inside its transparent border.
    pub(super) shown: Option<Rect>,
    pub(super) is_rgba8: bool,
    /// RGBA8, or nothing if they were not wanted.
    pub(super) pixels: Vec<u8>,
}

impl Picture {
    /// `wants` says whether the pixels are wanted of a picture that shows this much.
    fn decode(
        file: &[u8],
        max_pixels: u64,
        wants: impl Fn(Rect) -> bool,
    ) -> Result<Self, LoadError> {
        let image = EncodedImage::new(file, max_pixels)?;
        let (rect, is_rgba8) = (image.rect(), image.format() == Format::Rgba8);
        if !wants(rect)
            && let shown = image.trimmed_rect()?
            && !shown.is_some_and(wants)
        {
            return Ok(Self { rect, shown, is_rgba8, pixels: Vec::new() });
        }
        let pixels = image.to_rgba8()?;
        let shown = Region::new(rect.width, &pixels).trimmed().map(Region::rect);
        Ok(Self { rect, shown, is_rgba8, pixels })
    }

    /// A part of the picture, whose file is called `name`.
    pub(super) fn crop(&self, name: &str, part: Rect) -> Result<Region<'_>, LoadError> {
        Region::new(self.rect.width, &self.pixels).crop(part).ok_or_else(|| {
            let (Rect { x, y, width, height }, whole) = (part, self.rect);
            let image = format!("\"{name}\", which is {} x {}", whole.width, whole.height);
            format!("its {width} x {height} pixels at {x}, {y} reach outside {image}").into()
        })
    }
}

fn in_image(reference: &str) -> impl Fn(LoadError) -> LoadError {
    move |error| error.context(format!("its image \"{}\"", reference.trim_start_matches('/')))
}

pub(super) fn decode_one(job: &Job<'_>, limits: &Limits, name: &str) -> Result<Picture, LoadError> {
    let picture =
        Picture::decode(&job.read(name)?, limits.pixels, |_| true).map_err(in_image(name))?;
    limits.draw(picture.rect.area())?;
    Ok(picture)
}

/// Gives each of the files to `take`, with its index. `wants` is as for [`Picture::decode`].
pub(super) fn decode_each(
    job: &Job<'_>,
    limits: &Limits,
    references: &[&str],
    wants: impl Fn(usize, Rect) -> bool + Sync,
    mut take: impl FnMut(usize, Picture) -> Result<(), LoadError>,
) -> Result<(), LoadError> {
    let most = if job.is_for_pack() { PACK_BATCH } else { GAME_BATCH };
    let (mut batch, mut area, max_pixels) = (Vec::new(), 0, limits.pixels);
    let decode = |at: usize, file: &[u8]| {
        Picture::decode(file, max_pixels, |shown| wants(at, shown))
            .map_err(in_image(references[at]))
    };
    for (at, reference) in references.iter().enumerate() {
        let file = job.read(reference)?;
        let image = EncodedImage::new(&file, limits.pixels).map_err(in_image(reference))?;
        let own = image.rect().area();
        if image.has_alpha() || wants(at, image.rect()) {
            area += own;
            // A copy, so that a game's budget needs room for only one file.
            batch.push((at, file.to_vec()));
        } else {
            take(at, decode(at, &file)?)?;
        }
        // The next image is likely to be as large as this one.
        if area + own > most || at + 1 == references.len() {
            let pictures = map_in_parallel(&batch, area / THREAD_AREA, |(at, it)| decode(*at, it));
            batch.drain(..).zip(pictures).try_for_each(|((at, _), it)| take(at, it?))?;
            area = 0;
        }
    }
    Ok(())
}

fn map_in_parallel<T: Sync, U: Send>(
    items: &[T],
    threads: u64,
    map: impl Fn(&T) -> U + Sync,
) -> Vec<U> {
    let all = |items: &[T]| items.iter().map(&map).collect::<Vec<_>>();
    if threads < 2 {
        return all(items);
    }
    let threads = thread::available_parallelism().map_or(1, NonZero::get).min(threads as usize);
    thread::scope(|scope| {
        let mut shares = items.chunks(items.len().div_ceil(threads));
        let own = shares.next().unwrap_or_default();
        let others: Vec<_> = shares.map(|share| scope.spawn(|| all(share))).collect();
        let mut results = all(own);
        for other in others {
            results.extend(other.join().unwrap_or_else(|panic| panic::resume_unwind(panic)));
        }
        results
    })
}
