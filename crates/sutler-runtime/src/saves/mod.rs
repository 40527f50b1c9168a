//! Mutable state that travels through the savegame.

#[derive(Default)]
pub(crate) struct Store {}
