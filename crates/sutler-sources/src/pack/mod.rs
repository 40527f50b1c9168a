//! Makes a source of a pack, wherever its bytes are.

mod batch;
mod chunks;
mod index;
mod remote;
mod segments;
mod successor;

use std::{error, path::Path, sync::OnceLock};

use sutler_pack::{BlockInfo, Entry, Glob, Size, codec::MAX_CHUNK};
use sutler_runtime::{
    Block, Crew, Description, Error, ErrorKind, Fetched, Found, Listing, LoadError, Memory, Notify,
    Source, Task, Watching, block_on,
};

use self::{
    chunks::{Window, Workspace},
    index::Index,
    segments::Segments,
};
use crate::{FileRanges, Ranges, distant, without_secrets};

/// A cooked pack. Every block is checked against its checksums before anyone sees it.
pub struct Pack {
    segments: Segments,
    index: OnceLock<Index>,
    largest_block: u64,
}

/// The error of a source that could not deliver.
pub(crate) fn failed(cause: impl Into<Box<dyn error::Error + Send + Sync>>) -> LoadError {
    LoadError::new(ErrorKind::Source, cause)
}

/// The error of a source that could not be opened.
pub(crate) fn cannot_open(
    label: &str,
    cause: impl Into<Box<dyn error::Error + Send + Sync>>,
) -> Error {
    Error::new("open", label, failed(cause))
}

impl Pack {
    /// The default of [`Pack::with_largest_block`].
    pub const LARGEST_BLOCK: u64 = 16 << 30;

    /// Opens the pack in a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let shown = || without_secrets(&path.as_ref().to_string_lossy());
        let cannot = |error| Error::new("open", &shown(), failed(error));
        Self::new(FileRanges::open(&path).map_err(cannot)?)
    }

    /// Opens the pack in `ranges`, and blocks until the front of its index is read and checked.
    pub fn new(ranges: impl Ranges) -> Result<Self, Error> {
        let pack = Self::lazy(ranges);
        block_on(pack.index()).map_err(|error| Error::new("open", pack.label(), error))?;
        Ok(pack)
    }

    /// As [`Pack::new`], but reads nothing until the first load, which reports any error.
    pub fn lazy(ranges: impl Ranges) -> Self {
        Self {
            segments: Segments::new(Box::new(ranges)),
            index: OnceLock::new(),
            largest_block: Self::LARGEST_BLOCK,
        }
    }

    /// Refuses to load a block that declares more than `bytes`, before any memory is taken for it.
    pub fn with_largest_block(self, bytes: u64) -> Self {
        Self { largest_block: bytes, ..self }
    }

    /// Every entry, parts of files included, sorted by name. This reads the whole index.
    pub fn entries(&self) -> Result<Vec<Entry>, Error> {
        let mut entries = Vec::new();
        let collect = async {
            self.index().await?.for_each(self.segments.pack(), |entry| entries.push(entry)).await
        };
        block_on(collect).map_err(|error| Error::new("list", self.label(), error))?;
        entries.sort_by(|a, b| a.name().cmp(b.name()));
        Ok(entries)
    }

    /// Reads, checks and decodes all of an entry's blocks, a piece at a time, and keeps none.
    pub fn verify(&self, entry: &Entry) -> Result<(), Error> {
        let checked = entry.blocks().try_for_each(|block| self.verify_block(&block));
        checked.map_err(|error| Error::new("read", entry.name(), error))
    }

    /// As [`Pack::verify`], for one block, which many entries may share.
    pub fn verify_block(&self, block: &BlockInfo<'_>) -> Result<(), LoadError> {
        block_on(async {
            let segment = self.segments.of(self.index().await?, block)?;
            for window in Window::covering(block) {
                let (mut workspace, mut out) = (Workspace::uncounted(block), vec![0; window.len]);
                window.fill(&segment, &mut workspace, &mut out).await?;
            }
            Ok(())
        })
    }

    async fn index(&self) -> Result<&Index, LoadError> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let index = Index::read(self.segments.pack()).await?;
        Ok(self.index.get_or_init(|| index))
    }
}

/// The length of `block`, unless it is over `limit`.
pub(crate) fn checked_len(block: &BlockInfo<'_>, limit: u64) -> Result<usize, LoadError> {
    usize::try_from(block.len).ok().filter(|_| block.len <= limit).ok_or_else(|| {
        let (len, limit) = (Size(block.len), Size(limit));
        failed(format!(
            "it has a block of {len}, and the limit is {limit}; see `with_largest_block`"
        ))
    })
}

/// What reading `entry` takes.
fn found(entry: Entry) -> Found {
    let (mut scratch, mut batch_scratch, mut position) = (0u64, 0u64, None);
    for block in entry.blocks() {
        position.get_or_insert(u64::from(block.place.segment) << 40 | block.place.offset);
        // A raw block is read straight into place, unless it shares a read with its neighbours.
        scratch = scratch.saturating_add(Workspace::bytes(&block));
        batch_scratch +=
            if batch::can_share_a_read(&block) && block.is_raw() { block.len + 16 } else { 0 };
    }
    let effort = entry.size();
    Found {
        position: position.unwrap_or(0),
        scratch,
        batch_scratch,
        effort,
        description: Description::Exact(entry),
    }
}

pub(crate) fn entry_of(found: &Found) -> &Entry {
    found.entry().expect("a pack describes exactly")
}

/// Deals out the blocks of a batch to its entries. One bad block fails its entry.
pub(crate) fn by_entry(
    batch: &[&Found],
    read: Vec<Result<Block, LoadError>>,
) -> Vec<Result<Fetched, LoadError>> {
    let mut read = read.into_iter();
    let fetched = |found: &&Found| {
        let count = entry_of(found).blocks().len();
        let (mut blocks, mut failure) = (Vec::with_capacity(count), None);
        for block in read.by_ref().take(count) {
            block.map_or_else(|error| failure = Some(error), |block| blocks.push(block));
        }
        failure.map_or(Ok(Fetched { entry: None, blocks }), Err)
    };
    batch.iter().map(fetched).collect()
}

/// The same failure for each of `count` requests.
pub(crate) fn all_failed<T>(count: usize, error: &LoadError) -> Vec<Result<T, LoadError>> {
    (0..count).map(|_| Err(error.duplicate())).collect()
}

impl Source for Pack {
    fn label(&self) -> &str {
        self.segments.pack().label()
    }

    fn describe<'a>(
        &'a self,
        names: &'a [&'a str],
    ) -> Task<'a, Vec<Result<Option<Found>, LoadError>>> {
        Box::pin(async move {
            match self.index().await {
                Ok(index) => {
                    let found = if self.is_remote() { distant::found } else { found };
                    index.find(self.segments.pack(), names, found).await
                }
                Err(error) => all_failed(names.len(), &error),
            }
        })
    }

    fn read<'a>(
        &'a self,
        batch: &'a [&'a Found],
        memory: &'a mut Memory,
        crew: &'a Crew,
    ) -> Task<'a, Vec<Result<Fetched, LoadError>>> {
        Box::pin(async move {
            let index = match self.index().await {
                Ok(index) => index,
                Err(error) => return all_failed(batch.len(), &error),
            };
            let blocks: Vec<_> = batch.iter().flat_map(|found| entry_of(found).blocks()).collect();
            let read = match self.is_remote() {
                true => Box::pin(self.download_blocks(index, &blocks, memory)).await,
                false => self.read_blocks(index, &blocks, memory, crew).await,
            };
            by_entry(batch, read)
        })
    }

    fn read_piece<'a>(
        &'a self,
        found: &'a Found,
        offset: u64,
        memory: &'a mut Memory,
    ) -> Task<'a, Result<(u64, Block), LoadError>> {
        Box::pin(async move {
            let block = entry_of(found).blocks().next().ok_or_else(|| failed("it has no block"))?;
            if self.is_remote() {
                return self.download_piece(&block, offset, memory).await;
            }
            let (start, window) =
                Window::at(&block, offset).ok_or_else(|| failed("the offset is past its end"))?;
            debug_assert!(window.len <= MAX_CHUNK);
            let segment = self.segments.of(self.index().await?, &block)?;
            let (mut workspace, mut piece) =
                (Workspace::for_window(&window, memory)?, memory.buffer(window.len)?);
            window.fill(&segment, &mut workspace, &mut piece).await?;
            Ok((start, piece.into()))
        })
    }

    fn list<'a>(&'a self, glob: &'a Glob) -> Task<'a, Result<Vec<Listing>, LoadError>> {
        Box::pin(async move {
            let mut listed = Vec::new();
            let pick = |entry: Entry| {
                if glob.matches(entry.name())
                    && (!entry.is_part() || glob.looks_inside(entry.file()))
                {
                    listed.push(Listing::new(entry.name(), entry.kind()));
                }
            };
            self.index().await?.for_each(self.segments.pack(), pick).await?;
            Ok(listed)
        })
    }

    fn queue_depth(&self) -> usize {
        self.segments.pack().queue_depth()
    }

    fn is_quick_to_list(&self) -> bool {
        self.index.get().is_some_and(Index::is_in_memory)
    }

    fn rest(&self) {
        self.index.get().into_iter().for_each(Index::rest);
        self.segments.close();
    }

    fn watch(&self, notify: Notify) -> Result<Watching, LoadError> {
        successor::watch(self, notify)
    }
}
