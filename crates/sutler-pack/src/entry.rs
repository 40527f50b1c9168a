//! An entry: what is known about a resource before any of its data is read.

use std::fmt;

use triomphe::ThinArc;

use crate::{
    FormatError, Kind,
    codec::{Method, Shape},
    hash::{self, ContentId},
    name,
    wire::{array, field_at, put_field, put_rows, row},
};

/// How long a block stays in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lifetime {
    /// Read into memory, where it stays if the loader keeps it.
    #[default]
    Kept = 0,
    /// Stored uncompressed and mapped where the source allows it.
    Fixed = 1,
    /// Only lent to the loader, and gone once it returns.
    Discard = 2,
    /// The first value of mutable state. Each name has its own copy.
    Saved = 3,
}

/// A piece of a block that is checked and decoded on its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunk {
    /// How many bytes it takes in the pack.
    pub stored_len: usize,
    /// How those bytes decode.
    pub method: Method,
    checksum: u32,
}

impl Chunk {
    /// Describes `stored`, which `method` decodes.
    pub fn new(method: Method, stored: &[u8]) -> Self {
        Self { stored_len: stored.len(), method, checksum: hash::checksum(stored) as u32 }
    }

    /// The chunk as an index has it.
    pub fn to_bytes(self) -> [u8; CHUNK_LEN] {
        (self.stored_len as u64 | u64::from(self.method.0) << 24 | u64::from(self.checksum) << 32)
            .to_le_bytes()
    }

    /// Fails unless `stored` is what the chunk describes.
    pub fn check(self, stored: &[u8]) -> Result<(), FormatError> {
        if self == Self::new(self.method, stored) {
            Ok(())
        } else {
            Err(FormatError::Damaged("a block"))
        }
    }
}

/// Where a block's chunks start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// Which file: 0 is the pack itself.
    pub segment: u16,
    /// Bytes from the start of the segment's data.
    pub offset: u64,
}

/// One block of an [`Entry`].
#[derive(Clone, Copy, Debug)]
pub struct BlockInfo<'a> {
    /// Identifies the decoded bytes.
    pub id: ContentId,
    /// The decoded length.
    pub len: u64,
    /// How long it stays in memory.
    pub lifetime: Lifetime,
    /// What its filters were told about it.
    pub shape: Shape,
    /// Where it is stored.
    pub place: Place,
    chunks: &'a [[u8; CHUNK_LEN]],
}

impl<'a> BlockInfo<'a> {
    /// The chunks, in the order in which they are stored. A block that is not in a pack has none.
    #[inline]
    pub fn chunks(&self) -> impl ExactSizeIterator<Item = Chunk> + Clone + use<'a> {
        self.chunks.iter().map(|&[a, b, c, method, checksum @ ..]| Chunk {
            stored_len: u32::from_le_bytes([a, b, c, 0]) as usize,
            method: Method(method),
            checksum: u32::from_le_bytes(checksum),
        })
    }

    /// How many bytes it takes in the pack.
    #[inline]
    pub fn stored_len(&self) -> u64 {
        self.chunks().map(|chunk| chunk.stored_len as u64).sum()
    }

    /// Whether the stored bytes are the decoded bytes.
    #[inline]
    pub fn is_raw(&self) -> bool {
        self.chunks().all(|chunk| chunk.method == Method::RAW)
    }

    /// Whether the chunks cover the block exactly, each with a length that it can have.
    pub(crate) fn is_tiled(&self) -> bool {
        let step = self.shape.chunk_len() as u64;
        let fits = |(index, chunk): (usize, Chunk)| {
            let (stored, decoded) =
                (chunk.stored_len as u64, step.min(self.len - index as u64 * step));
            if chunk.method == Method::RAW { stored == decoded } else { stored <= decoded }
        };
        self.chunks.len() as u64 == self.len.div_ceil(step) && self.chunks().enumerate().all(fits)
    }

    /// An owned copy.
    pub fn to_draft(&self) -> BlockDraft {
        let Self { id, len, lifetime, shape, place, .. } = *self;
        BlockDraft { id, len, lifetime, shape, place, chunks: self.chunks().collect() }
    }
}

/// The fields of a record, in order. Those up to `Blocks` are the content; the rest may differ
/// between twins.
#[derive(Clone, Copy)]
enum Field {
    Kind,
    Header,
    Needs,
    Refers,
    Blocks,
    Name,
    FileLen,
    Places,
    Chunks,
}

const FIELD_COUNT: usize = Field::Chunks as usize + 1;
const BLOCK_LEN: usize = 25;
const PLACE_LEN: usize = 19;
const CHUNK_LEN: usize = 8;

/// A resource's name, kind, edges and blocks: a record, used as it was read. It is cheap to clone.
#[derive(Clone)]
pub struct Entry(ThinArc<Parsed, u8>);

/// What is worked out once about a record.
struct Parsed {
    /// Where each field starts and ends.
    fields: [[u32; 2]; FIELD_COUNT],
    kind: Kind,
    size: u64,
}

impl Entry {
    /// Checks a record, so that no accessor can fail.
    pub fn parse(record: &[u8]) -> Result<Self, FormatError> {
        Self::locate(record).filter(Self::is_consistent).ok_or(FormatError::Damaged("an entry"))
    }

    fn locate(record: &[u8]) -> Option<Self> {
        u32::try_from(record.len()).ok()?;
        let mut fields = [[0; 2]; FIELD_COUNT];
        let mut at = 0;
        for bounds in &mut fields {
            let field = field_at(record, at)?;
            *bounds = [field.start as u32, field.end as u32];
            at = field.end;
        }
        let field = |field: Field| {
            &record[fields[field as usize][0] as usize..fields[field as usize][1] as usize]
        };
        let lens = field(Field::Blocks)
            .as_chunks::<BLOCK_LEN>()
            .0
            .iter()
            .map(|block| u64::from_le_bytes(array(block, 16)));
        let parsed = Parsed {
            fields,
            kind: Kind::from_bytes(field(Field::Kind))?,
            size: lens.fold(0, u64::saturating_add),
        };
        Some(Self(ThinArc::from_header_and_slice(parsed, &record[..at])))
    }

    fn is_consistent(&self) -> bool {
        let is_name = |text: &str| name::normalize(text).is_ok_and(|name| name == text);
        let are_names = |field| match self.field(field) {
            [] => true,
            names => str::from_utf8(names).is_ok_and(|names| names.split('\0').all(is_name)),
        };
        let (blocks, odd) = self.field(Field::Blocks).as_chunks::<BLOCK_LEN>();
        let (places, name) = (self.field(Field::Places), self.name());
        let chunk_count = |place: &[u8; PLACE_LEN]| u64::from(u32::from_le_bytes(array(place, 15)));
        odd.is_empty()
            && blocks.iter().all(|block| block[24] <= Lifetime::Saved as u8)
            && places.len() == blocks.len() * PLACE_LEN
            && places.as_chunks().0.iter().map(chunk_count).sum::<u64>() * CHUNK_LEN as u64
                == self.field(Field::Chunks).len() as u64
            && self.field(Field::FileLen).len() == 2
            && is_name(name)
            && name.is_char_boundary(self.file_len())
            && are_names(Field::Needs)
            && are_names(Field::Refers)
    }

    #[inline]
    fn parsed(&self) -> &Parsed {
        &self.0.header.header
    }

    #[inline]
    fn field(&self, field: Field) -> &[u8] {
        let [start, end] = self.parsed().fields[field as usize];
        &self.0.slice[start as usize..end as usize]
    }

    fn text(&self, field: Field) -> &str {
        str::from_utf8(self.field(field)).unwrap_or_default()
    }

    fn names(&self, field: Field) -> impl Iterator<Item = &str> + Clone {
        self.text(field).split_terminator('\0')
    }

    fn file_len(&self) -> usize {
        u16::from_le_bytes(array(self.field(Field::FileLen), 0)).into()
    }

    /// The name, as the source spells it.
    pub fn name(&self) -> &str {
        self.text(Field::Name)
    }

    /// The file that it was cooked from: the name without any `#part`.
    pub fn file(&self) -> &str {
        &self.name()[..self.file_len()]
    }

    /// Whether it is a part of a file, and not a file that has a `#` in its name.
    pub fn is_part(&self) -> bool {
        self.file_len() < self.field(Field::Name).len()
    }

    /// What the header and blocks mean.
    #[inline]
    pub fn kind(&self) -> Kind {
        self.parsed().kind
    }

    /// The few bytes that its cooker wants known before any block is read.
    pub fn header(&self) -> &[u8] {
        self.field(Field::Header)
    }

    /// The names that are ready before it is, and stay while it does.
    pub fn needs(&self) -> impl Iterator<Item = &str> + Clone {
        self.names(Field::Needs)
    }

    /// The names that ship with it, and load on request.
    pub fn refers(&self) -> impl Iterator<Item = &str> + Clone {
        self.names(Field::Refers)
    }

    /// Whether it needs or refers to anything.
    #[inline]
    pub fn has_edges(&self) -> bool {
        !self.field(Field::Needs).is_empty() || !self.field(Field::Refers).is_empty()
    }

    /// Its blocks, in the order that the cooker gave.
    #[inline]
    pub fn blocks(&self) -> impl ExactSizeIterator<Item = BlockInfo<'_>> + Clone {
        let mut rest = self.field(Field::Chunks).as_chunks().0;
        let blocks = self.field(Field::Blocks).as_chunks::<BLOCK_LEN>().0;
        let places = self.field(Field::Places).as_chunks::<PLACE_LEN>().0;
        blocks.iter().zip(places).map(move |(block, place)| {
            let chunks;
            (chunks, rest) = rest.split_at(u32::from_le_bytes(array(place, 15)) as usize);
            let lifetimes = [Lifetime::Kept, Lifetime::Fixed, Lifetime::Discard, Lifetime::Saved];
            BlockInfo {
                id: ContentId(array(block, 0)),
                len: u64::from_le_bytes(array(block, 16)),
                lifetime: lifetimes[usize::from(block[24])],
                place: Place {
                    offset: u64::from_le_bytes(array(place, 0)),
                    segment: u16::from_le_bytes(array(place, 8)),
                },
                shape: Shape { element: place[10], row: u32::from_le_bytes(array(place, 11)) },
                chunks,
            }
        })
    }

    /// The decoded length of all its blocks.
    #[inline]
    pub fn size(&self) -> u64 {
        self.parsed().size
    }

    /// Identifies all that a loader can see but the name: kind, header, edges and blocks.
    pub fn content(&self) -> ContentId {
        ContentId::of(&self.0.slice[..self.parsed().fields[Field::Blocks as usize][1] as usize])
    }

    /// The record, as [`Entry::parse`] reads it.
    pub fn record(&self) -> &[u8] {
        &self.0.slice
    }

    /// An owned copy that can be changed.
    pub fn to_draft(&self) -> EntryDraft {
        EntryDraft {
            file: self.file().into(),
            part: self.name()[self.file_len()..].into(),
            kind: self.kind(),
            header: self.header().into(),
            needs: self.needs().map(Into::into).collect(),
            refers: self.refers().map(Into::into).collect(),
            blocks: self.blocks().map(|block| block.to_draft()).collect(),
        }
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_draft().fmt(f)
    }
}

/// A block of an [`EntryDraft`]. The fields are those of [`BlockInfo`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs)]
pub struct BlockDraft {
    pub id: ContentId,
    pub len: u64,
    pub lifetime: Lifetime,
    pub shape: Shape,
    pub place: Place,
    pub chunks: Vec<Chunk>,
}

impl BlockDraft {
    /// Describes `bytes`, which are not stored anywhere yet.
    pub fn of(bytes: &[u8], shape: Shape, lifetime: Lifetime) -> Self {
        let id = ContentId::of_chunks(bytes.chunks(shape.chunk_len()).map(ContentId::of));
        Self { id, len: bytes.len() as u64, lifetime, shape, ..Self::default() }
    }

    /// How many bytes it takes in the pack.
    pub fn stored_len(&self) -> u64 {
        self.chunks.iter().map(|chunk| chunk.stored_len as u64).sum()
    }
}

/// An entry that is being put together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryDraft {
    /// See [`Entry::file`].
    pub file: String,
    /// The rest of the name: nothing, or `#` and a part's name.
    pub part: String,
    /// See [`Entry::kind`].
    pub kind: Kind,
    /// See [`Entry::header`].
    pub header: Vec<u8>,
    /// See [`Entry::needs`].
    pub needs: Vec<String>,
    /// See [`Entry::refers`].
    pub refers: Vec<String>,
    /// See [`Entry::blocks`].
    pub blocks: Vec<BlockDraft>,
}

impl EntryDraft {
    /// An entry for a whole file, with nothing in it yet.
    pub fn new(file: impl Into<String>, kind: Kind) -> Self {
        let (header, needs, refers, blocks) = Default::default();
        Self { file: file.into(), part: String::new(), kind, header, needs, refers, blocks }
    }

    /// The whole name.
    pub fn name(&self) -> String {
        [&*self.file, &self.part].concat()
    }

    /// Makes the record. Fails if a name in it is not spelt as [`name::normalize`] spells it.
    pub fn finish(&self) -> Result<Entry, FormatError> {
        let mut record = Vec::with_capacity(256);
        let (needs, refers) = (self.needs.join("\0"), self.refers.join("\0"));
        for field in
            [self.kind.as_str().as_bytes(), &self.header, needs.as_bytes(), refers.as_bytes()]
        {
            put_field(&mut record, &[field]);
        }
        put_rows(
            &mut record,
            self.blocks.iter().map(|block| {
                row::<BLOCK_LEN>(&[&block.id.0, &block.len.to_le_bytes(), &[block.lifetime as u8]])
            }),
        );
        put_field(&mut record, &[self.file.as_bytes(), self.part.as_bytes()]);
        put_field(&mut record, &[&(self.file.len() as u16).to_le_bytes()]);
        let place = |BlockDraft { place, shape, chunks, .. }: &BlockDraft| {
            let (offset, segment, count) = (
                place.offset.to_le_bytes(),
                place.segment.to_le_bytes(),
                (chunks.len() as u32).to_le_bytes(),
            );
            row::<PLACE_LEN>(&[
                &offset,
                &segment,
                &[shape.element],
                &shape.row.to_le_bytes(),
                &count,
            ])
        };
        put_rows(&mut record, self.blocks.iter().map(place));
        put_rows(
            &mut record,
            self.blocks.iter().flat_map(|block| &block.chunks).map(|chunk| chunk.to_bytes()),
        );
        Entry::parse(&record)
    }
}
