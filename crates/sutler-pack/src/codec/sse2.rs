//! The three decoding loops that the compiler does not vectorise well for baseline x86-64. Each has
//! a portable twin beside its caller. This is all of the codec's unsafe code, and it uses no
//! pointer.

use std::arch::x86_64::{
    __m128i, _mm_add_epi8, _mm_and_si128, _mm_or_si128, _mm_set_epi64x, _mm_shuffle_epi32,
    _mm_slli_epi64, _mm_slli_si128, _mm_srl_epi64, _mm_sub_epi8, _mm_unpackhi_epi8,
    _mm_unpackhi_epi16, _mm_unpacklo_epi8, _mm_unpacklo_epi16,
};
use std::mem::transmute;

use super::bitpack::{Pair, Spread};

/// The group whose halves are packed in the low bits of `words`.
#[inline]
pub(super) fn spread(spread: &Spread, words: [u64; 2]) -> [u8; 16] {
    // SAFETY: these need only SSE2, without which this module is not compiled.
    unsafe {
        let lanes = |Pair([low, high])| _mm_set_epi64x(high.cast_signed(), low.cast_signed());
        let cut = |words, (stay, bits)| {
            let upper = _mm_srl_epi64(words, lanes(bits));
            (_mm_and_si128(words, lanes(stay)), _mm_and_si128(upper, lanes(stay)))
        };
        let (lower, upper) = cut(lanes(Pair(words)), spread.steps[0]);
        let (lower, upper) = cut(_mm_or_si128(lower, _mm_slli_epi64::<32>(upper)), spread.steps[1]);
        let (lower, upper) = cut(_mm_or_si128(lower, _mm_slli_epi64::<16>(upper)), spread.steps[2]);
        bytes(_mm_sub_epi8(_mm_or_si128(lower, _mm_slli_epi64::<8>(upper)), lanes(spread.bias)))
    }
}

/// Interleaves four planes, adding `b & mask` to `a` and `c`. Returns how many elements it wrote.
pub(super) fn join(planes: [&[u8]; 4], mask: u8, out: &mut [u8]) -> usize {
    let [a, b, c, d] = planes.map(|plane| plane.as_chunks().0.iter().map(vector));
    let mask = vector(&[mask; 16]);
    let blocks = out.as_chunks_mut::<16>().0.as_chunks_mut().0;
    for (block, (((a, b), c), d)) in blocks.iter_mut().zip(a.zip(b).zip(c).zip(d)) {
        // SAFETY: these need only SSE2, without which this module is not compiled.
        *block = unsafe {
            let shared = _mm_and_si128(b, mask);
            let (a, c) = (_mm_add_epi8(a, shared), _mm_add_epi8(c, shared));
            let (ab_low, cd_low) = (_mm_unpacklo_epi8(a, b), _mm_unpacklo_epi8(c, d));
            let (ab_high, cd_high) = (_mm_unpackhi_epi8(a, b), _mm_unpackhi_epi8(c, d));
            [
                bytes(_mm_unpacklo_epi16(ab_low, cd_low)),
                bytes(_mm_unpackhi_epi16(ab_low, cd_low)),
                bytes(_mm_unpacklo_epi16(ab_high, cd_high)),
                bytes(_mm_unpackhi_epi16(ab_high, cd_high)),
            ]
        };
    }
    blocks.len() * 16
}

/// Replaces each four-byte element by the sum of all up to it. Returns how many bytes it finished.
pub(super) fn add_left(elements: &mut [u8]) -> usize {
    let blocks = elements.as_chunks_mut().0;
    let mut earlier = vector(&[0; 16]);
    for block in &mut *blocks {
        // SAFETY: these need only SSE2, without which this module is not compiled.
        unsafe {
            let pairs = _mm_add_epi8(vector(block), _mm_slli_si128::<4>(vector(block)));
            let sums = _mm_add_epi8(pairs, _mm_slli_si128::<8>(pairs));
            *block = bytes(_mm_add_epi8(sums, earlier));
            earlier = _mm_add_epi8(earlier, _mm_shuffle_epi32::<0xff>(sums));
        }
    }
    blocks.len() * 16
}

fn vector(bytes: &[u8; 16]) -> __m128i {
    // SAFETY: both types are 16 bytes in which every bit pattern is valid.
    unsafe { transmute(*bytes) }
}

fn bytes(vector: __m128i) -> [u8; 16] {
    // SAFETY: both types are 16 bytes in which every bit pattern is valid.
    unsafe { transmute(vector) }
}
