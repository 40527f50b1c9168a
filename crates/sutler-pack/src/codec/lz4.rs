//! LZ4 blocks. Reading is pure Rust; writing uses the C library, for its high-compression search.

use super::CodecError;

/// Returns how much of `out` was filled.
pub(super) fn decompress(stored: &[u8], out: &mut [u8]) -> Result<usize, CodecError> {
    lz4_flex::block::decompress_into(stored, out).map_err(|_| CodecError::Damaged)
}

/// The level of the quick search, which skips ahead through bytes that do not compress.
#[cfg(feature = "encode")]
pub(super) const QUICK: i32 = 0;

/// Replaces `out` with a block for `bytes`. `level` is [`QUICK`], or a thorough one from 3 to 12.
#[cfg(feature = "encode")]
pub(super) fn compress(bytes: &[u8], level: i32, out: &mut Vec<u8>) -> Option<()> {
    use lz4::block::{CompressionMode, compress_bound, compress_to_buffer};
    let mode = (level != QUICK).then_some(CompressionMode::HIGHCOMPRESSION(level));
    out.resize(compress_bound(bytes.len()).ok()?, 0);
    let len = compress_to_buffer(bytes, mode, false, out).ok()?;
    out.truncate(len);
    Some(())
}

/// Replaces `out` with the valid `block`, each long match at a short offset cut in two.
///
/// `lz4_flex` copies such a match, which is how a run of one colour is stored, a byte at a time.
/// The second part repeats the same pattern from far enough back to be copied in bulk.
#[cfg(feature = "encode")]
pub(super) fn widen_runs(mut block: &[u8], out: &mut Vec<u8>) {
    const MIN_MATCH: usize = 4;
    /// The shortest offset that is copied in bulk.
    const BULK_OFFSET: usize = 16;
    /// From this length on, a cut is worth its three bytes.
    const LONG_MATCH: usize = 96;
    out.clear();
    loop {
        let sequence = block;
        let token = block[0];
        block = &block[1..];
        let literals = read_len(token >> 4, &mut block);
        let Some((&offset, rest)) = block[literals..].split_first_chunk() else {
            return out.extend_from_slice(sequence);
        };
        let head = sequence.len() - rest.len();
        block = rest;
        let len = MIN_MATCH + read_len(token & 15, &mut block);
        let offset = usize::from(u16::from_le_bytes(offset));
        if !(2..BULK_OFFSET).contains(&offset) || len < LONG_MATCH {
            out.extend_from_slice(&sequence[..sequence.len() - block.len()]);
            continue;
        }
        let wide = BULK_OFFSET.next_multiple_of(offset);
        let first = (wide - offset).max(MIN_MATCH);
        out.push(token & 0xf0 | (first - MIN_MATCH) as u8);
        out.extend_from_slice(&sequence[1..head]);
        out.extend([15, wide as u8, 0]);
        let extra = len - first - MIN_MATCH - 15;
        out.extend(std::iter::repeat_n(255, extra / 255));
        out.push((extra % 255) as u8);
    }
}

/// Reads the rest of a length that starts as `nibble` in a token.
#[cfg(feature = "encode")]
fn read_len(nibble: u8, block: &mut &[u8]) -> usize {
    let mut len = usize::from(nibble);
    let mut more = nibble == 15;
    while more {
        len += usize::from(block[0]);
        more = block[0] == 255;
        *block = &block[1..];
    }
    len
}
