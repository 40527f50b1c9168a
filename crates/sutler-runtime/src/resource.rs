//! The trait that makes a type loadable.

use sutler_pack::{Entry, Kind};

use crate::{Input, LoadError};

/// A type that can be loaded. It needs no registration.
///
/// ```
/// # use sutler_runtime::{Input, LoadError, Resource};
/// struct Dialogue(Vec<String>);
///
/// impl Resource for Dialogue {
///     fn load(input: Input<'_>) -> Result<Self, LoadError> {
///         Ok(Self(input.text()?.lines().map(str::to_owned).collect()))
///     }
/// }
/// ```
pub trait Resource: Sized + Send + Sync + 'static {
    /// The kind of entry that it is made from. A type with no cooker reads the file as it is.
    const KIND: Kind = Kind::BYTES;

    /// Makes the value, on a worker, once all that the entry needs is ready.
    ///
    /// A loader that asks for a resource which is not ready, or for memory which the budget does not
    /// have at hand, is run again from its start when that has changed. So it should ask first and act
    /// second. Names with equal content share one value, though it may run for each of them.
    fn load(input: Input<'_>) -> Result<Self, LoadError>;

    /// Whether it can be made from an entry of this kind.
    fn accepts(kind: Kind) -> bool {
        kind == Self::KIND
    }

    /// What loading `entry` takes, so that room is made before the load starts.
    fn cost(entry: &Entry) -> Cost {
        let _ = entry;
        Cost::default()
    }
}

/// What a value takes beside its entry's blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// Bytes that the value takes from the global allocator, counted for as long as it exists.
    pub heap: u64,
    /// Bytes that the loader will ask [`Input::buffer`] for.
    pub buffers: u64,
    /// Bytes that the loader takes from the global allocator only while it runs.
    pub scratch: u64,
    /// Bytes that the value holds in a named [`Pool`](crate::Pool), such as a GPU's.
    pub pool: Option<(&'static str, u64)>,
    /// The value keeps the blocks, so a level that has no room for them fails before reading any.
    pub keeps_blocks: bool,
    /// The loader takes no time to speak of, so it runs in the job that read its batch. Other loaders
    /// each get a job of their own, and so hold nothing up.
    pub quick: bool,
}

impl Cost {
    /// The cost of a value that is its blocks, taken as they are.
    pub const BLOCKS: Self =
        Self { heap: 0, buffers: 0, scratch: 0, pool: None, keeps_blocks: true, quick: true };
}
