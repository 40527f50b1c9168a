//! Sutler's resource manager. It brings entries from [`Source`]s into memory as [`Resource`]s, in the
//! right order and inside a budget, without knowing what any of them is.
//!
//! Games use it through the `sutler` crate. `docs/architecture.md` has the map and the invariants.

pub mod atomic;
mod bytes;
mod claim;
mod config;
mod engine;
mod error;
mod handle;
mod input;
mod inspect;
mod level;
mod manager;
mod memory;
mod mounts;
mod planner;
mod poison;
mod pool;
mod reload;
mod resource;
pub mod saves;
#[cfg(feature = "serde")]
mod serde;
mod source;
mod stats;
mod store;
mod stream;
mod sync;
mod timeline;
mod view;
mod wait;

pub use bytes::Bytes;
pub use claim::{Lazy, Prefetch};
pub use config::{Clock, Config};
pub use engine::SOURCE_PART;
pub use error::{Error, ErrorKind, LoadError};
pub use handle::{Handle, LoadState, Ref};
pub use input::{Input, text};
pub use level::{Level, Missing, Progress};
pub use manager::Manager;
pub use memory::{Block, Buffer, Charge, Mapping, Memory, Piece};
pub use mounts::{Mount, Origin};
pub use poison::lock;
pub use pool::Pool;
pub use reload::Change;
pub use resource::{Cost, Resource};
pub use source::{
    Crew, Description, Fetched, Found, Listing, Notice, Notify, Source, Task, Watching,
};
pub use stats::{Holder, KindStats, PoolStats, Stats};
pub use stream::Stream;
pub use timeline::{Schedule, Timeline, Use};
pub use view::View;
pub use wait::{Loading, block_on};
