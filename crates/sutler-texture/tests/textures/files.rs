//! Makes image files, and edits them.

use jpeg_encoder::Encoder;
use png::{BitDepth, ColorType};

pub(crate) const WIDTH: u16 = 27;
pub(crate) const HEIGHT: u16 = 19;

/// A smooth picture with no symmetry.
pub(crate) fn picture() -> impl Iterator<Item = [u8; 3]> {
    (0..HEIGHT as u8).flat_map(|y| (0..WIDTH as u8).map(move |x| [x * 4, y * 5, 200 - x - y]))
}

pub(crate) fn jpeg(set_up: impl FnOnce(&mut Encoder<&mut Vec<u8>>)) -> Vec<u8> {
    jpeg_of(picture().flatten(), jpeg_encoder::ColorType::Rgb, set_up)
}

pub(crate) fn jpeg_of(
    samples: impl Iterator<Item = u8>,
    color: jpeg_encoder::ColorType,
    set_up: impl FnOnce(&mut Encoder<&mut Vec<u8>>),
) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = Encoder::new(&mut file, 95);
    set_up(&mut encoder);
    encoder.encode(&samples.collect::<Vec<_>>(), WIDTH, HEIGHT, color).unwrap();
    file
}

pub(crate) fn png() -> Vec<u8> {
    png_of(ColorType::Grayscale, BitDepth::Eight).0
}

/// A file, and the samples in it.
pub(crate) fn png_of(color: ColorType, depth: BitDepth) -> (Vec<u8>, Vec<u8>) {
    let len = usize::from(WIDTH * HEIGHT) * color.samples() * depth as usize / 8;
    let (mut file, samples) = (Vec::new(), (0..251).cycle().take(len).collect::<Vec<u8>>());
    let mut encoder = png::Encoder::new(&mut file, WIDTH.into(), HEIGHT.into());
    encoder.set_color(color);
    encoder.set_depth(depth);
    encoder.write_header().unwrap().write_image_data(&samples).unwrap();
    (file, samples)
}

pub(crate) fn chunk(tag: &[u8; 4], body: &[u8]) -> Vec<u8> {
    let checked = [tag, body].concat();
    let (len, crc) = (body.len() as u32, crc32fast::hash(&checked));
    [&len.to_be_bytes()[..], &checked, &crc.to_be_bytes()].concat()
}

/// A PNG of 8-bit samples with another header, and `chunks` after that.
pub(crate) fn png_declaring(width: u32, height: u32, color: ColorType, chunks: &[u8]) -> Vec<u8> {
    let header = [&width.to_be_bytes()[..], &height.to_be_bytes(), &[8, color as u8, 0, 0, 0]];
    let file = png();
    [&file[..8], &chunk(b"IHDR", &header.concat()), chunks, &file[33..]].concat()
}

/// Where a JPEG's first segment with this marker starts.
pub(crate) fn find(file: &[u8], marker: u8) -> usize {
    file.windows(2).position(|pair| pair == [0xFF, marker]).unwrap()
}

pub(crate) fn inserted(file: &[u8], at: usize, bytes: &[u8]) -> Vec<u8> {
    [&file[..at], bytes, &file[at..]].concat()
}

/// A baseline JPEG with `bytes` written at `offset` from its frame marker.
pub(crate) fn jpeg_declaring(offset: usize, bytes: &[u8]) -> Vec<u8> {
    let mut file = jpeg(|_| {});
    let at = find(&file, 0xC0) + offset;
    file[at..][..bytes.len()].copy_from_slice(bytes);
    file
}
