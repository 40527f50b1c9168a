//! One long run of bytes that can be read anywhere.

use std::{future::ready, io, ops::Range, sync::Arc};

use sutler_runtime::{LoadError, Mapping, Task, Watching};

use crate::DiskCache;

/// The bytes of a pack: a file, some memory, a server.
pub trait Ranges: Send + Sync + 'static {
    /// What to call it in messages.
    fn label(&self) -> &str;

    /// How many bytes it has.
    fn size(&self) -> Task<'_, io::Result<u64>>;

    /// Fills all of `into` from `offset`.
    fn read<'a>(&'a self, offset: u64, into: &'a mut [u8]) -> Task<'a, io::Result<()>>;

    /// The bytes at `range`. A source whose own threads receive them saves a copy by implementing this.
    fn download(&self, range: Range<u64>) -> Task<'_, io::Result<Vec<u8>>> {
        Box::pin(async move {
            let len = usize::try_from(range.end - range.start).map_err(io::Error::other)?;
            let mut bytes = vec![0; len];
            self.read(range.start, &mut bytes).await.map(|()| bytes)
        })
    }

    /// All the bytes in place, starting at a multiple of 16, if they can be had without a copy. Only
    /// fixed blocks use it.
    fn map(&self) -> Option<Arc<dyn Mapping>> {
        None
    }

    /// How many reads, beyond one for each worker, are worth having in flight. On a network more hide
    /// the latency; on a disk they only make its head jump. With any, the reads of one batch are made
    /// side by side too.
    fn queue_depth(&self) -> usize {
        0
    }

    /// Where the pack keeps what it has read and checked, if there is a [queue](Ranges::queue_depth).
    fn cache(&self) -> Option<&DiskCache> {
        None
    }

    /// Opens a segment of the pack: the file whose name is this one's followed by `suffix`.
    fn segment(&self, suffix: &str) -> io::Result<Box<dyn Ranges>> {
        let _ = suffix;
        Err(io::Error::new(io::ErrorKind::Unsupported, "this source has no other files"))
    }

    /// Starts to offer `take` the bytes that replace these, until the result is dropped. By default
    /// nothing does.
    fn watch(&self, take: TakeRanges) -> Result<Watching, LoadError> {
        let _ = take;
        Ok(Box::new(()))
    }
}

/// Takes the [`Ranges`] that replace watched ones, or why there are none, and says whether it could use
/// them. If not, it may be offered the same again.
pub type TakeRanges = Box<dyn Fn(Result<Box<dyn Ranges>, LoadError>) -> bool + Send + Sync>;

/// A pack that is in memory.
pub struct MemoryRanges<B>(pub B);

impl<B: AsRef<[u8]> + Send + Sync + 'static> Ranges for MemoryRanges<B> {
    fn label(&self) -> &str {
        "a pack in memory"
    }

    fn size(&self) -> Task<'_, io::Result<u64>> {
        Box::pin(ready(Ok(self.0.as_ref().len() as u64)))
    }

    fn read<'a>(&'a self, offset: u64, into: &'a mut [u8]) -> Task<'a, io::Result<()>> {
        let mut rest = usize::try_from(offset)
            .ok()
            .and_then(|at| self.0.as_ref().get(at..))
            .unwrap_or_default();
        Box::pin(ready(io::Read::read_exact(&mut rest, into)))
    }
}
