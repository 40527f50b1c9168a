//! Opens a URL.

use std::path::Path;

use super::{Opened, Opener};

/// The source at `place`, if it is a URL. A mistyped scheme counts, so that no message shows its secrets.
pub(super) fn open(_: &Opener, place: &Path) -> Option<Opened> {
    let url = place.to_str()?;
    let (scheme, _) = url.trim_start().split_once("://")?;
    // One letter is a drive.
    (scheme.len() > 1 && scheme.chars().all(|c| c.is_ascii_alphanumeric())).then(|| connect(url))
}

#[cfg(feature = "http")]
fn connect(url: &str) -> Opened {
    sutler_sources::Http::new().open(url)
}

#[cfg(not(feature = "http"))]
fn connect(url: &str) -> Opened {
    let why = "it is a URL, and this build of Sutler lacks the `http` feature";
    Err(sutler_runtime::Error::new("open", &sutler_sources::without_secrets(url), why))
}
