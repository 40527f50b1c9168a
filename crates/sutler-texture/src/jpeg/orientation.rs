//! Finds how a camera was held, and turns its picture upright.

const TAG: u16 = 0x0112;

/// An EXIF orientation, from 1 to 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Orientation(u16);

impl Orientation {
    pub(super) const UPRIGHT: Self = Self(1);

    /// Damaged metadata has none, as for a viewer.
    pub(super) fn from_exif(segment: &[u8]) -> Option<Self> {
        let tiff = segment.strip_prefix(b"Exif\0\0")?;
        let is_big = tiff.starts_with(b"MM");
        let short = if is_big { u16::from_be_bytes } else { u16::from_le_bytes };
        let long = if is_big { u32::from_be_bytes } else { u32::from_le_bytes };
        let directory = long(*tiff.get(4..)?.first_chunk()?) as usize;
        let (count, fields) = tiff.get(directory..)?.split_first_chunk()?;
        let mut fields = fields.as_chunks::<12>().0.iter().take(short(*count).into());
        let field = fields.find(|field| short([field[0], field[1]]) == TAG)?;
        Some(Self(short([field[8], field[9]]))).filter(|found| matches!(found.0, 1..=8))
    }

    pub(super) fn is_transposed(self) -> bool {
        self.0 > 4
    }

    /// The upright size of a picture that is stored with this one.
    pub(super) fn size(self, width: u32, height: u32) -> (u32, u32) {
        if self.is_transposed() { (height, width) } else { (width, height) }
    }

    /// Turns `pixels`, whose rows are `width` long as stored.
    pub(super) fn apply(self, pixels: &mut [[u8; 4]], mut width: usize) {
        if self.is_transposed() {
            let (stored, height) = (pixels.to_vec(), pixels.len() / width);
            for (x, row) in pixels.chunks_exact_mut(height).enumerate() {
                row.iter_mut().zip(stored.chunks_exact(width)).for_each(|(to, from)| *to = from[x]);
            }
            width = height;
        }
        // A half turn, then a mirror.
        if matches!(self.0, 3 | 4 | 7 | 8) {
            pixels.reverse();
        }
        if self.0.is_multiple_of(2) {
            pixels.chunks_exact_mut(width).for_each(<[_]>::reverse);
        }
    }
}
