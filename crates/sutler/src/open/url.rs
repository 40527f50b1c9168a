//! Opens a URL.

use std::path::Path;

use super::{Opened, Opener};

/// The source at `place`, if it is a URL.
pub(super) fn open(_opener: &Opener, _place: &Path) -> Option<Opened> {
    None
}
