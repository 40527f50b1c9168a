//! Opens a pipe or a TCP connection.

use std::path::Path;

use super::{Opened, Opener};

/// The source at `place`, if it is a pipe or a TCP connection.
pub(super) fn open(_opener: &Opener, _place: &Path) -> Option<Opened> {
    None
}
