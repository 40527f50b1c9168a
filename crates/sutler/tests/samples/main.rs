//! Loads public sample files and compares them with what independent decoders give.
//!
//! `SUTLER_SAMPLES=<folder> cargo test -p sutler --test samples`

mod games;
mod jpeg;
mod png;
mod reference;
mod suite;
mod zip;
