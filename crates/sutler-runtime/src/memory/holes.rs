//! A set of free address ranges with best-fit allocation.
//!
//! Nothing is recorded about ranges in use and nothing is written into free ones. That is what
//! lets a tiny block cost no bookkeeping, and any free page go back to the system.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

#[derive(Default)]
pub(super) struct Holes {
    /// Each hole's start, by its end. Taking from a hole's front leaves its key alone.
    by_end: BTreeMap<usize, usize>,
    by_len: BTreeSet<(usize, usize)>,
}

impl Holes {
    /// Adds `range`, joined to the holes that it touches.
    pub(super) fn give(&mut self, Range { mut start, mut end }: Range<usize>) {
        if start == end {
            return;
        }
        if let Some(before) = self.by_end.remove(&start) {
            self.by_len.remove(&(start - before, before));
            start = before;
        }
        if let Some((&after, _)) = self.by_end.range(end..).next().filter(|hole| *hole.1 == end) {
            self.by_len.remove(&(after - end, end));
            end = after;
        }
        self.insert(start..end);
    }

    /// Takes `len` bytes at a multiple of `align` from the smallest hole that has them.
    pub(super) fn take(&mut self, len: usize, align: usize) -> Option<usize> {
        let mut large_enough = self.by_len.range((len, 0)..);
        let &(size, start) = large_enough
            .find(|(size, start)| start.next_multiple_of(align) - start <= size - len)?;
        let at = start.next_multiple_of(align);
        self.cut(start..start + size, at..at + len);
        Some(at)
    }

    /// Takes whole multiples of `align`, from the largest holes down, until `enough` bytes are taken.
    pub(super) fn take_aligned(&mut self, align: usize, enough: usize) -> Vec<Range<usize>> {
        let mut left = enough;
        let mut cuts = Vec::new();
        for &(size, start) in self.by_len.range((align, 0)..).rev() {
            let (first, end) = (start.next_multiple_of(align), (start + size) / align * align);
            let len = end.saturating_sub(first).min(left.next_multiple_of(align));
            if left == 0 {
                break;
            } else if len > 0 {
                cuts.push((start..start + size, end - len..end));
                left = left.saturating_sub(len);
            }
        }
        cuts.iter().for_each(|(hole, part)| self.cut(hole.clone(), part.clone()));
        cuts.into_iter().map(|(_, part)| part).collect()
    }

    fn cut(&mut self, hole: Range<usize>, part: Range<usize>) {
        self.by_len.remove(&(hole.len(), hole.start));
        if part.end == hole.end {
            self.by_end.remove(&hole.end);
        }
        self.insert(hole.start..part.start);
        self.insert(part.end..hole.end);
    }

    fn insert(&mut self, hole: Range<usize>) {
        if !hole.is_empty() {
            self.by_end.insert(hole.end, hole.start);
            self.by_len.insert((hole.len(), hole.start));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_never_overlap_and_all_join_up_again() {
        const LEN: usize = 4096;
        let mut random = fastrand::Rng::with_seed(1);
        let mut holes = Holes::default();
        holes.give(0..LEN);
        let mut in_use = [false; LEN];
        let mut taken = Vec::<Range<usize>>::new();
        for _ in 0..20_000 {
            let (len, align) = (random.usize(1..200), 1 << random.u8(..6));
            let new = match random.u8(..10) {
                0 => holes.take_aligned(align, len),
                1..5 => holes.take(len, align).map(|at| at..at + len).into_iter().collect(),
                _ if taken.is_empty() => continue,
                _ => {
                    let range = taken.swap_remove(random.usize(..taken.len()));
                    in_use[range.clone()].fill(false);
                    holes.give(range);
                    continue;
                }
            };
            for range in new {
                assert!(range.start % align == 0 && !in_use[range.clone()].contains(&true));
                in_use[range.clone()].fill(true);
                taken.push(range);
            }
        }
        taken.into_iter().for_each(|range| holes.give(range));
        assert_eq!(holes.take(LEN, 1), Some(0));
    }
}
