//! Reads any bytes as a zip.

#![no_main]

#[path = "../../crates/sutler/tests/zip/hostile.rs"]
mod hostile;

libfuzzer_sys::fuzz_target!(|input: &[u8]| hostile::read_every_way(input.to_vec()));
