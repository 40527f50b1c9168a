//! Decodes JPEG to upright RGBA.

mod frame;
mod orientation;
mod segments;

use sutler_runtime::LoadError;
use zune_jpeg::{
    JpegDecoder,
    errors::DecodeErrors,
    zune_core::{bytestream::ZCursor, colorspace::ColorSpace, options::DecoderOptions},
};

use self::frame::Frame;
use crate::{
    header::{Header, Stored},
    image::Image,
    layout::{Format, Layout},
    widen,
};

const CUT_SHORT: &str = "it is a JPEG that is cut short";
/// The decoder's tables, and its stripes for each column of the picture.
const FIXED_SCRATCH: u64 = 64 << 10;
const COLUMN_SCRATCH: u64 = 384;

pub(crate) fn scan(file: &[u8]) -> Result<Image, LoadError> {
    let frame = Frame::read(file)?;
    let (width, height) = frame.orientation.size(frame.width.into(), frame.height.into());
    let layout = Layout { width, height, format: Format::Rgba8 };
    let unturned = if frame.orientation.is_transposed() { layout.area() * 4 } else { 0 };
    let stripes = FIXED_SCRATCH + COLUMN_SCRATCH * u64::from(frame.width);
    // The decoder is gone before the pixels are copied to be turned.
    let scratch = unturned.max(stripes + frame.blocks * frame.held_per_block);
    // Each block takes at least a bit.
    let least_len = frame.blocks / 8;
    Ok(Image { header: Header { layout, stored: Stored::Jpeg { scratch } }, least_len, decode })
}

fn decode(file: &[u8], pixels: &mut [u8]) -> Result<(), LoadError> {
    let frame = Frame::read(file)?;
    decode_strictly(file, pixels)
        .or_else(|_| decode_strictly(&segments::essentials(file), pixels))
        .map_err(explain)?;
    frame.orientation.apply(pixels.as_chunks_mut().0, frame.width.into());
    Ok(())
}

/// The decoder's lenient mode would paint what is missing grey and report success.
fn decode_strictly(file: &[u8], pixels: &mut [u8]) -> Result<(), DecodeErrors> {
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .set_max_width(u16::MAX.into())
        .set_max_height(u16::MAX.into());
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options);
    decoder.decode_headers()?;
    // The decoder adds alpha to everything but plain RGB.
    let is_rgb = decoder.input_colorspace() == Some(ColorSpace::RGB);
    let output = if is_rgb { ColorSpace::RGB } else { ColorSpace::RGBA };
    decoder.set_options(options.jpeg_set_out_colorspace(output));
    let len = pixels.len() / 4 * output.num_components();
    if decoder.output_buffer_size() != Some(len) {
        return Err(DecodeErrors::FormatStatic("its headers disagree about its size"));
    }
    decoder.decode_into(&mut pixels[..len])?;
    widen::to_rgba(pixels, output.num_components(), u8::MAX);
    Ok(())
}

fn explain(error: DecodeErrors) -> LoadError {
    if error.is_recoverable_eof() { CUT_SHORT.into() } else { damaged(&error.to_string()) }
}

fn damaged(why: &str) -> LoadError {
    format!("it is a damaged JPEG: {}", why.trim().trim_matches('"')).into()
}
