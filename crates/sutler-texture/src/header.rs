//! What a texture's entry says before its block is read.

use sutler_runtime::LoadError;

use crate::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Header {
    pub(crate) width: u32,
    pub(crate) height: u32,
    pub(crate) format: Format,
}

impl Header {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, LoadError> {
        let &[w0, w1, w2, w3, h0, h1, h2, h3, format] = bytes else {
            return Err("its header is damaged".into());
        };
        let format = [Format::Rgba8, Format::Rgba16]
            .get(usize::from(format))
            .ok_or("its format is unknown")?;
        Ok(Self {
            width: u32::from_le_bytes([w0, w1, w2, w3]),
            height: u32::from_le_bytes([h0, h1, h2, h3]),
            format: *format,
        })
    }

    #[cfg(feature = "cook")]
    pub(crate) fn to_bytes(self) -> Vec<u8> {
        [&self.width.to_le_bytes()[..], &self.height.to_le_bytes(), &[self.format as u8]].concat()
    }

    /// The length of the pixels.
    pub(crate) fn len(self) -> u64 {
        (u64::from(self.width) * u64::from(self.height))
            .saturating_mul(self.format.pixel_len() as u64)
    }
}
