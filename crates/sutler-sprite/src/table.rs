//! The one block of an animation's entry. `docs/sprites.md` gives its layout.

use std::{num::NonZeroU32, time::Duration};

use sutler_runtime::LoadError;
use sutler_texture::Rect;

use crate::{Area, Clip, Direction, Frame, Placed, Slice};

const VERSION: u32 = 1;
/// In place of the version: the rest is the text of an error.
const REFUSAL: u32 = 0;

#[derive(Debug, PartialEq)]
pub(crate) struct Table {
    pub(crate) size: [u32; 2],
    pub(crate) sheets: Vec<SheetRow>,
    pub(crate) frames: Vec<Frame>,
    pub(crate) clips: Vec<Clip>,
    pub(crate) slices: Vec<Slice>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct SheetRow {
    pub(crate) size: [u32; 2],
    /// The first and the last frame.
    pub(crate) used: [u32; 2],
}

impl Table {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, LoadError> {
        let mut reader = Reader(bytes);
        match reader.words() {
            Some([VERSION]) => {}
            Some([REFUSAL]) => return Err(String::from_utf8_lossy(reader.0).into_owned().into()),
            _ => return Err("its table is not one that this version of Sutler knows".into()),
        }
        let table = reader.table().filter(|table| reader.0.is_empty() && table.is_consistent());
        table.ok_or_else(|| "its table is damaged".into())
    }

    /// Whether all that the public types promise is true.
    fn is_consistent(&self) -> bool {
        let ([width, height], count) = (self.size, self.frames.len());
        let is_inside = |image: &Placed| {
            let in_sheet = |sheet: &SheetRow| image.rect.fits(sheet.size[0], sheet.size[1]);
            self.sheets.get(image.sheet).is_some_and(in_sheet) && image.target().fits(width, height)
        };
        let are_frames =
            |list: &[u32]| !list.is_empty() && list.iter().all(|at| (*at as usize) < count);
        let is_shown = |it: &Frame| !it.duration.is_zero() && it.images.iter().all(is_inside);
        width > 0
            && height > 0
            && self.frames.iter().all(is_shown)
            && self.sheets.iter().all(|sheet| are_frames(&sheet.used))
            && self.clips.iter().all(|clip| are_frames(&clip.frames))
            && !self.clips.is_empty()
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn words<const N: usize>(&mut self) -> Option<[u32; N]> {
        let words = self.0.split_off(..4 * N)?.as_chunks().0;
        Some(std::array::from_fn(|at| u32::from_le_bytes(words[at])))
    }

    /// Grows only as items are read, so a false count takes no memory.
    fn list<T, L: FromIterator<T>>(&mut self, item: fn(&mut Self) -> Option<T>) -> Option<L> {
        let [count] = self.words()?;
        (0..count).map(|_| item(self)).collect()
    }

    fn name(&mut self) -> Option<Box<str>> {
        let [len] = self.words()?;
        Some(str::from_utf8(self.0.split_off(..len as usize)?).ok()?.into())
    }

    fn table(&mut self) -> Option<Table> {
        Some(Table {
            size: self.words()?,
            sheets: self.list(|it| Some(SheetRow { size: it.words()?, used: it.words()? }))?,
            frames: self.list(Self::frame)?,
            clips: self.list(Self::clip)?,
            slices: self.list(Self::slice)?,
        })
    }

    fn frame(&mut self) -> Option<Frame> {
        let [seconds, nanoseconds] = self.words()?;
        let duration = Duration::new(seconds.into(), nanoseconds);
        let pivot = self.words()?.map(f32::from_bits);
        Some(Frame { duration, pivot, images: self.list(Self::placed)? })
    }

    fn placed(&mut self) -> Option<Placed> {
        let [sheet, x, y, width, height] = self.words()?;
        let rect = Rect { x, y, width, height };
        Some(Placed { sheet: sheet as usize, rect, offset: self.words()? })
    }

    fn clip(&mut self) -> Option<Clip> {
        let (name, [direction, passes]) = (self.name()?, self.words()?);
        Some(Clip {
            name,
            direction: *Direction::ALL.get(direction as usize)?,
            passes: NonZeroU32::new(passes),
            frames: self.list(|it| it.words().map(|[frame]| frame))?,
        })
    }

    fn slice(&mut self) -> Option<Slice> {
        let (name, [frame, present]) = (self.name()?, self.words()?);
        let (bounds, center, pivot) = (self.area()?, self.area()?, self.words()?);
        let center = (present & 1 != 0).then_some(center);
        let pivot = (present & 2 != 0).then_some(pivot.map(u32::cast_signed));
        Some(Slice { name, frame, bounds, center, pivot })
    }

    fn area(&mut self) -> Option<Area> {
        let [x, y, width, height] = self.words()?;
        Some(Area { x: x.cast_signed(), y: y.cast_signed(), width, height })
    }
}

#[cfg(feature = "cook")]
impl Table {
    /// What parses to this error.
    #[cfg(feature = "png")]
    pub(crate) fn refusal(why: &str) -> Vec<u8> {
        [&REFUSAL.to_le_bytes(), why.as_bytes()].concat()
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut out = Writer(Vec::new());
        out.words([VERSION]).words(self.size);
        out.list(&self.sheets, |out, sheet| out.words(sheet.size).words(sheet.used));
        out.list(&self.frames, Writer::frame);
        out.list(&self.clips, Writer::clip).list(&self.slices, Writer::slice);
        out.0
    }
}

#[cfg(feature = "cook")]
struct Writer(Vec<u8>);

#[cfg(feature = "cook")]
impl Writer {
    fn words<const N: usize>(&mut self, words: [u32; N]) -> &mut Self {
        self.0.extend(words.map(u32::to_le_bytes).as_flattened());
        self
    }

    fn list<T>(
        &mut self,
        list: &[T],
        item: for<'a> fn(&'a mut Self, &T) -> &'a mut Self,
    ) -> &mut Self {
        list.iter().fold(self.words([list.len() as u32]), item)
    }

    fn name(&mut self, name: &str) -> &mut Self {
        self.words([name.len() as u32]).0.extend(name.bytes());
        self
    }

    fn frame(&mut self, Frame { duration, pivot, images }: &Frame) -> &mut Self {
        self.words([duration.as_secs() as u32, duration.subsec_nanos()]);
        self.words(pivot.map(f32::to_bits)).list(images, |out, Placed { sheet, rect, offset }| {
            out.words([*sheet as u32, rect.x, rect.y, rect.width, rect.height]).words(*offset)
        })
    }

    fn clip(&mut self, clip: &Clip) -> &mut Self {
        self.name(&clip.name)
            .words([clip.direction as u32, clip.passes.map_or(0, NonZeroU32::get)]);
        self.list(&clip.frames, |out, frame| out.words([*frame]))
    }

    fn slice(&mut self, Slice { name, frame, bounds, center, pivot }: &Slice) -> &mut Self {
        let present = u32::from(center.is_some()) | u32::from(pivot.is_some()) << 1;
        self.name(name).words([*frame, present]).area(*bounds).area(center.unwrap_or_default());
        self.words(pivot.unwrap_or_default().map(i32::cast_unsigned))
    }

    fn area(&mut self, Area { x, y, width, height }: Area) -> &mut Self {
        self.words([x.cast_unsigned(), y.cast_unsigned(), width, height])
    }
}

#[cfg(all(test, feature = "cook"))]
mod tests {
    use super::*;

    /// Version 1, word for word as the manual has it.
    fn frozen() -> Vec<u8> {
        let name = u32::from_le_bytes(*b"feet");
        let parts: [&[u32]; 5] = [
            &[1, 8, 9],
            &[1, 5, 6, 0, 0],
            &[1, 2, 500, 0.5f32.to_bits(), 0, 1, 0, 1, 2, 3, 4, 5, 5],
            &[1, 0, 2, 7, 1, 0],
            &[1, 4, name, 0, 2, u32::MAX, 0, 3, 3, 0, 0, 0, 0, 1, 2],
        ];
        parts.concat().into_iter().flat_map(u32::to_le_bytes).collect()
    }

    #[test]
    fn a_table_has_the_documented_bytes() {
        let table = Table::parse(&frozen()).unwrap();
        let rect = Rect { x: 1, y: 2, width: 3, height: 4 };
        let images = [Placed { sheet: 0, rect, offset: [5, 5] }].into();
        let duration = Duration::new(2, 500);
        assert_eq!(table.frames, [Frame { duration, pivot: [0.5, 0.0], images }]);
        assert_eq!(table.clips[0].direction, Direction::PingPong);
        let Slice { name, bounds, center, pivot, .. } = &table.slices[0];
        assert_eq!((&**name, bounds.x, *center, *pivot), ("feet", -1, None, Some([1, 2])));
        assert_eq!(table.to_bytes(), frozen());
    }

    #[test]
    fn a_table_that_is_cut_short_or_points_outside_itself_is_refused() {
        let bytes = frozen();
        assert!((0..bytes.len()).all(|len| Table::parse(&bytes[..len]).is_err()));
        // A sheet's last frame, a count, and an image's sheet, rectangle and offset; a clip's frame.
        for word in [7, 8, 14, 15, 19, 26] {
            let mut bytes = bytes.clone();
            bytes[4 * word..][..4].fill(0xFF);
            assert!(Table::parse(&bytes).is_err(), "{word}");
        }
    }
}
