//! The chunks that have come off a stream, and which of them to give up first. It does no I/O.

use std::{collections::BTreeMap, mem, sync::Arc};

use foldhash::HashMap;
use sutler_pack::{BlockInfo, Entry, FormatError, Kind, hash::ContentId, name};

/// Where a stored chunk is among the blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Span {
    pub(super) start: u64,
    pub(super) end: u64,
}

/// The spans of a block's chunks, in order.
pub(super) fn spans<'a>(block: &BlockInfo<'a>) -> impl Iterator<Item = Span> + use<'a> {
    block.chunks().scan(block.place.offset, |next, chunk| {
        let end = next.saturating_add(chunk.stored_len as u64);
        Some(Span { start: mem::replace(next, end), end })
    })
}

/// The spans of all that an entry has in the stream.
pub(super) fn spans_of(entry: &Entry) -> impl Iterator<Item = Span> {
    entry.blocks().filter(|block| block.place.segment == 0).flat_map(|block| spans(&block))
}

/// How much it would hurt to lose a chunk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Worth {
    /// Every entry that has it was read, and so was all that needs those.
    #[default]
    Spent,
    /// It may yet be asked for.
    Unasked,
    /// It was asked for, and a read of it is still to come.
    Asked,
    /// A running read is about to take it.
    Claimed,
}

/// What a chunk is worth, and since when.
type Key = (Worth, u64);

#[derive(Default)]
struct Chunk {
    span: Span,
    /// How many entries that have it are not settled.
    owed: u32,
    claims: u32,
    is_asked: bool,
    /// Its bytes and its key in [`Shelf::kept`].
    held: Option<(Arc<Vec<u8>>, Key)>,
}

impl Chunk {
    fn worth(&self) -> Worth {
        match self {
            Self { claims: 1.., .. } => Worth::Claimed,
            Self { owed: 0, .. } => Worth::Spent,
            Self { is_asked: true, .. } => Worth::Asked,
            _ => Worth::Unasked,
        }
    }
}

/// An entry that is not yet *settled*: read, and so is all that needs it. Until then, an eviction can
/// lead to another read.
#[derive(Default)]
struct Debt {
    chunks: Vec<usize>,
    needs: Vec<ContentId>,
    unsettled_parents: u32,
    is_read: bool,
}

/// Stands for the entry's name, in less memory.
fn id(entry: &Entry) -> ContentId {
    ContentId::of(entry.name().as_bytes())
}

/// Chunks are known by their number in the order of arrival.
pub(super) struct Shelf {
    chunks: Vec<Chunk>,
    debts: HashMap<ContentId, Debt>,
    arrived: usize,
    /// The chunks in memory, by worth and then by how long they have had it.
    kept: BTreeMap<Key, usize>,
    clock: u64,
    bytes: [u64; 4],
    /// How many bytes of spent chunks stay.
    pub(super) keep_spent: u64,
}

impl Shelf {
    pub(super) fn new(
        entries: &[Entry],
        data_len: u64,
        keep_spent: u64,
    ) -> Result<Self, FormatError> {
        let mut spans: Vec<_> = entries.iter().flat_map(spans_of).collect();
        spans.sort_unstable();
        spans.dedup();
        if spans.windows(2).any(|pair| pair[0].end > pair[1].start)
            || spans.last().is_some_and(|last| last.end > data_len)
        {
            return Err(FormatError::Damaged("the index"));
        }
        let mut shelf = Self {
            chunks: spans.into_iter().map(|span| Chunk { span, ..Chunk::default() }).collect(),
            debts: HashMap::default(),
            arrived: 0,
            kept: BTreeMap::new(),
            clock: 0,
            bytes: [0; 4],
            keep_spent,
        };
        shelf.note_debts(entries);
        Ok(shelf)
    }

    /// Levels are left out: a game may never load one, and it would keep all its members owed.
    fn note_debts(&mut self, entries: &[Entry]) {
        let entries = || entries.iter().filter(|entry| entry.kind() != Kind::LEVEL);
        let mut by_name = HashMap::default();
        if entries().any(Entry::has_edges) {
            by_name.extend(entries().map(|entry| (name::fold(entry.name()), id(entry))));
        }
        let mut needed = Vec::<ContentId>::new();
        for entry in entries() {
            let chunks: Vec<_> = spans_of(entry).map(|span| self.number(span)).collect();
            chunks.iter().for_each(|number| self.chunks[*number].owed += 1);
            let needs = entry.needs().filter_map(|need| by_name.get(&name::fold(need)).copied());
            let debt = Debt { chunks, needs: needs.collect(), ..Debt::default() };
            needed.extend(&debt.needs);
            self.debts.insert(id(entry), debt);
        }
        for need in needed {
            self.debts.entry(need).or_default().unsettled_parents += 1;
        }
    }

    /// The number of the chunk at `span`, which is from one of the entries.
    pub(super) fn number(&self, span: Span) -> usize {
        self.chunks.partition_point(|chunk| chunk.span < span)
    }

    /// The chunk that arrives next, unless all have.
    pub(super) fn next(&self) -> Option<Span> {
        self.chunks.get(self.arrived).map(|chunk| chunk.span)
    }

    /// Takes the bytes of the next chunk, and gives its number.
    pub(super) fn arrive(&mut self, bytes: Vec<u8>) -> usize {
        let number = self.arrived;
        self.arrived += 1;
        self.put(number, bytes.into());
        number
    }

    pub(super) fn get(&self, number: usize) -> Option<Arc<Vec<u8>>> {
        self.chunks[number].held.as_ref().map(|(bytes, _)| bytes.clone())
    }

    /// The worth that a chunk has, if it has gone by and was not kept.
    pub(super) fn lost(&self, number: usize) -> Option<Worth> {
        let chunk = &self.chunks[number];
        (number < self.arrived && chunk.held.is_none()).then(|| chunk.worth())
    }

    /// How many bytes of this worth are in memory.
    pub(super) fn bytes(&self, worth: Worth) -> u64 {
        self.bytes[worth as usize]
    }

    /// Hears that `entry` is asked for, and says whether that is news.
    pub(super) fn ask(&mut self, entry: &Entry) -> bool {
        let mut is_news = false;
        for span in spans_of(entry) {
            self.change(self.number(span), |chunk| {
                is_news |= !mem::replace(&mut chunk.is_asked, true);
            });
        }
        is_news
    }

    /// Keeps a chunk until it is released.
    pub(super) fn claim(&mut self, number: usize) {
        self.change(number, |chunk| chunk.claims += 1);
    }

    pub(super) fn release(&mut self, number: usize) {
        self.change(number, |chunk| chunk.claims -= 1);
    }

    /// Hears that one of the entries that have a chunk is done with it.
    pub(super) fn spend(&mut self, number: usize) {
        self.change(number, |chunk| chunk.owed = chunk.owed.saturating_sub(1));
    }

    /// Hears that `entry` is being read.
    pub(super) fn read(&mut self, entry: &Entry) {
        let mut open = Vec::new();
        if let Some(debt) = self.debts.get_mut(&id(entry)) {
            debt.is_read = true;
            open.push(id(entry));
        }
        while let Some(id) = open.pop() {
            let is_settled = |debt: &Debt| debt.is_read && debt.unsettled_parents == 0;
            if !self.debts.get(&id).is_some_and(is_settled) {
                continue;
            }
            let Debt { chunks, needs, .. } = self.debts.remove(&id).unwrap_or_default();
            chunks.into_iter().for_each(|number| self.spend(number));
            for need in needs {
                self.debts.entry(need).and_modify(|need| need.unsettled_parents -= 1);
                open.push(need);
            }
        }
    }

    /// Drops the chunk that has had this worth for longest.
    pub(super) fn drop_oldest(&mut self, worth: Worth) {
        if let Some((_, &number)) = self.kept.range((worth, 0)..=(worth, u64::MAX)).next() {
            self.take(number);
        }
    }

    fn change(&mut self, number: usize, change: impl FnOnce(&mut Chunk)) {
        let before = self.chunks[number].worth();
        change(&mut self.chunks[number]);
        if self.chunks[number].worth() != before
            && let Some(bytes) = self.take(number)
        {
            self.put(number, bytes);
        }
    }

    fn take(&mut self, number: usize) -> Option<Arc<Vec<u8>>> {
        let (bytes, key) = self.chunks[number].held.take()?;
        self.kept.remove(&key);
        self.bytes[key.0 as usize] -= bytes.len() as u64;
        Some(bytes)
    }

    fn put(&mut self, number: usize, bytes: Arc<Vec<u8>>) {
        self.clock += 1;
        let key = (self.chunks[number].worth(), self.clock);
        self.kept.insert(key, number);
        self.bytes[key.0 as usize] += bytes.len() as u64;
        self.chunks[number].held = Some((bytes, key));
        while self.bytes(Worth::Spent) > self.keep_spent {
            self.drop_oldest(Worth::Spent);
        }
    }
}
