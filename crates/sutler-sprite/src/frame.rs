//! One frame: some images at offsets, for some time.

use std::time::Duration;

use sutler_texture::Rect;

/// What an animation shows at one time.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Frame {
    /// How long it is shown, which is never zero.
    pub duration: Duration,
    /// The point of the canvas that goes at the sprite's position, in pixels from the top left.
    pub pivot: [f32; 2],
    /// Its images, from back to front. A fully transparent frame has none.
    pub images: Box<[Placed]>,
}

/// An image in a frame. It is upright, and lies wholly inside its sheet and the canvas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Placed {
    /// An index into [`Animation::sheets`](crate::Animation::sheets).
    pub sheet: usize,
    /// Where it is in the sheet.
    pub rect: Rect,
    /// Where its top left corner goes on the canvas.
    pub offset: [u32; 2],
}

impl Placed {
    /// What it covers of the canvas.
    pub fn target(&self) -> Rect {
        Rect { x: self.offset[0], y: self.offset[1], ..self.rect }
    }
}
