//! Draws a frame's images into one picture.

use std::ops::Deref;

use sutler_runtime::LoadError;
use sutler_texture::{Format, Rect, Region, Texture};

use crate::{Animation, Frame};

impl Animation {
    /// Replaces `canvas`, which is RGBA8 and of the animation's size, with one of its frames.
    ///
    /// `sheet` gives the texture for an index into [`Animation::sheets`]. This allocates nothing, and
    /// fails if a texture is missing or is not the one that the animation was cooked with.
    pub fn compose<T: Deref<Target = Texture>>(
        &self,
        frame: &Frame,
        mut sheet: impl FnMut(usize) -> Option<T>,
        canvas: &mut [u8],
    ) -> Result<(), LoadError> {
        let (width, height) = (self.width(), self.height());
        let whole = Rect::whole(width, height);
        if Some(canvas.len() as u64) != whole.area().checked_mul(4) {
            let len = canvas.len();
            return Err(format!("{len} bytes are not {width} x {height} pixels of RGBA8").into());
        }
        if frame.images.first().is_none_or(|first| first.target() != whole) {
            canvas.fill(0);
        }
        for (depth, image) in frame.images.iter().enumerate() {
            let known = self.sheets().get(image.sheet);
            let known = known.filter(|_| image.target().fits(width, height));
            let known = known.ok_or("the frame is of another animation")?;
            let fault = |why| format!("its sheet \"{}\" {why}", known.texture.name());
            let texture = sheet(image.sheet).ok_or_else(|| fault("is not loaded"))?;
            let is_same = (texture.width(), texture.height(), texture.format())
                == (known.width, known.height, Format::Rgba8);
            let region = Region::new(texture.width(), texture.pixels()).crop(image.rect);
            let region = region.filter(|_| is_same);
            let region = region.ok_or_else(|| fault("has changed its size or format"))?;
            draw(region, canvas, width, image.offset, depth > 0);
        }
        Ok(())
    }
}

/// The rows of `rect`, which lies inside `canvas`.
pub(crate) fn rows_mut(
    canvas: &mut [u8],
    width: u32,
    rect: Rect,
) -> impl Iterator<Item = &mut [[u8; 4]]> {
    let rows = canvas.as_chunks_mut().0.chunks_mut(width as usize);
    let rows = rows.skip(rect.y as usize).take(rect.height as usize);
    rows.map(move |row| &mut row[rect.x as usize..][..rect.width as usize])
}

/// Puts `image` wholly inside `canvas`: over what is there if it is to `blend`, or else in its place.
pub(crate) fn draw(
    image: Region<'_>,
    canvas: &mut [u8],
    width: u32,
    [x, y]: [u32; 2],
    blend: bool,
) {
    for (to, from) in rows_mut(canvas, width, Rect { x, y, ..image.rect() }).zip(image.rows()) {
        if blend {
            to.iter_mut().zip(from).for_each(|(back, front)| *back = over(*front, *back));
        } else {
            to.copy_from_slice(from);
        }
    }
}

/// Porter and Duff's operator for straight alpha, rounded to the nearest.
fn over(front: [u8; 4], back: [u8; 4]) -> [u8; 4] {
    match (front[3], back[3]) {
        (0, _) => back,
        (255, _) | (_, 0) => front,
        (front_alpha, back_alpha) => {
            let front_share = u32::from(front_alpha) * 255;
            let back_share = u32::from(back_alpha) * u32::from(255 - front_alpha);
            let total = front_share + back_share;
            let mix = |at: usize| {
                let sum = u32::from(front[at]) * front_share + u32::from(back[at]) * back_share;
                ((sum + total / 2) / total) as u8
            };
            [mix(0), mix(1), mix(2), ((total + 127) / 255) as u8]
        }
    }
}
