//! Replaces each byte by its difference from its neighbours, which in smooth data is near zero.
//!
//! The chunk is one flat run, so the left neighbour of a row's first element ends the row before.
//! That costs a few bytes a row and spares every loop an edge case.

use super::Shape;

/// Which neighbours are subtracted, modulo 256. The subtractions commute.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Delta {
    /// The byte one row back.
    pub(super) above: bool,
    /// The byte one element back.
    pub(super) left: bool,
    /// The element's second channel. [`planes`](super::planes) does this one, where it is free.
    pub(super) channel: bool,
}

impl Delta {
    /// Replaces `out` with `raw` less its neighbours above and to the left.
    #[cfg(feature = "encode")]
    pub(super) fn apply(self, shape: Shape, raw: &[u8], out: &mut Vec<u8>) {
        out.clear();
        out.extend_from_slice(raw);
        let mut combine = |distance: usize, operation: fn(u8, u8) -> u8| {
            let later = out.get_mut(distance..).unwrap_or_default();
            for (byte, &earlier) in later.iter_mut().zip(raw) {
                *byte = operation(*byte, earlier);
            }
        };
        let above = self.above && shape.row > 0;
        if above {
            combine(shape.row_len(), u8::wrapping_sub);
        }
        if self.left {
            combine(shape.element_len(), u8::wrapping_sub);
        }
        if above && self.left {
            combine(shape.row_len().saturating_add(shape.element_len()), u8::wrapping_add);
        }
    }

    /// Adds back the neighbours above and to the left.
    pub(super) fn undo(self, shape: Shape, bytes: &mut [u8]) {
        if self.left {
            match shape.element_len() {
                1 => add_left::<1>(bytes),
                2 => add_left::<2>(bytes),
                3 => add_left::<3>(bytes),
                4 => add_left::<4>(bytes),
                8 => add_left::<8>(bytes),
                element => add_earlier(bytes, element),
            }
        }
        if self.above && shape.row > 0 {
            add_earlier(bytes, shape.row_len());
        }
    }
}

/// Adds to each byte the finished byte `distance` before it.
fn add_earlier(bytes: &mut [u8], distance: usize) {
    let mut runs = bytes.chunks_mut(distance);
    let Some(mut earlier) = runs.next() else { return };
    for run in runs {
        add(run, earlier);
        earlier = run;
    }
}

/// [`add_earlier`] for a short distance, with the running sum in a register.
fn add_left<const ELEMENT: usize>(bytes: &mut [u8]) {
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    let bytes = {
        let done = if ELEMENT == 4 { super::sse2::add_left(bytes) } else { 0 };
        // The last finished element carries the sum into the rest.
        &mut bytes[done.saturating_sub(ELEMENT)..]
    };
    let (elements, tail) = bytes.as_chunks_mut::<ELEMENT>();
    let mut sum = [0; ELEMENT];
    for element in elements {
        add(&mut sum, element);
        *element = sum;
    }
    add(tail, &sum);
}

#[inline]
fn add(bytes: &mut [u8], others: &[u8]) {
    for (byte, other) in bytes.iter_mut().zip(others) {
        *byte = byte.wrapping_add(*other);
    }
}
