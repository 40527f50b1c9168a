//! The trait that makes a type savable, and such a type with the Rust type erased.

use std::{
    any::{self, Any, TypeId},
    sync::Arc,
};

use sutler_pack::{Kind, save::Record};

use crate::LoadError;

/// A type that a saved block can hold. For a serde type, `serde_state!` writes this in one line.
///
/// Each change works on a clone, so keep a large part that rarely changes behind an `Arc`, or in a
/// block of its own.
pub trait SavedState: Clone + Send + Sync + 'static {
    /// What savegames call this type. It must never change, and no two types may have the same.
    const KIND: Kind;

    /// Raise this whenever the encoding changes, and read the old one in [`SavedState::migrate`].
    const VERSION: u32 = 1;

    /// Makes the bytes that stand for it in a savegame or a pack.
    fn encode(&self) -> Result<Vec<u8>, LoadError>;

    /// Reads what [`SavedState::encode`] made.
    fn decode(bytes: &[u8]) -> Result<Self, LoadError>;

    /// Reads what an older `version` encoded. `None` means that there is no way to, which is an error.
    fn migrate(version: u32, bytes: &[u8]) -> Result<Option<Self>, LoadError> {
        let _ = (version, bytes);
        Ok(None)
    }

    /// The block that a cooker makes of a zero: a record that has the old names in place of a name.
    #[doc(hidden)]
    fn to_block(&self, old_names: &[String]) -> Result<Vec<u8>, LoadError> {
        let (name, bytes, mut block) = (&old_names.join("\0"), &self.encode()?, Vec::new());
        Record { name, kind: Self::KIND, version: Self::VERSION, bytes }.write(&mut block);
        Ok(block)
    }
}

/// Reads a record of `S`'s kind, in any version that `S` knows.
pub(super) fn read<S: SavedState>(version: u32, bytes: &[u8]) -> Result<S, LoadError> {
    let (kind, current) = (S::KIND, S::VERSION);
    let refuse =
        |why| format!("its \"{kind}\" state has version {version}, {why} {current}").into();
    let state = match version {
        _ if version == current => S::decode(bytes).map(Some),
        _ if version < current => S::migrate(version, bytes),
        _ => return Err(refuse("and this program reads none newer than")),
    };
    state
        .map_err(|error| error.context(format!("its \"{kind}\" state of version {version}")))?
        .ok_or_else(|| refuse("and there is no migration from that to version"))
}

/// A value of some [`SavedState`].
pub(super) trait AnyState: Any + Send + Sync {
    /// Its version and its bytes.
    fn encoded(&self) -> Result<(u32, Vec<u8>), LoadError>;
}

impl<S: SavedState> AnyState for S {
    fn encoded(&self) -> Result<(u32, Vec<u8>), LoadError> {
        Ok((S::VERSION, self.encode()?))
    }
}

type ReadFn = fn(u32, &[u8]) -> Result<Arc<dyn AnyState>, LoadError>;

/// What the store can do with a [`SavedState`] whose type it does not know.
#[derive(Clone, Copy)]
pub(super) struct StateType {
    pub(super) id: TypeId,
    pub(super) name: &'static str,
    pub(super) kind: Kind,
    pub(super) read: ReadFn,
}

impl StateType {
    pub(super) fn of<S: SavedState>() -> Self {
        Self {
            id: TypeId::of::<S>(),
            name: any::type_name::<S>(),
            kind: S::KIND,
            read: |version, bytes| Ok(Arc::new(read::<S>(version, bytes)?)),
        }
    }
}
