//! Fetches real games from Debian into a cache outside the repository.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::process::output;

pub(crate) struct Game {
    pub(crate) name: &'static str,
    package: &'static str,
    assets: &'static str,
}

pub(crate) const WESNOTH: Game =
    Game { name: "wesnoth", package: "wesnoth-1.16-data", assets: "usr/share/games/wesnoth/1.16" };

pub(crate) const SUPERTUXKART: Game = Game {
    name: "supertuxkart",
    package: "supertuxkart-data",
    assets: "usr/share/games/supertuxkart/data",
};

pub(crate) fn run() -> Result<()> {
    for game in [WESNOTH, SUPERTUXKART] {
        println!("{}", game.fetch()?.display());
    }
    Ok(())
}

impl Game {
    /// The folder of the game's assets, downloaded if it is not in the cache.
    pub(crate) fn fetch(&self) -> Result<PathBuf> {
        let package = self.package;
        let extracted = cache()?.join(package);
        if !extracted.is_dir() {
            eprintln!("downloading {package}");
            download(package, &extracted).with_context(|| {
                format!(
                    "cannot fetch {package}: on Debian 12, run `apt-get update` and try again; \
                     elsewhere, extract that Debian package into {}",
                    extracted.display()
                )
            })?;
        }
        Ok(extracted.join(self.assets))
    }
}

fn cache() -> Result<PathBuf> {
    let cache = env::var_os("SUTLER_GAMES")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cache/sutler-dev/games")))
        .context("there is no home folder; set SUTLER_GAMES")?;
    Ok(std::path::absolute(cache)?)
}

/// Extracts beside the target and then renames, so an interrupted download never looks whole.
fn download(package: &str, target: &Path) -> Result<()> {
    let staging = target.with_added_extension("partial");
    if staging.exists() {
        fs::remove_dir_all(&staging)?;
    }
    fs::create_dir_all(&staging)?;
    output(Command::new("apt-get").args(["download", package]).current_dir(&staging))?;
    let archive = fs::read_dir(&staging)?.next().context("apt-get wrote no file")??.path();
    let extracted = staging.join("extracted");
    output(Command::new("dpkg").arg("-x").args([&archive, &extracted]))?;
    fs::rename(extracted, target)?;
    Ok(fs::remove_dir_all(staging)?)
}
