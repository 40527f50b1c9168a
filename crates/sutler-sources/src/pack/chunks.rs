//! Checks and decodes chunks, a window at a time, on as many threads as are free.

use std::sync::{Arc, Mutex};

use sutler_pack::{
    BlockInfo, Chunk,
    codec::{self, Method, Shape},
};
use sutler_runtime::{Block, Buffer, Crew, LoadError, Memory, Piece, lock};

use super::{failed, segments::Segment};

/// How many chunks are read at once: few enough that they are still in the CPU's cache when decoded.
pub(super) const WINDOW_CHUNKS: usize = 2;

/// Checks `stored`, which is `chunks` one after the other, and decodes it into all of `out`.
pub(super) fn decode(
    chunks: impl Iterator<Item = Chunk>,
    shape: Shape,
    mut stored: &[u8],
    scratch: &mut [u8],
    out: &mut [u8],
) -> Result<(), LoadError> {
    for (chunk, out) in chunks.zip(out.chunks_mut(shape.chunk_len())) {
        let bytes;
        (bytes, stored) = stored.split_at(chunk.stored_len);
        chunk.check(bytes).map_err(failed)?;
        codec::decode(chunk.method, shape, bytes, scratch, out).map_err(failed)?;
    }
    Ok(())
}

/// Checks raw chunks that are in place already.
pub(super) fn check(
    chunks: impl Iterator<Item = Chunk>,
    shape: Shape,
    bytes: &[u8],
) -> Result<(), LoadError> {
    chunks
        .zip(bytes.chunks(shape.chunk_len()))
        .try_for_each(|(chunk, bytes)| chunk.check(bytes))
        .map_err(failed)
}

/// The scratch that decoding any of the chunks of a block, or a piece of one, of `len` bytes takes.
pub(super) fn scratch_len(chunks: impl Iterator<Item = Chunk>, shape: Shape, len: u64) -> usize {
    chunks
        .map(|chunk| chunk.method.scratch_len(len.min(shape.chunk_len() as u64) as usize))
        .max()
        .unwrap_or(0)
}

/// Some neighbouring chunks of one block.
pub(super) struct Window {
    offset: u64,
    chunks: Vec<Chunk>,
    shape: Shape,
    /// The decoded length.
    pub(super) len: usize,
}

impl Window {
    /// Windows of `count` chunks that cover the block, each with where it starts once decoded.
    fn split<'a>(
        block: &BlockInfo<'a>,
        count: usize,
    ) -> impl Iterator<Item = (u64, Self)> + use<'a> {
        let (mut chunks, mut offset, BlockInfo { len, shape, .. }) =
            (block.chunks(), block.place.offset, *block);
        let step = shape.chunk_len() * count;
        (0..len).step_by(step).map(move |start| {
            let chunks = chunks.by_ref().take(count).collect();
            let window =
                Self { offset, chunks, shape, len: (len - start).min(step as u64) as usize };
            offset = offset.saturating_add(window.stored_len() as u64);
            (start, window)
        })
    }

    pub(super) fn covering<'a>(block: &BlockInfo<'a>) -> impl Iterator<Item = Self> + use<'a> {
        Self::split(block, WINDOW_CHUNKS).map(|(_, window)| window)
    }

    /// The one chunk that has the decoded byte at `offset`, and where it starts.
    pub(super) fn at(block: &BlockInfo<'_>, offset: u64) -> Option<(u64, Self)> {
        let (step, mut chunks) = (block.shape.chunk_len() as u64, block.chunks());
        let before: u64 = chunks
            .by_ref()
            .take((offset / step) as usize)
            .map(|chunk| chunk.stored_len as u64)
            .sum();
        let (start, chunks) = (offset / step * step, vec![chunks.next()?]);
        let len = step.min(block.len - start) as usize;
        Some((
            start,
            Self {
                offset: block.place.offset.saturating_add(before),
                chunks,
                shape: block.shape,
                len,
            },
        ))
    }

    fn stored_len(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.stored_len).sum()
    }

    fn is_raw(&self) -> bool {
        self.chunks.iter().all(|chunk| chunk.method == Method::RAW)
    }

    pub(super) async fn fill(
        &self,
        segment: &Segment,
        workspace: &mut Workspace,
        out: &mut [u8],
    ) -> Result<(), LoadError> {
        let chunks = self.chunks.iter().copied();
        if self.is_raw() {
            segment.read(self.offset, out).await?;
            return check(chunks, self.shape, out);
        }
        let (stored, scratch) = workspace.0.split_at_mut(self.stored_len());
        segment.read(self.offset, stored).await?;
        decode(chunks, self.shape, stored, scratch, out)
    }
}

/// Room for a window's stored bytes, followed by the decoder's scratch.
pub(super) struct Workspace(Buffer);

impl Workspace {
    /// What any window of `block` needs.
    pub(super) fn bytes(block: &BlockInfo<'_>) -> u64 {
        if block.is_raw() {
            return 0;
        }
        let largest = block.chunks().map(|chunk| chunk.stored_len).max().unwrap_or(0);
        let stored = block.stored_len().min((largest * WINDOW_CHUNKS) as u64);
        stored.next_multiple_of(16)
            + scratch_len(block.chunks(), block.shape, block.len).next_multiple_of(16) as u64
    }

    pub(super) fn uncounted(block: &BlockInfo<'_>) -> Self {
        Self(Buffer::uncounted(Self::bytes(block) as usize))
    }

    pub(super) fn for_window(window: &Window, memory: &mut Memory) -> Result<Self, LoadError> {
        let scratch = scratch_len(window.chunks.iter().copied(), window.shape, window.len as u64);
        memory.buffer(if window.is_raw() { 0 } else { window.stored_len() + scratch }).map(Self)
    }
}

/// The windows of a block that no thread has taken yet, last first.
type Remaining = Mutex<Vec<(Piece, Window)>>;

/// Reads one block of `len` bytes by itself. Workers that have nothing to do join in.
pub(super) async fn read_block(
    block: &BlockInfo<'_>,
    len: usize,
    segment: &Segment,
    memory: &mut Memory,
    crew: &Crew,
) -> Result<Block, LoadError> {
    let bytes = Workspace::bytes(block);
    let (mut rest, into_block) = memory.buffer(len)?.into_piece();
    let mut workspace = Workspace(memory.buffer(bytes as usize)?);
    let mut windows: Vec<_> =
        Window::covering(block).map(|window| (rest.take_front(window.len), window)).collect();
    drop(rest);
    windows.reverse();
    let remaining = Arc::new(Remaining::new(windows));

    let mut helpers = Vec::new();
    while let Some((left, (mut piece, window))) = take(&remaining) {
        if helpers.len() < left
            && crew.is_any_idle()
            && let Some(buffer) =
                memory.spare(bytes).and_then(|mut spare| spare.buffer(bytes as usize).ok())
        {
            helpers.push(crew.spawn(help(remaining.clone(), segment.clone(), Workspace(buffer))));
        }
        window.fill(segment, &mut workspace, piece.bytes()).await?;
    }
    for helper in helpers {
        helper.await?;
    }
    Ok(into_block().expect("every piece was dropped once it was filled"))
}

/// The next window, and how many are left after it.
fn take(remaining: &Remaining) -> Option<(usize, (Piece, Window))> {
    let mut remaining = lock(remaining);
    remaining.pop().map(|next| (remaining.len(), next))
}

async fn help(
    remaining: Arc<Remaining>,
    segment: Segment,
    mut workspace: Workspace,
) -> Result<(), LoadError> {
    while let Some((_, (mut piece, window))) = take(&remaining) {
        window.fill(&segment, &mut workspace, piece.bytes()).await?;
    }
    Ok(())
}
