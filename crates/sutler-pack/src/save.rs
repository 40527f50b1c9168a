//! The savegame format: a preamble, the game's own header, and a record for each changed block.
//!
//! `docs/save-format.md` gives the byte layout.

use std::fmt;

use crate::{
    Kind,
    hash::checksum,
    name,
    wire::{array, row},
};

/// The format version that this release writes, and the newest that it reads.
pub const VERSION: u32 = 1;

/// How every savegame starts.
pub const MAGIC: [u8; 8] = *b"SUTLSAVE";

/// Why some bytes are not a readable savegame.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SaveError {
    /// The file does not start as a savegame does.
    NotASave,
    /// It has a format version that this release does not know.
    Newer(u32),
    /// The file ends before the savegame does.
    CutShort,
    /// The named part fails its checksum or contradicts itself.
    Damaged(&'static str),
}

impl fmt::Display for SaveError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotASave => write!(f, "it is not a Sutler savegame"),
            Self::Newer(version) => write!(
                f,
                "it has save format version {version}, which is newer than this program reads ({VERSION})"
            ),
            Self::CutShort => write!(f, "it is cut short"),
            Self::Damaged(part) => write!(f, "{part} is damaged"),
        }
    }
}

impl std::error::Error for SaveError {}

/// One block of state, as a savegame has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record<'a> {
    /// Whose state it is.
    pub name: &'a str,
    /// What sort of state it is. A name has at most one record of each kind.
    pub kind: Kind,
    /// Which of that kind's encodings `bytes` are in.
    pub version: u32,
    /// The state.
    pub bytes: &'a [u8],
}

impl<'a> Record<'a> {
    /// The length of the numbers at its start.
    const FIXED_LEN: usize = 17;

    /// Appends the record to `out`.
    pub fn write(&self, out: &mut Vec<u8>) {
        let (name, kind) = (self.name.as_bytes(), self.kind.as_str().as_bytes());
        let numbers = row::<{ Record::FIXED_LEN }>(&[
            &(name.len() as u32).to_le_bytes(),
            &[kind.len() as u8],
            &self.version.to_le_bytes(),
            &(self.bytes.len() as u64).to_le_bytes(),
        ]);
        [&numbers, name, kind, self.bytes].iter().for_each(|piece| out.extend_from_slice(piece));
    }

    /// Takes a record off the front of `rest`.
    pub fn read(rest: &mut &'a [u8]) -> Option<Self> {
        let numbers = rest.split_off(..Self::FIXED_LEN)?;
        let mut take = |len: u64| rest.split_off(..usize::try_from(len).ok()?);
        Some(Self {
            name: str::from_utf8(take(u32::from_le_bytes(array(numbers, 0)).into())?).ok()?,
            kind: Kind::from_bytes(take(numbers[4].into())?)?,
            version: u32::from_le_bytes(array(numbers, 5)),
            bytes: take(u64::from_le_bytes(array(numbers, 9)))?,
        })
    }

    fn key(&self) -> (&'a str, Kind) {
        (self.name, self.kind)
    }
}

/// The length and checksum of a stretch of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Section {
    len: u64,
    checksum: u64,
}

impl Section {
    fn of(bytes: &[u8]) -> Self {
        Self { len: bytes.len() as u64, checksum: checksum(bytes) }
    }

    /// Takes the section off the front of `rest`.
    fn take<'a>(self, rest: &mut &'a [u8], part: &'static str) -> Result<&'a [u8], SaveError> {
        let bytes = usize::try_from(self.len).ok().and_then(|len| rest.split_off(..len));
        let bytes = bytes.ok_or(SaveError::CutShort)?;
        if Self::of(bytes) == self { Ok(bytes) } else { Err(SaveError::Damaged(part)) }
    }
}

/// The first bytes of a savegame, which say how many more to read.
#[derive(Clone, Copy, Debug)]
pub struct Preamble {
    header: Section,
    records: Section,
}

impl Preamble {
    /// How many bytes it takes.
    pub const LEN: usize = 52;

    /// Reads it from the start of a file.
    pub fn parse(file: &[u8]) -> Result<Self, SaveError> {
        if file.iter().zip(&MAGIC).any(|(found, expected)| found != expected) {
            return Err(SaveError::NotASave);
        }
        let bytes = file.get(..Self::LEN).ok_or(SaveError::CutShort)?;
        // The version comes before the checksum, whose place a later version may move.
        let version = u32::from_le_bytes(array(bytes, 8));
        if version > VERSION {
            return Err(SaveError::Newer(version));
        }
        let number = |at| u64::from_le_bytes(array(bytes, at));
        let section = |at| Section { len: number(at), checksum: number(at + 8) };
        let preamble = Self { header: section(12), records: section(28) };
        (preamble.to_bytes() == bytes).then_some(preamble).ok_or(SaveError::Damaged("its preamble"))
    }

    fn to_bytes(self) -> [u8; Self::LEN] {
        let numbers = [self.header, self.records].map(|section| [section.len, section.checksum]);
        let numbers = numbers.map(|pair| pair.map(u64::to_le_bytes));
        let checked: [u8; Self::LEN - 8] =
            row(&[&MAGIC, &VERSION.to_le_bytes(), numbers.as_flattened().as_flattened()]);
        row(&[&checked, &checksum(&checked).to_le_bytes()])
    }

    /// The length of the game's header, which comes next.
    pub fn header_len(&self) -> u64 {
        self.header.len
    }

    /// The length of the records, which end the file.
    pub fn records_len(&self) -> u64 {
        self.records.len
    }
}

/// Checks and gives the game's header, from as much of a file as includes it.
pub fn header(file: &[u8]) -> Result<&[u8], SaveError> {
    Preamble::parse(file)?.header.take(&mut &file[Preamble::LEN..], "its header")
}

/// Checks a whole file, and gives its records in order of name and kind.
pub fn records(file: &[u8]) -> Result<Vec<Record<'_>>, SaveError> {
    let mut rest = &file[header(file)?.len() + Preamble::LEN..];
    let mut unread = Preamble::parse(file)?.records.take(&mut rest, "its state")?;
    if !rest.is_empty() {
        return Err(SaveError::Damaged("its end"));
    }
    let mut records = Vec::<Record<'_>>::new();
    while !unread.is_empty() {
        let record = Record::read(&mut unread)
            .filter(|record| name::normalize(record.name).is_ok_and(|name| name == record.name))
            .filter(|record| records.last().is_none_or(|last| last.key() < record.key()));
        records.push(record.ok_or(SaveError::Damaged("a record"))?);
    }
    Ok(records)
}

/// Makes a file. The records' names are normalised, and no two have the same name and kind.
pub fn write(header: &[u8], mut records: Vec<Record<'_>>) -> Vec<u8> {
    records.sort_unstable_by_key(Record::key);
    let mut file = [&[0; Preamble::LEN], header].concat();
    let start = file.len();
    records.iter().for_each(|record| record.write(&mut file));
    let preamble = Preamble { header: Section::of(header), records: Section::of(&file[start..]) };
    file[..Preamble::LEN].copy_from_slice(&preamble.to_bytes());
    file
}
