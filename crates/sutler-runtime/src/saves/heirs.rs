//! Asks the sources whether a name has passed to another resource. Only they can tell a new spelling from
//! a second file, or a rename from a reused name.

use std::sync::{Arc, MutexGuard};

use foldhash::HashMap;

use super::cells::Cells;
use crate::{Error, ErrorKind, LoadError, engine::Core, mounts::Located, wait::block_on_source};

/// Where some old names lead now.
#[derive(Default)]
pub(super) struct Heirs(HashMap<Arc<str>, Result<Located, Error>>);

impl Heirs {
    /// Locks the cells and gives their `claims`, each with its old name, once all those names are known.
    /// A source may be slow, or run a game's code, so none is asked under the lock.
    pub(super) fn lock_cells<'a, C>(
        &mut self,
        core: &'a Core,
        claims: impl Fn(&Cells) -> Vec<(C, Arc<str>)>,
    ) -> (MutexGuard<'a, Cells>, Vec<(C, Arc<str>)>) {
        loop {
            let cells = core.saves.cells();
            let claims = claims(&cells);
            let names = claims.iter().map(|(_, old)| &**old);
            let unknown: Vec<_> = names.filter(|old| !self.0.contains_key(*old)).collect();
            if unknown.is_empty() {
                return (cells, claims);
            }
            drop(cells);
            let answers = block_on_source(core, core.mounts.stack().describe(&unknown));
            self.0.extend(unknown.into_iter().map(Arc::from).zip(answers));
        }
    }

    /// Whether the resource `heir` may have the state saved under `old`: that name now leads nowhere, or
    /// to `heir`.
    pub(super) fn has_passed_to(&self, old: &str, heir: &str) -> Result<bool, LoadError> {
        match &self.0[old] {
            Ok(located) => Ok(located.found.name() == heir),
            Err(error) if error.kind() == ErrorKind::Missing => Ok(true),
            Err(error) => {
                let text =
                    format!("the state saved as \"{old}\" may belong to \"{heir}\", but {error}");
                Err(LoadError::new(error.kind(), text))
            }
        }
    }
}
