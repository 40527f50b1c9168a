//! The manager with the built-in kinds and sources.

use std::{ops::Deref, panic::Location, path::Path};

use sutler_runtime::{Error, Manager};

use crate::{Builder, places};

/// A game's assets. It has all the methods of [`Manager`], starting with [`load`](Manager::load).
///
/// Clones share everything, and can be sent to other threads.
#[derive(Clone, Debug)]
pub struct Assets(pub(crate) Manager);

impl Assets {
    /// Opens a folder or a pack.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::builder().mount(path).build()
    }

    /// Opens what [`Assets::locate`] finds.
    #[track_caller]
    pub fn find(name: &str) -> Result<Self, Error> {
        Self::open(Self::locate(name)?)
    }

    /// Finds the folder `name` during development, and `name.pack` once shipped, whatever the working
    /// directory is. The error lists the places that were tried.
    ///
    /// A folder is looked for beside the executable, in the Cargo package that calls this, and in the
    /// Cargo projects that the executable is inside; if the build's target folder is elsewhere, the
    /// package is found from Cargo's environment or from a working directory inside it. A pack is looked for beside the executable, and
    /// in a macOS bundle's `Resources`. Any folder that is not empty wins, so a stale pack never hides one; a build
    /// without the `cook` feature looks only for packs.
    #[track_caller]
    pub fn locate(name: &str) -> Result<std::path::PathBuf, Error> {
        places::locate(name, Location::caller().file())
    }

    /// The long form, with several sources, a budget, threads and cookers.
    pub fn builder() -> Builder {
        Builder::new()
    }
}

impl Deref for Assets {
    type Target = Manager;

    fn deref(&self) -> &Manager {
        &self.0
    }
}
