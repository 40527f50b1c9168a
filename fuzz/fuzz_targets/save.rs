//! Restores any bytes as a savegame: as they are, and with their checksums repaired.

#![no_main]

#[path = "../../crates/sutler/tests/saves/hostile.rs"]
mod hostile;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut file = input.to_vec();
    hostile::repair(&mut file);
    hostile::is_restored(&file);
    hostile::is_restored(input);
});
