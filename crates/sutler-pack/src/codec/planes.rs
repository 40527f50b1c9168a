//! Gathers the first byte of every element, then the second, and so on, because each has
//! statistics of its own. Bytes after the last whole element stay at the end.
//!
//! With `channel` set, an element's second channel is subtracted from its first and third: in a
//! photograph, red and blue mostly move with green.

/// The byte of an element that is subtracted from its byte `index`, if any.
fn reference(index: usize, element: usize, channel: bool) -> Option<usize> {
    // An element is taken to be three or four equal channels; shorter ones have none.
    let width = element.div_ceil(4);
    let subtracts = channel && 3 * width <= element && matches!(index / width, 0 | 2);
    subtracts.then(|| width + index % width)
}

/// Replaces `planes` with the planes of `bytes`.
#[cfg(feature = "encode")]
pub(super) fn split(bytes: &[u8], element: usize, channel: bool, planes: &mut Vec<u8>) {
    planes.clear();
    for index in 0..element {
        let (other, mask) = reference(index, element, channel).map_or((0, 0), |at| (at, 0xff));
        if element == 4 {
            // Shifts of whole words vectorise; strided loads do not.
            let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
            let byte = |word: u32, index: usize| (word >> (8 * index)) as u8;
            planes
                .extend(words.map(|word| byte(word, index).wrapping_sub(byte(word, other) & mask)));
        } else {
            let elements = bytes.chunks_exact(element);
            planes.extend(elements.map(|bytes| bytes[index].wrapping_sub(bytes[other] & mask)));
        }
    }
    planes.extend_from_slice(&bytes[planes.len()..]);
}

/// Undoes [`split`]. `planes` and `out` have the same length.
pub(super) fn join(planes: &[u8], element: usize, channel: bool, out: &mut [u8]) {
    let count = out.len() / element;
    let (out, tail) = out.split_at_mut(count * element);
    tail.copy_from_slice(&planes[out.len()..]);
    let plane = |index: usize| &planes[index * count..][..count];
    if element == 4 {
        return join_four([0, 1, 2, 3].map(plane), channel, out);
    }
    for index in 0..element {
        let (other, mask) = reference(index, element, channel).map_or((0, 0), |at| (at, 0xff));
        let sources = plane(index).iter().zip(plane(other));
        for (bytes, (byte, other)) in out.chunks_exact_mut(element).zip(sources) {
            bytes[index] = byte.wrapping_add(other & mask);
        }
    }
}

/// The common case, in one pass.
fn join_four(planes: [&[u8]; 4], channel: bool, out: &mut [u8]) {
    let mask = if channel { 0xff } else { 0 };
    #[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
    let (planes, out) = {
        let done = super::sse2::join(planes, mask, out);
        (planes.map(|plane| &plane[done..]), &mut out[4 * done..])
    };
    let [a, b, c, d] = planes;
    let sources = a.iter().zip(b).zip(c).zip(d);
    for (element, (((&a, &b), &c), &d)) in out.as_chunks_mut().0.iter_mut().zip(sources) {
        *element = [a.wrapping_add(b & mask), b, c.wrapping_add(b & mask), d];
    }
}
