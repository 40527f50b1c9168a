//! Imports `*.anim.toml`: numbered files, a grid, or frames that place images.

mod pictures;
mod syntax;

use std::time::Duration;

use sutler_cook::{Cooked, Cooker, Job};
use sutler_pack::{Glob, name};
use sutler_runtime::LoadError;
use sutler_texture::TextureCooker;

use self::{
    pictures::{Cut, Pictures, Piece},
    syntax::{ClipEntry, File, FrameEntry, ImageEntry},
};
use super::{
    draft::{Draft, Still},
    limits::Limits,
    natural, timing,
    written::OrName,
};

/// A frame, or one for each cell of a grid, before the files are read.
struct Planned {
    duration: Duration,
    pivot: [f32; 2],
    uses: Vec<Use>,
}

struct Use {
    file: usize,
    cut: Cut,
    at: [i64; 2],
}

pub(super) fn cook(job: &Job<'_>) -> Result<Cooked, LoadError> {
    let (file, limits) = (File::parse(job.text()?)?, Limits::of(job)?);
    let (mut draft, mut pictures) = (Draft::new(job, &limits)?, Pictures::default());
    file.size.map(|size| limits.check_canvas(size)).transpose()?;
    let planned = plan(job, &limits, &file, &mut pictures)?;
    pictures.read(job, &mut draft, file.grid.as_ref())?;

    let (size, shift) = match file.size {
        Some(size) => (size, [0; 2]),
        None => canvas_around(&planned, &pictures),
    };
    draft.set_size(size)?;
    for Planned { duration, pivot, uses } in &planned {
        let pivot = [0, 1].map(|axis| pivot[axis] + shift[axis] as f32);
        let pieces = |it: &Use| pictures.pieces(it.file, it.cut);
        for cell in 0..uses.first().map_or(1, |first| pieces(first).len()) {
            let cels = uses.iter().filter_map(|it| Some(pieces(it)[cell].cel?.moved(it.at)));
            draft.frame(*duration, pivot, cels.map(|cel| cel.moved(shift)))?;
        }
    }
    file.clips.iter().try_for_each(|clip| add_clip(&mut draft, clip))?;
    draft.slices(file.slices.into_iter().map(|it| it.into_slice(shift.map(|by| by as i32))))?;

    let first_file = match &planned[0].uses[..] {
        [Use { file, cut: Cut::Whole, at: [0, 0] }]
            if pictures.pieces(*file, Cut::Whole)[0].size == size =>
        {
            pictures.texture(*file)
        }
        _ => None,
    };
    let still =
        first_file.map_or_else(|| draft.drawn_still(), |it| Ok(Still::Texture(it.into())))?;
    let (direction, passes) = file.mode.with(file.repeat);
    draft.finish(still, direction, passes)
}

/// At least one frame, with the globs expanded.
fn plan(
    job: &Job<'_>,
    limits: &Limits,
    file: &File,
    pictures: &mut Pictures,
) -> Result<Vec<Planned>, LoadError> {
    let default_duration = timing::default_duration(job, file.fps)?;
    let cut = if file.grid.is_some() { Cut::Grid } else { Cut::Whole };
    let mut planned = Vec::new();
    for OrName(FrameEntry { file: pattern, images, ms, pivot }) in &file.frames.0 {
        let duration = ms.map_or(default_duration, |ms| ms.0);
        let frame = |uses| Planned { duration, pivot: pivot.unwrap_or(file.pivot), uses };
        match pattern {
            Some(_) if !images.0.is_empty() => {
                return Err("a frame has both `file` and `images`; put the file in `images`".into());
            }
            Some(pattern) => {
                planned.extend(expand(job, pattern)?.into_iter().map(|(name, ships)| {
                    frame(vec![Use {
                        file: pictures.add(name, ships, cut, false),
                        cut,
                        at: [0; 2],
                    }])
                }))
            }
            None => {
                let place = |OrName(ImageEntry { file, at, rect }): &_| {
                    let (found, cut) = (job.find(file)?, rect.map_or(Cut::Whole, Cut::Rect));
                    let (ships, name) = (found.is_some(), found.unwrap_or_else(|| file.clone()));
                    Ok(Use {
                        file: pictures.add(name, ships, cut, true),
                        cut,
                        at: at.map(i64::from),
                    })
                };
                planned.push(frame(images.0.iter().map(place).collect::<Result<_, LoadError>>()?));
            }
        }
        limits.check_frames(planned.len() as u64)?;
    }
    if planned.is_empty() { Err("its `frames` are empty".into()) } else { Ok(planned) }
}

/// References to the images that a name, a folder or a glob means, each with whether it ships.
fn expand(job: &Job<'_>, pattern: &str) -> Result<Vec<(String, bool)>, LoadError> {
    // `.` and `/` are folders that have no name.
    let is_folder = pattern.ends_with(['/', '\\', '.']);
    if let Some(found) = if is_folder { None } else { job.find(pattern)? } {
        return Ok(vec![(found, true)]);
    }
    let glob = if is_folder { format!("{pattern}/**") } else { pattern.into() };
    // Skipping a file decides whether it ships by itself, and never what an animation shows.
    let skipped = job.glob_skipped(&glob)?.into_iter().map(|name| (name, false));
    let shipped = job.glob(&glob)?.into_iter().map(|name| (name, true));
    let is_image =
        |it: &str| TextureCooker::EXTENSIONS.iter().any(|end| name::has_extension(it, end));
    let mut picked: Vec<_> = shipped.chain(skipped).filter(|(name, _)| is_image(name)).collect();
    picked.sort_by_cached_key(|(name, _)| natural::key(name));
    match picked.is_empty() {
        true if is_folder || Glob::is_pattern(pattern) => {
            Err(format!("\"{pattern}\" matches no PNG or JPEG file").into())
        }
        // A skipped file with another extension, or a mistake that reading it reports.
        true => Ok(vec![(pattern.into(), false)]),
        false => Ok(picked),
    }
}

/// The size of the least canvas that has the origin and every untrimmed image, and the origin on it.
fn canvas_around(planned: &[Planned], pictures: &Pictures) -> ([u32; 2], [i64; 2]) {
    let (mut least, mut most) = ([0; 2], [1; 2]);
    for Use { file, cut, at } in planned.iter().flat_map(|frame| &frame.uses) {
        let Piece { size, .. } = pictures.pieces(*file, *cut)[0];
        for axis in 0..2 {
            least[axis] = at[axis].min(least[axis]);
            most[axis] = (at[axis] + i64::from(size[axis])).max(most[axis]);
        }
    }
    let len = |axis: usize| u32::try_from(most[axis] - least[axis]).unwrap_or(u32::MAX);
    ([len(0), len(1)], least.map(|start| -start))
}

fn add_clip(draft: &mut Draft<'_>, clip: &ClipEntry) -> Result<(), LoadError> {
    let (name, (direction, passes)) = (&clip.name, clip.mode.with(clip.repeat));
    match (&clip.frames, clip.from, clip.to) {
        (Some(list), None, None) => draft.clip(name, list.iter().copied(), direction, passes),
        (None, Some(from), Some(to)) if from <= to => {
            draft.clip(name, from..=to, direction, passes)
        }
        (None, Some(_), Some(_)) => {
            Err(format!("its clip \"{name}\" ends before it starts; use `mode = \"reverse\"`")
                .into())
        }
        _ => Err(format!("its clip \"{name}\" needs either `frames`, or `from` and `to`").into()),
    }
}
