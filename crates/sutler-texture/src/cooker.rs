//! Cooks image files into textures.

use sutler_cook::{Cooked, Cooker, Job};
use sutler_pack::{Kind, Lifetime, codec::Shape};
use sutler_runtime::{LoadError, Resource};

use crate::{
    Texture,
    header::Stored,
    image::{Codec, MAX_PIXELS},
};

/// Cooks PNG and JPEG files into [`Texture`]s. A file's content decides which of the two it is.
///
/// It refuses an image whose area is more than 16384 x 16384, or than a rule's `max_pixels`.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextureCooker;

impl Cooker for TextureCooker {
    const KIND: Kind = Texture::KIND;
    const QUICK: bool = true;
    const EXTENSIONS: &[&str] = &["png", "jpg", "jpeg"];
    const VERSION: u32 = 2;
    const SETTINGS: &[&str] = &["max_pixels"];

    fn cook(&self, job: &Job<'_>) -> Result<Cooked, LoadError> {
        let file = job.bytes();
        let help = |why| format!("{why}; a rule with `raw = true` stores it as bytes");
        let image = Codec::of(file).map_err(help)?.scan(file)?;
        let max_pixels = job.setting("max_pixels")?.unwrap_or(MAX_PIXELS);
        let layout = image.checked(file.len() as u64, max_pixels)?;
        let decode = || {
            let mut pixels = job.buffer(layout.len())?;
            (image.decode)(file, &mut pixels).map(|()| pixels)
        };

        let cooked = Cooked::new().header(image.header.to_bytes());
        Ok(match image.header.stored {
            Stored::Pixels => {
                let element = layout.format.pixel_len() as u8;
                let shape = Shape { element, row: layout.width.saturating_mul(element.into()) };
                cooked.block_as(decode()?, shape, Lifetime::Kept)
            }
            Stored::Jpeg { .. } => {
                // On demand, the loader runs next and finds the same faults.
                if job.is_for_pack() {
                    decode()?;
                }
                cooked.block_as(job.copy(file)?, Shape::default(), Lifetime::Discard)
            }
        })
    }

    fn estimate(&self, head: &[u8], file_len: u64) -> u64 {
        // A file that will be refused must not reserve what it declares, or the budget would refuse
        // it first and for the wrong reason.
        let Ok(codec @ Codec::Png) = Codec::of(head) else { return file_len };
        let layout = codec.scan(head).and_then(|image| image.checked(file_len, MAX_PIXELS));
        layout.map_or(0, |layout| layout.len() as u64)
    }
}
