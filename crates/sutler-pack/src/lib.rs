//! Sutler's vocabulary and its file format: names, entries, the pack index and the chunk codec.
//!
//! Nothing here touches a file or a thread. Bytes go in and values come out, so the same code serves
//! a file, a socket and a fuzzer. `docs/pack-format.md` gives the byte layout.

pub mod codec;
mod entry;
mod error;
mod glob;
pub mod hash;
pub mod index;
mod kind;
pub mod name;
pub mod save;
mod size;
mod wire;

pub use entry::{BlockDraft, BlockInfo, Chunk, Entry, EntryDraft, Lifetime, Place};
pub use error::FormatError;
pub use glob::Glob;
pub use kind::Kind;
pub use size::Size;
