//! Finds names in a game's own text formats, by the patterns that rules give.

use std::collections::BTreeSet;

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;
use sutler_runtime::{ErrorKind, LoadError};

use crate::{Cooked, job::Bench, observation::Observation};

/// One `[[rule.names]]` table.
#[derive(Debug, Deserialize)]
pub(crate) struct Finder {
    /// Its first group that matched is the name, or else the whole match.
    #[serde(deserialize_with = "regex")]
    pattern: Regex,
    /// Where to look, in order, written as references are.
    #[serde(default = "own_folder")]
    folders: Vec<String>,
    /// What to add to a name that is not there as it is.
    #[serde(default)]
    suffixes: Vec<String>,
    /// The names are needs, and not only referred to.
    #[serde(default)]
    needs: bool,
    /// A name that is nowhere is passed over, and not an error.
    #[serde(default)]
    optional: bool,
}

pub(crate) const KEYS: [&str; 5] = ["pattern", "folders", "suffixes", "needs", "optional"];

fn own_folder() -> Vec<String> {
    vec![".".into()]
}

fn regex<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Regex, D::Error> {
    let pattern = String::deserialize(deserializer)?;
    RegexBuilder::new(&pattern)
        .multi_line(true)
        .crlf(true)
        .build()
        .map_err(serde::de::Error::custom)
}

impl Finder {
    /// Adds the names that are in `text` to `cooked`.
    pub(crate) fn add_to(
        &self,
        cooked: &mut Cooked,
        text: &[u8],
        bench: &Bench<'_>,
    ) -> Result<(), LoadError> {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let mut seen = BTreeSet::new();
        for groups in self.pattern.captures_iter(text) {
            let hit = groups.iter().skip(1).flatten().next().unwrap_or(groups.get_match());
            let written = String::from_utf8_lossy(hit.as_bytes().trim_ascii());
            if written.is_empty() || !seen.insert(written.clone()) {
                continue;
            }
            match self.search(&written, bench)? {
                // A file that mentions its own name does not need itself.
                Some(name) if name == bench.file => {}
                Some(name) => if self.needs { &mut cooked.needs } else { &mut cooked.refers }
                    .push(format!("/{name}")),
                None if self.optional => {}
                None => {
                    let line =
                        1 + text[..hit.start()].iter().filter(|byte| **byte == b'\n').count();
                    let text = format!(
                        "line {line} names \"{written}\", which is in none of {:?}",
                        self.folders
                    );
                    return Err(LoadError::new(ErrorKind::Invalid, text));
                }
            }
        }
        Ok(())
    }

    fn search(&self, written: &str, bench: &Bench<'_>) -> Result<Option<String>, LoadError> {
        bench.observe(|| Observation::Name(bench.file.into()));
        let folders =
            if written.starts_with(['/', '\\']) { &[String::new()] } else { &self.folders[..] };
        for folder in folders {
            for suffix in [""].into_iter().chain(self.suffixes.iter().map(String::as_str)) {
                // What leaves the root from one folder may be inside it from the next.
                if let Ok(name) = bench.resolve(&format!("{folder}/{written}{suffix}"))
                    && let Some(found) = bench.find(&name)?
                {
                    return Ok(Some(found));
                }
            }
        }
        Ok(None)
    }
}
