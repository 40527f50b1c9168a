//! Why some bytes are not a readable pack.

use std::fmt;

/// Why some bytes are not a readable pack.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FormatError {
    /// The file does not start as a pack does.
    NotAPack,
    /// The pack has a format version that this release does not know.
    Newer(u32),
    /// The file ends before the pack does.
    CutShort {
        /// The length that the pack declares.
        expected: u64,
        /// The length of the file.
        found: u64,
    },
    /// The named part fails its checksum or contradicts itself.
    Damaged(&'static str),
}

impl fmt::Display for FormatError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotAPack => write!(f, "it is not a Sutler pack"),
            Self::Newer(version) => write!(
                f,
                "it has pack format version {version}, which is newer than this program reads ({}); update Sutler",
                crate::index::VERSION
            ),
            Self::CutShort { expected, found } => {
                write!(f, "it is cut short: {found} of {expected} bytes are there")
            }
            Self::Damaged(part) => write!(f, "{part} is damaged"),
        }
    }
}

impl std::error::Error for FormatError {}
