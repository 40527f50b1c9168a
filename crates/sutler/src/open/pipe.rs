//! Opens a pipe or a TCP connection.

use std::path::Path;

use sutler_sources::Pipe;

use super::{Opened, Opener};

/// The source at `place`, if it is a pipe or a TCP connection.
pub(super) fn open(_: &Opener, place: &Path) -> Option<Opened> {
    Pipe::is_at(place).then(|| Ok(Box::new(Pipe::open(place)?) as _))
}
