//! Compresses blocks into the cache, a chunk at a time.

use std::io;

use sutler_pack::{
    BlockDraft, Chunk, Lifetime,
    codec::{Encoder, Goal, Method},
    hash::ContentId,
};

use super::cache::Writer;

/// Changes whenever the same block could be stored as other bytes.
pub(super) const VERSION: (&str, u32) = (env!("CARGO_PKG_VERSION"), sutler_pack::index::VERSION);

/// Stores blocks, for one thread.
pub(super) struct Storer<'a> {
    pub(super) writer: Writer<'a>,
    goal: Goal,
    encoder: Encoder,
    stored: Vec<u8>,
}

impl<'a> Storer<'a> {
    pub(super) fn new(writer: Writer<'a>, goal: Goal) -> Self {
        Self { writer, goal, encoder: Encoder::default(), stored: Vec::new() }
    }

    /// Stores the next bytes of `block`, which are whole chunks unless they are its last, and updates
    /// its id, place and chunks.
    pub(super) fn append(&mut self, block: &mut BlockDraft, bytes: &[u8]) -> io::Result<()> {
        for raw in bytes.chunks(block.shape.chunk_len()) {
            self.stored.clear();
            let (method, stored) = match block.lifetime {
                Lifetime::Fixed => (Method::RAW, raw),
                _ => (
                    self.encoder.encode(raw, block.shape, self.goal, &mut self.stored),
                    &*self.stored,
                ),
            };
            let (offset, id) = (self.writer.append(stored)?, ContentId::of(raw));
            if block.chunks.is_empty() {
                (block.place.offset, block.id) = (offset, id);
            } else {
                block.id = ContentId::of_chunks([block.id, id]);
            }
            block.chunks.push(Chunk::new(method, stored));
        }
        Ok(())
    }
}
