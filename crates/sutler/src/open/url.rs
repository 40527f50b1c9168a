//! Opens a URL.

use std::path::Path;

use sutler_runtime::Error;
use sutler_sources::{is_url, without_secrets};

use super::{Opened, Opener};

/// The source at `place`, if it is a URL. A mistyped one counts, so that no message shows its secrets.
pub(super) fn open(_: &Opener, place: &Path) -> Option<Opened> {
    is_url(place).then(|| connect(&place.to_string_lossy()))
}

/// An error if `place` is a URL, where only a path will do.
pub(crate) fn refuse(verb: &'static str, place: &Path, why: &str) -> Result<(), Error> {
    if is_url(place) { Err(cannot(verb, &place.to_string_lossy(), why)) } else { Ok(()) }
}

fn cannot(verb: &'static str, url: &str, why: &str) -> Error {
    Error::new(verb, &without_secrets(url), format!("it is a URL, and {why}"))
}

#[cfg(feature = "http")]
fn connect(url: &str) -> Opened {
    sutler_sources::Http::new().open(url)
}

#[cfg(not(feature = "http"))]
fn connect(url: &str) -> Opened {
    Err(cannot("open", url, "this build of Sutler lacks the `http` feature"))
}
