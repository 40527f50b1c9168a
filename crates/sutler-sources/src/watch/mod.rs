//! Tells of files that change on disk, once each change is complete.

#[cfg(feature = "watch")]
mod hub;
#[cfg(feature = "watch")]
mod settle;
#[cfg(feature = "watch")]
mod system;
#[cfg(feature = "watch")]
mod tree;

use std::{path::Path, sync::Arc};

use sutler_runtime::{LoadError, Watching};

#[cfg(feature = "watch")]
pub(crate) use self::hub::start;
use crate::{FileInfo, Files};

/// What has happened to some watched [`Files`]. By then, they answer with what is new.
pub enum FileChange {
    /// These files may be new, different or gone.
    Named(Vec<String>),
    /// Any file may be.
    All,
    /// These take their place, as when an archive is replaced.
    Replaced(Box<dyn Files>),
    /// A change could not be followed, or some will go unseen from now on.
    Failed(LoadError),
}

/// Hears of changes to [`Files`].
pub trait Watcher: Send + Sync + 'static {
    /// Whether a link, or a folder, whose name ends in `/`, is worth watching.
    fn wants(&self, file: &FileInfo) -> bool {
        let _ = file;
        true
    }

    /// Takes a change, on any thread. Other changes may wait until it returns.
    fn hear(&self, change: FileChange);
}

impl<F: Fn(FileChange) + Send + Sync + 'static> Watcher for F {
    fn hear(&self, change: FileChange) {
        self(change);
    }
}

/// Keeps files watched until it is dropped. `()` is the watch of files that never change.
pub trait Watch: Send + Sync {
    /// Asks the [`Watcher`] again about what it did not want.
    fn widen(&self) {}
}

impl Watch for () {}

impl Watch for Watching {}

/// What to watch on disk.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Folder,
    /// With the files whose names are its own and one more extension, as a pack's segments are.
    File,
}

/// Calls `look` whenever the file at `path` may be new, different or gone, and soon after the start, so
/// that no change is missed before it. `look` gets an error if changes will go unseen from then on.
pub fn watch_file(
    path: &Path,
    look: impl Fn(Result<(), LoadError>) + Send + Sync + 'static,
) -> Result<Watching, LoadError> {
    let hear = move |change| match change {
        FileChange::Failed(error) => look(Err(error)),
        _ => look(Ok(())),
    };
    Ok(Box::new(start(&std::path::absolute(path)?, Scope::File, Arc::new(hear))?))
}

#[cfg(not(feature = "watch"))]
pub(crate) fn start(_: &Path, _: Scope, _: Arc<dyn Watcher>) -> Result<Box<dyn Watch>, LoadError> {
    Err("this build of Sutler lacks the `watch` feature".into())
}
