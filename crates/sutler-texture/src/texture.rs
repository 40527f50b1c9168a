//! A picture in memory.

use sutler_pack::{Entry, Kind};
use sutler_runtime::{Block, Cost, Input, LoadError, Resource};

use crate::{
    header::{Header, Stored},
    image::{Codec, MAX_PIXELS},
    layout::{Format, Layout},
};

/// A picture, with exactly the pixels of its file.
#[derive(Debug)]
pub struct Texture {
    layout: Layout,
    pixels: Block,
}

impl Texture {
    /// A texture made in code, which counts against no budget. Fails if it has no area, or if
    /// `pixels` are not as long as its size and format say.
    pub fn new(
        width: u32,
        height: u32,
        format: Format,
        pixels: Vec<u8>,
    ) -> Result<Self, LoadError> {
        Self::of(Layout { width, height, format }, pixels.into())
    }

    /// The width in pixels.
    pub fn width(&self) -> u32 {
        self.layout.width
    }

    /// The height in pixels.
    pub fn height(&self) -> u32 {
        self.layout.height
    }

    /// How a pixel is laid out.
    pub fn format(&self) -> Format {
        self.layout.format
    }

    /// The pixels, row by row from the top left, with no padding.
    pub fn pixels(&self) -> &[u8] {
        &self.pixels
    }

    fn of(layout: Layout, pixels: Block) -> Result<Self, LoadError> {
        layout.check(&pixels)?;
        Ok(Self { layout, pixels })
    }

    /// Decodes the image file in the entry's block.
    fn decode(mut input: Input<'_>, max_pixels: u64) -> Result<Self, LoadError> {
        let file = input.bytes()?;
        let image = Codec::of(file)?.scan(file)?;
        let layout = image.checked(file.len() as u64, max_pixels)?;
        let mut pixels = input.buffer(layout.len())?;
        let _scratch = match image.header.stored {
            Stored::Pixels => None,
            Stored::Jpeg { scratch } => Some(input.scratch(scratch)?),
        };
        (image.decode)(input.bytes()?, &mut pixels)?;
        Self::of(layout, pixels.into())
    }
}

impl Resource for Texture {
    const KIND: Kind = Kind::new("texture");

    fn load(mut input: Input<'_>) -> Result<Self, LoadError> {
        if input.kind() == Kind::BYTES {
            return Self::decode(input, MAX_PIXELS);
        }
        let Header { layout, stored } = Header::parse(input.header())?;
        match stored {
            Stored::Pixels => Self::of(layout, input.take(0)?),
            // The cooker has applied the rule's limit.
            Stored::Jpeg { .. } => Self::decode(input, layout.area()),
        }
    }

    fn accepts(kind: Kind) -> bool {
        kind == Self::KIND || kind == Kind::BYTES
    }

    fn cost(entry: &Entry) -> Cost {
        // A raw file's size is known only once it is read, so its loader asks for the room.
        if entry.kind() == Kind::BYTES {
            return Cost::default();
        }
        match Header::parse(entry.header()) {
            Ok(Header { layout, stored: Stored::Jpeg { scratch } }) => {
                Cost { buffers: layout.len() as u64, scratch, ..Cost::default() }
            }
            _ => Cost::BLOCKS,
        }
    }
}
