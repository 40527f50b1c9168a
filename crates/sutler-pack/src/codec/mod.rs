//! Turns one chunk of a block into stored bytes and back.

use std::fmt;

/// The most bytes a chunk holds once decoded.
pub const MAX_CHUNK: usize = 256 << 10;

/// How a block's bytes repeat. The default is plain bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Bytes in an element, such as a pixel or a vertex.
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
    /// The decoded length of every chunk but a block's last, in `1..=MAX_CHUNK`.
    pub fn chunk_len(self) -> usize {
        let unit = match self.row as usize {
            row @ 1..=MAX_CHUNK => row,
            _ => usize::from(self.element.max(1)),
        };
        MAX_CHUNK / unit * unit
    }
}

/// How a chunk is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Method(pub u8);

impl Method {
    /// The stored bytes are the chunk.
    pub const RAW: Method = Method(0);
    const LZ4: Method = Method(1);

    /// The scratch that [`decode`] needs for a chunk of `raw_len` bytes.
    pub fn scratch_len(self, _raw_len: usize) -> usize {
        0
    }
}

/// What the encoder favours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    /// Fast to load.
    #[default]
    Fast,
    /// Small on disk.
    Small,
}

/// Why a chunk cannot be decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodecError;

impl fmt::Display for CodecError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the chunk is damaged")
    }
}

impl std::error::Error for CodecError {}

/// Fills all of `out` with the chunk, or fails.
pub fn decode(
    method: Method,
    _shape: Shape,
    stored: &[u8],
    _scratch: &mut [u8],
    out: &mut [u8],
) -> Result<(), CodecError> {
    match method {
        Method::RAW if stored.len() == out.len() => out.copy_from_slice(stored),
        Method::LZ4 if lz4_flex::block::decompress_into(stored, out).ok() == Some(out.len()) => {}
        _ => return Err(CodecError),
    }
    Ok(())
}

/// Encodes chunks. Keep one for each thread.
#[cfg(feature = "encode")]
#[derive(Default)]
pub struct Encoder {
    packed: Vec<u8>,
}

#[cfg(feature = "encode")]
impl Encoder {
    /// Appends the stored form of `raw` to `out`. It is never longer than `raw`.
    pub fn encode(&mut self, raw: &[u8], _shape: Shape, _goal: Goal, out: &mut Vec<u8>) -> Method {
        self.packed.resize(raw.len(), 0);
        let (method, stored) =
            match lz4::block::compress_to_buffer(raw, None, false, &mut self.packed) {
                Ok(len) if len < raw.len() => (Method::LZ4, &self.packed[..len]),
                _ => (Method::RAW, raw),
            };
        out.extend_from_slice(stored);
        method
    }
}
