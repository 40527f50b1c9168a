//! What a cook looked at, and whether it would see the same now.

use serde::{Deserialize, Serialize};
use sutler_pack::Glob;

use crate::{
    job::{Digest, digest},
    project::Project,
};

/// Something beyond its file's settings that a cook's result depends on, with what it was.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Observation {
    Name(String),
    /// The name that a lookup found.
    Lookup(String, Option<String>),
    Content(String, Digest),
    Glob(String, Digest),
    /// The cooker and settings of an emitted source.
    Recipe(String, Digest),
    /// A lookup that failed.
    Unclear(String),
    /// A file that could not be included.
    Unreadable(String),
}

impl Observation {
    /// Whether a cook of `file` would see now what an earlier one saw.
    pub(crate) fn holds(&self, project: &Project, file: &str) -> bool {
        match self {
            Self::Name(name) => name == file,
            Self::Lookup(name, found) => project.shipped_name(name).is_ok_and(|now| now == *found),
            Self::Content(name, then) => content(project, name) == Some(*then),
            Self::Glob(pattern, then) => {
                let names = Glob::new(pattern).ok().and_then(|glob| project.picked(&glob).ok());
                names.is_some_and(|names| digest(names.join("\0")) == *then)
            }
            Self::Recipe(name, then) => project.treatment_digest(name) == *then,
            Self::Unclear(name) => project.shipped_name(name).is_err(),
            Self::Unreadable(name) => content(project, name).is_none(),
        }
    }
}

fn content(project: &Project, wanted: &str) -> Option<Digest> {
    let file = project.open(&project.includable_name(wanted).ok()?).ok()?;
    Some(*blake3::Hasher::new().update_reader(file.reader).ok()?.finalize().as_bytes())
}
