//! A picture in memory.

use sutler_pack::{Entry, Kind};
use sutler_runtime::{Block, Cost, Input, LoadError, Ref, Resource};

use crate::{
    header::{Header, Stored},
    image::{Codec, MAX_PIXELS},
    layout::{Format, Layout},
};

/// The other kind whose entries stand for a texture.
const ANIMATION: Kind = Kind::new("animation");

/// A picture, with exactly the pixels of its file, or of an animation's first frame.
#[derive(Debug)]
pub struct Texture {
    layout: Layout,
    pixels: Pixels,
}

#[derive(Debug)]
enum Pixels {
    Own(Block),
    /// Those of the texture that the entry stands for, which has its own.
    Shared(Ref<Texture>),
}

/// What an entry with no header stands for.
pub(crate) fn stood_for<T: Resource>(input: &Input<'_>) -> Result<Ref<T>, LoadError> {
    let first = input.refers::<T>().into_iter().next().ok_or("its entry has no picture")?;
    input.need(&format!("/{}", first.name()))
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
        match &self.pixels {
            Pixels::Own(pixels) => pixels,
            Pixels::Shared(other) => other.pixels(),
        }
    }

    /// The width, height and format that the header of a texture's entry declares.
    pub fn declared(header: &[u8]) -> Result<(u32, u32, Format), LoadError> {
        let Layout { width, height, format } = Header::parse(header)?.layout;
        Ok((width, height, format))
    }

    fn sharing(other: Ref<Self>) -> Self {
        match &other.pixels {
            Pixels::Own(_) => Self { layout: other.layout, pixels: Pixels::Shared(other) },
            Pixels::Shared(owner) => Self::sharing(owner.clone()),
        }
    }

    fn of(layout: Layout, pixels: Block) -> Result<Self, LoadError> {
        layout.check(&pixels)?;
        Ok(Self { layout, pixels: Pixels::Own(pixels) })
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
        } else if input.header().is_empty() {
            return stood_for(&input).map(Self::sharing);
        }
        let Header { layout, stored } = Header::parse(input.header())?;
        match stored {
            Stored::Pixels => Self::of(layout, input.take(0)?),
            // The cooker has applied the rule's limit.
            Stored::Jpeg { .. } => Self::decode(input, layout.area()),
        }
    }

    fn accepts(kind: Kind) -> bool {
        kind == Self::KIND || kind == Kind::BYTES || kind == ANIMATION
    }

    fn cost(entry: &Entry) -> Cost {
        // A raw file's size is known only once it is read, so its loader asks for the room.
        if entry.kind() == Kind::BYTES || entry.header().is_empty() {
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
