//! A canvas that each frame of a GIF or an APNG changes a part of.

use std::time::Duration;

use sutler_runtime::LoadError;
use sutler_texture::{Rect, Region};

use super::draft::{Draft, visible_part};
use crate::compose::{draw, rows_mut};

/// What becomes of a patch's rectangle once it has been shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Disposal {
    Keep,
    Clear,
    Restore,
}

/// An image, and how it changes the canvas.
pub(super) struct Patch<'a> {
    pub(super) pixels: Region<'a>,
    pub(super) at: [u32; 2],
    pub(super) blends: bool,
    pub(super) disposal: Disposal,
    /// With none, the canvas is not a frame yet.
    pub(super) shown_for: Option<Duration>,
}

pub(super) struct Film {
    size: [u32; 2],
    canvas: Vec<u8>,
}

impl Film {
    pub(super) fn new(
        draft: &mut Draft<'_>,
        size: [u32; 2],
        frames: u64,
    ) -> Result<Self, LoadError> {
        draft.limits.check_whole(size, frames)?;
        draft.set_size(size)?;
        Ok(Self { size, canvas: vec![0; draft.limits.draw(Rect::whole(size[0], size[1]).area())?] })
    }

    pub(super) fn add(&mut self, draft: &mut Draft<'_>, patch: Patch<'_>) -> Result<(), LoadError> {
        let Self { size, canvas } = self;
        let (part, [x, y]) =
            visible_part(patch.pixels.rect(), patch.at.map(i64::from), *size).unwrap_or_default();
        let (width, target) = (size[0], Rect { x, y, ..part });
        let mut before = Vec::new();
        if patch.disposal == Disposal::Restore {
            rows_mut(canvas, width, target).for_each(|row| before.extend(row.as_flattened()));
        }
        if let Some(pixels) = patch.pixels.crop(part) {
            draw(pixels, canvas, width, [x, y], patch.blends);
        }
        if let Some(duration) = patch.shown_for {
            draft.flat_frame(duration, canvas)?;
        }
        match patch.disposal {
            Disposal::Keep => {}
            Disposal::Clear => rows_mut(canvas, width, target).for_each(|row| row.fill([0; 4])),
            Disposal::Restore => {
                draw(Region::new(part.width, &before), canvas, width, [x, y], false)
            }
        }
        Ok(())
    }
}
