//! A texture turned back into a file that other programs open.

use std::ops::Deref;

use sutler_pack::Kind;
use sutler_runtime::{Input, LoadError, Resource};

use crate::{Texture, header::Header, png};

/// A texture as a file: a JPEG as it was, anything else as a PNG of the same pixels and depth.
#[derive(Debug)]
pub struct ImageFile(Vec<u8>);

impl Resource for ImageFile {
    const KIND: Kind = Texture::KIND;

    fn load(mut input: Input<'_>) -> Result<Self, LoadError> {
        let file = png::encode(Header::parse(input.header())?, input.bytes()?)?;
        input.charge(file.capacity() as u64)?;
        Ok(Self(file))
    }
}

impl Deref for ImageFile {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}
