//! A rectangle of borrowed pixels, and the cutting of its transparent border.

/// A rectangle of pixels, from the top left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[expect(missing_docs)]
pub struct Rect {
    pub x: u32,
    pub y: u32,
    pub width: u32,
    pub height: u32,
}

impl Rect {
    /// All of a picture of this size.
    pub fn whole(width: u32, height: u32) -> Self {
        Self { x: 0, y: 0, width, height }
    }

    /// How many pixels it has.
    pub fn area(self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    /// Whether it lies inside a picture of this size.
    pub fn fits(self, width: u32, height: u32) -> bool {
        let fits = |start: u32, len, end| start.checked_add(len).is_some_and(|own| own <= end);
        fits(self.x, self.width, width) && fits(self.y, self.height, height)
    }
}

/// A rectangle of an RGBA8 picture.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    picture: &'a [[u8; 4]],
    stride: usize,
    rect: Rect,
}

impl<'a> Region<'a> {
    /// All the whole rows of a picture that is `width` pixels wide.
    pub fn new(width: u32, pixels: &'a [u8]) -> Self {
        let (picture, stride) = (pixels.as_chunks().0, width as usize);
        let height = picture.len().checked_div(stride).unwrap_or(0);
        Self { picture, stride, rect: Rect::whole(width, height as u32) }
    }

    /// Where it is in its picture.
    pub fn rect(self) -> Rect {
        self.rect
    }

    /// The part at `rect`, which counts from the region's own corner, unless that reaches outside.
    pub fn crop(self, rect: Rect) -> Option<Self> {
        rect.fits(self.rect.width, self.rect.height).then(|| Self {
            rect: Rect { x: self.rect.x + rect.x, y: self.rect.y + rect.y, ..rect },
            ..self
        })
    }

    /// Its rows, from the top.
    pub fn rows(self) -> impl DoubleEndedIterator<Item = &'a [[u8; 4]]> + ExactSizeIterator {
        let Rect { x, y, width, height } = self.rect;
        (y..y + height)
            .map(move |y| &self.picture[y as usize * self.stride + x as usize..][..width as usize])
    }

    /// Copies it into `pixels`, which are exactly as many.
    pub fn copy_to(self, pixels: &mut [u8]) {
        let rows = pixels.as_chunks_mut().0.chunks_mut(self.rect.width.max(1) as usize);
        rows.zip(self.rows()).for_each(|(to, from)| to.copy_from_slice(from));
    }

    /// The least part that has all the pixels that are not fully transparent, if there are any.
    pub fn trimmed(self) -> Option<Self> {
        let shows = |pixel: &[u8; 4]| pixel[3] != 0;
        // No early exit, so that the loop is vectorised.
        let any_shows = |row: &[[u8; 4]]| {
            row.iter().fold(0, |all, it| all | u32::from_le_bytes(*it)) >> 24 != 0
        };
        let (top, bottom) = (self.rows().position(any_shows)?, self.rows().rposition(any_shows)?);
        let (mut left, mut right) = (self.rect.width as usize, 0);
        for row in self.rows().take(bottom + 1).skip(top) {
            if any_shows(&row[..left]) {
                left = row.iter().position(shows)?;
            }
            if any_shows(&row[right..]) {
                right = row.iter().rposition(shows)? + 1;
            }
        }
        let [x, y, width, height] = [left, top, right - left, bottom + 1 - top].map(|n| n as u32);
        self.crop(Rect { x, y, width, height })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn trimmed(rows: &[&str]) -> Option<Rect> {
        let alpha = |cell| u8::from(cell == b'#');
        let pixels: Vec<_> = rows.concat().bytes().flat_map(|it| [9, 9, 9, alpha(it)]).collect();
        Region::new(rows[0].len() as u32, &pixels).trimmed().map(Region::rect)
    }

    #[test]
    fn trimming_keeps_the_faintest_pixel_and_no_hidden_colour() {
        let rect = Rect { x: 1, y: 1, width: 3, height: 3 };
        assert_eq!(trimmed(&[".....", "..#..", ".#...", "...#.", "....."]), Some(rect));
        assert_eq!(trimmed(&[".#", "#."]), Some(Rect::whole(2, 2)));
        assert_eq!(trimmed(&["..", ".."]), None);
    }
}
