//! Stores each group of 16 small signed bytes in as few bits as its largest needs.
//!
//! This stands in for an entropy coder. It is a little larger than Huffman codes and several times
//! as fast, since a group is two 64-bit words and takes no branch.

#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
use super::sse2::spread;
use super::{CodecError, require};
#[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
use portable_spread as spread;

/// Bytes that share one width.
pub(super) const GROUP: usize = 16;
/// Groups whose widths fill one 32-bit word.
const BATCH: usize = 8;

/// A value for each half of a group, aligned so that SSE2 can use it straight from memory.
#[derive(Clone, Copy)]
#[repr(align(16))]
pub(super) struct Pair(pub(super) [u64; 2]);

/// What turns a word of eight packed values of one width into a byte each.
///
/// Each of three steps cuts every field in two: the eight values become four in each half of the
/// word, then two in each quarter, then one in each byte.
#[derive(Clone, Copy)]
pub(super) struct Spread {
    /// For each step, the bits that stay, and the length of a field once cut.
    pub(super) steps: [(Pair, Pair); 3],
    /// In each byte, what was added to make the value unsigned.
    pub(super) bias: Pair,
}

/// Indexed by width. Widths above 8 are refused before they are used.
static SPREADS: [Spread; 16] = {
    let mut table = [Spread::new(0); 16];
    let mut width = 1;
    while width <= 8 {
        table[width] = Spread::new(width as u64);
        width += 1;
    }
    table
};

impl Spread {
    const fn new(width: u64) -> Self {
        const fn step(bits: u64, fields: u64) -> (Pair, Pair) {
            (Pair([((1 << bits) - 1) * fields; 2]), Pair([bits; 2]))
        }
        Self {
            steps: [
                step(4 * width, 1),
                step(2 * width, 0x0000_0001_0000_0001),
                step(width, 0x0001_0001_0001_0001),
            ],
            bias: Pair([(1 << width) / 2 * 0x0101_0101_0101_0101; 2]),
        }
    }

    /// Packs the halves of `group` into the low bits of two words.
    #[cfg(feature = "encode")]
    fn reverse(&self, group: &[u8; GROUP]) -> [u64; 2] {
        let biased = group.map(|value| value.wrapping_add(self.bias.0[0] as u8));
        let mut words = [0, 1].map(|half| u64::from_le_bytes(biased.as_chunks().0[half]));
        for ((Pair([stay, _]), Pair([bits, _])), distance) in
            self.steps.iter().rev().zip([8, 16, 32])
        {
            words = words.map(|word| (word & stay) | ((word >> distance) & stay) << bits);
        }
        words
    }
}

/// The group whose halves are packed in the low bits of `words`.
#[cfg(any(test, not(all(target_arch = "x86_64", target_feature = "sse2"))))]
fn portable_spread(spread: &Spread, mut words: [u64; 2]) -> [u8; GROUP] {
    for ((Pair([stay, _]), Pair([bits, _])), distance) in spread.steps.iter().zip([32, 16, 8]) {
        words = words.map(|word| (word & stay) | ((word >> bits) & stay) << distance);
    }
    let bytes = words.map(u64::to_le_bytes);
    std::array::from_fn(|at| bytes.as_flattened()[at].wrapping_sub(spread.bias.0[0] as u8))
}

/// The fewest bits that hold each value of `group` as a signed number; 0 if all are zero.
#[cfg(feature = "encode")]
pub(super) fn width(group: &[u8; GROUP]) -> usize {
    let zigzag = |value: u8| (value << 1) ^ (value.cast_signed() >> 7).cast_unsigned();
    8 - group.iter().fold(0, |bits, &value| bits | zigzag(value)).leading_zeros() as usize
}

/// Replaces `packed` with the widths of all groups of `values`, then their bits.
#[cfg(feature = "encode")]
pub(super) fn pack(values: &[u8], packed: &mut Vec<u8>) {
    let (groups, tail) = values.as_chunks::<GROUP>();
    let mut last = [0; GROUP];
    last[..tail.len()].copy_from_slice(tail);
    let mut end = widths_len(values.len());
    packed.clear();
    packed.resize(end + values.len() + GROUP, 0);
    for (index, group) in groups.iter().chain((!tail.is_empty()).then_some(&last)).enumerate() {
        let width = width(group);
        packed[index / 2] |= (width as u8) << (index % 2 * 4);
        for word in SPREADS[width].reverse(group) {
            packed[end..][..8].copy_from_slice(&word.to_le_bytes());
            end += width;
        }
    }
    packed.truncate(end);
}

/// Undoes [`pack`], filling `out`.
pub(super) fn unpack(packed: &[u8], out: &mut [u8]) -> Result<(), CodecError> {
    let (widths, mut bits) =
        packed.split_at_checked(widths_len(out.len())).ok_or(CodecError::Damaged)?;
    for (&widths, out) in widths.as_chunks().0.iter().zip(out.chunks_mut(BATCH * GROUP)) {
        let widths = u32::from_le_bytes(widths);
        // A width above 8 has its top bit and another bit set.
        require(widths & ((widths & 0x7777_7777) + 0x7777_7777) & 0x8888_8888 == 0)?;
        let used = if let (Some(bits), Some(out)) = (bits.first_chunk(), out.first_chunk_mut()) {
            unpack_batch(widths, bits, out)
        } else {
            // Near the end, padded copies let the same code read and write whole words.
            let (mut padded, mut values) = ([0; WINDOW], [0; BATCH * GROUP]);
            let len = bits.len().min(WINDOW);
            padded[..len].copy_from_slice(&bits[..len]);
            let used = unpack_batch(widths, &padded, &mut values);
            out.copy_from_slice(&values[..out.len()]);
            used
        };
        bits = bits.get(used..).ok_or(CodecError::Damaged)?;
    }
    require(bits.is_empty())
}

/// Covers a word at any one-byte offset, so that reading a batch needs no bounds check.
const WINDOW: usize = 256 + 8;

/// Returns how many bytes of `bits` the batch took.
#[inline]
fn unpack_batch(mut widths: u32, bits: &[u8; WINDOW], out: &mut [u8; BATCH * GROUP]) -> usize {
    if widths == 0 {
        out.fill(0);
        return 0;
    }
    let word = |at: u8| u64::from_le_bytes(std::array::from_fn(|i| bits[usize::from(at) + i]));
    let mut at = 0;
    for group in out.as_chunks_mut().0 {
        let width = (widths & 15) as u8;
        *group = spread(&SPREADS[usize::from(width)], [word(at), word(at + width)]);
        at += 2 * width;
        widths >>= 4;
    }
    usize::from(at)
}

fn widths_len(values: usize) -> usize {
    values.div_ceil(BATCH * GROUP) * BATCH / 2
}

#[cfg(test)]
#[test]
fn vector_and_portable_code_spread_alike() {
    let mut random = fastrand::Rng::with_seed(1);
    for table in SPREADS.iter().cycle().take(1000) {
        let words = [random.u64(..), random.u64(..)];
        assert_eq!(spread(table, words), portable_spread(table, words));
    }
}
