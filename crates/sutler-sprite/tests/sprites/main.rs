//! Loads generated animations from a folder and from its pack.

mod anim_file;
mod aseprite;
mod films;
mod game;
mod json;
mod sheets;
