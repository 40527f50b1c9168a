//! Decoders that Sutler does not use.

use jpeg_decoder::PixelFormat;
use lodepng::{ColorType, Decoder, Image};
use sutler::{Format, Texture};

pub(crate) fn png(file: &[u8]) -> Texture {
    const DEPTH_OFFSET: usize = 24;
    let mut decoder = Decoder::new();
    decoder.read_text_chunks(false);
    decoder.info_raw_mut().set_colortype(ColorType::RGBA);
    decoder.info_raw_mut().set_bitdepth(file[DEPTH_OFFSET].max(8).into());
    let image = decoder.decode(file).unwrap();
    let (format, pixels) = match &image {
        Image::RGBA(_) => (Format::Rgba8, image.bytes().to_vec()),
        // Its samples are big-endian.
        _ => (Format::Rgba16, image.bytes().chunks(2).flat_map(|two| [two[1], two[0]]).collect()),
    };
    Texture::new(image.width() as u32, image.height() as u32, format, pixels).unwrap()
}

/// The pixels as they are stored, whatever the orientation.
pub(crate) fn jpeg(file: &[u8]) -> Vec<u8> {
    let mut decoder = jpeg_decoder::Decoder::new(file);
    let samples = decoder.decode().unwrap();
    let format = decoder.info().unwrap().pixel_format;
    let to_rgba = |pixel: &[u8]| match (format, pixel) {
        (PixelFormat::L8, &[grey]) => [grey, grey, grey, 255],
        (PixelFormat::RGB24, &[red, green, blue]) => [red, green, blue, 255],
        (PixelFormat::CMYK32, &[cyan, magenta, yellow, black]) => {
            let light = |ink: u8| (u16::from(!ink) * u16::from(!black) / 255) as u8;
            [light(cyan), light(magenta), light(yellow), 255]
        }
        _ => panic!("{format:?} is not expected"),
    };
    samples.chunks(format.pixel_bytes()).flat_map(to_rgba).collect()
}

/// The mean difference of two pictures' samples. JPEG leaves rounding and upsampling to the decoder.
pub(crate) fn distance(a: &[u8], b: &[u8]) -> f64 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / a.len() as f64
}
