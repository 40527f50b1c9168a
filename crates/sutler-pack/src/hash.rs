//! The hashes that the format uses, each named for its purpose.

use twox_hash::{XxHash3_64, XxHash3_128};

/// Identifies some content: equal ids are taken to mean equal bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ContentId(pub [u8; 16]);

impl ContentId {
    /// The id of `bytes`.
    pub fn of(bytes: &[u8]) -> Self {
        Self(XxHash3_128::oneshot(bytes).to_le_bytes())
    }

    /// The id of a block, from the ids of its chunks. A block of any size is thus identified
    /// piece by piece, on any number of threads.
    pub fn of_chunks(chunks: impl IntoIterator<Item = Self>) -> Self {
        let joined = chunks.into_iter().reduce(|id, next| Self::of([id.0, next.0].as_flattened()));
        joined.unwrap_or_default()
    }
}

/// Guards stored bytes against damage.
pub fn checksum(bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot(bytes)
}

/// Places a name in the index. Names that differ only in letter case have one key.
pub fn name_key(name: &str) -> u64 {
    XxHash3_64::oneshot(crate::name::fold(name).as_bytes())
}
