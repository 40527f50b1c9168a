//! Zstandard frames, through the C library.

use super::CodecError;

/// Returns how much of `out` was filled.
#[cfg(feature = "zstd")]
pub(super) fn decompress(stored: &[u8], out: &mut [u8]) -> Result<usize, CodecError> {
    use std::cell::RefCell;
    use zstd::zstd_safe::DCtx;

    thread_local! {
        // Making a context takes longer than decoding a small chunk.
        static CONTEXT: RefCell<DCtx<'static>> = RefCell::default();
    }
    CONTEXT
        .with_borrow_mut(|context| context.decompress(out, stored))
        .map_err(|_| CodecError::Damaged)
}

#[cfg(not(feature = "zstd"))]
pub(super) fn decompress(_stored: &[u8], _out: &mut [u8]) -> Result<usize, CodecError> {
    Err(CodecError::ZstdDisabled)
}

/// The compressor's tables, kept from one chunk to the next.
#[cfg(feature = "encode")]
#[derive(Default)]
pub(super) struct Context(zstd::zstd_safe::CCtx<'static>);

#[cfg(feature = "encode")]
impl Context {
    /// Replaces `out` with a frame for `bytes`. A `min_match` of 0 leaves it to the level.
    ///
    /// A block ends after every `part_len` bytes, so that each part gets its own Huffman code.
    pub(super) fn compress(
        &mut self,
        bytes: &[u8],
        part_len: usize,
        level: i32,
        min_match: u32,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        use zstd::zstd_safe::zstd_sys::ZSTD_EndDirective::{ZSTD_e_end, ZSTD_e_flush};
        use zstd::zstd_safe::{CParameter, InBuffer, OutBuffer, ResetDirective};

        /// A shorter part would not repay the time that a decoder takes to set up its code.
        const MIN_PART: usize = 32 << 10;

        let context = &mut self.0;
        context.reset(ResetDirective::SessionOnly).ok()?;
        context.set_parameter(CParameter::CompressionLevel(level)).ok()?;
        context.set_parameter(CParameter::MinMatch(min_match)).ok()?;
        context.set_pledged_src_size(Some(bytes.len() as u64)).ok()?;
        // With room for the worst case, each call takes all of its input.
        out.clear();
        out.reserve(zstd::zstd_safe::compress_bound(bytes.len()));
        let mut out = OutBuffer::around(out);
        let mut parts = bytes.chunks(if part_len < MIN_PART { usize::MAX } else { part_len });
        while let Some(part) = parts.next() {
            let end = if parts.len() == 0 { ZSTD_e_end } else { ZSTD_e_flush };
            let unwritten = context.compress_stream2(&mut out, &mut InBuffer::around(part), end);
            (unwritten == Ok(0)).then_some(())?;
        }
        Some(())
    }
}
