//! A picture in memory.

use sutler_pack::{Entry, Kind};
use sutler_runtime::{Block, Cost, Input, LoadError, Resource};

use crate::header::Header;

/// How a pixel is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Red, green, blue and straight alpha, a byte each.
    Rgba8 = 0,
    /// The same with two bytes each, little-endian.
    Rgba16 = 1,
}

impl Format {
    /// How many bytes a pixel takes.
    pub fn pixel_len(self) -> usize {
        match self {
            Self::Rgba8 => 4,
            Self::Rgba16 => 8,
        }
    }
}

/// A picture, with exactly the pixels of its file.
#[derive(Debug)]
pub struct Texture {
    header: Header,
    pixels: Block,
}

impl Texture {
    /// A texture made in code. Fails if `pixels` are not as long as the size and format say.
    pub fn new(
        width: u32,
        height: u32,
        format: Format,
        pixels: Vec<u8>,
    ) -> Result<Self, LoadError> {
        let header = Header { width, height, format };
        if header.len() != pixels.len() as u64 {
            return Err("its pixels do not fit its size".into());
        }
        Ok(Self { header, pixels: pixels.into() })
    }

    /// The width in pixels.
    pub fn width(&self) -> u32 {
        self.header.width
    }

    /// The height in pixels.
    pub fn height(&self) -> u32 {
        self.header.height
    }

    /// How a pixel is laid out.
    pub fn format(&self) -> Format {
        self.header.format
    }

    /// The pixels, row by row from the top left, with no padding.
    pub fn pixels(&self) -> &[u8] {
        &self.pixels
    }
}

impl Resource for Texture {
    const KIND: Kind = Kind::new("texture");

    fn load(mut input: Input<'_>) -> Result<Self, LoadError> {
        let (header, pixels) = (Header::parse(input.header())?, input.take(0)?);
        if header.len() == pixels.len() as u64 {
            Ok(Self { header, pixels })
        } else {
            Err("its pixels do not fit its size".into())
        }
    }

    fn cost(_: &Entry) -> Cost {
        Cost::BLOCKS
    }
}
