//! Sorts an animation's images into sheets, by when its frames use them.

use std::{cmp::Reverse, collections::HashSet, mem};

use sutler_cook::Job;
use sutler_pack::hash::ContentId;
use sutler_runtime::{Block, Buffer, LoadError};
use sutler_texture::{Rect, Region};

use super::atlas::{self, PAGE_AREA};
use crate::{Clip, Frame, table::SheetRow};

/// An image with no transparent border.
pub(super) struct Image {
    pub(super) rect: Rect,
    pub(super) source: Source,
}

pub(super) enum Source {
    Pixels(Block),
    /// An image file's own texture, or its trimmed variant.
    File {
        reference: String,
        is_trimmed: bool,
    },
}

/// An image that some frame shows.
struct Used {
    index: usize,
    image: Image,
    /// The first and the last frame.
    frames: [u32; 2],
}

/// Transparent pixels. A game's folder keeps parts outside its budget, so only a pack's cook counts them.
pub(super) fn buffer(job: &Job<'_>, rect: Rect) -> Result<Buffer, LoadError> {
    let len = usize::try_from(rect.area().saturating_mul(4))?;
    let mut buffer = if job.is_for_pack() { job.buffer(len)? } else { Buffer::uncounted(len) };
    buffer.fill(0);
    Ok(buffer)
}

/// The sheets, in the order of their first use. What `frames` place are `images` before, and parts of
/// the sheets after.
pub(super) fn make(
    job: &Job<'_>,
    images: Vec<Image>,
    frames: &mut [Frame],
    clips: &[Clip],
    uses_atlas: bool,
) -> Result<Vec<(SheetRow, Source)>, LoadError> {
    let mut places = vec![(0, Rect::default()); images.len()];
    let mut sheets = Vec::new();
    for mut group in groups(in_order_of_use(images, frames), clips, uses_atlas) {
        let last = group.iter().map(|it| it.frames[1]).max().unwrap_or(0);
        let used = [group[0].frames[0], last];
        // By content, so that animations with the same images in any order have the same page.
        group.sort_by_cached_key(|it| {
            let Rect { width, height, .. } = it.image.rect;
            (Reverse([height, width]), it.image.pixels().map(ContentId::of))
        });
        let mut rects: Vec<_> = group.iter().map(|it| it.image.rect).collect();
        let size = atlas::arrange(&mut rects);
        group.iter().zip(&rects).for_each(|(it, rect)| places[it.index] = (sheets.len(), *rect));
        let source = match <[Used; 1]>::try_from(group) {
            Ok([alone]) => alone.image.source,
            Err(group) => {
                let mut page = buffer(job, Rect::whole(size[0], size[1]))?;
                for (Used { image, .. }, rect) in group.iter().zip(rects) {
                    let region = Region::new(rect.width, image.pixels().unwrap_or_default());
                    atlas::paint(region, &mut page, size, rect);
                }
                Source::Pixels(page.into())
            }
        };
        sheets.push((SheetRow { size, used }, source));
    }
    for placed in frames.iter_mut().flat_map(|frame| &mut frame.images) {
        let (sheet, place) = places[placed.sheet];
        placed.sheet = sheet;
        placed.rect =
            Rect { x: place.x + placed.rect.x, y: place.y + placed.rect.y, ..placed.rect };
    }
    Ok(sheets)
}

impl Image {
    fn pixels(&self) -> Option<&[u8]> {
        match &self.source {
            Source::Pixels(pixels) => Some(pixels),
            Source::File { .. } => None,
        }
    }
}

fn in_order_of_use(images: Vec<Image>, frames: &[Frame]) -> Vec<Used> {
    let mut spans = vec![None; images.len()];
    for (at, frame) in (0..).zip(frames) {
        for placed in &frame.images {
            spans[placed.sheet].get_or_insert([at; 2])[1] = at;
        }
    }
    let used = images.into_iter().zip(spans).enumerate();
    let used = used.filter_map(|(index, (image, span))| Some(Used { index, image, frames: span? }));
    let mut used: Vec<_> = used.collect();
    used.sort_by_key(|it| it.frames);
    used
}

/// The images of each sheet. A page ends when it is full, or at a clip's start once it is worth a read.
fn groups(used: Vec<Used>, clips: &[Clip], uses_atlas: bool) -> Vec<Vec<Used>> {
    let starts: HashSet<_> = clips.iter().filter_map(|clip| clip.frames.iter().min()).collect();
    let (mut groups, mut page, mut filled) = (Vec::new(), Vec::<Used>::new(), 0);
    for it in used {
        if !(uses_atlas && it.image.pixels().is_some() && atlas::is_small(it.image.rect)) {
            groups.push(vec![it]);
            continue;
        }
        let area = atlas::padded_area(it.image.rect);
        let starts_clip = starts.contains(&it.frames[0])
            && page.last().is_some_and(|before| before.frames[0] < it.frames[0]);
        if filled + area > PAGE_AREA || starts_clip && filled >= PAGE_AREA / 4 {
            groups.push(mem::take(&mut page));
            filled = 0;
        }
        filled += area;
        page.push(it);
    }
    groups.extend(Some(page).filter(|page| !page.is_empty()));
    groups.sort_by_key(|group| group[0].frames[0]);
    groups
}
