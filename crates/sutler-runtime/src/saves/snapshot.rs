//! Saving: all changed state at one moment, and writing it out.

use std::{borrow::Cow, fmt, io::Write, path::Path, sync::Arc};

use sutler_pack::{
    Kind,
    save::{self, Record},
};

use super::{savegame::unavailable, store::Held};
use crate::{Error, LoadError, Manager, atomic};

/// Every changed block as it was at one moment. It can be written later, on any thread.
#[derive(Clone)]
pub struct Snapshot(Vec<(Arc<str>, Kind, Held)>);

impl Manager {
    /// Takes a [`Snapshot`]. This copies a pointer for each changed block, and encodes nothing.
    pub fn snapshot(&self) -> Snapshot {
        let store = &self.core().saves;
        let cells = store.cells();
        let changed: Vec<_> =
            store.changed().iter().map(|(id, held)| (*id, held.clone())).collect();
        let named = changed.into_iter().map(|(id, held)| {
            let owner = &cells.get(id).owner;
            (owner.name.clone(), owner.kind, held)
        });
        Snapshot(named.collect())
    }

    /// Takes a snapshot and [saves](Snapshot::save) it. Other threads go on meanwhile.
    pub fn save(&self, path: impl AsRef<Path>, header: impl AsRef<[u8]>) -> Result<(), Error> {
        self.snapshot().save(path, header)
    }

    /// Takes a snapshot and [writes](Snapshot::save_to) it. Other threads go on meanwhile.
    pub fn save_to(&self, writer: impl Write, header: impl AsRef<[u8]>) -> Result<(), Error> {
        self.snapshot().save_to(writer, header)
    }
}

impl Snapshot {
    /// Writes a savegame, with a `header` of the game's own that a load menu can
    /// [read alone](super::Savegame::read_header). Missing folders are made.
    ///
    /// Whatever fails and whenever the power goes, `path` has the old savegame or the new one, whole.
    /// The new one is on the disk once this succeeds.
    pub fn save(&self, path: impl AsRef<Path>, header: impl AsRef<[u8]>) -> Result<(), Error> {
        let save =
            || atomic::replace(path.as_ref(), &self.encode(header.as_ref())?).map_err(unavailable);
        save().map_err(|error| Error::new("save", &path.as_ref().to_string_lossy(), error))
    }

    /// Writes the same bytes to `writer`, and flushes it. Nothing is written unless all state encodes.
    pub fn save_to(&self, mut writer: impl Write, header: impl AsRef<[u8]>) -> Result<(), Error> {
        let mut save = || {
            let file = self.encode(header.as_ref())?;
            writer.write_all(&file).and_then(|()| writer.flush()).map_err(unavailable)
        };
        save().map_err(|error| Error::new("save", "the game", error))
    }

    fn encode(&self, header: &[u8]) -> Result<Vec<u8>, LoadError> {
        let encoded = self.0.iter().map(|(name, kind, held)| match held {
            Held::Encoded { version, bytes } => Ok((*version, Cow::Borrowed(&**bytes))),
            Held::Value(value) => match value.encoded() {
                Ok((version, bytes)) => Ok((version, Cow::Owned(bytes))),
                Err(error) => Err(error.context(format!("\"{name}\": its \"{kind}\" state"))),
            },
        });
        let encoded = encoded.collect::<Result<Vec<_>, _>>()?;
        let records = self.0.iter().zip(&encoded).map(|((name, kind, _), (version, bytes))| {
            Record { name, kind: *kind, version: *version, bytes }
        });
        Ok(save::write(header, records.collect()))
    }
}

impl fmt::Debug for Snapshot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Snapshot").field("blocks", &self.0.len()).finish()
    }
}
