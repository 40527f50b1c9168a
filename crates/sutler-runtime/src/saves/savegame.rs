//! Reading a savegame's file, with no assets.

use std::{
    fmt,
    fs::File,
    io::{self, Read},
    path::Path,
};

use sutler_pack::save::{self, Preamble, Record, SaveError};

use crate::{Error, ErrorKind, LoadError};

/// A savegame, to look at without restoring it. Its checksums and layout have been checked.
pub struct Savegame(Vec<u8>);

impl Savegame {
    /// How every savegame starts.
    pub const MAGIC: [u8; 8] = save::MAGIC;

    /// Reads and checks the game's own header, and nothing after it: all that a load menu needs.
    pub fn read_header(path: impl AsRef<Path>) -> Result<Vec<u8>, Error> {
        with_file("read", path.as_ref(), header_of)
    }

    /// As [`Savegame::read_header`], from the start of any reader.
    pub fn read_header_from(reader: impl Read) -> Result<Vec<u8>, Error> {
        header_of(reader).map_err(|error| Error::new("read", UNNAMED, error))
    }

    /// Reads and checks a whole file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        with_file("read", path.as_ref(), |file| {
            let bytes = read_whole(file)?;
            save::records(&bytes).map_err(refused)?;
            Ok(Self(bytes))
        })
    }

    /// The game's own header.
    pub fn header(&self) -> &[u8] {
        save::header(&self.0).expect("it was checked")
    }

    /// Its blocks, sorted by name and kind.
    pub fn records(&self) -> Vec<Record<'_>> {
        save::records(&self.0).expect("it was checked")
    }
}

impl fmt::Debug for Savegame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Savegame").field("bytes", &self.0.len()).finish()
    }
}

/// What messages call a savegame that has no path.
pub(super) const UNNAMED: &str = "the savegame";

/// Opens `path` for `work`, and names it in any error.
pub(super) fn with_file<T>(
    verb: &'static str,
    path: &Path,
    work: impl FnOnce(File) -> Result<T, LoadError>,
) -> Result<T, Error> {
    let result = File::open(path).map_err(unavailable).and_then(work);
    result.map_err(|error| Error::new(verb, &path.to_string_lossy(), error))
}

fn header_of(reader: impl Read) -> Result<Vec<u8>, LoadError> {
    Ok(save::header(&read(reader, Preamble::header_len)?).map_err(refused)?.into())
}

pub(super) fn read_whole(reader: impl Read) -> Result<Vec<u8>, LoadError> {
    // One byte more, to notice a file that goes on.
    read(reader, |start| start.header_len().saturating_add(start.records_len()).saturating_add(1))
}

/// The preamble and up to `more` bytes. Memory is taken as bytes arrive, never for a declared length.
fn read(mut reader: impl Read, more: fn(&Preamble) -> u64) -> Result<Vec<u8>, LoadError> {
    let mut bytes = Vec::new();
    reader.by_ref().take(Preamble::LEN as u64).read_to_end(&mut bytes).map_err(unavailable)?;
    let preamble = Preamble::parse(&bytes).map_err(refused)?;
    reader.take(more(&preamble)).read_to_end(&mut bytes).map_err(unavailable)?;
    Ok(bytes)
}

pub(super) fn unavailable(error: io::Error) -> LoadError {
    let is_missing = error.kind() == io::ErrorKind::NotFound;
    LoadError::new(if is_missing { ErrorKind::Missing } else { ErrorKind::Source }, error)
}

pub(super) fn refused(error: SaveError) -> LoadError {
    LoadError::new(ErrorKind::Source, error)
}
