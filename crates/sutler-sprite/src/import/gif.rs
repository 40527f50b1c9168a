//! Imports GIF.
//!
//! The `gif` crate refuses images with no area and files with no image, misses one of the two loop
//! extensions, and cannot count frames without copying them. So this walks the blocks itself, and
//! uses that crate's LZW decoder.

use std::{num::NonZeroU32, time::Duration};

use sutler_cook::{Cooked, Job};
use sutler_runtime::LoadError;
use sutler_texture::{Rect, Region};
use weezl::{BitOrder, LzwStatus, decode::Decoder};

use super::{
    draft::Draft,
    film::{Disposal, Film, Patch},
    limits::Limits,
};
use crate::{Direction, animation::DEFAULT_DURATION};

const TRAILER: u8 = 0x3B;

struct Gif<'a> {
    size: [u32; 2],
    images: Vec<Image<'a>>,
    /// How often it plays again, where zero is for ever.
    repeats: Option<u16>,
}

#[derive(Default)]
struct Image<'a> {
    rect: Rect,
    control: Control,
    palette: &'a [u8],
    is_interlaced: bool,
    code_size: u8,
    blocks: Vec<&'a [u8]>,
}

#[derive(Default)]
struct Control {
    flags: u8,
    hundredths: u16,
    transparent: Option<u8>,
}

pub(super) fn cook(job: &Job<'_>) -> Result<Cooked, LoadError> {
    let limits = Limits::of(job)?;
    let gif = Reader(job.bytes()).gif(&limits)?;
    let has_delays = gif.images.iter().any(|image| image.control.hundredths > 0);
    // Images with no delay make one picture together, unless the file is an animation that forgot them.
    let whole = Rect::whole(gif.size[0], gif.size[1]);
    let is_flip_book = gif.images.len() > 2 && gif.images.iter().all(|image| image.rect == whole);
    let lacks_delays = !has_delays && (gif.repeats.is_some() || is_flip_book);
    let shown_for = |at: usize| match gif.images[at].control.hundredths {
        0 => (lacks_delays || at + 1 == gif.images.len()).then_some(DEFAULT_DURATION),
        hundredths => Some(Duration::from_millis(10 * u64::from(hundredths))),
    };

    let mut draft = Draft::new(job, &limits)?;
    let frames = (0..gif.images.len()).filter_map(shown_for).count();
    let mut film = Film::new(&mut draft, gif.size, frames as u64)?;
    for (at, image) in gif.images.iter().enumerate() {
        let pixels = image.decode(&limits)?;
        let disposal = match image.control.flags >> 2 & 7 {
            2 => Disposal::Clear,
            // An early draft of the format numbered it 4.
            3 | 4 => Disposal::Restore,
            _ => Disposal::Keep,
        };
        let (pixels, shown_for) = (Region::new(image.rect.width, &pixels), shown_for(at));
        let at = [image.rect.x, image.rect.y];
        film.add(&mut draft, Patch { pixels, at, blends: true, disposal, shown_for })?;
    }
    let passes = match gif.repeats {
        None if lacks_delays => 0,
        None => 1,
        Some(0) => 0,
        Some(repeats) => u32::from(repeats) + 1,
    };
    let still = draft.drawn_still()?;
    draft.finish(still, Direction::Forward, NonZeroU32::new(passes))
}

fn damaged(why: &str) -> LoadError {
    format!("it is a damaged GIF: {why}").into()
}

impl Image<'_> {
    /// Pixels for which there are no codes are transparent.
    fn decode(&self, limits: &Limits) -> Result<Vec<u8>, LoadError> {
        let mut pixels = vec![0; limits.draw(self.rect.area())?];
        if pixels.is_empty() {
            return Ok(pixels);
        }
        let (width, height) = (self.rect.width as usize, self.rect.height as usize);
        let passes: &[_] =
            if self.is_interlaced { &[(0, 8), (4, 8), (2, 4), (1, 2)] } else { &[(0, 1)] };
        let rows = passes.iter().flat_map(|(first, step)| (*first..height).step_by(*step));
        let colors = self.palette.as_chunks().0;
        for (y, indices) in rows.zip(self.indices(width * height)?.chunks(width)) {
            for (pixel, index) in pixels.as_chunks_mut().0[y * width..].iter_mut().zip(indices) {
                if self.control.transparent != Some(*index) {
                    let color = colors.get(usize::from(*index));
                    let [red, green, blue] = *color.ok_or_else(|| damaged("it lacks a colour"))?;
                    *pixel = [red, green, blue, u8::MAX];
                }
            }
        }
        Ok(pixels)
    }

    fn indices(&self, most: usize) -> Result<Vec<u8>, LoadError> {
        if !(1..=11).contains(&self.code_size) {
            return Err(damaged("its codes have an impossible size"));
        }
        let mut decoder = Decoder::new(BitOrder::Lsb, self.code_size);
        let (codes, mut indices) = (self.blocks.concat(), vec![0; most]);
        let (mut read, mut written) = (0, 0);
        loop {
            let step = decoder.decode_bytes(&codes[read..], &mut indices[written..]);
            (read, written) = (read + step.consumed_in, written + step.consumed_out);
            match step.status {
                _ if written == most => break,
                Ok(LzwStatus::Done | LzwStatus::NoProgress) => break,
                Ok(LzwStatus::Ok) => {}
                Err(_) => return Err(damaged("it has an invalid code")),
            }
        }
        indices.truncate(written);
        Ok(indices)
    }
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, len: usize) -> Result<&'a [u8], LoadError> {
        self.0.split_off(..len).ok_or_else(|| "it is a GIF that is cut short".into())
    }

    fn byte(&mut self) -> Result<u8, LoadError> {
        Ok(self.take(1)?[0])
    }

    fn pair(&mut self) -> Result<[u32; 2], LoadError> {
        let words = self.take(4)?.as_chunks().0;
        Ok([words[0], words[1]].map(|word| u16::from_le_bytes(word).into()))
    }

    fn palette(&mut self, flags: u8) -> Result<Option<&'a [u8]>, LoadError> {
        (flags & 0x80 != 0).then(|| self.take(6 << (flags & 7))).transpose()
    }

    fn blocks(&mut self) -> Result<Vec<&'a [u8]>, LoadError> {
        let mut blocks = Vec::new();
        while let len @ 1.. = self.byte()? {
            blocks.push(self.take(len.into())?);
        }
        Ok(blocks)
    }

    fn gif(mut self, limits: &Limits) -> Result<Gif<'a>, LoadError> {
        self.take("GIF89a".len())?;
        let mut gif = Gif { size: self.pair()?, images: Vec::new(), repeats: None };
        let flags = self.take(3)?[0];
        let (palette, mut control) = (self.palette(flags)?.unwrap_or_default(), Control::default());
        // Some writers leave the trailer out.
        while gif.images.is_empty() || !self.0.is_empty() {
            match self.byte()? {
                TRAILER => break,
                // Others end an image's blocks twice.
                0 => {}
                b',' => {
                    gif.images.push(self.image(std::mem::take(&mut control), palette)?);
                    limits.check_frames(gif.images.len() as u64)?;
                }
                b'!' => match (self.byte()?, &self.blocks()?[..]) {
                    (0xF9, [[flags, low, high, index, ..], ..]) => {
                        let hundredths = u16::from_le_bytes([*low, *high]);
                        let transparent = (flags & 1 != 0).then_some(*index);
                        control = Control { flags: *flags, hundredths, transparent };
                    }
                    (0xFF, [b"NETSCAPE2.0" | b"ANIMEXTS1.0", [1, low, high], ..]) => {
                        gif.repeats = Some(u16::from_le_bytes([*low, *high]));
                    }
                    // Text, which no viewer draws, uses up its control.
                    (0x01, _) => control = Control::default(),
                    _ => {}
                },
                _ => return Err(damaged("it has a block of no known type")),
            }
        }
        if gif.images.is_empty() {
            gif.images.push(Image::default());
        }
        Ok(gif)
    }

    fn image(&mut self, control: Control, palette: &'a [u8]) -> Result<Image<'a>, LoadError> {
        let ([x, y], [width, height], flags) = (self.pair()?, self.pair()?, self.byte()?);
        let image = Image { rect: Rect { x, y, width, height }, control, ..Image::default() };
        if image.rect.area() == 0 && self.0 == [TRAILER] {
            return Ok(image);
        }
        Ok(Image {
            palette: self.palette(flags)?.unwrap_or(palette),
            is_interlaced: flags & 0x40 != 0,
            code_size: self.byte()?,
            blocks: self.blocks()?,
            ..image
        })
    }
}
