//! The values that are nothing but an entry's blocks.

use std::ops::Deref;

use sutler_pack::{Entry, Kind};

use crate::{Block, Cost, Input, LoadError, Resource};

/// A file as it is: any resource that no cooker claims.
#[derive(Debug)]
pub struct Bytes(Block);

impl Resource for Bytes {
    fn load(mut input: Input<'_>) -> Result<Self, LoadError> {
        input.take_any(0).map(Self)
    }

    fn cost(_: &Entry) -> Cost {
        Cost::BLOCKS
    }
}

impl Bytes {
    /// Whether the bytes are mapped from a pack instead of copied.
    pub fn is_mapped(&self) -> bool {
        self.0.is_mapped()
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes.into())
    }
}

impl Deref for Bytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

/// Holds an entry whose kind has no known type, so that a typed load later does no I/O.
pub(crate) struct Unbuilt {
    pub(crate) entry: Entry,
    pub(crate) blocks: Vec<Block>,
}

impl Resource for Unbuilt {
    fn load(mut input: Input<'_>) -> Result<Self, LoadError> {
        let blocks = (0..input.block_count())
            .map(|index| input.take_any(index))
            .collect::<Result<_, _>>()?;

        Ok(Self { entry: input.entry.clone(), blocks })
    }

    fn accepts(_: Kind) -> bool {
        true
    }

    fn cost(_: &Entry) -> Cost {
        Cost::BLOCKS
    }
}
