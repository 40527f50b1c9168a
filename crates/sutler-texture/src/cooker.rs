//! Cooks image files into textures.

use sutler_cook::{Cooked, Cooker, Job};
use sutler_pack::{Kind, Lifetime, codec::Shape};
use sutler_runtime::{LoadError, Resource};

use crate::{Texture, png};

/// Cooks PNG files into [`Texture`]s.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextureCooker;

impl Cooker for TextureCooker {
    const KIND: Kind = Texture::KIND;
    const EXTENSIONS: &[&str] = &["png"];

    fn cook(&self, job: &Job<'_>) -> Result<Cooked, LoadError> {
        let header = png::header(job.bytes())?;
        let mut pixels = job.buffer(usize::try_from(header.len())?)?;
        png::decode(job.bytes(), &mut pixels)?;
        let element = header.format.pixel_len() as u8;
        let shape = Shape { element, row: header.width.saturating_mul(element.into()) };
        Ok(Cooked::new().header(header.to_bytes()).block_as(pixels, shape, Lifetime::Kept))
    }

    fn estimate(&self, head: &[u8], _: u64) -> u64 {
        png::header(head).map_or(0, |header| header.len())
    }
}
