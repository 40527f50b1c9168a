//! Little-endian numbers and length-prefixed fields.

use std::ops::Range;

/// The `N` bytes at `at`, for `from_le_bytes`. The caller has checked the length.
#[inline]
pub(crate) fn array<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    bytes[at..at + N].try_into().expect("the range is N long")
}

/// Appends `field` after its length in LEB128.
pub(crate) fn put_field(out: &mut Vec<u8>, field: &[u8]) {
    let mut len = field.len();
    while len >= 0x80 {
        out.push(len as u8 | 0x80);
        len >>= 7;
    }
    out.push(len as u8);
    out.extend_from_slice(field);
}

/// Finds the field whose length prefix starts at `at`.
pub(crate) fn field_at(bytes: &[u8], mut at: usize) -> Option<Range<usize>> {
    let mut len = 0;
    for shift in [0, 7, 14, 21] {
        let byte = *bytes.get(at)?;
        at += 1;
        len |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return (len <= bytes.len() - at).then_some(at..at + len);
        }
    }
    None
}
