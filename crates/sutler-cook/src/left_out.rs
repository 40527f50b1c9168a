//! What does not ship unless a rule says so.

use std::fmt;

use sutler_pack::name;
use sutler_sources::{FileInfo, Oddity};

use crate::rules::CONFIG;

/// Why a file is not among the resources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum LeftOut {
    /// A rule says `skip = true`.
    Skipped,
    /// Its name, or a folder's, starts with a dot.
    Hidden,
    /// An editor or a file manager left it behind.
    Litter,
    /// It is a paint or modelling program's working file.
    ArtSource,
    /// It is `sutler.toml`.
    Config,
    /// It is the pack that is being written, or the cache.
    Output,
    /// It is a link to nothing, or to a folder that it is in.
    DanglingLink,
    /// It is reached through a link that leaves the root.
    Outside,
    /// It is a device, a pipe or a socket.
    Special,
    /// It is a symbolic link in an archive.
    ArchivedLink,
}

impl LeftOut {
    /// Why `file` is left out, given what the rules say of skipping it.
    pub(crate) fn of(file: &FileInfo, skip: Option<bool>) -> Option<Self> {
        let path = file.name.trim_end_matches('/');
        let leaf = name::fold(path.rsplit('/').next().unwrap_or(path));
        let extension = leaf.rsplit_once('.').map_or("", |(_, extension)| extension);
        let is_litter = matches!(&*leaf, "thumbs.db" | "ehthumbs.db" | "desktop.ini")
            || matches!(extension, "swp" | "swo" | "bak" | "tmp" | "orig" | "rej")
            || leaf.ends_with('~')
            || leaf.starts_with("~$")
            || leaf.len() > 1 && leaf.starts_with('#') && leaf.ends_with('#');
        let is_art = matches!(
            extension.trim_end_matches(|c: char| c.is_ascii_digit()),
            "psd" | "psb" | "xcf" | "kra" | "blend"
        );
        let is_file = !file.name.ends_with('/');
        match (file.oddity, skip) {
            (Some(Oddity::DanglingLink), _) => Some(Self::DanglingLink),
            (Some(Oddity::Special), _) => Some(Self::Special),
            (Some(Oddity::ArchivedLink), _) => Some(Self::ArchivedLink),
            (_, Some(skip)) => skip.then_some(Self::Skipped),
            (Some(Oddity::Outside), _) => Some(Self::Outside),
            _ if path.starts_with('.') || path.contains("/.") => Some(Self::Hidden),
            _ if is_file && is_litter
                || path.contains('X') && path.split('/').any(|step| step == "__MACOSX") =>
            {
                Some(Self::Litter)
            }
            _ if is_file && is_art => Some(Self::ArtSource),
            _ => file.name.eq_ignore_ascii_case(CONFIG).then_some(Self::Config),
        }
    }

    /// Why a cooker may not read `file`, which is left out for this reason, if it may not.
    pub(crate) fn bars_including(self, file: &FileInfo) -> Option<Self> {
        // Skipping a file must not make it readable where it would otherwise be hidden or outside.
        let why = if self == Self::Skipped { Self::of(file, None)? } else { self };
        (why != Self::ArtSource).then_some(why)
    }

    /// Whether `skip = false` brings such a file back.
    pub(crate) fn can_ship(self) -> bool {
        !matches!(self, Self::Output | Self::DanglingLink | Self::Special | Self::ArchivedLink)
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Skipped => "skipped by a rule",
            Self::Hidden => "hidden",
            Self::Litter => "editor litter",
            Self::ArtSource => "an art source",
            Self::Config => "the config",
            Self::Output => "the cook's own output",
            Self::DanglingLink => "a link that dangles or loops",
            Self::Outside => "behind a link that leaves the root",
            Self::Special => "not a regular file",
            Self::ArchivedLink => "a symbolic link in an archive",
        })
    }
}
