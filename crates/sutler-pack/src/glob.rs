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
            || self.matches_whole(&name)
            || self.matches_a_folder_of(&name)
    }

    fn matches_a_folder_of(&self, name: &str) -> bool {
        let is_special = |byte| matches!(byte, b'*' | b'?' | b'[' | b']' | b'{' | b'}');
        let Some(at) = self.0.bytes().rposition(|byte| byte == b'/' || is_special(byte)) else {
            return false;
        };
        let last = &self.0[at + 1..];
        self.0.as_bytes()[at] == b'/'
            && (name.match_indices('/').map(|(end, _)| &name[..end]))
                .any(|folder| folder.ends_with(last) && self.matches_whole(folder))
    }

    fn matches_whole(&self, name: &str) -> bool {
        // The library would take it for "all but".
        let escaped = self.0.starts_with('!').then(|| format!("\\{}", self.0));
        let pattern = escaped.as_ref().unwrap_or(&self.0);
        if !name.is_ascii()
            && let Some([pattern, name]) = one_byte_each(pattern, name)
        {
            return fast_glob::glob_match(pattern, name);
        }
        fast_glob::glob_match(pattern, name)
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

/// Both texts with one byte for each character, since the library matches bytes. The pattern's
/// characters keep their order among all others, for which there is room if at most 63 are not ASCII.
fn one_byte_each(pattern: &str, name: &str) -> Option<[Vec<u8>; 2]> {
    let mut known: Vec<_> = pattern.chars().filter(|c| !c.is_ascii()).collect();
    known.sort_unstable();
    known.dedup();
    let byte = |c: char| match known.binary_search(&c) {
        _ if c.is_ascii() => c as u8,
        Ok(at) => 129 + 2 * at as u8,
        Err(at) => 128 + 2 * at as u8,
    };
    (known.len() < 64).then(|| [pattern, name].map(|text| text.chars().map(byte).collect()))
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
    fn a_plain_last_step_picks_what_is_under_a_matching_folder() {
        assert!(picks("**/drafts", "drafts/a.png") && picks("**/drafts", "art/drafts/old/a.png"));
        assert!(!picks("**/drafts", "art/redrafts/a.png") && !picks("art/*", "art/old/a.png"));
    }

    #[test]
    fn a_question_mark_or_a_class_is_one_character() {
        assert!(picks("elf-?.txt", "elf-é.txt") && !picks("elf-??.txt", "elf-é.txt"));
        assert!(picks("[éü]", "ü") && !picks("[éü]", "ñ") && picks("[!é]", "猫"));
        assert!(picks("[α-γ]", "β") && !picks("[α-γ]", "δ"));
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
