//! Compresses blocks into the cache, a chunk at a time.

use std::{io, sync::OnceLock};

use sutler_pack::{
    BlockDraft, Chunk, Lifetime,
    codec::{Encoder, Goal, Method, Shape},
    hash::ContentId,
};

use super::cache::Writer;
use crate::job::{Digest, digest};

/// Changes whenever the same block could be stored as other bytes.
pub(super) fn version(goal: Goal) -> (&'static str, u32, Digest) {
    static PROBES: [OnceLock<Digest>; 2] = [const { OnceLock::new() }; 2];
    let probe = PROBES[usize::from(goal == Goal::Small)].get_or_init(|| probe(goal));
    (env!("CARGO_PKG_VERSION"), sutler_pack::index::VERSION, *probe)
}

/// What the encoder makes of some text, pixels and samples. A compressor can be updated, and so change
/// its output, while this crate's version stays.
fn probe(goal: Goal) -> Digest {
    let text =
        (0..1024u32).flat_map(|at| format!("unit {} = {}\n", at % 37, at * at % 101).into_bytes());
    let pixels = (0..4096u32).flat_map(|at| {
        [at % 64 * 3, at / 64 + at * at % 3, at / 50, 255].map(|channel| channel as u8)
    });
    let samples = (0..4096u32).flat_map(|at| ((at * at / 64) as u16).to_le_bytes());
    let probes: [(Vec<u8>, _); 3] = [
        (text.collect(), Shape::default()),
        (pixels.collect(), Shape { element: 4, row: 256 }),
        (samples.collect(), Shape { element: 2, row: 0 }),
    ];
    let (mut encoder, mut stored) = (Encoder::default(), Vec::new());
    for (raw, shape) in probes {
        let method = encoder.encode(&raw, shape, goal, &mut stored);
        stored.extend(Chunk::new(method, &stored).to_bytes());
    }
    digest(stored)
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_follows_what_the_encoder_writes() {
        assert_eq!(version(Goal::Fast).2, probe(Goal::Fast));
        assert_ne!(version(Goal::Fast), version(Goal::Small));
    }
}
