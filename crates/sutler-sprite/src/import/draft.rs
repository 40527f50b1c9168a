//! An animation that an importer is putting together, and its cooking into a table and sheets.

use std::{collections::HashMap, num::NonZeroU32, time::Duration};

use sutler_cook::{Cooked, Job};
use sutler_pack::{Lifetime, codec::Shape, hash::ContentId};
use sutler_runtime::LoadError;
use sutler_texture::{Rect, Region, TextureCooker};

use super::{
    images,
    limits::Limits,
    sheets::{self, Image, Source},
};
use crate::{Clip, Direction, Frame, Placed, Slice, slice, table::Table};

/// One of the draft's images, and where its corner goes.
#[derive(Clone, Copy)]
pub(super) struct Cel {
    image: usize,
    at: [i64; 2],
}

impl Cel {
    pub(super) fn moved(self, [x, y]: [i64; 2]) -> Self {
        Self { at: [self.at[0] + x, self.at[1] + y], ..self }
    }
}

/// The first frame, untrimmed.
pub(super) enum Still {
    Part(Cooked),
    /// A reference to a texture.
    Texture(String),
}

impl Still {
    /// The entry of an animation with this first frame and this table, as yet with no sheets.
    pub(super) fn into_entry(self, table: Vec<u8>) -> Cooked {
        let cooked = Cooked::new().block_as(table, Shape::default(), Lifetime::Discard);
        match self {
            Self::Part(part) => cooked.refers(["#still"]).part("still", part),
            Self::Texture(reference) => cooked.refers([reference]),
        }
    }
}

pub(super) struct Draft<'a> {
    job: &'a Job<'a>,
    pub(super) limits: &'a Limits,
    pub(super) uses_atlas: bool,
    /// The area of the images whose pixels it holds.
    pub(super) held: u64,
    images: Vec<Image>,
    known: HashMap<(ContentId, u32), usize>,
    size: [u32; 2],
    /// Until the sheets exist, a placed image's `sheet` is an index into `images`.
    frames: Vec<Frame>,
    placed: u64,
    clips: Vec<Clip>,
    listed: u64,
    slices: Vec<Slice>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(job: &'a Job<'a>, limits: &'a Limits) -> Result<Self, LoadError> {
        let (images, known, size, frames, clips, slices) = Default::default();
        let (uses_atlas, held, placed, listed) = (job.setting("atlas")?.unwrap_or(true), 0, 0, 0);
        Ok(Self {
            job,
            limits,
            uses_atlas,
            held,
            images,
            known,
            size,
            frames,
            placed,
            clips,
            listed,
            slices,
        })
    }

    /// Sets the size of the canvas, before any frame is added.
    pub(super) fn set_size(&mut self, size: [u32; 2]) -> Result<(), LoadError> {
        self.size = size;
        self.limits.check_canvas(size)
    }

    /// Takes what shows of `picture`, unless it has that already. The cel is where that was in it.
    pub(super) fn image(&mut self, picture: Region<'_>) -> Result<Option<Cel>, LoadError> {
        let Some(region) = picture.trimmed() else { return Ok(None) };
        let Rect { x, y, width, height } = region.rect();
        let id = ContentId::of_chunks(region.rows().map(|row| ContentId::of(row.as_flattened())));
        let image = *self.known.entry((id, width)).or_insert(self.images.len());
        if image == self.images.len() {
            self.held += region.rect().area();
            self.limits.check_total(self.held)?;
            let mut pixels = sheets::buffer(self.job, region.rect())?;
            region.copy_to(&mut pixels);
            let source = Source::Pixels(pixels.into());
            self.images.push(Image { rect: Rect::whole(width, height), source });
        }
        Ok(Some(Cel { image, at: [x - picture.rect().x, y - picture.rect().y].map(i64::from) }))
    }

    /// Takes an image that is a resource already, and is at `rect` in its file.
    pub(super) fn file(&mut self, reference: String, is_trimmed: bool, rect: Rect) -> Cel {
        let source = Source::File { reference, is_trimmed };
        self.images.push(Image { rect: Rect::whole(rect.width, rect.height), source });
        Cel { image: self.images.len() - 1, at: [rect.x, rect.y].map(i64::from) }
    }

    /// Adds a frame, without what is off the canvas.
    pub(super) fn frame(
        &mut self,
        duration: Duration,
        pivot: [f32; 2],
        cels: impl IntoIterator<Item = Cel>,
    ) -> Result<(), LoadError> {
        if !pivot.iter().all(|it| it.is_finite()) {
            return Err(
                format!("the pivot of its frame {} is not finite", self.frames.len()).into()
            );
        }
        let place = |Cel { image, at }| {
            let (rect, offset) = visible_part(self.images[image].rect, at, self.size)?;
            Some(Placed { sheet: image, rect, offset })
        };
        let images: Box<[_]> = cels.into_iter().filter_map(place).collect();
        self.placed += images.len() as u64;
        self.frames.push(Frame { duration, pivot, images });
        self.limits.check_frames(self.frames.len() as u64)?;
        self.limits.check_listed("placed images", self.placed)
    }

    /// Adds a frame that is all of `canvas`.
    #[cfg(any(feature = "png", feature = "gif", feature = "aseprite"))]
    pub(super) fn flat_frame(
        &mut self,
        duration: Duration,
        canvas: &[u8],
    ) -> Result<(), LoadError> {
        let cel = self.image(Region::new(self.size[0], canvas))?;
        // Formats use zero for "as soon as possible".
        let duration = if duration.is_zero() { Duration::from_millis(1) } else { duration };
        self.frame(duration, [0.0; 2], cel)
    }

    /// Adds a clip, once all the frames are there.
    pub(super) fn clip(
        &mut self,
        name: &str,
        frames: impl IntoIterator<Item = u32>,
        direction: Direction,
        passes: Option<NonZeroU32>,
    ) -> Result<(), LoadError> {
        let count = self.frames.len();
        let checked = |frame: u32| match (frame as usize) < count {
            true => Ok(frame),
            false => Err(format!(
                "its clip \"{name}\" has frame {frame}, but its {count} frames count from 0"
            )),
        };
        let frames: Box<[_]> = frames.into_iter().map(checked).collect::<Result<_, _>>()?;
        if frames.is_empty() {
            return Err(format!("its clip \"{name}\" has no frames").into());
        }
        self.listed += frames.len() as u64;
        self.clips.push(Clip { name: name.into(), frames, direction, passes });
        self.limits.check_listed("frames in its clips", self.listed)
    }

    /// Adds slices. Each has a copy of its name, which a file may write only once for many.
    pub(super) fn slices(&mut self, slices: impl Iterator<Item = Slice>) -> Result<(), LoadError> {
        let mut len = 0;
        for slice in slices {
            len += slice.name.len() as u64;
            self.limits.check_listed("bytes in the names of its slices", len)?;
            self.slices.push(slice);
        }
        Ok(())
    }

    /// Gives each frame the pivot of the first slice that has one, as Aseprite's users mark it.
    pub(super) fn take_pivots_from_slices(&mut self) {
        let Some(first) = self.slices.iter().find(|slice| slice.pivot.is_some()) else { return };
        let mut keys: Vec<_> = self.slices.iter().filter(|key| key.name == first.name).collect();
        keys.sort_by_key(|key| key.frame);
        for (at, frame) in self.frames.iter_mut().enumerate() {
            let latest = keys[..keys.partition_point(|key| key.frame as usize <= at)].last();
            if let Some(Slice { bounds, pivot: Some([x, y]), .. }) =
                slice::in_force(latest.copied().into_iter(), at)
            {
                frame.pivot = [bounds.x as f32 + *x as f32, bounds.y as f32 + *y as f32];
            }
        }
    }

    /// The first frame, drawn anew.
    pub(super) fn drawn_still(&self) -> Result<Still, LoadError> {
        let [width, height] = self.size;
        let mut canvas = sheets::buffer(self.job, Rect::whole(width, height))?;
        let images = &self.frames.first().ok_or("it has no frames")?.images;
        for (depth, placed) in images.iter().enumerate() {
            let Image { rect, source } = &self.images[placed.sheet];
            let decoded;
            self.limits.draw(rect.area())?;
            let region = match source {
                Source::Pixels(pixels) => Some(Region::new(rect.width, pixels)),
                Source::File { reference, .. } => {
                    decoded = images::decode_one(self.job, self.limits, reference)?;
                    Region::new(decoded.rect.width, &decoded.pixels).trimmed()
                }
            };
            let region = region.and_then(|region| region.crop(placed.rect));
            let region = region.ok_or("one of its images changed while it was cooked")?;
            crate::compose::draw(region, &mut canvas, width, placed.offset, depth > 0);
        }
        Ok(Still::Part(TextureCooker::entry(width, height, canvas)))
    }

    /// Makes the entry. The clip of all the frames plays as `direction` and `passes` say.
    pub(super) fn finish(
        mut self,
        still: Still,
        direction: Direction,
        passes: Option<NonZeroU32>,
    ) -> Result<Cooked, LoadError> {
        self.clip("", 0..self.frames.len() as u32, direction, passes)?;
        self.clips.rotate_right(1);
        let Self { job, images, size, mut frames, clips, slices, uses_atlas, .. } = self;
        let made = sheets::make(job, images, &mut frames, &clips, uses_atlas)?;
        let (sheets, sources): (_, Vec<_>) = made.into_iter().unzip();
        let table = Table { size, sheets, frames, clips, slices };
        let mut cooked = still.into_entry(table.to_bytes());
        for (at, (row, source)) in table.sheets.iter().zip(sources).enumerate() {
            cooked = match source {
                Source::File { reference, is_trimmed: false } => cooked.refers([reference]),
                Source::File { reference, is_trimmed: true } => {
                    cooked.refers([format!("{reference}#{}", TextureCooker::TRIMMED)])
                }
                Source::Pixels(pixels) => {
                    let part = TextureCooker::entry(row.size[0], row.size[1], pixels);
                    cooked.refers([format!("#sheet-{at}")]).part(format!("sheet-{at}"), part)
                }
            };
        }
        Ok(cooked)
    }
}

/// The part of an image that is on the canvas when its corner is `at`, and where that part starts.
pub(super) fn visible_part(image: Rect, at: [i64; 2], size: [u32; 2]) -> Option<(Rect, [u32; 2])> {
    let span = |at: i64, len: u32, canvas: u32| {
        let (start, end) = (at.max(0), (at + i64::from(len)).min(canvas.into()));
        (start < end).then(|| [start - at, end - start, start].map(|it| it as u32))
    };
    let [x, width, left] = span(at[0], image.width, size[0])?;
    let [y, height, top] = span(at[1], image.height, size[1])?;
    Some((Rect { x, y, width, height }, [left, top]))
}
