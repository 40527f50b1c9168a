//! What a `*.anim.toml` can say.

use std::num::NonZeroU32;

use serde::Deserialize;
use sutler_cook::{check_toml_key, parse_toml};
use sutler_runtime::LoadError;
use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use crate::{
    Area, Direction, Slice,
    import::{
        timing::{Millis, Rate},
        written::{List, OrName},
    },
};

#[derive(Deserialize)]
pub(super) struct File {
    pub(super) frames: List<OrName<FrameEntry>>,
    pub(super) fps: Option<Rate>,
    pub(super) size: Option<[u32; 2]>,
    #[serde(default)]
    pub(super) pivot: [f32; 2],
    #[serde(default)]
    pub(super) mode: Mode,
    pub(super) repeat: Option<NonZeroU32>,
    pub(super) grid: Option<Grid>,
    #[serde(default)]
    pub(super) clips: Vec<ClipEntry>,
    #[serde(default)]
    pub(super) slices: Vec<SliceEntry>,
}

/// A frame for each file that `file` picks, or one frame of `images`.
#[derive(Default, Deserialize)]
pub(super) struct FrameEntry {
    pub(super) file: Option<String>,
    #[serde(default)]
    pub(super) images: List<OrName<ImageEntry>>,
    pub(super) ms: Option<Millis>,
    pub(super) pivot: Option<[f32; 2]>,
}

#[derive(Deserialize)]
pub(super) struct ImageEntry {
    pub(super) file: String,
    #[serde(default)]
    pub(super) at: [i32; 2],
    pub(super) rect: Option<[u32; 4]>,
}

#[derive(Deserialize)]
pub(super) struct Grid {
    pub(super) cell: [NonZeroU32; 2],
    #[serde(default)]
    pub(super) margin: u32,
    #[serde(default)]
    pub(super) spacing: u32,
    pub(super) count: Option<NonZeroU32>,
}

#[derive(Deserialize)]
pub(super) struct ClipEntry {
    pub(super) name: String,
    pub(super) frames: Option<Vec<u32>>,
    pub(super) from: Option<u32>,
    pub(super) to: Option<u32>,
    #[serde(default)]
    pub(super) mode: Mode,
    pub(super) repeat: Option<NonZeroU32>,
}

#[derive(Deserialize)]
pub(super) struct SliceEntry {
    name: String,
    #[serde(default)]
    frame: u32,
    rect: (i32, i32, u32, u32),
    center: Option<(i32, i32, u32, u32)>,
    pivot: Option<[i32; 2]>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Mode {
    direction: Direction,
    is_once: bool,
}

impl File {
    pub(super) fn parse(text: &str) -> Result<Self, LoadError> {
        // What is no TOML gets its error below.
        if let Ok(table) = DeTable::parse(text) {
            check_keys(text, "", &DeValue::Table(table.into_inner()))?;
        }
        parse_toml(text)
    }
}

/// Checks the keys of the tables in `value`, which stands under the key `owner`.
fn check_keys(text: &str, owner: &str, value: &DeValue<'_>) -> Result<(), LoadError> {
    let known: &[&str] = match owner {
        "" => &["frames", "fps", "size", "pivot", "mode", "repeat", "grid", "clips", "slices"],
        "frames" => &["file", "images", "ms", "pivot"],
        "images" => &["file", "at", "rect"],
        "grid" => &["cell", "margin", "spacing", "count"],
        "clips" => &["name", "frames", "from", "to", "mode", "repeat"],
        "slices" => &["name", "frame", "rect", "center", "pivot"],
        _ => return Ok(()),
    };
    match value {
        DeValue::Array(items) => {
            items.iter().try_for_each(|it| check_keys(text, owner, it.get_ref()))
        }
        DeValue::Table(table) => table.iter().try_for_each(|(key, value)| {
            let key = Spanned::new(key.span(), key.get_ref().to_string());
            check_toml_key(text, &key, known.iter().copied())?;
            check_keys(text, key.get_ref(), value.get_ref())
        }),
        _ => Ok(()),
    }
}

impl Mode {
    pub(super) fn with(self, repeat: Option<NonZeroU32>) -> (Direction, Option<NonZeroU32>) {
        (self.direction, repeat.or(self.is_once.then_some(NonZeroU32::MIN)))
    }
}

impl TryFrom<String> for Mode {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let word = text.to_lowercase().replace(['-', '_', ' '], "");
        let direction = match &*word {
            "loop" | "once" | "forward" => Direction::Forward,
            "reverse" => Direction::Reverse,
            "pingpong" => Direction::PingPong,
            "pingpongreverse" => Direction::PingPongReverse,
            _ => {
                return Err(
                    "a mode is `loop`, `once`, `reverse`, `ping-pong` or `ping-pong-reverse`",
                );
            }
        };
        Ok(Self { direction, is_once: word == "once" })
    }
}

impl SliceEntry {
    pub(super) fn into_slice(self, [right, down]: [i32; 2]) -> Slice {
        let Self { name, frame, rect: (x, y, width, height), center, pivot } = self;
        let bounds = Area { x: x.saturating_add(right), y: y.saturating_add(down), width, height };
        let center = center.map(|(x, y, width, height)| Area { x, y, width, height });
        Slice { name: name.into(), frame, bounds, center, pivot }
    }
}

impl From<String> for FrameEntry {
    fn from(file: String) -> Self {
        Self { file: Some(file), ..Self::default() }
    }
}

impl From<String> for ImageEntry {
    fn from(file: String) -> Self {
        Self { file, at: [0; 2], rect: None }
    }
}
