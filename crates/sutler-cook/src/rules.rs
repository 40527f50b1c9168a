//! Reads `sutler.toml`, and says what its rules add up to for a file.

use std::collections::BTreeMap;

use serde::{Deserialize, de::DeserializeOwned};
use sutler_pack::Glob;
use sutler_runtime::LoadError;
use toml::{Spanned, Value};

use crate::{
    Cookers,
    cooker::AnyCooker,
    references::{self, Finder},
};

/// The name of the config, in the root.
pub(crate) const CONFIG: &str = "sutler.toml";

/// The keys that every rule has. Cookers add their own.
pub(crate) const KEYS: [&str; 8] =
    ["match", "skip", "raw", "fixed", "keep_source", "kind", "segment", "names"];

/// A table whose keys know where they were written.
pub(crate) type Table = BTreeMap<Spanned<String>, Value>;

#[derive(Default)]
pub(crate) struct Rules {
    rules: Vec<Rule>,
    pub(crate) text: String,
}

pub(crate) struct Rule {
    pub(crate) line: usize,
    pub(crate) globs: Vec<Glob>,
    common: Common,
    /// The cookers' settings, each with its line.
    own: BTreeMap<String, (usize, Value)>,
}

#[derive(Deserialize)]
struct Common {
    #[serde(rename = "match")]
    patterns: Patterns,
    skip: Option<bool>,
    raw: Option<bool>,
    fixed: Option<bool>,
    keep_source: Option<bool>,
    kind: Option<String>,
    segment: Option<String>,
    #[serde(default)]
    names: Vec<Finder>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a glob or a list of globs")]
enum Patterns {
    One(String),
    Many(Vec<String>),
}

#[derive(Deserialize)]
struct File<R> {
    #[serde(default = "Vec::new")]
    rule: Vec<R>,
}

#[derive(Deserialize)]
struct Finders {
    #[serde(default)]
    names: Vec<Table>,
}

/// Reads TOML. A Windows path between double quotes is no TOML, so the error says how to write one.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, LoadError> {
    toml::from_str(text).map_err(|error| {
        let advice = if error.message().contains("escape") {
            "write paths with `/`, or between 'single quotes'"
        } else {
            ""
        };
        format!("{error}{advice}").trim_end().into()
    })
}

fn line_of<T>(text: &str, at: &Spanned<T>) -> usize {
    1 + text[..at.span().start].matches('\n').count()
}

/// Fails, with its line in `text` and the nearest known key, unless `key` is known.
pub fn check_key<'a>(
    text: &str,
    key: &Spanned<String>,
    known: impl IntoIterator<Item = &'a str>,
) -> Result<(), LoadError> {
    let likeness = |known: &&str| {
        (
            *known == key.get_ref(),
            (strsim::jaro_winkler(&key.get_ref().to_lowercase(), known) * 1e6) as u32,
        )
    };
    match known.into_iter().max_by_key(likeness) {
        Some(nearest) if nearest != key.get_ref() => Err(format!(
            "line {}: unknown key `{key}`; the nearest known key is `{nearest}`",
            line_of(text, key)
        )
        .into()),
        _ => Ok(()),
    }
}

impl Rules {
    pub(crate) fn parse(text: &str, cookers: &Cookers) -> Result<Self, LoadError> {
        parse::<Table>(text)?.keys().try_for_each(|key| check_key(text, key, ["rule"]))?;
        let tables = parse::<File<Spanned<Table>>>(text)?.rule;
        for key in tables.iter().flat_map(|table| table.get_ref().keys()) {
            check_key(
                text,
                key,
                KEYS.into_iter().chain(cookers.iter().flat_map(|cooker| cooker.settings).copied()),
            )?;
        }
        for key in parse::<File<Finders>>(text)?
            .rule
            .iter()
            .flat_map(|rule| &rule.names)
            .flat_map(Table::keys)
        {
            check_key(text, key, references::KEYS)?;
        }

        let rule = |(table, common): (Spanned<Table>, Common)| {
            let line = line_of(text, &table);
            let patterns = match &common.patterns {
                Patterns::One(pattern) => std::slice::from_ref(pattern),
                Patterns::Many(patterns) => patterns,
            };
            let globs = patterns.iter().map(|pattern| Glob::new(pattern)).collect::<Result<_, _>>();
            if let Some(kind) = common.kind.as_ref().filter(|kind| cookers.of_kind(kind).is_none())
            {
                let known: Vec<_> = cookers.iter().map(|cooker| cooker.kind).collect();
                return Err(format!(
                    "line {line}: no cooker makes the kind \"{kind}\"; there are {known:?}"
                ));
            }
            let own = table
                .into_inner()
                .into_iter()
                .filter(|(key, _)| !KEYS.contains(&key.get_ref().as_str()));
            let own = own
                .map(|(key, value)| (key.get_ref().clone(), (line_of(text, &key), value)))
                .collect();
            Ok(Rule {
                line,
                globs: globs.map_err(|error| format!("line {line}: {error}"))?,
                common,
                own,
            })
        };
        let rules = tables
            .into_iter()
            .zip(parse::<File<Common>>(text)?.rule)
            .map(rule)
            .collect::<Result<_, _>>()?;
        Ok(Self { rules, text: text.into() })
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter()
    }

    /// Whether a rule might bring back something inside the folder, whose name ends in `/`.
    pub(crate) fn may_unskip_under(&self, folder: &str) -> bool {
        let unskipping = self.iter().filter(|rule| rule.common.skip == Some(false));
        unskipping.flat_map(|rule| &rule.globs).any(|glob| glob.may_match_under(folder))
    }

    pub(crate) fn settings<'a>(&'a self, name: &str) -> Settings<'a> {
        Settings(self.iter().filter(|rule| rule.matches(name)).collect())
    }
}

impl Rule {
    pub(crate) fn matches(&self, name: &str) -> bool {
        self.globs.iter().any(|glob| glob.matches(name))
    }
}

/// The rules that match one name. For each key, the last that has it wins.
pub(crate) struct Settings<'a>(Vec<&'a Rule>);

impl<'a> Settings<'a> {
    fn last<T>(&self, get: impl Fn(&'a Rule) -> Option<T>) -> Option<T> {
        self.0.iter().rev().find_map(|rule| get(rule))
    }

    /// A `false` after a `true` only cancels it, and does not bring back what is left out by default.
    pub(crate) fn skip(&self) -> Option<bool> {
        let skips = self.0.iter().filter_map(|rule| rule.common.skip);
        skips.fold(None, |before, skip| (skip || before != Some(true)).then_some(skip))
    }

    pub(crate) fn fixed(&self) -> bool {
        self.last(|rule| rule.common.fixed).unwrap_or(false)
    }

    pub(crate) fn keep_source(&self) -> bool {
        self.last(|rule| rule.common.keep_source).unwrap_or(false)
    }

    pub(crate) fn segment(&self) -> Option<&'a str> {
        self.last(|rule| rule.common.segment.as_deref())
    }

    /// Those of all the rules.
    pub(crate) fn finders(&self) -> impl Iterator<Item = &'a Finder> {
        self.0.iter().flat_map(|rule| &rule.common.names)
    }

    /// The cooker of the file called `name`, unless it is stored as it is.
    pub(crate) fn cooker<'c>(&self, name: &str, cookers: &'c Cookers) -> Option<&'c AnyCooker> {
        let raw = self.last(|rule| rule.common.raw.or(rule.common.kind.as_ref().map(|_| false)));
        match self.last(|rule| rule.common.kind.as_ref()) {
            _ if raw == Some(true) => None,
            Some(kind) => cookers.of_kind(kind),
            None => cookers.claiming(name),
        }
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, LoadError> {
        let read = |(line, value): &(usize, Value)| {
            let wrong = |error: toml::de::Error| {
                format!("{CONFIG}, line {line}: `{key}`: {}", error.message()).into()
            };
            value.clone().try_into().map_err(wrong)
        };
        self.last(|rule| rule.own.get(key)).map(read).transpose()
    }

    /// Text that changes whenever a setting does that could change the cook's result.
    pub(crate) fn fingerprint(&self) -> String {
        let own: BTreeMap<_, _> = self
            .0
            .iter()
            .flat_map(|rule| &rule.own)
            .map(|(key, (_, value))| (key, value))
            .collect();
        format!("{:?}", (self.fixed(), self.keep_source(), own, self.finders().collect::<Vec<_>>()))
    }
}
