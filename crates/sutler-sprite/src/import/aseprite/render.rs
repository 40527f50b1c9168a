//! Flattens the cels of a frame into one picture.

use std::{collections::BTreeMap, io::Read};

use aseprite_loader::binary::{
    chunks::{cel::CelContent, tileset::TilesetChunk},
    color_depth::ColorDepth,
};
use flate2::bufread::ZlibDecoder;
use sutler_runtime::LoadError;
use sutler_texture::Rect;

use super::{
    blend::{Color, blend, times},
    damaged,
    document::{Cel, Document, Frame, Layer},
};
use crate::{
    Area,
    compose::rows_mut,
    import::{draft::visible_part, limits::Limits},
};

/// Flags of the header: layers have an opacity, and a group is flattened before it is blended.
const LAYER_OPACITY: u32 = 1;
const GROUPS_BLEND: u32 = 2;

/// For each group that blends, and for the root, its layers in this frame, by their place in the order.
type Plan = BTreeMap<Option<usize>, BTreeMap<(i64, i16), usize>>;

pub(super) struct Renderer<'a> {
    document: &'a Document<'a>,
    limits: &'a Limits,
    is_drawn: Vec<bool>,
    pixel_len: usize,
    palette: [Color; 256],
    /// The tiles of each tileset that has been used, one under the other.
    tiles: BTreeMap<u32, Vec<u8>>,
}

impl<'a> Renderer<'a> {
    pub(super) fn new(
        document: &'a Document<'a>,
        limits: &'a Limits,
        is_drawn: Vec<bool>,
    ) -> Result<Self, LoadError> {
        let pixel_len = document.header.color_depth.pixel_size();
        let pixel_len = pixel_len.ok_or_else(|| damaged("its colour depth is unknown"))?;
        let (palette, tiles) = ([[0; 4]; 256], BTreeMap::new());
        Ok(Self { document, limits, is_drawn, pixel_len, palette, tiles })
    }

    /// Frames must come in order, since each can change the palette.
    pub(super) fn render(&mut self, frame: &'a Frame<'a>) -> Result<Vec<u8>, LoadError> {
        frame.colors.iter().for_each(|(index, color)| self.palette[usize::from(*index)] = *color);
        let mut plan = Plan::new();
        for (layer, cel) in frame.cels.iter().filter(|cel| self.is_drawn.get(*cel.0) == Some(&true))
        {
            let mut next = Some((*layer, cel.chunk.z_index));
            while let Some((layer, z)) = next {
                let group = self.document.layers[layer].parent.filter(|_| self.has(GROUPS_BLEND));
                plan.entry(group).or_default().insert((layer as i64 + i64::from(z), z), layer);
                next = group.map(|group| (group, 0));
            }
        }
        self.group(frame, &plan, None)
    }

    fn has(&self, flag: u32) -> bool {
        self.document.header.flags & flag != 0
    }

    fn group(
        &mut self,
        frame: &'a Frame<'a>,
        plan: &Plan,
        group: Option<usize>,
    ) -> Result<Vec<u8>, LoadError> {
        let [width, height] = self.document.size;
        let mut canvas = vec![0; self.limits.draw(Rect::whole(width, height).area())?];
        for index in plan.get(&group).into_iter().flat_map(BTreeMap::values) {
            let layer = &self.document.layers[*index];
            if plan.contains_key(&Some(*index)) {
                let flat = self.group(frame, plan, Some(*index))?;
                let at = |x, y| flat.as_chunks().0[y * width as usize + x];
                self.paint(&mut canvas, layer, u8::MAX, Area { x: 0, y: 0, width, height }, at)?;
            } else {
                self.cel(&mut canvas, layer, &frame.cels[index])?;
            }
        }
        Ok(canvas)
    }

    /// The cel that has the content of one that may be a link.
    fn followed(&self, cel: &'a Cel<'a>) -> Result<&'a Cel<'a>, LoadError> {
        let CelContent::LinkedCel { frame_position } = cel.chunk.content else { return Ok(cel) };
        let frame = self.document.frames.get(usize::from(frame_position));
        let linked = frame.and_then(|frame| frame.cels.get(&cel.chunk.layer_index.into()));
        linked.ok_or_else(|| damaged("a cel is linked to one that is missing"))
    }

    fn cel(
        &mut self,
        canvas: &mut [u8],
        layer: &Layer<'_>,
        cel: &'a Cel<'a>,
    ) -> Result<(), LoadError> {
        // A link has a place and an opacity of its own.
        let (x, y, opacity) = (cel.chunk.x.into(), cel.chunk.y.into(), cel.chunk.opacity);
        let cel = self.followed(cel)?;
        match cel.chunk.content {
            CelContent::Image(ref image) => {
                let own = Area { x, y, width: image.width.into(), height: image.height.into() };
                let area = Rect::whole(own.width, own.height).area();
                let pixels = self.unpack(image.data, image.compressed, area, self.pixel_len)?;
                let (width, height) = (own.width as usize, own.height as usize);
                let at = |x, y| self.color(layer, &pixels, y * width + x);
                match cel.stretched.filter(|_| layer.is_reference() && area > 0) {
                    None => self.paint(canvas, layer, opacity, own, at),
                    Some(to) => self.paint(canvas, layer, opacity, to, |x, y| {
                        at(x * width / to.width as usize, y * height / to.height as usize)
                    }),
                }
            }
            CelContent::CompressedTilemap {
                width: columns,
                height: rows,
                bits_per_tile: 32,
                bitmask_tile_id,
                bitmask_x_flip,
                bitmask_y_flip,
                bitmask_diagonal_flip,
                data,
            } => {
                let cells = self.unpack(data, true, u64::from(columns) * u64::from(rows), 4)?;
                let set = self.tileset(layer)?;
                let span = |count: u16, len: u16| u32::from(count) * u32::from(len);
                let area =
                    Area { x, y, width: span(columns, set.width), height: span(rows, set.height) };
                let (tiles, width, height) =
                    (&self.tiles[&set.id], usize::from(set.width), usize::from(set.height));
                self.paint(canvas, layer, opacity, area, |x: usize, y: usize| {
                    let cell =
                        cells.as_chunks::<4>().0[y / height * usize::from(columns) + x / width];
                    let (cell, x, y) = (u32::from_le_bytes(cell), x % width, y % height);
                    let x = if cell & bitmask_x_flip == 0 { x } else { width - 1 - x };
                    let y = if cell & bitmask_y_flip == 0 { y } else { height - 1 - y };
                    let (x, y) = if cell & bitmask_diagonal_flip == 0 { (x, y) } else { (y, x) };
                    match cell & bitmask_tile_id {
                        tile if tile >= set.number_of_tiles || x >= width || y >= height => [0; 4],
                        tile => self.color(layer, tiles, (tile as usize * height + y) * width + x),
                    }
                })
            }
            _ => {
                Err(format!("its layer \"{}\" has a cel of an unknown type", layer.chunk.name)
                    .into())
            }
        }
    }

    /// The layer's tileset, whose pixels are then in `tiles`.
    fn tileset(&mut self, layer: &Layer<'_>) -> Result<&'a TilesetChunk<'a>, LoadError> {
        let set = layer.chunk.tileset_index.and_then(|id| self.document.tilesets.get(&id));
        let set = set.ok_or_else(|| damaged("a tilemap has no tileset"))?;
        if !self.tiles.contains_key(&set.id) {
            let outside = || format!("its tileset \"{}\" is in another file; embed it", set.name);
            let data = set.tiles.as_ref().ok_or_else(outside)?.data;
            let area =
                u64::from(set.number_of_tiles) * u64::from(set.width) * u64::from(set.height);
            let pixels = self.unpack(data, true, area, self.pixel_len)?;
            self.tiles.insert(set.id, pixels);
        }
        Ok(set)
    }

    /// Exactly `count` values of `len` bytes. Memory is taken only as the data proves to be there.
    fn unpack(
        &self,
        data: &[u8],
        is_zlib: bool,
        count: u64,
        len: usize,
    ) -> Result<Vec<u8>, LoadError> {
        let (len, mut bytes) = (self.limits.draw(count)? / 4 * len, Vec::new());
        let read = match is_zlib {
            true => ZlibDecoder::new(data).take(len as u64).read_to_end(&mut bytes),
            false => data.take(len as u64).read_to_end(&mut bytes),
        };
        if read.is_ok_and(|read| read == len) { Ok(bytes) } else { Err(damaged("it lacks pixels")) }
    }

    fn color(&self, layer: &Layer<'_>, pixels: &[u8], at: usize) -> Color {
        let header = &self.document.header;
        match header.color_depth {
            ColorDepth::Rgba => pixels.as_chunks().0[at],
            ColorDepth::Grayscale => {
                let [grey, alpha] = pixels.as_chunks().0[at];
                [grey, grey, grey, alpha]
            }
            _ if pixels[at] == header.transparent_index && !layer.is_background() => [0; 4],
            _ => self.palette[usize::from(pixels[at])],
        }
    }

    /// Blends the part of `area` that is on the canvas. `color_at` counts from the area's corner.
    fn paint(
        &self,
        canvas: &mut [u8],
        layer: &Layer<'_>,
        opacity: u8,
        area: Area,
        color_at: impl Fn(usize, usize) -> Color,
    ) -> Result<(), LoadError> {
        let (whole, size) = (Rect::whole(area.width, area.height), self.document.size);
        let Some((part, [x, y])) = visible_part(whole, [area.x.into(), area.y.into()], size) else {
            return Ok(());
        };
        self.limits.draw(part.area())?;
        let own = if self.has(LAYER_OPACITY) { layer.chunk.opacity } else { u8::MAX };
        let opacity = times(opacity.into(), own.into());
        for (row, y) in rows_mut(canvas, size[0], Rect { x, y, ..part }).zip(part.y as usize..) {
            for (back, x) in row.iter_mut().zip(part.x as usize..) {
                *back = blend(layer.chunk.blend_mode, *back, color_at(x, y), opacity);
            }
        }
        Ok(())
    }
}
