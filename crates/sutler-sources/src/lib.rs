//! Where bytes come from.
//!
//! There are two small traits. [`Ranges`] gives byte ranges of one long file, and [`Pack`] makes a
//! source of it. [`Files`] gives named files, and `sutler-cook` makes a source of that.

mod file;
mod files;
mod folder;
mod pack;
mod permit;
mod ranges;
mod simulated;

pub use file::FileRanges;
pub use files::{FileInfo, Files, MemoryFiles, Oddity, OpenFile, ReadSeek, stamp};
pub use folder::Folder;
pub use pack::Pack;
pub use ranges::{MemoryRanges, Ranges};
pub use simulated::{DiskStats, SimulatedDisk};
