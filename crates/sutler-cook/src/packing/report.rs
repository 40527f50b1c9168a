//! What a cook tells its caller.

use std::{collections::BTreeMap, error, fmt, time::Duration};

use serde::{Deserialize, Serialize};
use sutler_runtime::Error;

use crate::{
    LeftOut,
    project::{Project, Survey},
};

/// What a cook did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CookReport {
    /// The files that ship.
    pub files: Tally,
    /// How many of them were cooked.
    pub cooked: u64,
    /// How many came from the cache.
    pub cached: u64,
    /// Nothing had changed, so the pack was not written again.
    pub up_to_date: bool,
    /// How long the cook took.
    pub time: Duration,
    /// How many entries the pack has.
    pub entries: u64,
    /// The size of the pack, with its segments.
    pub pack_bytes: u64,
    /// What storing equal blocks once has saved.
    pub shared_bytes: u64,
    /// The files that were stored as plain bytes, by extension in lower case.
    pub plain: BTreeMap<String, Tally>,
    /// What was left out, by reason and extension. A folder that was not searched has the extension `/`.
    pub left_out: BTreeMap<(LeftOut, String), Tally>,
    /// The files that the pack was written without, under [`Cook::keep_going`](crate::Cook::keep_going).
    pub broken: Vec<Error>,
    /// What deserves a look, and did not harm the pack.
    pub warnings: Vec<String>,
}

/// Some files and their size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// How many there are.
    pub count: u64,
    /// Their lengths, summed.
    pub bytes: u64,
}

impl Tally {
    fn add(&mut self, bytes: u64) {
        self.count += 1;
        self.bytes += bytes;
    }
}

/// The part of a report that only writing the pack can tell.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Totals {
    pub(super) entries: u64,
    pub(super) pack_bytes: u64,
    pub(super) shared_bytes: u64,
}

impl CookReport {
    pub(super) fn sum_up(&mut self, project: &Project, survey: &Survey) {
        let extension = |name: &str| match name.rsplit('/').next().unwrap_or(name) {
            "" => "/".into(),
            leaf => leaf.rsplit_once('.').map_or("", |(_, extension)| extension).to_lowercase(),
        };
        for file in &survey.shipped {
            self.files.add(file.size);
            if project.treatment(&file.name).1.is_none() {
                self.plain.entry(extension(&file.name)).or_default().add(file.size);
            }
        }
        for (file, why) in &survey.left_out {
            self.left_out.entry((*why, extension(&file.name))).or_default().add(file.size);
        }
        let names = || survey.shipped.iter().chain(survey.left_out.iter().map(|(file, _)| file));
        for rule in project.rules.iter() {
            let is_idle = |glob: &&sutler_pack::Glob| {
                !glob.as_str().contains('#') && !names().any(|file| glob.matches(&file.name))
            };
            for glob in rule.globs.iter().filter(is_idle).map(|glob| glob.as_str()) {
                let advice = if glob.contains('/') {
                    String::new()
                } else {
                    format!("; \"**/{glob}\" would look in every folder")
                };
                self.warnings.push(format!(
                    "\"{glob}\", in the rule at line {}, matches no file{advice}",
                    rule.line
                ));
            }
        }
    }

    pub(super) fn with_totals(self, Totals { entries, pack_bytes, shared_bytes }: Totals) -> Self {
        Self { entries, pack_bytes, shared_bytes, ..self }
    }
}

/// Why no pack was written.
#[derive(Clone)]
#[non_exhaustive]
pub struct CookError {
    /// One for each broken file, sorted by name, or the one that stopped the cook.
    pub errors: Vec<Error>,
}

impl From<Error> for CookError {
    fn from(error: Error) -> Self {
        Self { errors: vec![error] }
    }
}

impl fmt::Display for CookError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.errors.iter().map(Error::to_string).collect::<Vec<_>>().join("\n"))
    }
}

impl fmt::Debug for CookError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl error::Error for CookError {}

/// How far a cook has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CookProgress {
    /// What it is doing.
    pub stage: Stage,
    /// How many bytes of the stage are done.
    pub done: u64,
    /// How many it has.
    pub total: u64,
}

/// The stages of a cook, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Cooking files, or finding them in the cache.
    Cooking,
    /// Writing the pack.
    Writing,
}
