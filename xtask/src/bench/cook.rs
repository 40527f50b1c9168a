//! Cooks packs with the `sutler` binary, as inputs and as trials.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::input::Input;
use super::make::{kept, make, remove, write_if_changed};
use super::program::{CHORES, CLI};
use super::trial::{PageCache::Warm, Sample, Trial};
use crate::process::output;

pub(super) const RAW_RULES: &str = "[[rule]]\nmatch = \"**\"\nraw = true\n";

#[derive(Clone, Copy, Debug)]
pub(super) enum Settings {
    Default,
    Small,
    Raw,
    /// Raw, and marked to be mapped.
    Fixed,
}

/// The pack of a folder, cooked again whenever the `sutler` binary has changed.
pub(super) fn pack(folder: &Input, settings: Settings) -> Input {
    let label = format!("{}-{settings:?}.pack", folder.label).to_lowercase();
    let folder = folder.clone();
    Input::new(&label, &folder.names.clone(), move |pack| {
        let source = folder.ready()?;
        let cook = || output(&mut cook_with(settings, source, pack)?).map(drop);
        make(pack, &[&CLI.built()?, &folder.names.file, source], cook)
    })
}

/// Cooks with default settings and an empty cache, which it has to fill.
pub(super) fn first(folder: &Input) -> Trial {
    let folder = folder.clone();
    Trial::new("sutler cook", &format!("first {}", folder.label), move |_| {
        let scratch = kept("first-cook");
        remove(&scratch)?;
        fs::create_dir_all(&scratch)?;
        let mut command = cook(folder.ready_in(Warm)?, &scratch.join("game.pack"))?;
        let sample = Sample::time(command.arg("--cache").arg(scratch.join("cache")))?;
        remove(&scratch)?;
        Ok(sample)
    })
    .slow()
}

/// Cooks over the folder's last pack, after changing a pixel of the PNG `edited` if there is one.
pub(super) fn again(folder: &Input, edited: Option<String>) -> Trial {
    let (folder, pack) = (folder.clone(), pack(folder, Settings::Default));
    Trial::new("sutler cook", &format!("again {}", folder.label), move |_| {
        let (pack, source) = (pack.ready_in(Warm)?, folder.ready_in(Warm)?);
        if let Some(name) = &edited {
            output(&mut folder.names.job(CHORES, "repaint", &source.join(name))?)?;
        }
        Sample::time(&mut cook_with(Settings::Default, source, pack)?)
    })
}

fn cook(source: &Path, pack: &Path) -> Result<Command> {
    let mut command = Command::new(CLI.built()?);
    command.arg("cook").arg(source).arg("-o").arg(pack);
    Ok(command)
}

fn cook_with(settings: Settings, source: &Path, pack: &Path) -> Result<Command> {
    let mut command = cook(source, pack)?;
    match settings {
        Settings::Default => command.arg("--cache").arg(cache("default.cache")?),
        Settings::Small => command.args(["--small", "--cache"]).arg(cache("small.cache")?),
        Settings::Raw => command.args(["--raw", "--no-cache"]),
        Settings::Fixed => {
            let config = kept("fixed.toml");
            write_if_changed(&config, &format!("{RAW_RULES}fixed = true\n"))?;
            command.args(["--no-cache", "--config"]).arg(config)
        }
    };
    Ok(command)
}

/// A cache that copies of one game share. A new binary empties it: a cooker under development can
/// change without a new version.
fn cache(name: &str) -> Result<PathBuf> {
    let cache = kept(name);
    make(&cache, &[&CLI.built()?], || Ok(fs::create_dir(&cache)?))?;
    Ok(cache)
}
