//! Makes a source of a path or a URL, by what is there.

mod pipe;
pub(crate) mod url;
pub(crate) mod zip;

use std::path::Path;

#[cfg(feature = "cook")]
use sutler_cook::{Cooking, Recipe};
use sutler_runtime::{Error, Source};
use sutler_sources::Pack;
#[cfg(feature = "cook")]
use sutler_sources::{Files, Folder};

pub(crate) type Opened = Result<Box<dyn Source>, Error>;

/// The settings that sources are opened with.
pub(crate) struct Opener {
    #[cfg(feature = "cook")]
    pub(crate) recipe: Recipe,
}

impl Opener {
    pub(crate) fn new() -> Self {
        Self {
            #[cfg(feature = "cook")]
            recipe: crate::recipe(),
        }
    }

    pub(crate) fn open(&self, place: &Path) -> Opened {
        if place.is_dir() {
            return self.folder(place);
        }
        let opened = [pipe::open, url::open, zip::open].iter().find_map(|open| open(self, place));
        opened.unwrap_or_else(|| Ok(Box::new(Pack::open(place)?)))
    }

    #[cfg(not(feature = "cook"))]
    fn folder(&self, path: &Path) -> Opened {
        let why = "it is a folder, and this build of Sutler lacks the `cook` feature; turn that on, or mount a pack";
        Err(Error::new("open", &path.display().to_string(), why))
    }

    #[cfg(feature = "cook")]
    fn folder(&self, path: &Path) -> Opened {
        self.cooking(Folder::open(path)?)
    }

    #[cfg(feature = "cook")]
    pub(crate) fn cooking(&self, files: impl Files) -> Opened {
        Ok(Box::new(Cooking::new(files, self.recipe.clone())?))
    }
}
