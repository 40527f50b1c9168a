//! Decodes PNG to RGBA.

use std::io::Cursor;

use png::{BitDepth, ColorType, Decoder, Limits, Transformations};
use sutler_runtime::{Buffer, LoadError};

use crate::{Format, header::Header};

pub(crate) fn header(start: &[u8]) -> Result<Header, LoadError> {
    let mut decoder = Decoder::new(Cursor::new(start));
    let info = decoder.read_header_info()?;
    let format = if info.bit_depth == BitDepth::Sixteen { Format::Rgba16 } else { Format::Rgba8 };
    Ok(Header { width: info.width, height: info.height, format })
}

/// Fills `pixels`, which are as long as the file's header says.
pub(crate) fn decode(file: &[u8], pixels: &mut Buffer) -> Result<(), LoadError> {
    let mut decoder = Decoder::new_with_limits(Cursor::new(file), Limits { bytes: usize::MAX });
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    decoder.set_transformations(Transformations::EXPAND | Transformations::ALPHA);
    let frame = decoder.read_info()?.next_frame(pixels)?;
    let deep = frame.bit_depth == BitDepth::Sixteen;
    match (frame.color_type, deep) {
        (ColorType::GrayscaleAlpha, false) => spread_grey::<1>(pixels),
        (ColorType::GrayscaleAlpha, true) => spread_grey::<2>(pixels),
        _ => {}
    }
    if deep {
        pixels.as_chunks_mut().0.iter_mut().for_each(|sample: &mut [u8; 2]| sample.reverse());
    }
    Ok(())
}

/// Turns the grey and alpha in the first half of `pixels` into RGBA in all of it.
fn spread_grey<const SAMPLE: usize>(pixels: &mut [u8]) {
    let samples = pixels.as_chunks_mut::<SAMPLE>().0;
    for pixel in (0..samples.len() / 4).rev() {
        let (grey, alpha) = (samples[pixel * 2], samples[pixel * 2 + 1]);
        samples[pixel * 4..][..4].copy_from_slice(&[grey, grey, grey, alpha]);
    }
}

pub(crate) fn encode(header: Header, pixels: &[u8]) -> Result<Vec<u8>, LoadError> {
    let (mut file, mut pixels) = (Vec::new(), std::borrow::Cow::Borrowed(pixels));
    let mut encoder = png::Encoder::new(&mut file, header.width, header.height);
    encoder.set_color(ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    if header.format == Format::Rgba16 {
        encoder.set_depth(BitDepth::Sixteen);
        pixels.to_mut().as_chunks_mut::<2>().0.iter_mut().for_each(|sample| sample.reverse());
    }
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(file)
}
