//! The resource: frames, clips and slices, and the sheets that hold their pixels.

use std::time::Duration;

use sutler_pack::Kind;
use sutler_runtime::{Input, Lazy, LoadError, Resource};
use sutler_texture::{Format, Rect, Texture};

use crate::{
    Clip, Direction, Frame, Placed, Slice, slice,
    table::{SheetRow, Table},
};

/// How long a frame lasts whose file does not say.
pub(crate) const DEFAULT_DURATION: Duration = Duration::from_millis(100);

/// A sprite animation, without its pixels. No accessor allocates or takes a lock.
///
/// A still image loads as an animation of one frame.
#[derive(Debug)]
pub struct Animation {
    size: [u32; 2],
    frames: Box<[Frame]>,
    clips: Box<[Clip]>,
    slices: Box<[Slice]>,
    sheets: Box<[Sheet]>,
}

/// An RGBA8 texture that frames take their images from: a page of an atlas, or a single image.
#[derive(Debug)]
#[non_exhaustive]
pub struct Sheet {
    /// The pixels, which load on request.
    pub texture: Lazy<Texture>,
    /// The width in pixels.
    pub width: u32,
    /// The height in pixels.
    pub height: u32,
    /// The first frame that uses it.
    pub first_frame: u32,
    /// The last frame that uses it.
    pub last_frame: u32,
}

impl Sheet {
    /// The memory that its pixels take.
    pub fn bytes(&self) -> u64 {
        Rect::whole(self.width, self.height).area().saturating_mul(4)
    }
}

impl Animation {
    /// The width of the canvas, before any trimming.
    pub fn width(&self) -> u32 {
        self.size[0]
    }

    /// The height of the canvas, before any trimming.
    pub fn height(&self) -> u32 {
        self.size[1]
    }

    /// The frames. There is at least one.
    pub fn frames(&self) -> &[Frame] {
        &self.frames
    }

    /// The clips. The first always exists, has no name and plays all the frames.
    pub fn clips(&self) -> &[Clip] {
        &self.clips
    }

    /// The first clip with this name.
    pub fn clip(&self, name: &str) -> Option<&Clip> {
        self.clips.iter().find(|clip| &*clip.name == name)
    }

    /// The slices. One that moves is here once for each change.
    pub fn slices(&self) -> &[Slice] {
        &self.slices
    }

    /// The slice with this name as it is at `frame`, unless it is absent or hidden there.
    pub fn slice(&self, name: &str, frame: usize) -> Option<&Slice> {
        slice::in_force(self.slices.iter().filter(|slice| &*slice.name == name), frame)
    }

    /// The sheets, in the order of their first use.
    pub fn sheets(&self) -> &[Sheet] {
        &self.sheets
    }

    fn new(table: Table, textures: Vec<Lazy<Texture>>) -> Self {
        let sheet =
            |(texture, SheetRow { size: [width, height], used: [first_frame, last_frame] })| {
                Sheet { texture, width, height, first_frame, last_frame }
            };
        Self {
            size: table.size,
            sheets: textures.into_iter().zip(table.sheets).map(sheet).collect(),
            frames: table.frames.into(),
            clips: table.clips.into(),
            slices: table.slices.into(),
        }
    }

    /// One frame, whose sheet is the texture that is being loaded.
    fn still(input: &Input<'_>) -> Result<Self, LoadError> {
        let (width, height, Format::Rgba8) = Texture::declared(input.header())? else {
            return Err("it is a still image that is not RGBA8; list it in a `*.anim.toml`".into());
        };
        let texture = input.lazy(&format!("/{}", input.name()))?;
        let images = [Placed { sheet: 0, rect: Rect::whole(width, height), offset: [0; 2] }].into();
        let direction = Direction::Forward;
        Ok(Self {
            size: [width, height],
            frames: [Frame { duration: DEFAULT_DURATION, pivot: [0.0; 2], images }].into(),
            clips: [Clip { name: "".into(), frames: [0].into(), direction, passes: None }].into(),
            slices: [].into(),
            sheets: [Sheet { texture, width, height, first_frame: 0, last_frame: 0 }].into(),
        })
    }

    fn heap(&self) -> usize {
        let frames = self.frames.iter().map(|it| size_of_val(it) + size_of_val(&*it.images));
        let clips = self.clips.iter();
        let clips = clips.map(|it| size_of_val(it) + size_of_val(&*it.frames) + it.name.len());
        let slices = self.slices.iter().map(|it| size_of_val(it) + it.name.len());
        frames.chain(clips).chain(slices).sum::<usize>() + size_of_val(&*self.sheets)
    }
}

impl Resource for Animation {
    const KIND: Kind = Kind::new("animation");

    fn load(mut input: Input<'_>) -> Result<Self, LoadError> {
        let animation = if input.header().is_empty() {
            let table = Table::parse(input.bytes()?)?;
            // The entry refers to its first frame, then to its sheets, then to what rules have added.
            let textures: Vec<_> = input.refers().into_iter().skip(1).collect();
            if textures.len() < table.sheets.len() {
                return Err("its entry lacks some of its sheets".into());
            }
            Self::new(table, textures)
        } else {
            Self::still(&input)?
        };
        input.charge(animation.heap() as u64)?;
        Ok(animation)
    }

    /// An animated PNG has the kind of any other PNG.
    fn accepts(kind: Kind) -> bool {
        kind == Self::KIND || kind == Texture::KIND
    }
}
