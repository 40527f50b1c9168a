//! What the manager asks of the places that entries come from.

use std::{pin::Pin, sync::Arc};

use sutler_pack::{Entry, Glob, Kind};

use crate::{Block, Error, LoadError, Memory, engine::Core, planner::Plan};

/// An answer that may take a while. The manager polls it on a worker, and again when it is woken,
/// so it may block, as a file read does, or never block, as in a browser.
pub type Task<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// Somewhere that entries come from.
///
/// Most sources need not implement this. `Pack` makes one from anything that gives byte ranges, and
/// `Cooking` from anything that gives named files.
pub trait Source: Send + Sync + 'static {
    /// What to call it in messages.
    fn label(&self) -> &str;

    /// Looks up each name, by the rule of [`sutler_pack::name::choose`], without reading its blocks.
    ///
    /// `None` passes the name on to the source mounted before this one. So does an error of the kind
    /// [`Missing`](crate::ErrorKind::Missing), which is reported if no source has the name.
    fn describe<'a>(
        &'a self,
        names: &'a [&'a str],
    ) -> Task<'a, Vec<Result<Option<Found>, LoadError>>>;

    /// Reads, checks and decodes the blocks of each entry, into buffers from `memory`.
    fn read<'a>(
        &'a self,
        batch: &'a [&'a Found],
        memory: &'a mut Memory,
        crew: &'a Crew,
    ) -> Task<'a, Vec<Result<Fetched, LoadError>>>;

    /// Reads a piece of the entry's first block that includes `offset`, which is inside the block,
    /// and says where the piece starts. A piece is at most [`MAX_CHUNK`](sutler_pack::codec::MAX_CHUNK) long.
    fn read_piece<'a>(
        &'a self,
        found: &'a Found,
        offset: u64,
        memory: &'a mut Memory,
    ) -> Task<'a, Result<(u64, Block), LoadError>>;

    /// The entries that `glob` picks, in any order.
    fn list<'a>(&'a self, glob: &'a Glob) -> Task<'a, Result<Vec<Listing>, LoadError>>;

    /// How many jobs, beyond one for each worker, are worth having wait on it at once.
    fn queue_depth(&self) -> usize {
        0
    }

    /// Hears that nothing is loading, and may drop what it has cached.
    fn rest(&self) {}

    /// Whether listing all its names is quick and never waits. Under many mounts, such a source is
    /// listed once and then asked only for the names that it has.
    fn is_quick_to_list(&self) -> bool {
        false
    }

    /// The folder that a loader means by a leading `/`, for a source that is mounted under a prefix.
    fn root(&self) -> &str {
        ""
    }

    /// Starts to tell `notify` of changes, from any thread, until the result is dropped.
    fn watch(&self, notify: Notify) -> Result<Watching, LoadError> {
        let _ = notify;
        Ok(Box::new(()))
    }
}

/// What a watched source has to say. By then, it must answer with what is new.
pub enum Notice {
    /// These files, and their parts, may be new, different or gone.
    Changed(Vec<String>),
    /// Anything may be.
    ChangedAll,
    /// This source takes its place. Loads that have begun are never read from a mix of the two.
    Replaced(Box<dyn Source>),
    /// Something has gone wrong that belongs to no one resource, such as broken rules.
    Failed(Error),
}

/// Takes a source's [`Notice`]s.
pub type Notify = Arc<dyn Fn(Notice) + Send + Sync>;

/// Keeps a source watched.
pub type Watching = Box<dyn Send + Sync>;

/// What is known of an entry before it is read.
#[derive(Clone, Debug)]
pub enum Description {
    /// All of it, as from a pack's index.
    Exact(Entry),
    /// A guess, as for a file that has yet to be cooked.
    Estimated {
        /// The name as the source spells it.
        name: String,
        /// The kind that it will have.
        kind: Kind,
        /// The length of its blocks. If this is too low, the read may run twice.
        size: u64,
    },
}

/// An entry that a source has, and what reading it takes.
#[derive(Clone, Debug)]
pub struct Found {
    /// The entry.
    pub description: Description,
    /// Entries of equal urgency are read in the order of this number.
    pub position: u64,
    /// Bytes that reading it needs beside its blocks.
    pub scratch: u64,
    /// More such bytes, if it is read in a batch.
    pub batch_scratch: u64,
    /// Its share of a batch, out of [`Found::ALONE`].
    pub effort: u64,
}

impl Found {
    /// The effort of a whole batch: about that of decoding this many bytes.
    pub const ALONE: u64 = Plan::ALONE;

    /// An entry that is read alone, in any order and with no scratch.
    pub fn new(description: Description) -> Self {
        Self { description, position: 0, scratch: 0, batch_scratch: 0, effort: Self::ALONE }
    }

    /// The name as the source spells it.
    pub fn name(&self) -> &str {
        match &self.description {
            Description::Exact(entry) => entry.name(),
            Description::Estimated { name, .. } => name,
        }
    }

    /// The entry's kind.
    pub fn kind(&self) -> Kind {
        match &self.description {
            Description::Exact(entry) => entry.kind(),
            Description::Estimated { kind, .. } => *kind,
        }
    }

    /// The length of the entry's blocks, or its estimate.
    pub fn size(&self) -> u64 {
        match &self.description {
            Description::Exact(entry) => entry.size(),
            Description::Estimated { size, .. } => *size,
        }
    }

    /// The entry, if it is exact.
    pub fn entry(&self) -> Option<&Entry> {
        match &self.description {
            Description::Exact(entry) => Some(entry),
            Description::Estimated { .. } => None,
        }
    }
}

/// An entry with its data.
#[derive(Debug)]
pub struct Fetched {
    /// The entry, if its description was only an estimate.
    pub entry: Option<Entry>,
    /// One for each of the entry's blocks.
    pub blocks: Vec<Block>,
}

/// An entry in a list of names.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Listing {
    /// The name to load it by.
    pub name: String,
    /// Its kind.
    pub kind: Kind,
}

impl Listing {
    /// The entry called `name`.
    pub fn new(name: impl Into<String>, kind: Kind) -> Self {
        Self { name: name.into(), kind }
    }
}

/// The manager's workers, which a source can ask for help with a large block.
pub struct Crew(pub(crate) Arc<Core>);

impl Crew {
    /// Whether the calling thread is a game's own, working in assets that have no workers. A source must
    /// not dawdle on it.
    pub fn is_games_thread() -> bool {
        crate::engine::is_lent()
    }

    /// Whether a worker has nothing to do.
    pub fn is_any_idle(&self) -> bool {
        self.0.has_idle_worker()
    }

    /// Runs `task` on any worker. It is cancelled if the result is dropped.
    pub fn spawn<T: Send + 'static>(
        &self,
        task: impl Future<Output = T> + Send + 'static,
    ) -> Task<'static, T> {
        let (runnable, task) = self.0.spawn(task);
        runnable.schedule();
        Box::pin(task)
    }
}
