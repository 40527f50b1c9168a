//! Reads the chunks of an Aseprite file that decide its frames.
//!
//! `aseprite-loader` parses the single chunks. Its reader of whole files is not used, since it refuses
//! tilemaps and large or partial palettes, and recurses without bound in user data.

use std::{collections::BTreeMap, mem};

use aseprite_loader::binary::{
    chunks::{
        cel::{CelChunk, CelContent, parse_cel_chunk},
        cel_extra::parse_cel_extra_chunk,
        layer::{LayerChunk, parse_layer_chunk},
        old_palette::parse_old_palette_chunk,
        palette::parse_palette_entry,
        slice::{SliceChunk, parse_slice_chunk},
        tags::{Tag, parse_tags_chunk},
        tileset::{TilesetChunk, parse_tileset_chunk},
    },
    errors::ParseResult,
    header::{Header, parse_header},
    scalars::{Fixed, dword, word},
};
use sutler_runtime::LoadError;

use super::damaged;
use crate::{Area, import::limits::Limits};

/// How deep groups may be nested.
const DEEPEST_GROUP: usize = 32;

pub(super) struct Document<'a> {
    pub(super) header: Header,
    pub(super) size: [u32; 2],
    pub(super) layers: Vec<Layer<'a>>,
    /// There is at least one.
    pub(super) frames: Vec<Frame<'a>>,
    pub(super) tilesets: BTreeMap<u32, TilesetChunk<'a>>,
    pub(super) tags: Vec<Tag<'a>>,
    pub(super) slices: Vec<SliceChunk<'a>>,
    /// The latest layer at each depth.
    path: Vec<usize>,
    has_new_palette: bool,
}

pub(super) struct Layer<'a> {
    pub(super) chunk: LayerChunk<'a>,
    pub(super) parent: Option<usize>,
}

#[derive(Default)]
pub(super) struct Frame<'a> {
    pub(super) millis: u16,
    /// By the index of their layer.
    pub(super) cels: BTreeMap<usize, Cel<'a>>,
    /// The entries of the palette that change with this frame.
    pub(super) colors: Vec<(u8, [u8; 4])>,
    latest_cel: usize,
}

pub(super) struct Cel<'a> {
    pub(super) chunk: CelChunk<'a>,
    /// What a reference layer's picture is stretched to.
    pub(super) stretched: Option<Area>,
}

// The library's constants for the later flags are wrong.
impl Layer<'_> {
    pub(super) fn is_visible(&self) -> bool {
        self.chunk.flags.bits() & 1 != 0 && !self.is_reference()
    }

    pub(super) fn is_background(&self) -> bool {
        self.chunk.flags.bits() & 8 != 0
    }

    pub(super) fn is_reference(&self) -> bool {
        self.chunk.flags.bits() & 64 != 0
    }
}

fn cut_short() -> LoadError {
    "it is an Aseprite file that is cut short".into()
}

/// Moves `bytes` past what `parse` reads, which is part of `what`.
fn read<'a, T>(
    bytes: &mut &'a [u8],
    what: &str,
    parse: impl Fn(&'a [u8]) -> ParseResult<'a, T>,
) -> Result<T, LoadError> {
    let (rest, value) = parse(bytes).map_err(|_| damaged(&format!("{what} cannot be read")))?;
    *bytes = rest;
    Ok(value)
}

/// Takes a frame or a chunk, which starts with its own length and its type.
fn record<'a>(bytes: &mut &'a [u8]) -> Result<(u16, &'a [u8]), LoadError> {
    let len = u32::from_le_bytes(*bytes.first_chunk().ok_or_else(cut_short)?);
    match bytes.split_off(..len as usize).ok_or_else(cut_short)? {
        [_, _, _, _, low, high, body @ ..] => Ok((u16::from_le_bytes([*low, *high]), body)),
        _ => Err(damaged("a chunk has an impossible length")),
    }
}

impl<'a> Document<'a> {
    pub(super) fn parse(mut bytes: &'a [u8], limits: &Limits) -> Result<Self, LoadError> {
        let header = read(&mut bytes, "its header", parse_header)?;
        let size = [header.width.into(), header.height.into()];
        limits.check_whole(size, header.frames.into())?;
        let (layers, frames, tilesets, tags, slices, path, has_new_palette) = Default::default();
        let mut document =
            Self { header, size, layers, frames, tilesets, tags, slices, path, has_new_palette };
        for _ in 0..header.frames {
            let (0xF1FA, mut body) = record(&mut bytes)? else {
                return Err(damaged("a frame does not start as one"));
            };
            let mut next = || read(&mut body, "a frame", word);
            let (old_count, millis, _) = (next()?, next()?, next()?);
            let count = read(&mut body, "a frame", dword)?;
            #[expect(deprecated, reason = "old files have no other duration")]
            let millis = if millis == 0 { header.speed } else { millis };
            let mut frame = Frame { millis, ..Frame::default() };
            for _ in 0..if count == 0 { old_count.into() } else { count } {
                let (kind, chunk) = record(&mut body)?;
                document.add(&mut frame, kind, chunk)?;
            }
            document.frames.push(frame);
        }
        if document.frames.is_empty() { Err(damaged("it has no frames")) } else { Ok(document) }
    }

    fn add(
        &mut self,
        frame: &mut Frame<'a>,
        kind: u16,
        mut chunk: &'a [u8],
    ) -> Result<(), LoadError> {
        let chunk = &mut chunk;
        match kind {
            0x0004 | 0x0011 if !self.has_new_palette => {
                frame.add_old_palette(chunk, kind == 0x0011)?
            }
            0x2004 => self.add_layer(read(chunk, "a layer", parse_layer_chunk)?)?,
            0x2005 => frame.add_cel(read(chunk, "a cel", parse_cel_chunk)?),
            0x2006 => frame.stretch_latest_cel(chunk)?,
            0x2018 => self.tags.extend(read(chunk, "its tags", parse_tags_chunk)?.tags),
            0x2019 => {
                self.has_new_palette = true;
                frame.add_palette(chunk)?;
            }
            0x2022 => self.slices.push(read(chunk, "a slice", parse_slice_chunk)?),
            0x2023 => {
                let tileset = read(chunk, "a tileset", parse_tileset_chunk)?;
                self.tilesets.insert(tileset.id, tileset);
            }
            _ => {}
        }
        Ok(())
    }

    fn add_layer(&mut self, chunk: LayerChunk<'a>) -> Result<(), LoadError> {
        self.path.truncate(chunk.child_level.into());
        if self.path.len() > DEEPEST_GROUP {
            return Err(format!("its groups are nested more than {DEEPEST_GROUP} deep").into());
        }
        self.layers.push(Layer { chunk, parent: self.path.last().copied() });
        self.path.push(self.layers.len() - 1);
        Ok(())
    }
}

impl<'a> Frame<'a> {
    fn add_cel(&mut self, mut chunk: CelChunk<'a>) {
        // The library reads these two in the wrong order.
        if let CelContent::CompressedTilemap { bitmask_x_flip, bitmask_y_flip, .. } =
            &mut chunk.content
        {
            mem::swap(bitmask_x_flip, bitmask_y_flip);
        }
        self.latest_cel = chunk.layer_index.into();
        self.cels.insert(self.latest_cel, Cel { chunk, stretched: None });
    }

    fn stretch_latest_cel(&mut self, chunk: &mut &'a [u8]) -> Result<(), LoadError> {
        let extra = read(chunk, "a cel's bounds", parse_cel_extra_chunk)?;
        let whole = |Fixed(whole, _)| whole;
        let [x, y] = [extra.precise_x_position, extra.precise_y_position].map(whole);
        let [width, height] = [extra.width_of_the_cel, extra.height_of_the_cel].map(whole);
        if let Some(cel) = self.cels.get_mut(&self.latest_cel).filter(|_| !extra.flags.is_empty()) {
            let ([x, y], [width, height]) =
                ([x, y].map(|at| at.cast_signed().into()), [width, height].map(u32::from));
            cel.stretched = Some(Area { x, y, width, height });
        }
        Ok(())
    }

    fn add_palette(&mut self, chunk: &mut &'a [u8]) -> Result<(), LoadError> {
        let mut next = || read(chunk, "a palette", dword);
        let (_, first, last, _, _) = (next()?, next()?, next()?, next()?, next()?);
        // No pixel can name a later colour.
        for index in first..=last.min(255) {
            let color = read(chunk, "a palette", parse_palette_entry)?.color;
            self.colors.push((index as u8, [color.red, color.green, color.blue, color.alpha]));
        }
        Ok(())
    }

    fn add_old_palette(
        &mut self,
        chunk: &mut &'a [u8],
        has_six_bits: bool,
    ) -> Result<(), LoadError> {
        let widen = |level: u8| if has_six_bits { level << 2 | level >> 4 } else { level };
        let mut index = 0;
        for packet in read(chunk, "a palette", parse_old_palette_chunk)?.packets {
            index += usize::from(packet.entries_to_skip);
            for color in packet.colors {
                let color = [widen(color.red), widen(color.green), widen(color.blue), u8::MAX];
                self.colors.extend(u8::try_from(index).map(|index| (index, color)));
                index += 1;
            }
        }
        Ok(())
    }
}
