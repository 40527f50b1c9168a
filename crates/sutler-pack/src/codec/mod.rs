//! Turns one chunk of a block into stored bytes and back.
//!
//! A chunk passes through up to three stages, none of which knows what the bytes mean: a *delta*
//! subtracts neighbours, a *layout* rearranges the result, and a *compressor* shrinks it. The
//! chunk's [`Method`] names the stages. `docs/codecs.md` gives their byte layouts.

mod bitpack;
mod delta;
#[cfg(feature = "encode")]
mod encoder;
mod huffman;
mod lz4;
mod method;
mod palette;
mod planes;
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
mod sse2;
#[cfg(test)]
mod tests;
mod zstd;

use std::fmt;

#[cfg(feature = "encode")]
pub use encoder::Encoder;
pub use method::Method;
use method::{Compressor, Layout};

/// The most bytes a chunk holds once decoded. A chunk and its scratch fit in a core's own cache.
pub const MAX_CHUNK: usize = 256 << 10;

/// How a block's bytes repeat. The default is plain bytes.
///
/// A shape is a hint to the encoder: a wrong one costs space, never correctness.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Bytes in an element, such as 4 for RGBA8. Zero counts as one.
    pub element: u8,
    /// Bytes in a row, or 0 if there are no rows.
    pub row: u32,
}

impl Default for Shape {
    fn default() -> Self {
        Self { element: 1, row: 0 }
    }
}

impl Shape {
    /// The decoded length of every chunk but a block's last: whole rows, or whole elements if a row
    /// is too long. It lies in `1..=MAX_CHUNK` whatever the fields hold.
    pub fn chunk_len(self) -> usize {
        let unit = match self.row_len() {
            row @ 1..=MAX_CHUNK => row,
            _ => self.element_len(),
        };
        MAX_CHUNK / unit * unit
    }

    fn element_len(self) -> usize {
        usize::from(self.element.max(1))
    }

    fn row_len(self) -> usize {
        self.row as usize
    }
}

/// What the encoder favours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    /// Fast to load. Decoding is pure Rust.
    #[default]
    Fast,
    /// Small on disk. Decoding needs the `zstd` Cargo feature.
    Small,
}

/// Why a chunk cannot be decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CodecError {
    /// The stored bytes do not decode to a chunk of the expected length.
    Damaged,
    /// The method byte names no method.
    UnknownMethod(Method),
    /// The chunk uses zstd and the `zstd` Cargo feature is off.
    ZstdDisabled,
    /// The caller's scratch is shorter than [`Method::scratch_len`].
    ShortScratch,
}

impl fmt::Display for CodecError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Damaged => f.write_str("the chunk is damaged"),
            Self::UnknownMethod(Method(byte)) => write!(f, "unknown chunk method {byte:#04x}"),
            Self::ZstdDisabled => f.write_str(
                "the chunk is compressed with zstd: enable the `zstd` Cargo feature, \
                 or cook without `--small`",
            ),
            Self::ShortScratch => f.write_str("the scratch buffer is too short for the chunk"),
        }
    }
}

impl std::error::Error for CodecError {}

/// Decodes `stored` into all of `out`, whose length is the chunk's.
///
/// `scratch` holds at least [`Method::scratch_len`] bytes. What it and `out` held before has no
/// effect on the result. Nothing is allocated, except one zstd context on each thread that meets a
/// zstd chunk.
///
/// # Errors
///
/// Any input gives a result or an error, never a panic; after an error `out` holds garbage. Not all
/// damage can be seen here, so check the chunk's hash as well.
pub fn decode(
    method: Method,
    shape: Shape,
    stored: &[u8],
    scratch: &mut [u8],
    out: &mut [u8],
) -> Result<(), CodecError> {
    let stages = method.stages().ok_or(CodecError::UnknownMethod(method))?;
    let scratch = scratch.get_mut(..method.scratch_len(out.len()));
    let scratch = scratch.ok_or(CodecError::ShortScratch)?;
    let compressor = stages.compressor;
    // The steps go back and forth between `scratch` and `out`, starting so as to end in `out`.
    match stages.layout {
        Layout::Plain if compressor == Compressor::None => {
            require(stored.len() == out.len())?;
            out.copy_from_slice(stored);
        }
        Layout::Plain => require(expand(compressor, stored, scratch, out)?.len() == out.len())?,
        Layout::Palette => palette::decode(expand(compressor, stored, out, scratch)?, out)?,
        Layout::Planes => {
            let planes = expand(compressor, stored, out, scratch)?;
            require(planes.len() == out.len())?;
            planes::join(planes, shape.element_len(), stages.delta.channel, out);
        }
        Layout::PackedPlanes => {
            bitpack::unpack(expand(compressor, stored, scratch, out)?, scratch)?;
            planes::join(scratch, shape.element_len(), stages.delta.channel, out);
        }
    }
    stages.delta.undo(shape, out);
    Ok(())
}

/// Undoes the compressor. The result lies in `buffer`, or is `stored` itself; `spare` is
/// overwritten.
fn expand<'a>(
    compressor: Compressor,
    stored: &'a [u8],
    spare: &mut [u8],
    buffer: &'a mut [u8],
) -> Result<&'a [u8], CodecError> {
    let len = match compressor {
        Compressor::None => return Ok(stored),
        Compressor::Lz4 => lz4::decompress(stored, buffer)?,
        Compressor::Zstd => zstd::decompress(stored, buffer)?,
        Compressor::Lz4Huffman => {
            let len = huffman::decompress(stored, spare)?;
            lz4::decompress(&spare[..len], buffer)?
        }
    };
    Ok(&buffer[..len])
}

fn require(intact: bool) -> Result<(), CodecError> {
    if intact { Ok(()) } else { Err(CodecError::Damaged) }
}
