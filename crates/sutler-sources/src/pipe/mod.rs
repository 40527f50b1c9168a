//! Makes a source of a pack that arrives through a stream, which cannot seek.

mod flow;
mod front;
mod place;
mod pump;
mod shelf;
mod tcp;

use std::{
    cell::RefCell,
    fs::File,
    io::{self, IsTerminal, Read},
    panic::{self, AssertUnwindSafe},
    path::Path,
    sync::Arc,
    thread,
    time::Duration,
};

use sutler_pack::{BlockInfo, Chunk, Entry, Glob, codec};
use sutler_runtime::{
    Block, Crew, Error, Fetched, Found, Listing, LoadError, Memory, Source, Task,
};

use self::{
    flow::Flow,
    front::Front,
    place::Place,
    pump::{Claim, Pump},
    shelf::Shelf,
    tcp::Connection,
};
use crate::{
    Pack,
    pack::{cannot_open, checked_len, failed},
    without_secrets,
};

/// A pack that arrives through a stream: standard input, a pipe, a TCP connection or any [`Read`].
///
/// Opening it blocks until the index has arrived. After that a thread reads as far as loads need, and
/// each resource is ready once its own bytes are in. What goes by on the way is kept: all of it if
/// there is no budget, and otherwise [as much as fits](Pipe::keep_unread). Asking for something that
/// was not kept is an error.
pub struct Pipe {
    /// Has the index, and no blocks.
    index: Pack,
    pump: Arc<Pump>,
    largest_block: u64,
    _connection: Option<Connection>,
}

impl Pipe {
    /// The default of [`Pipe::keep_unread`] and of [`Pipe::keep_read`].
    pub const KEEP: u64 = 4 << 20;
    /// How long a connection may be silent, if it is mounted as `tcp://host:port`.
    pub const TIMEOUT: Duration = Duration::from_secs(30);

    /// The pack that `reader` gives, called `label` in messages.
    pub fn new(label: &str, mut reader: impl Read + Send + 'static) -> Result<Self, Error> {
        let front = Front::read(label, &mut reader).map_err(|error| cannot_open(label, error))?;
        let data_len = front.data_len;
        let index = Pack::new(front)?;
        let shelf = Shelf::new(&index.entries()?, data_len, Self::KEEP)
            .map_err(|error| cannot_open(label, error))?;
        let pump = Arc::new(Pump::new(Flow::new(shelf, Self::KEEP)));

        // The thread is never joined: nothing can interrupt a read of an arbitrary stream.
        let shared = pump.clone();
        let work =
            move || match panic::catch_unwind(AssertUnwindSafe(|| shared.run(reader, data_len))) {
                Ok(Ok(())) => {}
                Ok(Err(error)) => shared.end(error.to_string()),
                Err(panic) => shared.end(LoadError::from_panic("its reader", &*panic).to_string()),
            };
        let thread = thread::Builder::new().name("sutler-pipe".into());
        thread.spawn(work).map_err(|error| cannot_open(label, error))?;
        Ok(Self { index, pump, largest_block: Pack::LARGEST_BLOCK, _connection: None })
    }

    /// Whether `place` is a stream: `-` for standard input, `tcp://host:port`, or a named pipe.
    pub fn is_at(place: impl AsRef<Path>) -> bool {
        Place::of(place.as_ref()).is_some()
    }

    /// The pack in the stream at [such a place](Pipe::is_at), or in any file, from front to back.
    pub fn open(place: impl AsRef<Path>) -> Result<Self, Error> {
        const STDIN: &str = "standard input";
        let label = without_secrets(&place.as_ref().to_string_lossy());
        match Place::of(place.as_ref()) {
            Some(Place::Stdin) if io::stdin().is_terminal() => {
                Err(cannot_open(STDIN, "it is a terminal; pipe a pack into it"))
            }
            Some(Place::Stdin) => Self::new(STDIN, io::stdin()),
            Some(Place::Tcp(address)) => Self::connect(address, Self::TIMEOUT),
            Some(Place::NamedPipe) | None => {
                Self::new(&label, File::open(place).map_err(|error| cannot_open(&label, error))?)
            }
        }
    }

    /// The pack that `host:port` sends as soon as it is connected to. The stream fails once it has been
    /// silent for `timeout` and something is waiting for it.
    pub fn connect(address: &str, timeout: Duration) -> Result<Self, Error> {
        let label = without_secrets(&format!("tcp://{address}"));
        if address.contains(['@', '?']) {
            return Err(cannot_open(&label, "TCP takes no user, password or query"));
        }
        let connection =
            Connection::open(address, timeout).map_err(|error| cannot_open(&label, error))?;
        let mut pipe = Self::new(&label, connection.clone())?;
        pipe._connection = Some(connection);
        Ok(pipe)
    }

    /// How many stored bytes that have gone by unread are kept beside the budget. More are kept in
    /// whatever room the budget has free. What nobody has asked for goes first, oldest first.
    pub fn keep_unread(self, bytes: u64) -> Self {
        self.pump.lock().flow.keep_unread = bytes;
        self
    }

    /// How many of the stored bytes that were read last are kept beside the budget, so that a resource
    /// can load again after an eviction, or as another type. `u64::MAX` keeps them all.
    pub fn keep_read(self, bytes: u64) -> Self {
        self.pump.lock().flow.shelf.keep_spent = bytes;
        self
    }

    /// As [`Pack::with_largest_block`].
    pub fn with_largest_block(mut self, bytes: u64) -> Self {
        self.largest_block = bytes;
        self
    }

    async fn read_entry(
        &self,
        entry: &Entry,
        mut claim: Claim<'_>,
        memory: &mut Memory,
    ) -> Result<Fetched, LoadError> {
        let mut blocks = Vec::with_capacity(entry.blocks().len());
        for block in entry.blocks() {
            let len = checked_len(&block, self.largest_block)?;
            blocks.push(decode(&block, block.chunks(), len, &mut claim, memory).await?);
        }
        Ok(Fetched { entry: None, blocks })
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        self.pump.end("it is closed".into());
    }
}

thread_local! {
    /// The decoder's, for one chunk. If each read reserved its own, those that only wait would fill
    /// the budget, and keep out others whose bytes are going by.
    static SCRATCH: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Checks and decodes the next chunks of `claim`, which are `chunks` of `block`, as they arrive.
async fn decode(
    block: &BlockInfo<'_>,
    chunks: impl Iterator<Item = Chunk>,
    len: usize,
    claim: &mut Claim<'_>,
    memory: &mut Memory,
) -> Result<Block, LoadError> {
    let step = block.shape.chunk_len();
    let mut out = memory.buffer(len)?;
    for (chunk, out) in chunks.zip(out.chunks_mut(step)) {
        let stored = claim.take().await?;
        chunk.check(&stored).map_err(failed)?;
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.resize(scratch.len().max(chunk.method.scratch_len(out.len())), 0);
            codec::decode(chunk.method, block.shape, &stored, scratch, out).map_err(failed)
        })?;
    }
    Ok(out.into())
}

/// The entry, if the stream has its blocks.
fn carried(found: &Found) -> Result<&Entry, LoadError> {
    let is_here = |entry: &&Entry| entry.blocks().all(|block| block.place.segment == 0);
    found.entry().filter(is_here).ok_or_else(|| {
        failed("it is in a segment, which a stream does not carry; cook the pack as one file")
    })
}

impl Source for Pipe {
    fn label(&self) -> &str {
        self.index.label()
    }

    fn describe<'a>(
        &'a self,
        names: &'a [&'a str],
    ) -> Task<'a, Vec<Result<Option<Found>, LoadError>>> {
        Box::pin(async move {
            let mut answers = self.index.describe(names).await;
            for found in answers.iter_mut().flatten().flatten() {
                (found.scratch, found.batch_scratch) = (0, 0);
            }
            self.pump.ask(answers.iter().flatten().flatten().filter_map(Found::entry));
            answers
        })
    }

    fn read<'a>(
        &'a self,
        batch: &'a [&'a Found],
        memory: &'a mut Memory,
        _: &'a Crew,
    ) -> Task<'a, Vec<Result<Fetched, LoadError>>> {
        Box::pin(async move {
            let (_reading, claims) = self.pump.read(memory, |claimer| {
                let mut claim = |entry: &'a Entry| Ok((entry, claimer.entry(entry)?));
                batch.iter().map(|found| carried(found).and_then(&mut claim)).collect::<Vec<_>>()
            });
            let mut fetched = Vec::with_capacity(batch.len());
            for claimed in claims {
                fetched.push(match claimed {
                    Ok((entry, claim)) => self.read_entry(entry, claim, memory).await,
                    Err(error) => Err(error),
                });
            }
            fetched
        })
    }

    fn read_piece<'a>(
        &'a self,
        found: &'a Found,
        offset: u64,
        memory: &'a mut Memory,
    ) -> Task<'a, Result<(u64, Block), LoadError>> {
        Box::pin(async move {
            let block = carried(found)?.blocks().next().ok_or_else(|| failed("it has no block"))?;
            let step = block.shape.chunk_len() as u64;
            let (chunk, span) = (block.chunks().zip(shelf::spans(&block)))
                .nth((offset / step) as usize)
                .ok_or_else(|| failed("the offset is past its end"))?;
            let start = offset / step * step;
            let len = step.min(block.len - start) as usize;
            let (_reading, claim) = self.pump.read(memory, |claimer| claimer.piece(span));
            Ok((start, decode(&block, [chunk].into_iter(), len, &mut claim?, memory).await?))
        })
    }

    fn list<'a>(&'a self, glob: &'a Glob) -> Task<'a, Result<Vec<Listing>, LoadError>> {
        self.index.list(glob)
    }

    /// A read that waits for the far end must not keep those for the near end from claiming their bytes.
    fn queue_depth(&self) -> usize {
        1 << 20
    }

    fn rest(&self) {
        self.index.rest();
    }

    fn is_quick_to_list(&self) -> bool {
        true
    }
}
