//! Where bytes come from.
//!
//! There are two small traits. [`Ranges`] gives byte ranges of one long file, and [`Pack`] makes a
//! source of it. [`Files`] gives named files, and `sutler-cook` makes a source of that.

mod cache;
mod distant;
mod embedded;
mod file;
mod files;
mod folder;
#[cfg(feature = "http")]
mod http;
mod moved;
mod pack;
mod permit;
mod pipe;
mod ranges;
mod secrets;
mod simulated;
mod watch;
#[cfg(feature = "zip")]
mod zip;

pub use cache::DiskCache;
pub use embedded::Embedded;
pub use file::FileRanges;
pub use files::{FileInfo, Files, LentFile, MemoryFiles, Oddity, OpenFile, ReadSeek, stamp};
pub use folder::Folder;
#[cfg(feature = "http")]
pub use http::*;
pub use moved::Moved;
pub use pack::Pack;
pub use pipe::*;
pub use ranges::{MemoryRanges, Ranges, TakeRanges};
pub use secrets::{is_url, without_secrets};
pub use simulated::{DiskStats, SimulatedDisk};
pub use watch::{FileChange, Watch, Watcher, watch_file};
#[cfg(feature = "zip")]
pub use zip::Zip;
