//! What a cooker returns.

use sutler_pack::{Kind, Lifetime, codec::Shape};
use sutler_runtime::{Block, LoadError, saves::SavedState};

/// An entry that a cooker has made, and any parts of the same file.
///
/// A *reference* is a name as the file would write it: relative to the file, to the root after a
/// leading `/`, or one of the file's own parts after a leading `#`.
#[derive(Debug, Default)]
#[must_use]
pub struct Cooked {
    pub(crate) kind: Option<Kind>,
    pub(crate) header: Vec<u8>,
    pub(crate) needs: Vec<String>,
    pub(crate) refers: Vec<String>,
    pub(crate) blocks: Vec<(Block, Shape, Lifetime)>,
    pub(crate) parts: Vec<(String, Part)>,
}

#[derive(Debug)]
pub(crate) enum Part {
    Cooked(Cooked),
    Source(Block),
}

impl Cooked {
    /// An entry of the cooker's kind, with nothing in it.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives it another kind than the cooker's. Only a part may have one.
    pub fn kind(self, kind: Kind) -> Self {
        Self { kind: Some(kind), ..self }
    }

    /// Sets a few bytes that go in the index, and are known before any block is read.
    pub fn header(self, header: impl Into<Vec<u8>>) -> Self {
        Self { header: header.into(), ..self }
    }

    /// Adds a block of plain bytes: a `Vec<u8>`, or a [`Job::buffer`](crate::Job::buffer).
    pub fn block(self, bytes: impl Into<Block>) -> Self {
        self.block_as(bytes, Shape::default(), Lifetime::Kept)
    }

    /// Adds a block, with the shape that helps it compress and how long it stays in memory.
    pub fn block_as(mut self, bytes: impl Into<Block>, shape: Shape, lifetime: Lifetime) -> Self {
        self.blocks.push((bytes.into(), shape, lifetime));
        self
    }

    /// Adds a saved block: mutable state whose first value is `zero`, and which the loader reaches with
    /// [`Input::saved`](sutler_runtime::Input::saved). An entry can have one of each type.
    pub fn saved(self, zero: &impl SavedState) -> Result<Self, LoadError> {
        self.saved_formerly(zero, [""; 0])
    }

    /// As [`Cooked::saved`], for a resource that was renamed. It takes over the state that a savegame has
    /// under the first of the `old_names` that is no longer a resource. They are references.
    pub fn saved_formerly(
        self,
        zero: &impl SavedState,
        old_names: impl IntoIterator<Item: Into<String>>,
    ) -> Result<Self, LoadError> {
        let old_names: Vec<_> = old_names.into_iter().map(Into::into).collect();
        Ok(self.block_as(zero.to_block(&old_names)?, Shape::default(), Lifetime::Saved))
    }

    /// Adds references to what must be ready before this entry is. Needs may not form a cycle.
    pub fn needs(mut self, references: impl IntoIterator<Item: Into<String>>) -> Self {
        self.needs.extend(references.into_iter().map(Into::into));
        self
    }

    /// Adds references to what must ship with this entry, and loads on request.
    pub fn refers(mut self, references: impl IntoIterator<Item: Into<String>>) -> Self {
        self.refers.extend(references.into_iter().map(Into::into));
        self
    }

    /// Adds an entry called `file#name`, which loads on its own.
    pub fn part(mut self, name: impl Into<String>, part: Self) -> Self {
        self.parts.push((name.into(), Part::Cooked(part)));
        self
    }

    /// Adds a new source called `file#name`, such as a picture inside the file. It is cooked as a file
    /// of that name would be, so its extension picks its cooker.
    pub fn source(mut self, name: impl Into<String>, bytes: impl Into<Block>) -> Self {
        self.parts.push((name.into(), Part::Source(bytes.into())));
        self
    }
}
