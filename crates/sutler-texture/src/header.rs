//! What a texture's entry says before its one block is read.
//!
//! | Bytes | Field, little-endian |
//! |---|---|
//! | 4, 4 | width and height, after any rotation |
//! | 1 | the [`Format`] of the loaded pixels |
//! | 1 | what the block is: 0 for the pixels, 1 for a JPEG file |
//! | 8 | only for a JPEG: the scratch that decoding it takes |
//!
//! An entry with no header *stands for* the first texture that it refers to, and its blocks mean
//! nothing here. That is how an animated file gives its first frame.

use sutler_runtime::LoadError;

use crate::layout::{Format, Layout};

/// What the block is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stored {
    Pixels,
    Jpeg { scratch: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Header {
    pub(crate) layout: Layout,
    pub(crate) stored: Stored,
}

impl Header {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, LoadError> {
        let unknown = "its header is not one that this version of Sutler knows";
        let &[w0, w1, w2, w3, h0, h1, h2, h3, format, stored, ref rest @ ..] = bytes else {
            return Err(unknown.into());
        };
        let layout = Layout {
            width: u32::from_le_bytes([w0, w1, w2, w3]),
            height: u32::from_le_bytes([h0, h1, h2, h3]),
            format: *[Format::Rgba8, Format::Rgba16].get(usize::from(format)).ok_or(unknown)?,
        };
        let stored = match (stored, rest.try_into()) {
            (0, _) if rest.is_empty() => Stored::Pixels,
            (1, Ok(scratch)) => Stored::Jpeg { scratch: u64::from_le_bytes(scratch) },
            _ => return Err(unknown.into()),
        };
        Ok(Self { layout, stored })
    }

    #[cfg(feature = "cook")]
    pub(crate) fn to_bytes(self) -> Vec<u8> {
        let Layout { width, height, format } = self.layout;
        let (stored, rest): (u8, &[u8]) = match self.stored {
            Stored::Pixels => (0, &[]),
            Stored::Jpeg { scratch } => (1, &scratch.to_le_bytes()),
        };
        [&width.to_le_bytes(), &height.to_le_bytes(), &[format as u8, stored][..], rest].concat()
    }
}

#[cfg(all(test, feature = "cook"))]
mod tests {
    use super::*;

    #[test]
    fn a_header_has_the_documented_bytes_and_no_shorter_form() {
        let layout = Layout { width: 258, height: 3, format: Format::Rgba8 };
        let header = Header { layout, stored: Stored::Jpeg { scratch: 5 } };
        let bytes = [2, 1, 0, 0, 3, 0, 0, 0, 0, 1, 5, 0, 0, 0, 0, 0, 0, 0];
        assert_eq!(header.to_bytes(), bytes);
        assert_eq!(Header::parse(&bytes).unwrap(), header);
        assert!((0..bytes.len()).all(|len| Header::parse(&bytes[..len]).is_err()));
    }
}
