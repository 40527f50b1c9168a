//! Splits a JPEG file at its markers.

use std::iter;

const START_OF_IMAGE: u8 = 0xD8;
pub(super) const END_OF_IMAGE: u8 = 0xD9;
pub(super) const START_OF_SCAN: u8 = 0xDA;
pub(super) const EXIF: u8 = 0xE1;

pub(super) struct Segment<'a> {
    pub(super) marker: u8,
    /// What follows the length.
    pub(super) body: &'a [u8],
    /// From the marker to the end of the body.
    whole: &'a [u8],
    /// From the end of the body to the end of the file.
    rest: &'a [u8],
}

/// The segments, up to the first that is cut short.
pub(super) fn segments(mut rest: &[u8]) -> impl Iterator<Item = Segment<'_>> {
    iter::from_fn(move || {
        rest = &rest[next_marker(rest)?..];
        let len = match *rest {
            [_, START_OF_IMAGE | END_OF_IMAGE, ..] => 0,
            [_, _, high, low, ..] => usize::from(u16::from_be_bytes([high, low])),
            _ => return None,
        };
        let whole = rest.split_off(..2 + len)?;
        Some(Segment { marker: whole[1], body: whole.get(4..).unwrap_or_default(), whole, rest })
    })
}

/// Stuffed zeros, padding and restart markers start no segment.
fn next_marker(bytes: &[u8]) -> Option<usize> {
    bytes.windows(2).position(|pair| matches!(pair, [0xFF, 0xC0..=0xCF | 0xD8..=0xFE]))
}

/// The file without stray bytes and metadata. Viewers forgive damage there, so artists do not know
/// of it.
pub(super) fn essentials(file: &[u8]) -> Vec<u8> {
    let mut kept = Vec::with_capacity(file.len());
    for Segment { marker, whole, rest, .. } in segments(file) {
        // The two application segments that are left, JFIF's and Adobe's, name the colour space.
        if !matches!(marker, 0xE1..=0xED | 0xEF..) {
            kept.extend(whole);
        }
        match marker {
            START_OF_SCAN => kept.extend(&rest[..next_marker(rest).unwrap_or(rest.len())]),
            END_OF_IMAGE => break,
            _ => {}
        }
    }
    kept
}
