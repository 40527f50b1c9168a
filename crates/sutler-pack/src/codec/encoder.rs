//! Chooses each chunk's method and writes its stored bytes.
//!
//! Thorough compression is the slow step, so it runs once: a sample picks the delta, and a quick
//! compression of each layout picks the layout. All arithmetic is on integers and nothing is
//! carried from one chunk to the next, so the bytes depend on the arguments alone.

use super::bitpack::{self, GROUP};
use super::delta::Delta;
use super::method::{Compressor, Layout, Method, Stages};
use super::{Goal, MAX_CHUNK, Shape, huffman, lz4, palette, planes, zstd};

/// One group of elements in this many is sampled. It is odd so as to visit every column of a
/// grid whose width is a power of two.
const SAMPLE_STEP: usize = 7;

/// Encodes chunks. It keeps its buffers, a few megabytes, so have one for each thread.
#[derive(Default)]
pub struct Encoder {
    forms: Forms,
    compressors: Compressors,
}

impl Encoder {
    /// Appends the stored form of the chunk `raw` to `out`, and returns how it is stored.
    ///
    /// The stored form is never longer than `raw`. It is the same on every 64-bit little-endian
    /// CPU, whatever was encoded before. More than [`MAX_CHUNK`] bytes are stored raw.
    pub fn encode(&mut self, raw: &[u8], shape: Shape, goal: Goal, out: &mut Vec<u8>) -> Method {
        let (method, stored) = match self.shrink(raw, shape, goal) {
            Some((stages, stored)) if stored.len() < raw.len() => (stages.method(), stored),
            _ => (Method::RAW, raw),
        };
        out.extend_from_slice(stored);
        method
    }

    fn shrink<'a>(
        &'a mut self,
        raw: &'a [u8],
        shape: Shape,
        goal: Goal,
    ) -> Option<(Stages, &'a [u8])> {
        if raw.is_empty() || raw.len() > MAX_CHUNK {
            return None;
        }
        let forms = self.forms.of(raw, shape, goal);
        let estimates =
            forms.filter_map(|form| Some((self.compressors.estimate(form, goal)?, form)));
        let (estimate, form) = estimates.min_by_key(|&(estimate, _)| estimate)?;

        // Plain bytes that stay raw are read straight into place, which no decoder can match.
        let worthwhile = match goal {
            Goal::Fast if shape == Shape::default() => percent(raw.len(), 50),
            _ => percent(form.bytes.len(), 97),
        };
        let promising = estimate <= worthwhile;
        let compressed = promising.then(|| self.compressors.compress(form, goal, raw.len()));
        let compressed = compressed.flatten().filter(|(_, stored)| stored.len() <= worthwhile);
        let (compressor, stored) = compressed.unwrap_or((Compressor::None, form.bytes));
        Some((Stages { delta: form.delta, layout: form.layout, compressor }, stored))
    }
}

/// A chunk after its delta and layout, ready for a compressor.
#[derive(Clone, Copy)]
struct Form<'a> {
    delta: Delta,
    layout: Layout,
    bytes: &'a [u8],
    /// The length of the parts of `bytes` that have statistics of their own.
    part_len: usize,
}

/// Makes the forms that a chunk could take.
#[derive(Default)]
struct Forms {
    differences: Vec<u8>,
    sample: Vec<u8>,
    planes: Vec<u8>,
    packed: Vec<u8>,
    palette: Vec<u8>,
}

impl Forms {
    /// The forms worth trying, quickest to decode first, which is how ties are settled.
    fn of<'a>(
        &'a mut self,
        raw: &'a [u8],
        shape: Shape,
        goal: Goal,
    ) -> impl Iterator<Item = Form<'a>> + use<'a> {
        let element = shape.element_len();
        let has_palette = element == 4 && palette::encode(raw, &mut self.palette);
        let delta = (shape != Shape::default()).then(|| self.choose_delta(raw, shape));
        if let Some(delta) = delta {
            delta.apply(shape, raw, &mut self.differences);
            planes::split(&self.differences, element, delta.channel, &mut self.planes);
            if goal == Goal::Fast {
                bitpack::pack(&self.planes, &mut self.packed);
            }
        }
        let form =
            |layout, bytes| Form { delta: Delta::default(), layout, bytes, part_len: raw.len() };
        let planes = delta.map(|delta| match goal {
            Goal::Fast => Form { delta, ..form(Layout::PackedPlanes, &self.packed) },
            Goal::Small => {
                Form { delta, part_len: raw.len() / element, ..form(Layout::Planes, &self.planes) }
            }
        });
        let palette = has_palette.then(|| form(Layout::Palette, &self.palette));
        // The decoder expands a form into a buffer as long as the chunk.
        let fits = |form: &Form<'_>| form.bytes.len() <= raw.len();
        [Some(form(Layout::Plain, raw)), palette, planes].into_iter().flatten().filter(fits)
    }

    /// The delta that leaves a sample of the chunk with the narrowest groups.
    fn choose_delta(&mut self, raw: &[u8], shape: Shape) -> Delta {
        let element = shape.element_len();
        let mut best = (usize::MAX, Delta::default());
        for (above, left) in [(true, false), (false, true), (true, true)] {
            if above && shape.row == 0 {
                continue;
            }
            Delta { above, left, channel: false }.apply(shape, raw, &mut self.differences);
            self.sample.clear();
            for group in self.differences.chunks_exact(GROUP * element).step_by(SAMPLE_STEP) {
                self.sample.extend_from_slice(group);
            }
            for channel in [false, true] {
                planes::split(&self.sample, element, channel, &mut self.planes);
                let bits = self.planes.as_chunks().0.iter().map(bitpack::width).sum();
                // Undoing `left` takes longest, so it has to win by a little.
                let cost = percent(bits, if left { 102 } else { 100 });
                if cost < best.0 {
                    best = (cost, Delta { above, left, channel });
                }
            }
        }
        best.1
    }
}

/// Runs the compressors. Each returns `None` if it fails, and the form is then stored as it is.
#[derive(Default)]
struct Compressors {
    zstd: zstd::Context,
    stored: Vec<u8>,
    spare: Vec<u8>,
}

impl Compressors {
    /// About how long [`Self::compress`] would make `form`, from a quick compression.
    fn estimate(&mut self, form: Form<'_>, goal: Goal) -> Option<usize> {
        match goal {
            Goal::Fast => lz4::compress(form.bytes, lz4::QUICK, &mut self.stored)?,
            Goal::Small => self.zstd.compress(form.bytes, form.part_len, 1, 0, &mut self.stored)?,
        }
        let quick = self.stored.len();
        // The share that a thorough search typically takes off. Differences have few matches.
        let gain = match (goal, form.layout) {
            (_, Layout::Planes | Layout::PackedPlanes) => 3,
            (Goal::Small, _) => 10,
            (Goal::Fast, Layout::Plain) => 22,
            // Huffman codes gain even where no search does.
            (Goal::Fast, Layout::Palette) => return Some(percent(quick, 72)),
        };
        // Where the quick search saved little, the thorough one will too.
        Some(quick - percent(quick, gain).min(form.bytes.len().saturating_sub(quick)))
    }

    fn compress(
        &mut self,
        form: Form<'_>,
        goal: Goal,
        raw_len: usize,
    ) -> Option<(Compressor, &[u8])> {
        // The levels here are the last at which the extra time still buys much space.
        if goal == Goal::Small {
            // Among differences a short match costs more than its bytes would, in space and time.
            let min_match = if form.layout == Layout::Planes { 7 } else { 0 };
            self.zstd.compress(form.bytes, form.part_len, 9, min_match, &mut self.stored)?;
            return Some((Compressor::Zstd, &self.stored));
        }
        let level = if form.layout == Layout::PackedPlanes { 4 } else { 7 };
        lz4::compress(form.bytes, level, &mut self.spare)?;
        lz4::widen_runs(&self.spare, &mut self.stored);
        // Huffman codes have to pay for their look-ups, and for filling their table. The decoder
        // has `raw_len` bytes of room for what they expand to.
        let huffman_pays = form.layout == Layout::Palette
            && self.stored.len() <= raw_len
            && huffman::compress(&self.stored, &mut self.spare).is_some()
            && self.spare.len() + 32 <= percent(self.stored.len(), 97);
        Some(if huffman_pays {
            (Compressor::Lz4Huffman, &self.spare)
        } else {
            (Compressor::Lz4, &self.stored)
        })
    }
}

fn percent(len: usize, percent: usize) -> usize {
    len * percent / 100
}
