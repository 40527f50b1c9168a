//! Imports Aseprite files, with each frame flattened as Aseprite exports it.

mod blend;
mod document;
mod render;

use std::{num::NonZeroU32, time::Duration};

use aseprite_loader::binary::chunks::{slice::SliceChunk, tags::AnimationDirection};
use sutler_cook::{Cooked, Job};
use sutler_pack::Glob;
use sutler_runtime::LoadError;

use self::{document::Document, render::Renderer};
use super::{draft::Draft, limits::Limits, written::List};
use crate::{Area, Direction, Slice};

pub(super) fn cook(job: &Job<'_>) -> Result<Cooked, LoadError> {
    let limits = Limits::of(job)?;
    let document = Document::parse(job.bytes(), &limits)?;
    let mut draft = Draft::new(job, &limits)?;
    draft.set_size(document.size)?;
    let mut renderer = Renderer::new(&document, &limits, drawn_layers(job, &document)?)?;
    for frame in &document.frames {
        draft.flat_frame(Duration::from_millis(frame.millis.into()), &renderer.render(frame)?)?;
    }
    let last = document.frames.len() as u32 - 1;
    for tag in &document.tags {
        let direction = match tag.animation_direction {
            AnimationDirection::Reverse => Direction::Reverse,
            AnimationDirection::PingPong => Direction::PingPong,
            AnimationDirection::PingPongReverse => Direction::PingPongReverse,
            AnimationDirection::Forward | AnimationDirection::Unknown(_) => Direction::Forward,
        };
        // Aseprite can leave a tag reaching past frames that were deleted.
        let [from, to] = [tag.frames.start(), tag.frames.end()].map(|at| last.min((*at).into()));
        draft.clip(tag.name, from..=to, direction, NonZeroU32::new(tag.animation_repeat.into()))?;
    }
    draft.slices(document.slices.iter().flat_map(slices))?;
    draft.take_pivots_from_slices();
    let still = draft.drawn_still()?;
    draft.finish(still, Direction::Forward, None)
}

/// Whether each layer is drawn: as the artist left it, unless a rule names it.
fn drawn_layers(job: &Job<'_>, document: &Document<'_>) -> Result<Vec<bool>, LoadError> {
    let globs = |key| -> Result<Vec<_>, LoadError> {
        let patterns = job.setting::<List<String>>(key)?.unwrap_or_default().0;
        Ok(patterns.iter().map(|it| Glob::new(it)).collect::<Result<_, _>>()?)
    };
    let (shown, hidden) = (globs("show_layers")?, globs("hide_layers")?);
    let mut drawn = Vec::new();
    for layer in &document.layers {
        let names = |globs: &[Glob]| globs.iter().any(|glob| glob.matches(layer.chunk.name));
        let is_in_sight = layer.is_visible() && layer.parent.is_none_or(|parent| drawn[parent]);
        drawn.push(names(&shown) || is_in_sight && !names(&hidden));
    }
    Ok(drawn)
}

fn slices<'a>(chunk: &'a SliceChunk<'_>) -> impl Iterator<Item = Slice> + 'a {
    chunk.slice_keys.iter().map(|key| Slice {
        name: chunk.name.into(),
        frame: key.frame_number,
        bounds: Area { x: key.x, y: key.y, width: key.width, height: key.height },
        center: key.nine_patch.map(|it| Area {
            x: it.x,
            y: it.y,
            width: it.width,
            height: it.height,
        }),
        pivot: key.pivot.map(|it| [it.x, it.y]),
    })
}

fn damaged(why: &str) -> LoadError {
    format!("it is a damaged Aseprite file: {why}").into()
}
