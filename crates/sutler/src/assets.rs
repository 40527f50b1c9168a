//! The manager with the built-in kinds and sources.

use std::{fmt, ops::Deref, panic::Location, path::Path, sync::Arc};

use sutler_runtime::{Error, Manager, Mount};

use crate::{Builder, Overlay, open::Opener, places};

/// A game's assets. It has all the methods of [`Manager`], starting with [`load`](Manager::load).
///
/// Clones share everything, and can be sent to other threads.
#[derive(Clone)]
pub struct Assets {
    pub(crate) manager: Manager,
    pub(crate) opener: Arc<Opener>,
}

impl Assets {
    /// Opens a folder, a zip, a pack or a URL.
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

    /// Puts a folder, a zip, a pack, a URL or an [`Overlay`] over all that is mounted, until it is
    /// [unmounted](Manager::unmount). It is opened on the calling thread; see [`Manager::mount_source`].
    pub fn mount(&self, overlay: impl Into<Overlay>) -> Result<Mount, Error> {
        self.mount_source(overlay.into().open(&self.opener)?)
    }
}

impl fmt::Debug for Assets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.manager.fmt(f)
    }
}

impl Deref for Assets {
    type Target = Manager;

    fn deref(&self) -> &Manager {
        &self.manager
    }
}
