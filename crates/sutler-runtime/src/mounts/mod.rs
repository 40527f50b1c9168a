//! Mounting and unmounting sources while the game runs.

mod keys;
mod stack;
mod table;

use std::{fmt, sync::Arc};

use sutler_pack::name;

pub(crate) use self::{
    keys::{ByKey, keys_of},
    stack::{Layer, LayerId, Located, Stack},
    table::Mounts,
};
use crate::{Error, ErrorKind, LoadError, Manager, Source, lock, wait::block_on_source};

/// Names a mounted source. Dropping it does nothing.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Mount {
    number: u32,
    label: Arc<str>,
}

impl Mount {
    fn of(layer: &Layer) -> Self {
        Self { number: layer.id.mount, label: layer.source.label().into() }
    }

    /// What messages call the source.
    pub fn label(&self) -> &str {
        &self.label
    }
}

impl fmt::Debug for Mount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Mount").field(&self.label).finish()
    }
}

/// A source that has some name.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Origin {
    /// The source.
    pub mount: Mount,
    /// The name as the source spells it.
    pub name: String,
}

impl Manager {
    /// Puts `source` over all the others.
    ///
    /// What is not loaded, or is loaded and unclaimed, comes from it at once. What is claimed is
    /// loaded again, and switches in an [`update`](Manager::update). This may read the source's index
    /// on the calling thread.
    pub fn mount_source(&self, source: Box<dyn Source>) -> Result<Mount, Error> {
        self.core().mount(source).map(|layer| Mount::of(&layer))
    }

    /// Takes a source away, and says whether it was mounted. What it hid comes back as in
    /// [`Manager::mount_source`]. A resource that no other source has keeps its value while it is claimed.
    pub fn unmount(&self, mount: &Mount) -> bool {
        self.core().unmount(mount.number)
    }

    /// The mounted sources, the lowest first.
    pub fn mounts(&self) -> Vec<Mount> {
        self.core().mounts.stack().layers.iter().map(|layer| Mount::of(layer)).collect()
    }

    /// The sources that have `name`: first the one that serves it, and then those that it hides. This
    /// asks each on the calling thread.
    pub fn origins(&self, name: impl AsRef<str>) -> Result<Vec<Origin>, Error> {
        let (core, text) = (self.core(), name.as_ref());
        let bad_name = |error| Error::new("find", text, LoadError::new(ErrorKind::BadName, error));
        let (name, stack) = (name::normalize(text).map_err(bad_name)?, core.mounts.stack());
        let mut origins = Vec::new();
        for layer in stack.layers.iter().rev() {
            match block_on_source(core, layer.ask().describe(&[&name])).pop() {
                Some(Ok(Some(found))) => {
                    origins.push(Origin { mount: Mount::of(layer), name: found.name().into() });
                }
                Some(Err(error)) if error.kind() != ErrorKind::Missing => {
                    return Err(stack.error(&name, layer.id, error));
                }
                _ => {}
            }
        }
        Ok(origins)
    }

    /// Turns on hot reloading, for every source that is mounted now or later. Changes land in
    /// [`update`](Manager::update), and [`changes`](Manager::changes) lists them.
    pub fn watch(&self) -> Result<(), Error> {
        self.core().watch_all()
    }

    /// Calls `listener`, from any thread, with the files that a source says have changed, loaded or not.
    /// `None` means that any may have. A game wants [`changes`](Manager::changes) instead.
    pub fn listen(&self, listener: impl Fn(Option<&[String]>) + Send + Sync + 'static) {
        lock(&self.core().mounts.listeners).push(Arc::new(listener));
    }
}
