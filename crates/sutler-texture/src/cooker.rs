//! Cooks image files into textures.

use sutler_cook::{Cooked, Cooker, Job};
use sutler_pack::{Kind, Lifetime, codec::Shape};
use sutler_runtime::{Block, LoadError, Resource};

use crate::{
    EncodedImage, Region, Texture,
    header::{Header, Stored},
    image::{Codec, MAX_PIXELS},
    layout::{Format, Layout},
};

/// Cooks PNG and JPEG files into [`Texture`]s. A file's content decides which of the two it is.
///
/// It refuses an image whose area is more than 16384 x 16384, or than a rule's `max_pixels`.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextureCooker;

impl TextureCooker {
    /// The variant that is RGBA8 and has no transparent border, as in `elf.png#trimmed`.
    pub const TRIMMED: &str = "trimmed";

    /// A texture's entry of RGBA8 pixels, for another cooker to add as a part.
    pub fn entry(width: u32, height: u32, pixels: impl Into<Block>) -> Cooked {
        entry(Layout { width, height, format: Format::Rgba8 }, pixels.into())
    }
}

fn entry(layout: Layout, pixels: Block) -> Cooked {
    let element = layout.format.pixel_len() as u8;
    let shape = Shape { element, row: layout.width.saturating_mul(element.into()) };
    let header = Header { layout, stored: Stored::Pixels }.to_bytes();
    Cooked::new().kind(Texture::KIND).header(header).block_as(pixels, shape, Lifetime::Kept)
}

fn trimmed(job: &Job<'_>, layout: Layout) -> Result<Cooked, LoadError> {
    let (image, mut room) =
        (EncodedImage::new(job.bytes(), layout.area())?, job.buffer(layout.len())?);
    let region = Region::new(layout.width, image.decode_rgba8(&mut room)?).trimmed();
    let region = region.ok_or("it is fully transparent, so trimming leaves nothing")?;
    let mut pixels = job.buffer(region.rect().area() as usize * 4)?;
    region.copy_to(&mut pixels);
    Ok(TextureCooker::entry(region.rect().width, region.rect().height, pixels))
}

impl Cooker for TextureCooker {
    const KIND: Kind = Texture::KIND;
    const QUICK: bool = true;
    const EXTENSIONS: &[&str] = &["png", "jpg", "jpeg"];
    const VERSION: u32 = 2;
    const SETTINGS: &[&str] = &["max_pixels"];
    const VARIANTS: &[&str] = &[Self::TRIMMED];

    fn cook(&self, job: &Job<'_>) -> Result<Cooked, LoadError> {
        let file = job.bytes();
        let help = |why| format!("{why}; a rule with `raw = true` stores it as bytes");
        let image = Codec::of(file).map_err(help)?.scan(file)?;
        let max_pixels = job.setting("max_pixels")?.unwrap_or(MAX_PIXELS);
        let layout = image.checked(file.len() as u64, max_pixels)?;
        if job.variant().is_some() {
            return trimmed(job, layout);
        }
        let decode = || {
            let mut pixels = job.buffer(layout.len())?;
            (image.decode)(file, &mut pixels).map(|()| pixels)
        };

        Ok(match image.header.stored {
            Stored::Pixels => entry(layout, decode()?.into()),
            Stored::Jpeg { .. } => {
                // On demand, the loader runs next and finds the same faults.
                if job.is_for_pack() {
                    decode()?;
                }
                let cooked = Cooked::new().header(image.header.to_bytes());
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
