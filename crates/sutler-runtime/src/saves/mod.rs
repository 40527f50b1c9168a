//! Mutable state that travels through the savegame.
//!
//! It lives in a store of its own, keyed by name and kind, so unloading, eviction and reloading never
//! touch it. The store holds only what was changed; each accessor brings its own zero.

mod accessor;
mod cells;
mod heirs;
mod restore;
mod savegame;
#[cfg(feature = "postcard")]
#[doc(hidden)]
pub mod serde_state;
mod snapshot;
mod state;
mod store;
mod transaction;

pub use sutler_pack::save::{Record as SavedRecord, SaveError};

pub(crate) use self::store::Store;
pub use self::{
    accessor::Saved, savegame::Savegame, snapshot::Snapshot, state::SavedState,
    transaction::Transaction,
};
#[cfg(feature = "postcard")]
pub use crate::serde_state;
