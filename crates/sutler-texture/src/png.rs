//! Decodes PNG to RGBA, and encodes it again.

use std::{borrow::Cow, io::Cursor};

use png::{
    BitDepth, ColorType, Compression, Decoder, DecodingError, Encoder, Limits, Transformations,
};
use sutler_runtime::LoadError;

use crate::{
    header::{Header, Stored},
    image::Image,
    layout::{Format, Layout},
    widen,
};

const SIGNATURE_LEN: usize = 8;
const END_CHUNK: &[u8] = b"\0\0\0\0IEND\xAE\x42\x60\x82";
/// The most bytes that one byte of deflate can stand for.
const BEST_RATIO: u64 = 1032;

pub(crate) fn scan(start: &[u8]) -> Result<Image, LoadError> {
    let mut decoder = Decoder::new(Cursor::new(start));
    let info = decoder.read_header_info().map_err(explain)?;
    let format = if info.bit_depth == BitDepth::Sixteen { Format::Rgba16 } else { Format::Rgba8 };
    let layout = Layout { width: info.width, height: info.height, format };
    let least_len = layout.area() / (8 * BEST_RATIO) * info.bits_per_pixel() as u64;
    Ok(Image { header: Header { layout, stored: Stored::Pixels }, least_len, decode })
}

fn decode(file: &[u8], pixels: &mut [u8]) -> Result<(), LoadError> {
    decode_strictly(file, pixels).or_else(|_| decode_strictly(&essentials(file), pixels))
}

fn decoder(file: &[u8]) -> Decoder<Cursor<&[u8]>> {
    let mut decoder = Decoder::new_with_limits(Cursor::new(file), Limits { bytes: usize::MAX });
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    decoder
}

fn decode_strictly(file: &[u8], pixels: &mut [u8]) -> Result<(), LoadError> {
    let mut decoder = decoder(file);
    // The decoder adds alpha quickly to a palette, but slowly to anything else.
    let indexed = decoder.read_header_info().map_err(explain)?.color_type == ColorType::Indexed;
    let expansion = if indexed { Transformations::ALPHA } else { Transformations::EXPAND };
    decoder.set_transformations(expansion);

    let mut reader = decoder.read_info().map_err(explain)?;
    if indexed && reader.info().palette.as_ref().is_some_and(|palette| palette.len() % 3 != 0) {
        return Err("it is a damaged PNG: its palette ends inside a colour".into());
    }
    let frame = reader.next_frame(pixels).map_err(explain)?;
    if (frame.width, frame.height) != reader.info().size() {
        return Err("it is a damaged PNG: its first frame does not fill it".into());
    }
    if frame.bit_depth == BitDepth::Sixteen {
        swap_byte_order(&mut pixels[..frame.buffer_size()]);
        widen::to_rgba(pixels.as_chunks_mut().0, frame.color_type.samples(), [u8::MAX; 2]);
    } else {
        widen::to_rgba(pixels, frame.color_type.samples(), u8::MAX);
    }
    Ok(())
}

/// Gives each row to `take` as RGBA8, with no more than a few in memory. Fails for a file that must be
/// decoded whole, which includes one that is damaged.
#[cfg(feature = "cook")]
pub(crate) fn for_each_row(file: &[u8], mut take: impl FnMut(&[u8])) -> Option<()> {
    let mut decoder = decoder(file);
    decoder.set_transformations(Transformations::ALPHA | Transformations::STRIP_16);
    let mut reader = decoder.read_info().ok()?;
    let info = reader.info();
    let is_plain = !info.interlaced && info.palette.is_none() && info.frame_control.is_none();
    (is_plain && reader.output_color_type().0 == ColorType::Rgba).then_some(())?;
    while let Some(row) = reader.next_row().ok()? {
        take(row.data());
    }
    Some(())
}

/// The file without the optional chunks that leave the pixels as they are, and with a proper end.
/// Viewers forgive damage there, so artists do not know of it.
fn essentials(file: &[u8]) -> Vec<u8> {
    let (signature, mut rest) = file.split_at(SIGNATURE_LEN);
    let (mut kept, mut in_pixels) = (signature.to_vec(), false);
    while let [l0, l1, l2, l3, t0, t1, t2, t3, ..] = *rest {
        let (len, tag) = (u32::from_be_bytes([l0, l1, l2, l3]) as usize, &[t0, t1, t2, t3]);
        if in_pixels && tag != b"IDAT" {
            break;
        }
        let Some(chunk) = rest.split_off(..len.saturating_add(12)) else {
            return kept;
        };
        in_pixels = tag == b"IDAT";
        if t0.is_ascii_uppercase() || tag == b"tRNS" {
            kept.extend(chunk);
        }
    }
    kept.extend(END_CHUNK);
    kept
}

fn explain(error: DecodingError) -> LoadError {
    match error {
        DecodingError::IoError(_) => "it is a PNG that is cut short".into(),
        error => format!("it is a damaged PNG: {error}").into(),
    }
}

pub(crate) fn encode(layout: Layout, pixels: &[u8]) -> Result<Vec<u8>, LoadError> {
    let (mut file, mut pixels) = (Vec::new(), Cow::Borrowed(pixels));
    let mut encoder = Encoder::new(&mut file, layout.width, layout.height);
    encoder.set_color(ColorType::Rgba);
    encoder.set_compression(Compression::Fast);
    if layout.format == Format::Rgba16 {
        encoder.set_depth(BitDepth::Sixteen);
        swap_byte_order(pixels.to_mut());
    }
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(file)
}

fn swap_byte_order(samples: &mut [u8]) {
    samples.as_chunks_mut::<2>().0.iter_mut().for_each(|sample| sample.reverse());
}
