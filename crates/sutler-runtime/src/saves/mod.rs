//! Mutable state that travels through the savegame.
