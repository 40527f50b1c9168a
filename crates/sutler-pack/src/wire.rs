//! Little-endian numbers and length-prefixed fields.

use std::ops::Range;

/// The `N` bytes at `at`, for `from_le_bytes`. The caller has checked the length.
#[inline]
pub(crate) fn array<const N: usize>(bytes: &[u8], at: usize) -> [u8; N] {
    bytes[at..at + N].try_into().expect("the range is N long")
}

/// `pieces` one after the other, which are `N` bytes in all.
#[inline]
pub(crate) fn row<const N: usize>(pieces: &[&[u8]]) -> [u8; N] {
    let (mut row, mut at) = ([0; N], 0);
    for piece in pieces {
        row[at..at + piece.len()].copy_from_slice(piece);
        at += piece.len();
    }
    row
}

/// Appends a field's length in LEB128.
fn put_len(out: &mut Vec<u8>, mut len: usize) {
    while len >= 0x80 {
        out.push(len as u8 | 0x80);
        len >>= 7;
    }
    out.push(len as u8);
}

/// Appends a field that is `pieces` one after the other.
pub(crate) fn put_field(out: &mut Vec<u8>, pieces: &[&[u8]]) {
    put_len(out, pieces.iter().map(|piece| piece.len()).sum());
    pieces.iter().for_each(|piece| out.extend_from_slice(piece));
}

/// Appends a field that is a table.
pub(crate) fn put_rows<const N: usize>(
    out: &mut Vec<u8>,
    rows: impl Iterator<Item = [u8; N]> + Clone,
) {
    put_len(out, rows.clone().count() * N);
    rows.for_each(|row| out.extend_from_slice(&row));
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
