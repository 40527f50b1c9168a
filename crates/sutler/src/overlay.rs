//! Says what to mount, and where.

use std::path::{Path, PathBuf};

use sutler_pack::Glob;
use sutler_runtime::{Error, ErrorKind, LoadError, Source, block_on};
use sutler_sources::Moved;

use crate::open::{Opened, Opener};

/// A source to mount, and where its names go. A path or a URL turns into one that goes at the root.
///
/// ```no_run
/// # use sutler::{Assets, Overlay};
/// let assets = Assets::open("game.pack")?;
/// assets.mount(Overlay::new("dlc/frost.pack").at("frost"))?; // its map.png is frost/map.png
/// assets.mount(Overlay::new("game.pack").folder("lang/fr"))?; // lang/fr/menu.txt is menu.txt too
/// # Ok::<(), sutler::Error>(())
/// ```
#[must_use = "nothing is opened until it is mounted"]
pub struct Overlay {
    open: Box<dyn FnOnce(&Opener) -> Opened + Send>,
    folder: String,
    prefix: String,
}

impl Overlay {
    /// Whatever [`Assets::open`](crate::Assets::open) takes.
    pub fn new(place: impl AsRef<Path>) -> Self {
        let place = PathBuf::from(place.as_ref());
        Self::opened_by(move |opener| opener.open(&place))
    }

    /// Any source, such as a [`Pack`](crate::source::Pack) over bytes of your own.
    pub fn source(source: impl Source) -> Self {
        Self::opened_by(|_| Ok(Box::new(source)))
    }

    /// Files of any origin, which are cooked as they are asked for.
    #[cfg(feature = "cook")]
    pub fn files(files: impl sutler_sources::Files) -> Self {
        Self::opened_by(|opener| opener.cooking(files))
    }

    fn opened_by(open: impl FnOnce(&Opener) -> Opened + Send + 'static) -> Self {
        Self { open: Box::new(open), folder: String::new(), prefix: String::new() }
    }

    /// Puts its names, and the references between them, in the folder `prefix`.
    pub fn at(self, prefix: impl Into<String>) -> Self {
        Self { prefix: prefix.into(), ..self }
    }

    /// Mounts only this folder of it, as if that were its root. It is an error if the folder has no files.
    pub fn folder(self, folder: impl Into<String>) -> Self {
        Self { folder: folder.into(), ..self }
    }

    pub(crate) fn open(self, opener: &Opener) -> Opened {
        let source = (self.open)(opener)?;
        if self.folder.is_empty() && self.prefix.is_empty() {
            return Ok(source);
        }
        let (label, is_quick) = (source.label().to_owned(), source.is_quick_to_list());
        let cannot = |kind, why: String| Error::new("mount", &label, LoadError::new(kind, why));
        let moved = Moved::new(source, &self.folder, &self.prefix);
        let moved = moved.map_err(|error| cannot(ErrorKind::BadName, error.to_string()))?;
        let all = Glob::new("**").expect("it is a pattern");
        if is_quick
            && !self.folder.is_empty()
            && block_on(moved.list(&all)).is_ok_and(|all| all.is_empty())
        {
            return Err(cannot(
                ErrorKind::Missing,
                format!("it has no folder \"{}\"", self.folder),
            ));
        }
        Ok(Box::new(moved))
    }
}

impl<P: AsRef<Path>> From<P> for Overlay {
    fn from(place: P) -> Self {
        Self::new(place)
    }
}
