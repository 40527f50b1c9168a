//! A texture turned back into a file that other programs open.

use std::ops::Deref;

use sutler_pack::Kind;
use sutler_runtime::{Block, Input, LoadError, Resource};

use crate::{
    Texture,
    header::{Header, Stored},
    texture::stood_for,
};

/// A texture as a file: a JPEG as it was, anything else as a PNG of the same pixels and depth.
#[derive(Debug)]
pub struct ImageFile(Block);

impl Resource for ImageFile {
    const KIND: Kind = Texture::KIND;

    fn load(mut input: Input<'_>) -> Result<Self, LoadError> {
        if input.header().is_empty() {
            let other = stood_for::<Self>(&input)?;
            let mut file = input.buffer(other.len())?;
            file.copy_from_slice(&other);
            return Ok(Self(file.into()));
        }
        let header = Header::parse(input.header())?;
        match header.stored {
            Stored::Jpeg { .. } => {
                let mut file = input.buffer(input.bytes()?.len())?;
                file.copy_from_slice(input.bytes()?);
                Ok(Self(file.into()))
            }
            #[cfg(feature = "png")]
            Stored::Pixels => {
                header.layout.check(input.bytes()?)?;
                let mut file = crate::png::encode(header.layout, input.bytes()?)?;
                file.shrink_to_fit();
                input.charge(file.len() as u64)?;
                Ok(Self(file.into()))
            }
            #[cfg(not(feature = "png"))]
            Stored::Pixels => Err(crate::image::lacks("its file would be a PNG", "png")),
        }
    }
}

impl Deref for ImageFile {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<[u8]> for ImageFile {
    fn as_ref(&self) -> &[u8] {
        self
    }
}
