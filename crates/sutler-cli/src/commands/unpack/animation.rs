//! Turns an animation back into files that other programs open, and that cook to the same frames.

use std::{io, num::NonZeroU32, time::Duration};

use sutler::{
    Animation, Area, Clip, Direction, Error, ErrorKind, Frame, Handle, ImageFile, Input, Kind,
    LoadError, Resource, Slice, Texture, name,
};
use toml::Value;

use super::{Unpacker, cannot_write};

/// The file of a texture's entry, unless the entry is of an animated PNG.
pub(super) struct Still(Option<ImageFile>);

impl Resource for Still {
    const KIND: Kind = Texture::KIND;

    fn load(input: Input<'_>) -> Result<Self, LoadError> {
        (!input.header().is_empty()).then(|| ImageFile::load(input)).transpose().map(Self)
    }
}

impl Unpacker {
    /// Writes a texture, with its animation if it has one.
    pub(super) fn write_image(&self, name: &str, still: &Handle<Still>) -> Result<u64, Error> {
        if let Still(Some(file)) = &*still.wait()? {
            return self.write(name, file);
        }
        match self.assets.load::<Animation>(name).wait() {
            // Its animation is damaged, so it is only a picture.
            Err(error) if error.kind() == ErrorKind::Invalid => {
                self.write(name, &self.assets.load::<ImageFile>(name).wait()?)
            }
            loaded => {
                let animation = loaded?;
                let written = self.destination.write(name, |file| write_apng(&animation, file));
                written.map_err(|error| cannot_write(name, error))
            }
        }
    }

    /// Writes a `*.anim.toml` and its sheets, but for those that are whole files and so are unpacked anyway.
    pub(super) fn write_animation(&self, name: &str) -> Result<u64, Error> {
        let animation = &*self.assets.load::<Animation>(name).wait()?;
        let (mut references, mut len) = (Vec::new(), 0);
        for (at, sheet) in animation.sheets().iter().map(|it| it.texture.name()).enumerate() {
            references.push(if sheet.contains('#') {
                let copy = format!("{name}.sheets/{at}.png");
                len += self.write(&copy, &self.assets.load::<ImageFile>(sheet).wait()?)?;
                format!("/{copy}")
            } else {
                format!("/{sheet}")
            });
        }
        let end = if name::has_extension(name, "anim.toml") { "" } else { ".anim.toml" };
        Ok(len + self.write(&[name, end].concat(), anim_file(animation, &references).as_bytes())?)
    }
}

/// A `*.anim.toml` whose images are in `sheets`, which has a reference for each of the animation's.
fn anim_file(animation: &Animation, sheets: &[String]) -> String {
    let [whole, clips @ ..] = animation.clips() else { return String::new() };
    let mut text =
        format!("size = [{}, {}]\n", animation.width(), animation.height()) + &mode(whole);
    text.extend(animation.frames().iter().map(|it| frame(animation, it, sheets)));
    text.extend(clips.iter().map(|clip| {
        let (name, mode) = (Value::from(&*clip.name), mode(clip));
        format!("\n[[clips]]\nname = {name}\nframes = {:?}\n{mode}", clip.frames)
    }));
    text.extend(animation.slices().iter().map(slice));
    text
}

fn frame(animation: &Animation, frame: &Frame, sheets: &[String]) -> String {
    let images = frame.images.iter().map(|image| {
        let (file, sheet) = (Value::from(&*sheets[image.sheet]), &animation.sheets()[image.sheet]);
        let rect = [image.rect.x, image.rect.y, image.rect.width, image.rect.height];
        let is_whole = rect == [0, 0, sheet.width, sheet.height];
        let rect = if is_whole { String::new() } else { format!(", rect = {rect:?}") };
        format!("{{ file = {file}, at = {:?}{rect} }}", image.offset)
    });
    let (images, millis) =
        (images.collect::<Vec<_>>().join(", "), frame.duration.as_nanos() as f64 / 1e6);
    format!("\n[[frames]]\nimages = [{images}]\nms = {millis}\npivot = {:?}\n", frame.pivot)
}

fn mode(clip: &Clip) -> String {
    let mode = match clip.direction {
        Direction::Forward => "loop",
        Direction::Reverse => "reverse",
        Direction::PingPong => "ping-pong",
        Direction::PingPongReverse => "ping-pong-reverse",
    };
    let repeat = clip.passes.map(|passes| format!("repeat = {passes}\n"));
    format!("mode = \"{mode}\"\n{}", repeat.unwrap_or_default())
}

fn slice(Slice { name, frame, bounds, center, pivot, .. }: &Slice) -> String {
    let area = |Area { x, y, width, height }| format!("[{x}, {y}, {width}, {height}]");
    let (name, rect) = (Value::from(&**name), area(*bounds));
    let mut text = format!("\n[[slices]]\nname = {name}\nframe = {frame}\nrect = {rect}\n");
    text.extend(center.map(|center| format!("center = {}\n", area(center))));
    text.extend(pivot.map(|pivot| format!("pivot = {pivot:?}\n")));
    text
}

/// Writes an animated PNG of whole frames, of which one at a time is in memory.
fn write_apng(animation: &Animation, file: impl io::Write) -> io::Result<()> {
    let mut encoder =
        png::Encoder::new(io::BufWriter::new(file), animation.width(), animation.height());
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    let plays = animation.clips()[0].passes.map_or(0, NonZeroU32::get);
    encoder.set_animated(animation.frames().len() as u32, plays)?;
    let mut writer = encoder.write_header()?;
    let (mut canvas, len) =
        (Vec::new(), (animation.width() as usize).saturating_mul(animation.height() as usize));
    canvas.try_reserve_exact(len.saturating_mul(4))?;
    canvas.resize(len * 4, 0);
    for frame in animation.frames() {
        let sheet = |at: usize| animation.sheets()[at].texture.load();
        let held = frame.images.iter().map(|image| sheet(image.sheet).wait());
        let _held = held.collect::<Result<Vec<_>, _>>().map_err(io::Error::other)?;
        let composed = animation.compose(frame, |at| sheet(at).get(), &mut canvas);
        composed.map_err(|error| io::Error::other(error.to_string()))?;
        let (numerator, denominator) = fraction(frame.duration);
        writer.set_frame_delay(numerator, denominator)?;
        writer.write_image_data(&canvas)?;
    }
    Ok(writer.finish()?)
}

/// The seconds as the fraction that an animated PNG had them from.
fn fraction(duration: Duration) -> (u16, u16) {
    let exactly = |denominator: u16| {
        let numerator = (duration.as_secs_f64() * f64::from(denominator)).round() as u16;
        let is_exact = Duration::from_secs(numerator.into()) / denominator.into() == duration;
        is_exact.then_some((numerator, denominator))
    };
    (1..=u16::MAX)
        .find_map(exactly)
        .unwrap_or((duration.as_secs_f64().mul_add(1e3, 0.5) as u16, 1000))
}
