//! A set of names in which a glob looks only where it could match.

use std::collections::BTreeSet;

use sutler_pack::{Glob, name};

/// Each name without letter case, and then with it if that differs.
pub(crate) struct Names(BTreeSet<(Box<str>, Option<Box<str>>)>);

fn key(name: &str) -> (Box<str>, Option<Box<str>>) {
    let folded = name::fold(name);
    let own = (folded != name).then(|| name.into());
    (folded.into(), own)
}

impl Names {
    pub(crate) fn new<'a>(names: impl Iterator<Item = &'a str>) -> Self {
        Self(names.map(key).collect())
    }

    /// Adds or removes `name`, and says whether that made a difference.
    pub(crate) fn set(&mut self, name: &str, is_there: bool) -> bool {
        if is_there { self.0.insert(key(name)) } else { self.0.remove(&key(name)) }
    }

    /// The names that `glob` picks, sorted.
    pub(crate) fn picked_by(&self, glob: &Glob) -> Vec<String> {
        let start = glob.as_str().split(['*', '?', '[', '{']).next().unwrap_or_default();
        let near = self.0.range((start.into(), None)..).take_while(|key| key.0.starts_with(start));
        let names = near.map(|(folded, own)| own.as_ref().unwrap_or(folded));
        let mut picked: Vec<_> =
            names.filter(|name| glob.matches(name)).map(|name| name.to_string()).collect();
        picked.sort_unstable();
        picked
    }
}
