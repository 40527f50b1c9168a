//! The order in which a pack stores its entries, which suits a disk, a host and a pipe alike.

use std::{collections::VecDeque, iter};

use sutler::{Assets, BlockInfo, Entry, Kind};

/// How many entries, and how many of their bytes, are claimed ahead of the one that is worked on.
const MOST_AHEAD: usize = 2048;
const BYTES_AHEAD: u64 = 32 << 20;
/// A larger entry fills requests of its own, and is not worth the memory.
const LARGEST_AHEAD: u64 = 4 << 20;

/// How far into its pack the blocks of `entry` end or, if it has none, those of its needs.
pub(crate) fn arrival(assets: &Assets, entry: &Entry) -> u64 {
    let end_of_block = |block: BlockInfo<'_>| {
        (u64::from(block.place.segment) << 40 | block.place.offset)
            .saturating_add(block.stored_len())
    };
    let end = |entry: &Entry| entry.blocks().map(end_of_block).max();
    let of_needs = || {
        let needs = entry.needs().filter(|_| entry.kind() != Kind::LEVEL);
        needs.filter_map(|need| end(&assets.entry(need).ok()?)).max()
    };
    end(entry).or_else(of_needs).unwrap_or(0)
}

/// Gives `items` in the stored order of their entries, each with what `claim` has started to load.
///
/// Claims are made ahead and in bursts, so that neighbours share a read. An entry gets none if it is
/// large or needs others.
pub(crate) fn as_stored<T, C>(
    assets: &Assets,
    mut items: Vec<(T, Option<Entry>)>,
    claim: impl Fn(&Entry) -> Option<C>,
) -> impl Iterator<Item = (T, Option<C>)> {
    items.sort_by_cached_key(|(_, entry)| entry.as_ref().map(|entry| arrival(assets, entry)));
    let (mut items, mut window, mut bytes) = (items.into_iter(), VecDeque::new(), 0);
    iter::from_fn(move || {
        if window.len() <= MOST_AHEAD / 2 && bytes <= BYTES_AHEAD / 2 {
            while window.len() < MOST_AHEAD
                && bytes < BYTES_AHEAD
                && let Some((item, entry)) = items.next()
            {
                // All count, since a pipe has to keep what lies before a claim.
                let size = entry.as_ref().map_or(0, Entry::size).min(BYTES_AHEAD);
                let small = entry.filter(|it| size <= LARGEST_AHEAD && it.needs().next().is_none());
                window.push_back((size, item, small.and_then(|entry| claim(&entry))));
                bytes += size;
            }
        }
        let (size, item, claim) = window.pop_front()?;
        bytes -= size;
        Some((item, claim))
    })
}
