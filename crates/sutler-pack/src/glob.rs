//! Patterns that pick names.

use crate::name::{self, NameError};

/// Picks names from the root, in any letter case.
///
/// `*` and `?` stay inside one folder, `**` crosses any number, and `[a-c]` and `{png,jpg}` choose.
/// A folder's name picks everything under it. Parts of files are picked only by a pattern with a `#`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Glob(String);

impl Glob {
    /// Reads a pattern, spelt as loosely as a name may be. The root picks everything.
    pub fn new(pattern: &str) -> Result<Self, NameError> {
        match name::normalize(pattern) {
            Ok(pattern) => Ok(Self(name::fold(&pattern).into_owned())),
            Err(NameError::Empty) => Ok(Self("**".into())),
            Err(error) => Err(error),
        }
    }

    /// Whether `text` has any character that is special in a pattern.
    pub fn is_pattern(text: &str) -> bool {
        text.contains(['*', '?', '[', '{'])
    }

    /// A pattern that picks `name`, whatever special characters are in it.
    pub fn escape(name: &str) -> String {
        name.chars().map(|c| if "*?[{".contains(c) { format!("[{c}]") } else { c.into() }).collect()
    }

    /// Whether the pattern could pick something in `folder`, whose name ends in `/`.
    pub fn may_match_under(&self, folder: &str) -> bool {
        let (folder, plain) =
            (name::fold(folder), self.0.split(['*', '?', '[', '{']).next().unwrap_or_default());
        plain.starts_with(&*folder) || folder.starts_with(plain)
    }

    /// Whether the pattern picks the file called `name`.
    pub fn matches(&self, name: &str) -> bool {
        if self.0 == "**" {
            return true;
        }
        let name = name::fold(name);
        // Read as plain text first, so that a real `icon[2].png` can be named.
        name.strip_prefix(&self.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            || match self.0.strip_prefix('!') {
                // The library would take it for "all but".
                Some(_) => fast_glob::glob_match(format!("\\{}", self.0), &*name),
                None => fast_glob::glob_match(&self.0, &*name),
            }
    }

    /// Whether the pattern asks for parts of `file`: what comes before one of its `#` picks the file.
    pub fn looks_inside(&self, file: &str) -> bool {
        self.0.match_indices('#').any(|(at, _)| Self(self.0[..at].into()).matches(file))
    }

    /// The pattern, in its one spelling.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picks(pattern: &str, name: &str) -> bool {
        Glob::new(pattern).unwrap().matches(name)
    }

    #[test]
    fn one_star_stays_in_its_folder_and_two_cross_folders() {
        assert!(picks("*.png", "a.png") && !picks("*.png", "units/a.png"));
        assert!(picks("**/*.png", "a.png") && picks("**/*.png", "units/elves/a.png"));
    }

    #[test]
    fn a_folder_picks_what_is_under_it() {
        assert!(picks("units", "units/elves/a.png") && picks("units/", "units/a.png"));
        assert!(picks("", "a.png") && !picks("units", "units2/a.png"));
    }

    #[test]
    fn patterns_are_spelt_as_loosely_as_names() {
        assert!(picks(".\\Units\\*.{PNG,jpg}", "units/Elf.png"));
        assert!(picks("icon[2].png", "icon[2].png") && picks("icon[2].png", "icon2.png"));
        assert!(picks("!old", "!old/a.png") && !picks("!old", "new/a.png"));
    }

    #[test]
    fn an_escaped_folder_is_plain_text() {
        for folder in ["art [old]", "{a,b}", "why?", "!new"] {
            assert!(
                picks(&format!("{}/*.png", Glob::escape(folder)), &format!("{folder}/a.png")),
                "{folder}"
            );
        }
    }

    #[test]
    fn parts_are_picked_only_by_a_pattern_that_asks_for_them() {
        assert!(!Glob::new("**").unwrap().looks_inside("ship.glb"));
        assert!(Glob::new("*.glb#*").unwrap().looks_inside("ship.glb"));
        assert!(!Glob::new("C#*.wav").unwrap().looks_inside("ship.glb"));
    }
}
