//! Loads public sample files and compares them with what independent decoders give.
//!
//! `SUTLER_SAMPLES=<folder> cargo test -p sutler --test samples`

mod games;
mod jpeg;
mod nginx;
mod png;
mod reference;
mod sprite;
mod sprite_sheets;
mod suite;
mod zip;
