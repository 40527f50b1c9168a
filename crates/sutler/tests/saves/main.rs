//! Saved blocks and savegames, as a game uses them.

mod blocks;
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod faults;
mod files;
mod fixture;
mod hostile;
mod names;
mod reloading;
mod restoring;
mod sample;
mod threads;
mod versions;
