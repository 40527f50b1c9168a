//! Imports the JSON that Aseprite and TexturePacker write beside a sheet.

use std::{collections::HashMap, num::NonZeroU32};

use serde::Deserialize;
use sutler_cook::{Cooked, Job};
use sutler_pack::name;
use sutler_runtime::LoadError;
use sutler_texture::{Rect, Region};

use super::{
    draft::{Cel, Draft},
    images::{self, Picture},
    limits::Limits,
    natural,
    timing::{self, Millis},
    written::Named,
};
use crate::{Area, Direction, Slice};

#[derive(Deserialize)]
struct File {
    frames: Option<Named<Sprite>>,
    /// Several sheets in one file, as they are written for Phaser.
    #[serde(default)]
    textures: Vec<Sheet>,
    animations: Option<Named<Vec<String>>>,
    #[serde(default)]
    meta: Meta,
}

#[derive(Deserialize)]
struct Sheet {
    image: Option<String>,
    frames: Named<Sprite>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Meta {
    image: Option<String>,
    #[serde(rename = "frameTags")]
    tags: Vec<Tag>,
    slices: Vec<SliceKeys>,
    related_multi_packs: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Sprite {
    filename: Option<String>,
    /// The width and the height are those of the upright image.
    frame: Box2<u32>,
    /// It is turned a quarter clockwise in the sheet.
    #[serde(default)]
    rotated: bool,
    sprite_source_size: Option<Box2<i32>>,
    source_size: Option<Size>,
    duration: Option<Millis>,
    /// As a fraction of the source's size.
    pivot: Option<Point<f32>>,
    anchor: Option<Point<f32>>,
}

#[derive(Clone, Copy, Deserialize)]
struct Box2<T> {
    x: T,
    y: T,
    w: u32,
    h: u32,
}

#[derive(Clone, Copy, Deserialize)]
struct Size {
    w: u32,
    h: u32,
}

#[derive(Clone, Copy, Deserialize)]
struct Point<T> {
    x: T,
    y: T,
}

#[derive(Deserialize)]
struct Tag {
    name: String,
    from: u32,
    to: u32,
    direction: Option<String>,
    /// A number, which Aseprite writes as a string.
    repeat: Option<serde_json::Value>,
}

#[derive(Deserialize)]
struct SliceKeys {
    name: String,
    keys: Vec<SliceKey>,
}

#[derive(Deserialize)]
struct SliceKey {
    frame: u32,
    bounds: Box2<i32>,
    center: Option<Box2<i32>>,
    pivot: Option<Point<i32>>,
}

/// A sprite whose pixels are in the draft.
struct Cut {
    name: String,
    sprite: Sprite,
    cel: Option<Cel>,
}

pub(super) fn cook(job: &Job<'_>) -> Result<Cooked, LoadError> {
    let (limits, own) = (Limits::of(job)?, job.name());
    let (mut draft, mut cuts) = (Draft::new(job, &limits)?, Vec::new());
    let mut file = File::parse(job.bytes())?;
    file.cut(job, &own, &mut draft, &mut cuts)?;
    let mut animations = file.animations.map_or(Vec::new(), |it| it.0);
    for related in &file.meta.related_multi_packs {
        let (name, bytes) = (name::resolve(&own, related)?, job.read(related)?);
        let mut other = File::parse(&bytes).map_err(|error| error.context(&name))?;
        other.cut(job, &name, &mut draft, &mut cuts)?;
        animations.extend(other.animations.into_iter().flat_map(|it| it.0));
    }
    // Aseprite's frames are in order. A packer's are named sprites, in any order and on any sheet.
    let are_named = file.meta.tags.is_empty() && cuts.iter().all(|it| it.sprite.duration.is_none());
    if are_named {
        cuts.sort_by_cached_key(|cut| natural::key(&cut.name));
    }

    let sizes = cuts.iter().map(|cut| cut.sprite.size());
    let size = sizes.reduce(|[a, b], [c, d]| [a.max(c), b.max(d)]).ok_or("it has no frames")?;
    draft.set_size(size)?;
    let default_duration = timing::default_duration(job, None)?;
    for Cut { sprite, cel, .. } in &cuts {
        let [width, height] = sprite.size().map(|len| len as f32);
        let pivot =
            sprite.anchor.or(sprite.pivot).map_or([0.0; 2], |it| [it.x * width, it.y * height]);
        draft.frame(sprite.duration.map_or(default_duration, |it| it.0), pivot, *cel)?;
    }
    file.meta.tags.iter().try_for_each(|tag| tag.add_to(&mut draft))?;
    add_animations(&mut draft, &cuts, animations)?;
    for (at, cut) in (0..).zip(&cuts).filter(|(_, cut)| are_named && !cut.name.is_empty()) {
        draft.clip(&cut.name, [at], Direction::Forward, None)?;
    }
    draft.slices(file.meta.slices.iter().flat_map(SliceKeys::slices))?;
    draft.take_pivots_from_slices();
    let still = draft.drawn_still()?;
    draft.finish(still, Direction::Forward, None)
}

fn add_animations(
    draft: &mut Draft<'_>,
    cuts: &[Cut],
    animations: Vec<(String, Vec<String>)>,
) -> Result<(), LoadError> {
    let by_name: HashMap<_, _> = cuts.iter().map(|cut| &cut.name).zip(0..).collect();
    for (name, sprites) in animations {
        let frame = |sprite| {
            let missing =
                || format!("its animation \"{name}\" has \"{sprite}\", which is no frame");
            by_name.get(sprite).copied().ok_or_else(missing)
        };
        let frames = sprites.iter().map(frame).collect::<Result<Vec<_>, _>>()?;
        draft.clip(&name, frames, Direction::Forward, None)?;
    }
    Ok(())
}

impl File {
    fn parse(bytes: &[u8]) -> Result<Self, LoadError> {
        serde_json::from_str(sutler_runtime::text(bytes)?).map_err(|error| {
            format!("it is not the JSON of an Aseprite or TexturePacker sheet: {error}").into()
        })
    }

    /// Moves the sprites of this file, which is called `name`, to `cuts`.
    fn cut(
        &mut self,
        job: &Job<'_>,
        name: &str,
        draft: &mut Draft<'_>,
        cuts: &mut Vec<Cut>,
    ) -> Result<(), LoadError> {
        let own = self.frames.take().map(|frames| Sheet { image: self.meta.image.take(), frames });
        for Sheet { image, frames } in own.into_iter().chain(self.textures.drain(..)) {
            draft.limits.check_frames((cuts.len() + frames.0.len()) as u64)?;
            let image = image_of(name, image)?;
            let picture = images::decode_one(job, draft.limits, &format!("/{image}"))?;
            for (key, mut sprite) in frames.0 {
                let cel = sprite.cut(draft, &image, &picture)?;
                cuts.push(Cut { name: sprite.filename.take().unwrap_or(key), sprite, cel });
            }
        }
        Ok(())
    }
}

/// The name of the picture that the file called `json` says it has, or else of the PNG beside it.
fn image_of(json: &str, written: Option<String>) -> Result<String, LoadError> {
    let Some(written) = written.filter(|it| !it.is_empty()) else {
        return Ok(format!("{}.png", json.rsplit_once('.').map_or(json, |(stem, _)| stem)));
    };
    // Old versions of Aseprite write the path on the artist's disk.
    let is_absolute = written.starts_with(['/', '\\']) || written.contains(':');
    let leaf = written.rsplit(['/', '\\']).next().filter(|_| is_absolute);
    name::resolve(json, leaf.unwrap_or(&written))
        .map_err(|error| format!("its image is \"{written}\", but {error}").into())
}

impl Sprite {
    fn size(&self) -> [u32; 2] {
        self.source_size.map_or([self.frame.w, self.frame.h], |size| [size.w, size.h])
    }

    fn cut(
        &self,
        draft: &mut Draft<'_>,
        name: &str,
        sheet: &Picture,
    ) -> Result<Option<Cel>, LoadError> {
        let Box2 { x, y, w, h } = self.frame;
        let (width, height) = if self.rotated { (h, w) } else { (w, h) };
        let stored = sheet.crop(name, Rect { x, y, width, height })?;
        draft.limits.draw(stored.rect().area())?;
        let cel = if self.rotated {
            let column = |x| stored.rows().flat_map(move |row| row[x as usize]);
            draft.image(Region::new(w, &(0..h).rev().flat_map(column).collect::<Vec<_>>()))?
        } else {
            draft.image(stored)?
        };
        let at = self.sprite_source_size.map_or([0; 2], |it| [it.x.into(), it.y.into()]);
        Ok(cel.map(|cel| cel.moved(at)))
    }
}

impl Tag {
    fn add_to(&self, draft: &mut Draft<'_>) -> Result<(), LoadError> {
        let Self { name, from, to, .. } = self;
        let direction = match self.direction.as_deref() {
            None | Some("forward") => Direction::Forward,
            Some("reverse") => Direction::Reverse,
            Some("pingpong") => Direction::PingPong,
            Some("pingpong_reverse") => Direction::PingPongReverse,
            Some(other) => {
                return Err(
                    format!("its tag \"{name}\" has the unknown direction \"{other}\"").into()
                );
            }
        };
        let repeat =
            self.repeat.as_ref().map_or(Ok(0), |it| it.to_string().trim_matches('"').parse());
        let repeat =
            repeat.map_err(|_| format!("the `repeat` of its tag \"{name}\" is no count"))?;
        draft.clip(name, *from..=*to, direction, NonZeroU32::new(repeat))
    }
}

impl SliceKeys {
    fn slices(&self) -> impl Iterator<Item = Slice> {
        let area = |Box2 { x, y, w, h }| Area { x, y, width: w, height: h };
        self.keys.iter().map(move |key| Slice {
            name: self.name.as_str().into(),
            frame: key.frame,
            bounds: area(key.bounds),
            center: key.center.map(area),
            pivot: key.pivot.map(|it| [it.x, it.y]),
        })
    }
}
