//! Cooks `*.level.toml` into an entry that needs the level's members.

use serde::Deserialize;
use sutler_pack::{Glob, Kind, name};
use sutler_runtime::LoadError;

use crate::{Cooked, Cooker, Job, rules};

pub(crate) struct LevelCooker;

#[derive(Deserialize)]
struct LevelFile {
    /// Names, folders, globs and other levels.
    assets: Vec<String>,
}

impl Cooker for LevelCooker {
    const KIND: Kind = Kind::LEVEL;
    const EXTENSIONS: &[&str] = &["level.toml"];

    fn cook(&self, job: &Job<'_>) -> Result<Cooked, LoadError> {
        let text = job.text()?;
        let keys: rules::Table = rules::parse(text)?;
        keys.keys().try_for_each(|key| rules::check_key(text, key, ["assets"]))?;
        let mut members = Vec::new();
        for member in rules::parse::<LevelFile>(text)?.assets {
            members.extend(expand(job, member)?);
        }
        Ok(Cooked::new().needs(members))
    }

    fn estimate(&self, _: &[u8], _: u64) -> u64 {
        0
    }
}

fn expand(job: &Job<'_>, member: String) -> Result<Vec<String>, LoadError> {
    // `.` and `/` are folders that have no name.
    let is_folder = member.ends_with(['/', '\\', '.']);
    if let Some(file) = if is_folder { None } else { job.find(&member)? } {
        return Ok(vec![file]);
    }
    let mut picked = if is_folder { Vec::new() } else { job.glob(&member)? };
    if picked.is_empty() {
        picked = job.glob(&format!("{member}/**"))?;
    }
    // Otherwise `**` would have every level need all the others.
    let is_level = |name: &str| name::has_extension(name, LevelCooker::EXTENSIONS[0]);
    picked.retain(|name| !is_level(name) || is_level(&member));
    picked.retain(|name| name[1..] != job.name());
    match picked.is_empty() {
        true if Glob::is_pattern(&member) || is_folder => {
            Err(format!("\"{member}\" picks no file").into())
        }
        // A part of a file, or a mistake that is reported as any missing need is.
        true => Ok(vec![member]),
        false => Ok(picked),
    }
}
