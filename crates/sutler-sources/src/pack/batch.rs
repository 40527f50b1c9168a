//! Reads the blocks of a batch: mapped, in runs of neighbours, or one by one.

use sutler_pack::{BlockInfo, Lifetime, index::BLOCK_ALIGN};
use sutler_runtime::{Block, Crew, LoadError, Memory};

use super::{
    Pack, all_failed, checked_len,
    chunks::{self, WINDOW_CHUNKS},
    index::Index,
    segments::Segment,
};

/// Up to this size, copying a raw block out of a shared read is cheaper than a read of its own.
const LARGEST_COPIED: u64 = 32 << 10;
/// How many bytes that nobody asked for may be read to save a request.
const LARGEST_GAP: u64 = 16 << 10;
/// A run ends at this size, so that it is still in the CPU's cache when it is decoded.
const LONGEST_RUN: u64 = 512 << 10;

pub(super) fn can_share_a_read(block: &BlockInfo<'_>) -> bool {
    if block.is_raw() { block.len <= LARGEST_COPIED } else { block.chunks().len() <= WINDOW_CHUNKS }
}

fn end(block: &BlockInfo<'_>) -> u64 {
    block.place.offset.saturating_add(block.stored_len())
}

/// How many of the first `blocks` to read at once. Gaps are read only if the budget can spare them.
fn run_len(blocks: &[BlockInfo<'_>], memory: &mut Memory) -> usize {
    let first = &blocks[0];
    let joins = |pair: &&[BlockInfo<'_>]| {
        let (gap, next) = (pair[1].place.offset.checked_sub(end(&pair[0])), &pair[1]);
        can_share_a_read(next)
            && next.place.segment == first.place.segment
            && gap.is_some_and(|gap| gap <= LARGEST_GAP)
            && end(next) - first.place.offset <= LONGEST_RUN
            && gap.is_some_and(|gap| gap < BLOCK_ALIGN || memory.try_grow(gap))
    };
    if can_share_a_read(first) { 1 + blocks.windows(2).take_while(joins).count() } else { 1 }
}

impl Pack {
    /// One result for each of `blocks`, which are about in the order in which they are stored.
    pub(super) async fn read_blocks(
        &self,
        index: &Index,
        mut blocks: &[BlockInfo<'_>],
        memory: &mut Memory,
        crew: &Crew,
    ) -> Vec<Result<Block, LoadError>> {
        let mut read = Vec::with_capacity(blocks.len());
        let is_fixed = |block: &BlockInfo<'_>| block.lifetime == Lifetime::Fixed && block.is_raw();
        while let Some(first) = blocks.first() {
            let before = read.len();
            match checked_len(first, self.largest_block)
                .and_then(|len| Ok((len, self.segments.of(index, first)?)))
            {
                Err(error) => read.push(Err(error)),
                Ok((len, segment)) => {
                    let alike = |block: &&BlockInfo<'_>| {
                        is_fixed(block) == is_fixed(first)
                            && block.place.segment == first.place.segment
                            && block.len <= self.largest_block
                    };
                    let alike = &blocks[..blocks.iter().take_while(alike).count()];
                    if let Some(mapping) = is_fixed(first).then(|| segment.map()).flatten() {
                        read.extend(alike.iter().map(|block| {
                            let start =
                                segment.locate(block.place.offset, block.len as usize)? as usize;
                            let mapped = memory.map(&mapping, start..start + block.len as usize)?;
                            chunks::check(block.chunks(), block.shape, &mapped).map(|()| mapped)
                        }));
                    } else if let run @ [_, _, ..] = &alike[..run_len(alike, memory)] {
                        let decoded = read_run(run, &segment, memory).await;
                        read.extend(decoded.unwrap_or_else(|error| all_failed(run.len(), &error)));
                    } else {
                        read.push(chunks::read_block(first, len, &segment, memory, crew).await);
                    }
                }
            }
            blocks = &blocks[read.len() - before..];
        }
        read
    }
}

async fn read_run(
    run: &[BlockInfo<'_>],
    segment: &Segment,
    memory: &mut Memory,
) -> Result<Vec<Result<Block, LoadError>>, LoadError> {
    let start = run[0].place.offset;
    let stored_len = (end(&run[run.len() - 1]) - start) as usize;
    let scratch_len =
        run.iter().map(|block| chunks::scratch_len(block.chunks(), block.shape, block.len)).max();
    let mut workspace = memory.buffer(stored_len + scratch_len.unwrap_or(0))?;
    let (stored, scratch) = workspace.split_at_mut(stored_len);
    segment.read(start, stored).await?;
    let decode = |block: &BlockInfo<'_>| {
        let mut out = memory.buffer(block.len as usize)?;
        chunks::decode(
            block.chunks(),
            block.shape,
            &stored[(block.place.offset - start) as usize..],
            scratch,
            &mut out,
        )?;
        Ok(out.into())
    };
    Ok(run.iter().map(decode).collect())
}
