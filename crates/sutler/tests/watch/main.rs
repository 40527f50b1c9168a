//! Tests watching on the real file system. Each test waits for news, and never for a set time.

#![cfg(all(feature = "cook", feature = "watch"))]

mod archives;
mod editors;
mod folders;
mod game;
#[cfg(target_os = "linux")]
mod limits;
#[allow(dead_code, reason = "these tests need only some of it")]
#[path = "../cook/note.rs"]
mod note;
mod races;
mod reads;
mod rules;
