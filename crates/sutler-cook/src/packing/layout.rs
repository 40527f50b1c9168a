//! Decides where each block goes. It is policy only: a reader finds a block wherever it is.

use std::{cmp::Ordering, collections::BTreeMap};

use foldhash::HashMap;
use sutler_pack::{
    BlockDraft, EntryDraft, Kind, Lifetime, Place, hash::ContentId, index::BLOCK_ALIGN,
};

use super::{Options, cache::BundleId, graph::Graph};
use crate::project::Project;

/// A level with others nested deeper than this has no say in the layout. Each level's members are
/// walked, so a long chain of levels would take quadratic time.
const DEEPEST_LEVEL: usize = 16;

/// A pack, but for the bytes of its blocks.
pub(super) struct Layout {
    pub(super) entries: Vec<EntryDraft>,
    /// The blocks of each segment, in order. The first segment is the pack's own.
    pub(super) segments: Vec<Vec<Copy>>,
    /// The name that the rules give each segment, or an empty one.
    pub(super) groups: Vec<String>,
    pub(super) shared_bytes: u64,
}

/// A block to copy from the cache.
pub(super) struct Copy {
    pub(super) bundle: BundleId,
    /// Its offset in the bundle.
    pub(super) from: u64,
    /// The entry and the index of the block that says where it goes.
    pub(super) block: (usize, usize),
}

pub(super) fn arrange(graph: Graph, project: &Project, options: &Options) -> Layout {
    let levels = levels_of_each(&graph);
    let mut by_level: Vec<_> = (0..graph.entries.len()).collect();
    by_level.sort_by(|a, b| {
        gray_order(&levels.of[*a], &levels.of[*b]).then(levels.rank[*a].cmp(&levels.rank[*b]))
    });
    let recorded = options.order.iter().filter_map(|name| graph.find(name).ok()?);
    let order = graph.post_order(recorded.chain(by_level), |_| {});

    // An entry with no segment of its own goes with its levels, if they agree on one.
    let own = |entry: usize| project.rules.settings(&graph.entries[entry].draft.file).segment();
    let mut groups = BTreeMap::from([(None, Vec::new())]);
    for entry in order {
        let mut of_levels = levels.of[entry].iter().map(|level| own(*level));
        let agreed =
            || of_levels.next()?.filter(|first| of_levels.all(|other| other == Some(first)));
        groups.entry(own(entry).or_else(agreed)).or_default().push(entry);
    }
    let (bundles, entries) =
        graph.entries.into_iter().map(|entry| (entry.bundle, entry.draft)).unzip();
    place(entries, bundles, groups, options.segment_size.unwrap_or(u64::MAX))
}

struct Levels {
    /// For each entry, the levels that read its first block, in order.
    of: Vec<Vec<usize>>,
    /// For each entry, when the levels first load it.
    rank: Vec<usize>,
}

fn levels_of_each(graph: &Graph) -> Levels {
    let count = graph.entries.len();
    let content = |entry: usize| graph.entries[entry].draft.blocks.first().map(|block| block.id);
    let (mut by_content, mut rank, mut ranked) =
        (HashMap::<_, Vec<usize>>::default(), vec![usize::MAX; count], 0);
    for level in shallow_levels(graph) {
        for member in graph.post_order([level], |_| {}) {
            rank[member] = rank[member].min(ranked);
            ranked += 1;
            // Twins share their block, so it belongs to the levels of them all.
            if let Some(levels) = content(member).map(|id| by_content.entry(id).or_default())
                && levels.last() != Some(&level)
            {
                levels.push(level);
            }
        }
    }
    let of = |entry| content(entry).and_then(|id| by_content.get(&id).cloned()).unwrap_or_default();
    Levels { of: (0..count).map(of).collect(), rank }
}

/// The levels that have a say in the layout, in order.
fn shallow_levels(graph: &Graph) -> impl Iterator<Item = usize> {
    let is_level = |entry: usize| graph.entries[entry].draft.kind == Kind::LEVEL;
    let mut depths = vec![0; graph.entries.len()];
    for entry in graph.post_order(0..depths.len(), |_| {}) {
        let below = graph.needs[entry].iter().map(|need| depths[*need]).max();
        depths[entry] = below.unwrap_or(0) + usize::from(is_level(entry));
    }
    (0..depths.len()).filter(move |entry| is_level(*entry) && depths[*entry] <= DEEPEST_LEVEL)
}

/// Orders sets of levels as a Gray code does, in which neighbours differ by one level. Blocks that
/// several levels share then lie between those that each has alone, and a level is few runs.
fn gray_order(a: &[usize], b: &[usize]) -> Ordering {
    let common = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let next = |levels: &[usize]| levels.get(common).copied().unwrap_or(usize::MAX);
    if common % 2 == 0 { next(a).cmp(&next(b)) } else { next(b).cmp(&next(a)) }
}

/// Gives each distinct block a place, in the order of `groups`, each of which starts a segment.
///
/// A named group may be left out of an install, so only the unnamed one shares its blocks with others.
fn place(
    mut entries: Vec<EntryDraft>,
    bundles: Vec<BundleId>,
    groups: BTreeMap<Option<&str>, Vec<usize>>,
    segment_size: u64,
) -> Layout {
    let key = |block: &BlockDraft| (block.id, block.len);
    // Of equal blocks, one that is fixed is the one to store: it can be mapped as well as read.
    let mut sources = HashMap::<(ContentId, u64), (BundleId, BlockDraft)>::default();
    for (entry, bundle) in entries.iter().zip(&bundles) {
        for block in entry.blocks.iter().filter(|block| block.lifetime == Lifetime::Fixed) {
            sources.entry(key(block)).or_insert_with(|| (*bundle, block.clone()));
        }
    }

    let (mut segments, mut placed, mut shared_bytes) =
        (Vec::<Vec<Copy>>::new(), HashMap::<_, (usize, usize)>::default(), 0);
    let (mut names, mut unnamed) = (Vec::new(), HashMap::default());
    for (name, group) in groups {
        // Segment 0 exists even if it is empty. The others begin with their first block.
        let mut end = segments.is_empty().then(|| segments.push(Vec::new())).map(|()| 0u64);
        for (entry, index) in group
            .into_iter()
            .flat_map(|entry| (0..entries[entry].blocks.len()).map(move |index| (entry, index)))
            .collect::<Vec<_>>()
        {
            let (own, lifetime) =
                (key(&entries[entry].blocks[index]), entries[entry].blocks[index].lifetime);
            if let Some(&(first, first_index)) = placed.get(&own).or_else(|| unnamed.get(&own)) {
                entries[entry].blocks[index] =
                    BlockDraft { lifetime, ..entries[first].blocks[first_index].clone() };
                shared_bytes += entries[entry].blocks[index].stored_len();
                continue;
            }
            let (block, mut bundle) = (&mut entries[entry].blocks[index], bundles[entry]);
            if let Some((its_bundle, fixed)) = sources.get(&own).cloned() {
                (bundle, *block) = (its_bundle, BlockDraft { lifetime, ..fixed });
            }
            let fits = |end: &u64| {
                *end == 0 || end + block.stored_len().next_multiple_of(BLOCK_ALIGN) <= segment_size
            };
            let offset = end.filter(fits).unwrap_or_else(|| {
                segments.push(Vec::new());
                0
            });
            let segment = segments.len() - 1;
            segments[segment].push(Copy {
                bundle,
                from: block.place.offset,
                block: (entry, index),
            });
            // More segments than this can number are refused before anything is written.
            block.place = Place { segment: segment as u16, offset };
            end = Some(offset + block.stored_len().next_multiple_of(BLOCK_ALIGN));
            placed.insert(own, (entry, index));
        }
        names.resize(segments.len(), name.unwrap_or_default().to_owned());
        let placed = std::mem::take(&mut placed);
        if name.is_none() {
            unnamed = placed;
        }
    }
    Layout { entries, segments, groups: names, shared_bytes }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_of_levels_that_are_neighbours_differ_by_one_level() {
        let mut sets: Vec<Vec<usize>> =
            (0..16).map(|bits| (0..4).filter(|bit| bits >> bit & 1 == 1).collect()).collect();
        sets.sort_by(|a, b| gray_order(a, b));
        for pair in sets.windows(2) {
            assert_eq!(
                (0..4).filter(|level| pair[0].contains(level) != pair[1].contains(level)).count(),
                1
            );
        }
        assert!(sets[15].is_empty(), "what no level has comes last");
    }
}
