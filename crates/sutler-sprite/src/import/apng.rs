//! Imports animated PNG.

use std::{io::Cursor, num::NonZeroU32, time::Duration};

use png::{BlendOp, ColorType, Decoder, DecodingError, DisposeOp, Info, Transformations};
use sutler_cook::{Cooked, Cooker, Job};
use sutler_runtime::LoadError;
use sutler_texture::{EncodedImage, Rect, Region, TextureCooker};

use super::{
    draft::{Draft, Still},
    film::{Disposal, Film, Patch},
    limits::Limits,
};
use crate::{Direction, table::Table};

enum Fault {
    Damage(String),
    Other(LoadError),
}

/// A file whose animation is damaged is still a picture, as it is in any viewer. Only loading it as an
/// animation fails.
pub(super) fn cook(job: &Job<'_>) -> Result<Cooked, LoadError> {
    animation(job).or_else(|fault| match fault {
        Fault::Other(error) => Err(error),
        Fault::Damage(why) => {
            let refusal = Table::refusal(&format!("it is a PNG whose animation is damaged: {why}"));
            Ok(Still::Part(TextureCooker.cook(job)?).into_entry(refusal))
        }
    })
}

fn animation(job: &Job<'_>) -> Result<Cooked, Fault> {
    let limits = Limits::of(job)?;
    let Rect { width, height, .. } = EncodedImage::new(job.bytes(), limits.pixels)?.rect();
    let mut decoder =
        Decoder::new_with_limits(Cursor::new(job.bytes()), png::Limits { bytes: usize::MAX });
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    decoder.set_transformations(Transformations::ALPHA | Transformations::STRIP_16);
    let mut reader = decoder.read_info()?;
    let control = reader.info().animation_control.filter(|control| control.num_frames > 0);
    let control = control.ok_or_else(|| damaged("it declares no frames"))?;
    if reader.info().palette.as_ref().is_some_and(|palette| palette.len() % 3 != 0) {
        return Err(damaged("its palette ends inside a colour"));
    }

    let mut draft = Draft::new(job, &limits)?;
    let mut film = Film::new(&mut draft, [width, height], control.num_frames.into())?;
    let mut pixels = vec![0; limits.draw(Rect::whole(width, height).area())?];
    // The picture for viewers that know no animation may be no frame of it.
    let starts_with_default = reader.info().frame_control.is_some();
    if !starts_with_default {
        reader.next_frame(&mut pixels)?;
    }
    for _ in 0..control.num_frames {
        let decoded = reader.next_frame(&mut pixels)?;
        let frame = reader.info().frame_control.ok_or_else(|| damaged("a frame has no header"))?;
        let pixels =
            &mut pixels[..limits.draw(Rect::whole(decoded.width, decoded.height).area())?];
        if decoded.color_type == ColorType::GrayscaleAlpha {
            for at in (0..pixels.len() / 4).rev() {
                let (grey, alpha) = (pixels[2 * at], pixels[2 * at + 1]);
                pixels.as_chunks_mut().0[at] = [grey, grey, grey, alpha];
            }
        }
        let denominator = if frame.delay_den == 0 { 100 } else { frame.delay_den.into() };
        let patch = Patch {
            pixels: Region::new(decoded.width, pixels),
            at: [frame.x_offset, frame.y_offset],
            blends: frame.blend_op == BlendOp::Over,
            disposal: match frame.dispose_op {
                DisposeOp::None => Disposal::Keep,
                DisposeOp::Background => Disposal::Clear,
                DisposeOp::Previous => Disposal::Restore,
            },
            shown_for: Some(Duration::from_secs(frame.delay_num.into()) / denominator),
        };
        film.add(&mut draft, patch)?;
    }
    // Damage after the last frame is forgiven, but not a frame that the count has left out.
    let latest = |info: &Info<'_>| info.frame_control.map(|frame| frame.sequence_number);
    let last = latest(reader.info());
    _ = reader.finish();
    if latest(reader.info()) != last {
        return Err(damaged("it has more frames than it declares"));
    }
    // The file's own picture keeps its depth, and the colours of its transparent pixels.
    let still = if starts_with_default {
        Still::Part(TextureCooker.cook(job)?)
    } else {
        draft.drawn_still()?
    };
    Ok(draft.finish(still, Direction::Forward, NonZeroU32::new(control.num_plays))?)
}

fn damaged(why: &str) -> Fault {
    Fault::Damage(why.into())
}

impl From<DecodingError> for Fault {
    fn from(error: DecodingError) -> Self {
        match error {
            DecodingError::IoError(_) => damaged("it is cut short"),
            error => Self::Damage(error.to_string()),
        }
    }
}

impl From<LoadError> for Fault {
    fn from(error: LoadError) -> Self {
        Self::Other(error)
    }
}
