//! `sutler ls` of a savegame: lists its blocks.

use std::{fmt, fs::File, io::Read, path::Path};

use serde::Serialize;
use sutler::{Error, Glob, Kind, SavedRecord, Savegame, Size};

use crate::{
    report::{Escaped, Report, Stopped, as_text},
    sources::Sources,
};

/// Whether `path` is a file that starts as a savegame does, whatever it is called.
pub(super) fn is_savegame(path: impl AsRef<Path>) -> bool {
    let (path, mut start) = (path.as_ref(), [0; Savegame::MAGIC.len()]);
    // Reading from a pipe would take the bytes away from whoever reads it next.
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == Savegame::MAGIC
}

pub(super) fn list(sources: &Sources) -> Result<impl Report + use<>, Stopped> {
    let [path] = &sources.paths[..] else {
        let path = sources.paths.iter().find(|path| is_savegame(path)).unwrap_or(&sources.paths[0]);
        let why = "it is a savegame, which is listed alone";
        return Err(Error::new("list", &path.to_string_lossy(), why).into());
    };
    let (savegame, pattern) = (Savegame::open(path)?, sources.pattern());
    let glob = Glob::new(pattern).map_err(|error| Error::new("pick", pattern, error))?;
    let picked = savegame.records().into_iter().filter(|record| glob.matches(record.name));
    let rows: Vec<_> = picked.map(Row::new).collect();
    sources.check_picked(rows.len())?;
    Ok(Listed { rows, header: savegame.header().into() })
}

#[derive(Serialize)]
#[serde(transparent)]
struct Listed {
    rows: Vec<Row>,
    #[serde(skip)]
    header: Vec<u8>,
}

#[derive(Serialize)]
struct Row {
    name: String,
    #[serde(serialize_with = "as_text")]
    kind: Kind,
    size: u64,
    version: u32,
}

impl Row {
    fn new(SavedRecord { name, kind, version, bytes }: SavedRecord<'_>) -> Self {
        Self { name: name.into(), kind, size: bytes.len() as u64, version }
    }
}

impl fmt::Display for Listed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match str::from_utf8(&self.header) {
            Ok(text) if (1..200).contains(&text.len()) => writeln!(f, "header: {}", Escaped(text))?,
            _ => writeln!(f, "header: {}", Size(self.header.len() as u64))?,
        }
        let width = self.rows.iter().map(|row| row.kind.as_str().len()).max().unwrap_or(0);
        self.rows.iter().try_for_each(|Row { name, kind, size, version }| {
            writeln!(f, "{kind:width$} v{version:<3} {:>10}  {}", Size(*size), Escaped(name))
        })
    }
}

impl Report for Listed {}
