//! Named rectangles on the canvas, such as hit boxes.

/// A named rectangle, as it is from one frame until the next slice of that name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Slice {
    /// Its name.
    pub name: Box<str>,
    /// The first frame that it is for.
    pub frame: u32,
    /// Where it is on the canvas. One with no width or height hides the slice.
    pub bounds: Area,
    /// The part that stretches, if it is a nine-patch, from the corner of `bounds`.
    pub center: Option<Area>,
    /// Its pivot, from the corner of `bounds`.
    pub pivot: Option<[i32; 2]>,
}

/// A rectangle that may reach off the canvas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs)]
pub struct Area {
    pub x: i32,
    pub y: i32,
    pub width: u32,
    pub height: u32,
}

/// The slice among `slices` that is in force at `frame`, unless it hides.
pub(crate) fn in_force<'a>(
    slices: impl Iterator<Item = &'a Slice>,
    frame: usize,
) -> Option<&'a Slice> {
    let latest = slices.filter(|slice| slice.frame as usize <= frame).max_by_key(|it| it.frame);
    latest.filter(|slice| slice.bounds.width > 0 && slice.bounds.height > 0)
}
