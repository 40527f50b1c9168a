//! The cookers, which pick an importer by a file's content.

mod anim_file;
#[cfg(feature = "png")]
mod apng;
#[cfg(feature = "aseprite")]
mod aseprite;
mod atlas;
mod draft;
#[cfg(any(feature = "png", feature = "gif"))]
mod film;
#[cfg(feature = "gif")]
mod gif;
mod images;
mod json;
mod limits;
mod natural;
mod sheets;
mod timing;
mod written;

use sutler_cook::{Cooked, Cooker, Job};
use sutler_pack::{Kind, name};
use sutler_runtime::{LoadError, Resource};
use sutler_texture::{EncodedImage, TextureCooker};

use crate::Animation;

/// Cooks `*.anim.toml`, GIF and Aseprite files into [`Animation`]s, and the JSON sheets that a rule
/// gives it with `kind = "animation"`.
#[derive(Clone, Copy, Debug, Default)]
pub struct AnimationCooker;

impl Cooker for AnimationCooker {
    const KIND: Kind = Animation::KIND;
    const EXTENSIONS: &[&str] = &["anim.toml", "gif", "aseprite", "ase"];
    const VERSION: u32 = 2;
    const SETTINGS: &[&str] = &[
        "atlas",
        "fps",
        "show_layers",
        "hide_layers",
        "max_pixels",
        "max_frames",
        "max_total_pixels",
    ];

    fn cook(&self, job: &Job<'_>) -> Result<Cooked, LoadError> {
        let is = |extension| name::has_extension(&job.name(), extension);
        match job.bytes() {
            _ if is("toml") => anim_file::cook(job),
            #[cfg(feature = "gif")]
            [b'G', b'I', b'F', b'8', ..] => gif::cook(job),
            #[cfg(not(feature = "gif"))]
            [b'G', b'I', b'F', b'8', ..] => Err(lacks("a GIF", "gif")),
            #[cfg(feature = "aseprite")]
            [_, _, _, _, 0xE0, 0xA5, ..] => aseprite::cook(job),
            #[cfg(not(feature = "aseprite"))]
            [_, _, _, _, 0xE0, 0xA5, ..] => Err(lacks("an Aseprite file", "aseprite")),
            #[cfg(feature = "png")]
            file if EncodedImage::is_animated(file) => apng::cook(job),
            _ if !Self::EXTENSIONS.iter().any(|extension| is(extension)) => json::cook(job),
            file => {
                let what = match file {
                    [] => "it is empty",
                    [0x89, b'P', b'N', b'G', ..] => "it is a PNG under another extension",
                    [0xFF, 0xD8, ..] => "it is a JPEG under another extension",
                    _ if file.starts_with(b"*3DSMAX") => "it is a 3ds Max scene",
                    _ if file.starts_with(b"ASEF") => "it is a file of Adobe's swatches",
                    _ if file.starts_with(b"version https://git-lfs") => "it is a Git LFS pointer",
                    _ => "it is not a GIF or an Aseprite file",
                };
                Err(format!("{what}; a rule with `raw = true` stores it as bytes").into())
            }
        }
    }

    /// Only the table is the entry's own.
    fn estimate(&self, _: &[u8], file_len: u64) -> u64 {
        file_len.min(16 << 10) + (4 << 10)
    }
}

/// The [`TextureCooker`], and in its place: it also makes an animated PNG loadable as an [`Animation`].
#[derive(Clone, Copy, Debug, Default)]
pub struct ImageCooker;

impl Cooker for ImageCooker {
    const KIND: Kind = TextureCooker::KIND;
    const EXTENSIONS: &[&str] = TextureCooker::EXTENSIONS;
    const VERSION: u32 = AnimationCooker::VERSION << 16 | TextureCooker::VERSION;
    const SETTINGS: &[&str] = TextureCooker::SETTINGS;
    const VARIANTS: &[&str] = TextureCooker::VARIANTS;
    const QUICK: bool = TextureCooker::QUICK;

    fn cook(&self, job: &Job<'_>) -> Result<Cooked, LoadError> {
        if cfg!(feature = "png")
            && job.variant().is_none()
            && EncodedImage::is_animated(job.bytes())
        {
            AnimationCooker.cook(job)
        } else {
            TextureCooker.cook(job)
        }
    }

    fn estimate(&self, head: &[u8], file_len: u64) -> u64 {
        if EncodedImage::is_animated(head) {
            AnimationCooker.estimate(head, file_len)
        } else {
            TextureCooker.estimate(head, file_len)
        }
    }
}

#[cfg(not(all(feature = "gif", feature = "aseprite")))]
fn lacks(what: &str, feature: &str) -> LoadError {
    format!("it is {what}, and this build of Sutler lacks the `{feature}` feature").into()
}
