//! Reads blocks from far away: from a cache, or else in few requests that run side by side.

use std::{
    cmp::Reverse,
    future::poll_fn,
    ops::Range,
    sync::{Mutex, PoisonError},
    task::Poll,
};

use sutler_pack::{
    BlockInfo, Chunk, Entry, FormatError, Place,
    codec::{self, Shape},
    hash::ContentId,
    index::BLOCK_ALIGN,
};
use sutler_runtime::{Block, Buffer, Charge, Description, Found, LoadError, Memory, Task, lock};

use crate::{DiskCache, pack::failed};

/// The most that one request asks for.
const LONGEST_SPAN: u64 = 512 << 10;
/// For this many bytes that are wanted, one that is not may be downloaded to save requests.
const WANTED_PER_GAP: u64 = 16;
/// How many requests one batch has in flight at most.
const LANES: usize = 16;

/// Has the stored bytes of chunks.
pub(crate) trait Host: Sync {
    fn cache(&self) -> Option<&DiskCache>;

    /// The `len` bytes that begin with the first of `span` and include all the others.
    fn download<'a>(
        &'a self,
        span: &'a [Want<'_>],
        len: usize,
    ) -> Task<'a, Result<Vec<u8>, LoadError>>;

    /// The error for a chunk that has arrived and is not what was wanted.
    fn explain(&self, error: FormatError) -> LoadError;
}

/// A chunk, and where it decodes to.
pub(crate) struct Want<'a> {
    /// Its block's index in the batch.
    pub(crate) block: usize,
    pub(crate) place: Place,
    pub(crate) chunk: Chunk,
    shape: Shape,
    key: ContentId,
    out: &'a mut [u8],
}

impl Want<'_> {
    fn end(&self) -> u64 {
        self.place.offset.saturating_add(self.chunk.stored_len as u64)
    }

    fn decode(&mut self, stored: &[u8], scratch: &mut [u8]) -> Result<(), LoadError> {
        codec::decode(self.chunk.method, self.shape, stored, scratch, self.out).map_err(failed)
    }
}

/// What the cache calls piece `number` of `whole`, when it is stored in this `form`.
pub(crate) fn key(whole: ContentId, number: usize, form: &[u8]) -> ContentId {
    ContentId::of(&[&whole.0[..], &(number as u64).to_le_bytes(), form].concat())
}

/// What reading `entry` takes.
pub(crate) fn found(entry: Entry) -> Found {
    let scratch = |block: BlockInfo<'_>| {
        let len = block.len.min(block.shape.chunk_len() as u64) as usize;
        let decoder = block.chunks().map(|chunk| chunk.method.scratch_len(len)).max();
        block.stored_len().min(LONGEST_SPAN) + decoder.unwrap_or(0) as u64 + 2 * BLOCK_ALIGN
    };
    let first = entry.blocks().next().map_or_else(Place::default, |block| block.place);
    Found {
        position: u64::from(first.segment) << 40 | first.offset,
        scratch: entry.blocks().map(scratch).sum(),
        batch_scratch: entry.blocks().map(|block| block.stored_len() / WANTED_PER_GAP).sum(),
        effort: entry.size(),
        description: Description::Exact(entry),
    }
}

/// The chunks of `block` from number `first` on that fill `out`.
fn wants<'a>(
    index: usize,
    block: &BlockInfo<'a>,
    first: usize,
    out: &'a mut [u8],
) -> impl Iterator<Item = Want<'a>> + use<'a> {
    let BlockInfo { id, shape, mut place, .. } = *block;
    let placed = block.chunks().enumerate().map(move |(number, chunk)| {
        let own = place;
        place.offset = place.offset.saturating_add(chunk.stored_len as u64);
        (number, chunk, own)
    });
    placed.skip(first).zip(out.chunks_mut(shape.chunk_len())).map(
        move |((number, chunk, place), out)| Want {
            block: index,
            place,
            chunk,
            shape,
            key: key(id, number, &chunk.to_bytes()),
            out,
        },
    )
}

/// Fills each block's buffer, if it has one.
pub(crate) async fn read_blocks(
    host: &dyn Host,
    blocks: &[BlockInfo<'_>],
    mut buffers: Vec<Result<Buffer, LoadError>>,
    memory: &mut Memory,
) -> Vec<Result<Block, LoadError>> {
    let mut all = Vec::new();
    for (index, (block, buffer)) in blocks.iter().zip(&mut buffers).enumerate() {
        if let Ok(buffer) = buffer {
            all.extend(wants(index, block, 0, buffer));
        }
    }
    let failures = fill(host, all, memory).await;
    let every =
        |error: LoadError| (0..blocks.len()).map(|index| (index, error.duplicate())).collect();
    for (index, error) in failures.unwrap_or_else(every) {
        buffers[index] = Err(error);
    }
    buffers.into_iter().map(|buffer| buffer.map(Block::from)).collect()
}

/// The one chunk of `block` that has the decoded byte at `offset`, and where it starts.
pub(crate) async fn read_piece(
    host: &dyn Host,
    block: &BlockInfo<'_>,
    offset: u64,
    memory: &mut Memory,
) -> Result<(u64, Block), LoadError> {
    if offset >= block.len {
        return Err(failed("the offset is past its end"));
    }
    let step = block.shape.chunk_len() as u64;
    let start = offset / step * step;
    let mut piece = memory.buffer(step.min(block.len - start) as usize)?;
    let wanted = wants(0, block, (offset / step) as usize, &mut piece).collect();
    match fill(host, wanted, memory).await?.pop() {
        Some((_, error)) => Err(error),
        None => Ok((start, piece.into())),
    }
}

/// What the requests of one batch share.
struct Progress {
    scratch: Buffer,
    /// The errors of chunks, by their blocks.
    failures: Vec<(usize, LoadError)>,
    /// A segment that could not be had, so that it is not waited for again and again.
    broken: Option<(u16, LoadError)>,
}

/// Decodes every chunk, and gives the errors of those that fail. It fails as a whole for lack of memory.
async fn fill(
    host: &dyn Host,
    mut wants: Vec<Want<'_>>,
    memory: &mut Memory,
) -> Result<Vec<(usize, LoadError)>, LoadError> {
    let scratch = wants.iter().map(|want| want.chunk.method.scratch_len(want.out.len())).max();
    let mut scratch = memory.buffer(scratch.unwrap_or(0))?;
    if let Some(cache) = host.cache() {
        let largest = wants.iter().map(|want| want.chunk.stored_len).max();
        let _stored = memory.charge(largest.unwrap_or(0) as u64)?;
        wants.retain_mut(|want| {
            let kept = cache.get(want.key).filter(|stored| want.chunk.check(stored).is_ok());
            kept.is_none_or(|stored| want.decode(&stored, &mut scratch).is_err())
        });
    }
    wants.sort_by_key(|want| want.place);
    let spans = spans(&mut wants);
    let (lanes, _in_flight) = lanes(&spans, memory)?;
    let progress = Mutex::new(Progress { scratch, failures: Vec::new(), broken: None });
    let downloads = spans.into_iter().map(|span| fill_span(host, span, &progress));
    side_by_side(lanes, downloads.collect()).await;
    Ok(progress.into_inner().unwrap_or_else(PoisonError::into_inner).failures)
}

async fn fill_span(host: &dyn Host, span: &mut [Want<'_>], progress: &Mutex<Progress>) {
    let Place { segment, offset: start } = span[0].place;
    let known = match &lock(progress).broken {
        Some((broken, error)) if *broken == segment => Some(error.duplicate()),
        _ => None,
    };
    let stored = match known {
        Some(error) => Err(error),
        None => host.download(span, span_len(span) as usize).await,
    };
    let progress = &mut *lock(progress);
    let stored = match stored {
        Ok(stored) => stored,
        Err(error) => {
            progress.failures.extend(span.iter().map(|want| (want.block, error.duplicate())));
            progress.broken = Some((segment, error));
            return;
        }
    };
    let mut whole = Vec::<(ContentId, Range<usize>)>::new();
    for want in span {
        let range = (want.place.offset - start) as usize..(want.end() - start) as usize;
        let bytes = stored.get(range.clone()).unwrap_or_default();
        let checked = want.chunk.check(bytes).map_err(|error| host.explain(error));
        match checked.and_then(|()| want.decode(bytes, &mut progress.scratch)) {
            Ok(()) => whole.push((want.key, range)),
            Err(error) => progress.failures.push((want.block, error)),
        }
    }
    host.cache().into_iter().for_each(|cache| cache.put(&stored, &whole));
}

fn span_len(span: &[Want<'_>]) -> u64 {
    span.iter().map(Want::end).max().unwrap_or(0) - span[0].place.offset
}

/// Cuts chunks that are in stored order into requests. The smallest gaps are bridged first.
fn spans<'a, 'b>(wants: &'a mut [Want<'b>]) -> Vec<&'a mut [Want<'b>]> {
    let gap = |before: &Want<'_>, after: &Want<'_>| {
        let is_near = before.place.segment == after.place.segment;
        if is_near { after.place.offset.saturating_sub(before.end()) } else { u64::MAX }
    };
    let mut gaps: Vec<_> = wants.windows(2).map(|pair| gap(&pair[0], &pair[1])).zip(1..).collect();
    gaps.sort_unstable();
    let wanted: u64 = wants.iter().map(|want| want.chunk.stored_len as u64).sum();
    let (mut spare, mut joins) = (wanted / WANTED_PER_GAP, vec![false; wants.len()]);
    for (gap, after) in gaps {
        joins[after] = gap < BLOCK_ALIGN || gap <= spare;
        spare = spare.saturating_sub(gap);
    }

    let (mut spans, mut rest, mut done) = (Vec::new(), wants, 0);
    while let Some(first) = rest.first() {
        let fits = |(want, joins): &(&Want<'_>, &bool)| {
            **joins && want.end() - first.place.offset <= LONGEST_SPAN
        };
        let count = 1 + rest.iter().zip(&joins[done..]).skip(1).take_while(fits).count();
        spans.extend(rest.split_off_mut(..count));
        done += count;
    }
    spans
}

/// How many of `spans` the budget lets be in flight at once, and the charge for their bytes.
fn lanes(spans: &[&mut [Want<'_>]], memory: &mut Memory) -> Result<(usize, Charge), LoadError> {
    let mut lens: Vec<_> = spans.iter().map(|span| span_len(span)).collect();
    lens.sort_unstable_by_key(|len| Reverse(*len));
    let mut lanes = lens.len().min(LANES);
    loop {
        match memory.charge(lens[..lanes].iter().sum()) {
            Err(_) if lanes > 1 => lanes /= 2,
            charge => return Ok((lanes, charge?)),
        }
    }
}

/// The outputs of `tasks`, which start in order, with at most `lanes` or one unfinished at a time.
pub(crate) async fn side_by_side<F: Future>(lanes: usize, tasks: Vec<F>) -> Vec<F::Output> {
    let mut outputs: Vec<_> = tasks.iter().map(|_| None).collect();
    let (mut waiting, mut running) = (tasks.into_iter().map(Box::pin).enumerate(), Vec::new());
    poll_fn(|context| {
        loop {
            running.extend(waiting.by_ref().take(lanes.max(1) - running.len()));
            let before = running.len();
            running.retain_mut(|(index, task)| {
                task.as_mut()
                    .poll(context)
                    .map(|output| outputs[*index] = Some(output))
                    .is_pending()
            });
            if running.len() == before {
                return if before == 0 { Poll::Ready(()) } else { Poll::Pending };
            }
        }
    })
    .await;
    outputs.into_iter().flatten().collect()
}
