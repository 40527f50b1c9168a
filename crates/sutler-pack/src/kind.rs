//! The id that a subsystem picks for the resources it cooks and loads.

use std::fmt;

/// Says what an entry's blocks mean. Sutler only ever compares kinds.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Kind([u8; Self::MAX_LEN]);

impl Kind {
    const MAX_LEN: usize = 24;

    /// A file stored as it is, in one block.
    pub const BYTES: Self = Self::new("bytes");

    /// An entry with no blocks, which exists to need other entries.
    pub const LEVEL: Self = Self::new("level");

    /// The kind called `name`.
    ///
    /// # Panics
    /// Unless `name` is 1 to 24 printable ASCII characters. In a constant, that stops the build.
    pub const fn new(name: &str) -> Self {
        Self::from_bytes(name.as_bytes()).expect("a kind is 1 to 24 printable ASCII characters")
    }

    /// As [`Kind::new`], for a name that may be no kind.
    pub const fn from_bytes(name: &[u8]) -> Option<Self> {
        if name.is_empty() || name.len() > Self::MAX_LEN {
            return None;
        }
        let mut bytes = [0; Self::MAX_LEN];
        let mut at = 0;
        while at < name.len() {
            if !name[at].is_ascii_graphic() {
                return None;
            }
            bytes[at] = name[at];
            at += 1;
        }
        Some(Self(bytes))
    }

    /// The kind's name.
    pub fn as_str(&self) -> &str {
        str::from_utf8(&self.0).unwrap_or_default().trim_end_matches('\0')
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}
