//! A canonical Huffman code over bytes.
//!
//! Palette indices are not small numbers, so bit-packing cannot shrink them, and LZ4 alone leaves
//! them a quarter larger than a PNG does. They are few, which makes a real entropy coder
//! affordable.

use super::{CodecError, require};

/// The longest code. The decoder fills a table of `2^MAX_BITS` entries for each chunk.
const MAX_BITS: usize = 11;
/// Bytes are dealt to this many streams in turn, so that the CPU overlaps their table look-ups.
const STREAMS: usize = 4;
/// Codes that one unaligned 64-bit read is sure to hold.
const PER_READ: usize = 57 / MAX_BITS;

/// The length of each byte's code, at most 15; 0 if it has none.
type Lengths = [u8; 256];

/// Each byte's code, first bit lowest, or `None` unless the lengths make a complete code.
fn codes(lengths: &Lengths) -> Option<[u16; 256]> {
    // Codes are handed out as ranges of `MAX_BITS`-bit numbers, shortest codes first.
    let span = |length: u8| (1u32 << MAX_BITS >> length) * u32::from(length > 0);
    let mut next = [0; 17];
    for &length in lengths {
        next[usize::from(length) + 1] += span(length);
    }
    for length in 1..next.len() {
        next[length] += next[length - 1];
    }
    let complete = next[16] == 1 << MAX_BITS && lengths.iter().all(|&n| usize::from(n) <= MAX_BITS);
    complete.then(|| {
        lengths.map(|length| {
            let start = next[usize::from(length)];
            next[usize::from(length)] += span(length);
            (start.reverse_bits() >> (32 - MAX_BITS)) as u16
        })
    })
}

/// Returns how much of `out` was filled.
pub(super) fn decompress(stored: &[u8], out: &mut [u8]) -> Result<usize, CodecError> {
    let (nibbles, stored) = stored.split_first_chunk::<128>().ok_or(CodecError::Damaged)?;
    let (fields, bits) =
        stored.split_first_chunk::<{ 3 * STREAMS }>().ok_or(CodecError::Damaged)?;
    let field =
        |at: usize| u32::from_le_bytes([fields[3 * at], fields[3 * at + 1], fields[3 * at + 2], 0]);
    let [len, second, third, fourth] = [0, 1, 2, 3].map(|at| field(at) as usize);
    let out = out.get_mut(..len).ok_or(CodecError::Damaged)?;

    let lengths: Lengths = std::array::from_fn(|byte| (nibbles[byte / 2] >> (byte % 2 * 4)) & 15);
    let codes = codes(&lengths).ok_or(CodecError::Damaged)?;
    let mut table = [(0, 0); 1 << MAX_BITS];
    for (byte, (&length, &code)) in (0..=255).zip(lengths.iter().zip(&codes)) {
        let mut at = usize::from(code);
        while length > 0 && at < table.len() {
            table[at] = (length, byte);
            at += 1 << length;
        }
    }

    let mut positions = [0, second, third, fourth];
    let next = |word: &mut u64, position: &mut usize| {
        let (length, byte) = table[*word as usize % table.len()];
        *word >>= length;
        *position += usize::from(length);
        byte
    };
    let (rounds, tail) = out.as_chunks_mut::<{ STREAMS * PER_READ }>();
    for round in rounds {
        let mut words = positions.map(|position| read(bits, position));
        for turn in round.as_chunks_mut::<STREAMS>().0 {
            for stream in 0..STREAMS {
                turn[stream] = next(&mut words[stream], &mut positions[stream]);
            }
        }
    }
    for (at, byte) in tail.iter_mut().enumerate() {
        let position = &mut positions[at % STREAMS];
        *byte = next(&mut read(bits, *position), position);
    }
    let [ends @ .., end] = positions;
    require(ends == [second, third, fourth] && end.div_ceil(8) == bits.len())?;
    Ok(len)
}

/// At least 57 bits from bit `position` on, with zeros past the end.
#[inline]
fn read(bits: &[u8], position: usize) -> u64 {
    let rest = bits.get(position / 8..).unwrap_or_default();
    let word = match rest.first_chunk() {
        Some(&word) => u64::from_le_bytes(word),
        None => rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    word >> (position % 8)
}

/// Replaces `out` with the coded form of `bytes`, which must take at least two values.
#[cfg(feature = "encode")]
pub(super) fn compress(bytes: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let lengths = lengths(bytes);
    let codes = codes(&lengths)?;
    out.clear();
    out.extend(lengths.as_chunks().0.iter().map(|[low, high]| low | high << 4));
    let fields = out.len();
    out.resize(fields + 3 * STREAMS, 0);
    let (mut pending, mut position) = (0u64, 0);
    for stream in 0..STREAMS {
        // The first stream starts at zero, so its field holds the length instead.
        let field = if stream == 0 { bytes.len() } else { position };
        out[fields + 3 * stream..][..3].copy_from_slice(&field.to_le_bytes()[..3]);
        for &byte in bytes.iter().skip(stream).step_by(STREAMS) {
            let (filled, length) = (position % 32, usize::from(lengths[usize::from(byte)]));
            pending |= u64::from(codes[usize::from(byte)]) << filled;
            position += length;
            if filled + length >= 32 {
                out.extend_from_slice(&pending.to_le_bytes()[..4]);
                pending >>= 32;
            }
        }
    }
    out.extend_from_slice(&pending.to_le_bytes()[..(position % 32).div_ceil(8)]);
    Some(())
}

/// Huffman's lengths for `bytes`, with rare values made commoner until no code is too long.
#[cfg(feature = "encode")]
fn lengths(bytes: &[u8]) -> Lengths {
    use std::cmp::Reverse;
    use std::collections::BinaryHeap;

    let mut counts = [0; 256];
    for &byte in bytes {
        counts[usize::from(byte)] += 1;
    }
    let mut floor = (bytes.len() >> (MAX_BITS + 1)).max(1);
    loop {
        let used = (0..256).filter(|&byte| counts[byte] > 0);
        let mut trees: BinaryHeap<_> =
            used.map(|byte| Reverse((floor.max(counts[byte]), byte))).collect();
        // Nodes below 256 are leaves. A parent comes after its children, and is never node 0.
        let mut parents = vec![0; 256];
        while let (Some(Reverse(left)), Some(Reverse(right))) = (trees.pop(), trees.pop()) {
            let node = parents.len();
            (parents[left.1], parents[right.1]) = (node, node);
            parents.push(0);
            trees.push(Reverse((left.0 + right.0, node)));
        }
        let mut depths = [0; 512];
        for (node, &parent) in parents.iter().enumerate().rev().filter(|(_, parent)| **parent != 0)
        {
            depths[node] = depths[parent] + 1;
        }
        if depths.iter().all(|&depth| usize::from(depth) <= MAX_BITS) {
            return std::array::from_fn(|byte| depths[byte]);
        }
        floor *= 2;
    }
}
