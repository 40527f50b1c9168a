//! Stores four-byte elements that take at most 256 values as a table and an index for each.

use super::{CodecError, require};

type Element = [u8; 4];

/// Indices that share a byte. LZ4 works in whole bytes, so unused bits would be lost.
fn per_byte(entries: usize) -> usize {
    match entries {
        ..=2 => 8,
        3..=4 => 4,
        5..=16 => 2,
        _ => 1,
    }
}

/// Replaces `out` with the table and indices of `raw`. Returns false if it has no such form.
#[cfg(feature = "encode")]
pub(super) fn encode(raw: &[u8], out: &mut Vec<u8>) -> bool {
    const SLOT_BITS: u32 = 10;
    let (elements @ [_, ..], []) = raw.as_chunks::<4>() else { return false };
    let mut table = Vec::<Element>::with_capacity(256);
    // An open-addressed map from an element to its index; at most a quarter full.
    let mut slots = [None::<u8>; 1 << SLOT_BITS];
    out.clear();
    for element in elements {
        let hash = u32::from_le_bytes(*element).wrapping_mul(0x9e37_79b1);
        let mut slot = (hash >> (32 - SLOT_BITS)) as usize;
        out.push(loop {
            match slots[slot] {
                Some(index) if table[usize::from(index)] == *element => break index,
                Some(_) => slot = (slot + 1) % slots.len(),
                None => {
                    let Ok(index) = u8::try_from(table.len()) else { return false };
                    table.push(*element);
                    slots[slot] = Some(index);
                }
            }
        });
    }
    let per_byte = per_byte(table.len());
    if per_byte > 1 {
        let len = out.len().div_ceil(per_byte);
        for at in 0..len {
            let indices = out[at * per_byte..].iter().take(per_byte);
            out[at] = indices.rfold(0, |byte, index| byte << (8 / per_byte) | index);
        }
        out.truncate(len);
    }
    let last = (table.len() - 1) as u8;
    out.splice(..0, [last].into_iter().chain(table.into_flattened()));
    true
}

/// Undoes [`encode`], filling `out`.
pub(super) fn decode(bytes: &[u8], out: &mut [u8]) -> Result<(), CodecError> {
    let (Some((&last, bytes)), (out, [])) = (bytes.split_first(), out.as_chunks_mut()) else {
        return Err(CodecError::Damaged);
    };
    let entries = usize::from(last) + 1;
    let per_byte = per_byte(entries);
    require(bytes.len() == 4 * entries + out.len().div_ceil(per_byte))?;
    let (stored_table, indices) = bytes.split_at(4 * entries);
    // A full-size table makes every index valid, so the loops check none.
    let mut table = [[0; 4]; 256];
    table[..entries].copy_from_slice(stored_table.as_chunks().0);
    match per_byte {
        8 => look_up::<8>(indices, &table, out),
        4 => look_up::<4>(indices, &table, out),
        2 => look_up::<2>(indices, &table, out),
        _ => look_up::<1>(indices, &table, out),
    }
    Ok(())
}

fn look_up<const PER_BYTE: usize>(indices: &[u8], table: &[Element; 256], out: &mut [Element]) {
    let bits = 8 / PER_BYTE;
    let elements = |byte: u8| -> [Element; PER_BYTE] {
        std::array::from_fn(|at| table[usize::from(byte) >> (at * bits) & ((1 << bits) - 1)])
    };
    let (whole, tail) = out.as_chunks_mut();
    for (out, &byte) in whole.iter_mut().zip(indices) {
        *out = elements(byte);
    }
    if let Some(&byte) = indices.get(whole.len()) {
        tail.copy_from_slice(&elements(byte)[..tail.len()]);
    }
}
