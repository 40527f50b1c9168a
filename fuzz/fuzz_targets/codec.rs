//! Decodes any bytes by any method, and has any bytes survive encoding and damage after it.

#![no_main]

use sutler_pack::codec::{self, CodecError, Encoder, Goal, Method, Shape};

/// Decodes into buffers that are full of `litter`.
fn decode(
    method: Method,
    shape: Shape,
    stored: &[u8],
    len: usize,
    litter: u8,
) -> Result<Vec<u8>, CodecError> {
    let (mut scratch, mut out) = (vec![litter; method.scratch_len(len)], vec![litter; len]);
    codec::decode(method, shape, stored, &mut scratch, &mut out).map(|()| out)
}

/// What a buffer held before must never show in a result.
fn check_any(method: Method, shape: Shape, stored: &[u8], len: usize) {
    assert_eq!(decode(method, shape, stored, len, 0), decode(method, shape, stored, len, 0xff));
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let &[method, element, row, low, high, ref bytes @ ..] = input else { return };
    let shape = Shape { element, row: row.into() };
    let number = usize::from(u16::from_le_bytes([low, high]));
    check_any(Method(method), shape, bytes, number);

    let raw = &bytes[..bytes.len().min(shape.chunk_len())];
    let goal = if method & 1 == 0 { Goal::Fast } else { Goal::Small };
    let mut stored = Vec::new();
    let chosen = Encoder::default().encode(raw, shape, goal, &mut stored);
    assert_eq!(decode(chosen, shape, &stored, raw.len(), 0xff).as_deref(), Ok(raw));
    if let Some(at) = number.checked_rem(stored.len()) {
        stored[at] ^= method;
        check_any(chosen, shape, &stored, raw.len());
    }
});
