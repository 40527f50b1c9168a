//! The byte that says which stages a chunk went through.

use super::delta::Delta;

/// How a chunk is stored. Any byte may be given to [`decode`](super::decode).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Method(pub u8);

impl Method {
    /// The stored bytes are the chunk.
    pub const RAW: Method = Method(0);

    /// The scratch that [`decode`](super::decode) needs for a chunk of `raw_len` bytes. It is never
    /// more than `raw_len`.
    pub fn scratch_len(self, raw_len: usize) -> usize {
        match self.stages() {
            Some(stages) if stages.layout != Layout::Plain => raw_len,
            Some(stages) if stages.compressor == Compressor::Lz4Huffman => raw_len,
            _ => 0,
        }
    }

    /// `None` if the byte names no method.
    pub(super) fn stages(self) -> Option<Stages> {
        let compressor = match self.0 & 3 {
            0 => Compressor::None,
            1 => Compressor::Lz4,
            2 => Compressor::Zstd,
            _ => Compressor::Lz4Huffman,
        };
        let layout = match self.0 >> 2 & 3 {
            0 => Layout::Plain,
            1 => Layout::Palette,
            2 => Layout::Planes,
            _ => Layout::PackedPlanes,
        };
        let bit = |index: u8| self.0 >> index & 1 == 1;
        let delta = Delta { above: bit(4), left: bit(5), channel: bit(6) };
        let has_planes = matches!(layout, Layout::Planes | Layout::PackedPlanes);
        let known = !bit(7) && (has_planes || delta == Delta::default());
        known.then_some(Stages { delta, layout, compressor })
    }
}

/// A [`Method`] taken apart, in the order of encoding.
#[derive(Clone, Copy)]
pub(super) struct Stages {
    pub(super) delta: Delta,
    pub(super) layout: Layout,
    pub(super) compressor: Compressor,
}

#[cfg(feature = "encode")]
impl Stages {
    pub(super) fn method(self) -> Method {
        let Delta { above, left, channel } = self.delta;
        let delta = u8::from(above) | u8::from(left) << 1 | u8::from(channel) << 2;
        Method(self.compressor as u8 | (self.layout as u8) << 2 | delta << 4)
    }
}

/// How the bytes are arranged for the compressor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    Plain = 0,
    Palette = 1,
    Planes = 2,
    PackedPlanes = 3,
}

/// What shrinks the arranged bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Compressor {
    None = 0,
    Lz4 = 1,
    Zstd = 2,
    Lz4Huffman = 3,
}
