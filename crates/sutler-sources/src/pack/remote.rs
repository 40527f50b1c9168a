//! Reads a pack whose every request costs a round trip.

use sutler_pack::{BlockInfo, FormatError, Place};
use sutler_runtime::{Block, LoadError, Memory, Task};

use super::{Pack, checked_len, failed, index::Index};
use crate::{
    DiskCache, Ranges,
    distant::{self, Host, Want},
};

struct Remote<'a>(&'a Pack, &'a Index);

impl Host for Remote<'_> {
    fn cache(&self) -> Option<&DiskCache> {
        self.0.segments.pack().cache()
    }

    fn download<'a>(
        &'a self,
        span: &'a [Want<'_>],
        len: usize,
    ) -> Task<'a, Result<Vec<u8>, LoadError>> {
        let Place { segment, offset } = span[0].place;
        Box::pin(async move { self.0.segments.get(self.1, segment)?.download(offset, len).await })
    }

    fn explain(&self, error: FormatError) -> LoadError {
        explain(self.0.segments.pack(), error)
    }
}

/// An open file keeps its version, but a host serves whichever is the latest. Only checksums tell.
pub(super) fn explain(ranges: &dyn Ranges, error: FormatError) -> LoadError {
    match error {
        FormatError::Damaged(_) if ranges.queue_depth() > 0 => {
            failed(format!("{error}, or the pack was replaced while it was open"))
        }
        _ => failed(error),
    }
}

impl Pack {
    pub(super) fn is_remote(&self) -> bool {
        self.segments.pack().queue_depth() > 0
    }

    pub(super) async fn download_blocks(
        &self,
        index: &Index,
        blocks: &[BlockInfo<'_>],
        memory: &mut Memory,
    ) -> Vec<Result<Block, LoadError>> {
        let buffers = blocks
            .iter()
            .map(|block| memory.buffer(checked_len(block, self.largest_block)?))
            .collect();
        distant::read_blocks(&Remote(self, index), blocks, buffers, memory).await
    }

    pub(super) async fn download_piece(
        &self,
        block: &BlockInfo<'_>,
        offset: u64,
        memory: &mut Memory,
    ) -> Result<(u64, Block), LoadError> {
        distant::read_piece(&Remote(self, self.index().await?), block, offset, memory).await
    }
}
