//! Reads any bytes as a pack, with their checksums repaired so that a mutation gets past them.

#![no_main]

#[path = "../../crates/sutler/tests/pack/hostile.rs"]
mod hostile;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut pack = input.to_vec();
    hostile::repair(&mut pack);
    hostile::read_every_way(pack);
});
