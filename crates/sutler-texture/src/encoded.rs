//! An image file, for the cookers of things that are made from images.

use sutler_runtime::LoadError;

use crate::{
    image::{Codec, Image},
    layout::Format,
    region::{Rect, Region},
};

/// A PNG or JPEG file whose headers have been read and checked.
pub struct EncodedImage<'a> {
    file: &'a [u8],
    image: Image,
}

impl<'a> EncodedImage<'a> {
    /// Fails if the file is of another format, or declares an area of more than `max_pixels`.
    pub fn new(file: &'a [u8], max_pixels: u64) -> Result<Self, LoadError> {
        let image = Codec::of(file)?.scan(file)?;
        image.checked(file.len() as u64, max_pixels)?;
        Ok(Self { file, image })
    }

    /// All of the picture.
    pub fn rect(&self) -> Rect {
        Rect::whole(self.image.header.layout.width, self.image.header.layout.height)
    }

    /// The format that it has as a [`Texture`](crate::Texture).
    pub fn format(&self) -> Format {
        self.image.header.layout.format
    }

    /// Whether the headers leave room for a transparent pixel.
    pub fn has_alpha(&self) -> bool {
        const COLOR_TYPE: usize = 25;
        const ALPHA: u8 = 4;
        matches!(Codec::of(self.file), Ok(Codec::Png))
            && (self.file[COLOR_TYPE] & ALPHA != 0
                || early_chunks(self.file).any(|tag| tag == *b"tRNS"))
    }

    /// Whether `file` is a PNG that declares an animation, and only once.
    pub fn is_animated(file: &[u8]) -> bool {
        matches!(Codec::of(file), Ok(Codec::Png))
            && early_chunks(file).filter(|tag| tag == b"acTL").count() == 1
    }

    /// What is left once its transparent border is cut. This seldom takes the memory of its pixels.
    pub fn trimmed_rect(&self) -> Result<Option<Rect>, LoadError> {
        let width = self.rect().width;
        if !self.has_alpha() {
            return Ok(Some(self.rect()));
        }
        #[cfg(feature = "png")]
        {
            let (mut shown, mut y) = (None::<Rect>, 0);
            let add = |row: &[u8]| {
                if let Some(own) = Region::new(width, row).trimmed().map(Region::rect) {
                    let above = shown.unwrap_or(Rect { y, ..own });
                    let (x, right) =
                        (above.x.min(own.x), (above.x + above.width).max(own.x + own.width));
                    shown = Some(Rect { x, y: above.y, width: right - x, height: y + 1 - above.y });
                }
                y += 1;
            };
            if crate::png::for_each_row(self.file, add).is_some() {
                return Ok(shown);
            }
        }
        Ok(Region::new(width, &self.to_rgba8()?).trimmed().map(Region::rect))
    }

    /// Decodes it to RGBA8. A deeper sample gives its high byte.
    pub fn to_rgba8(&self) -> Result<Vec<u8>, LoadError> {
        let mut pixels = vec![0; self.image.header.layout.len()];
        let len = self.decode_rgba8(&mut pixels)?.len();
        pixels.truncate(len);
        Ok(pixels)
    }

    /// Decodes it into `room`, which is as long as its pixels in their own format, and gives the RGBA8.
    pub(crate) fn decode_rgba8<'r>(&self, room: &'r mut [u8]) -> Result<&'r [u8], LoadError> {
        (self.image.decode)(self.file, room)?;
        let len = self.rect().area() as usize * 4;
        if self.format() == Format::Rgba16 {
            (0..len).for_each(|at| room[at] = room[2 * at + 1]);
        }
        Ok(&room[..len])
    }
}

/// The types of a PNG's chunks before its pixels.
fn early_chunks(png: &[u8]) -> impl Iterator<Item = [u8; 4]> {
    let mut rest = &png[8..];
    let next = move || {
        let [l0, l1, l2, l3, tag @ ..] = *rest.first_chunk::<8>()?;
        let len = u32::from_be_bytes([l0, l1, l2, l3]) as usize;
        rest = rest.get(len.saturating_add(12)..).unwrap_or_default();
        Some(tag)
    };
    std::iter::from_fn(next).take_while(|tag| tag != b"IDAT")
}
