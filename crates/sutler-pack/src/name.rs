//! Names: paths from the root of the assets, spelt one way whoever typed them.

use std::{borrow::Cow, fmt};

use unicode_normalization::{UnicodeNormalization, is_nfc};

/// The longest name, in bytes.
pub const MAX_LEN: usize = 4096;

/// Why some text names no resource.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum NameError {
    /// Nothing is left once separators and dots are taken out.
    Empty,
    /// It is longer than [`MAX_LEN`].
    TooLong,
    /// It holds a NUL character.
    Nul,
    /// It has more `..` than folders.
    LeavesRoot,
    /// No name matches exactly, and these two match when letter case is ignored.
    Ambiguous(String, String),
}

impl fmt::Display for NameError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => write!(f, "the name is empty"),
            Self::TooLong => write!(f, "the name is longer than {MAX_LEN} bytes"),
            Self::Nul => write!(f, "the name holds a NUL character"),
            Self::LeavesRoot => write!(f, "the name leads out of the root of the assets"),
            Self::Ambiguous(a, b) => {
                write!(f, "it could be {a:?} or {b:?}, which differ only in letter case")
            }
        }
    }
}

impl std::error::Error for NameError {}

/// Spells `text` as a name: `/` between folders, no `.`, `..` or empty step, composed accents.
pub fn normalize(text: &str) -> Result<Cow<'_, str>, NameError> {
    if text.len() <= MAX_LEN && is_plain(text.as_bytes()) {
        return Ok(Cow::Borrowed(text));
    }
    let mut steps = Vec::new();
    for step in text.split(['/', '\\']) {
        match step {
            "" | "." => {}
            ".." => _ = steps.pop().ok_or(NameError::LeavesRoot)?,
            _ => steps.push(step),
        }
    }
    match compose(&steps.join("/")) {
        name if name.is_empty() => Err(NameError::Empty),
        name if name.len() > MAX_LEN => Err(NameError::TooLong),
        name if name.contains('\0') => Err(NameError::Nul),
        name => Ok(Cow::Owned(name.into_owned())),
    }
}

/// Whether `text` is ASCII with no step that is empty or starts with a dot, as nearly all names are.
fn is_plain(text: &[u8]) -> bool {
    let [first, rest @ ..] = text else { return false };
    let odd = |byte: u8| !byte.is_ascii() | (byte == b'\\') | (byte == 0);
    let opens_oddly = |byte: u8| (byte == b'/') | (byte == b'.');
    // No early exit, so that the loop is vectorised.
    let pairs = text.iter().zip(rest);
    let bad = pairs.fold(false, |bad, (&a, &b)| bad | odd(b) | ((a == b'/') & opens_oddly(b)));
    !(bad || odd(*first) || opens_oddly(*first) || text.ends_with(b"/"))
}

/// `text` with its accents composed.
pub fn compose(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || is_nfc(text) { text.into() } else { text.nfc().collect() }
}

/// The name that `reference` means inside `file`: relative to the file's folder, to the root after
/// a leading `/`, or a part of the file itself after a leading `#`.
pub fn resolve(file: &str, reference: &str) -> Result<String, NameError> {
    let joined = match reference.as_bytes().first() {
        None => return Err(NameError::Empty),
        Some(b'/' | b'\\') => reference.to_owned(),
        Some(b'#') => format!("{file}{reference}"),
        Some(_) => format!("{file}/../{reference}"),
    };
    normalize(&joined).map(Cow::into_owned)
}

/// `name` without letter case, for comparing.
pub fn fold(name: &str) -> Cow<'_, str> {
    let may_change =
        name.bytes().fold(false, |any, b| any | b.is_ascii_uppercase() | !b.is_ascii());
    if may_change { name.to_lowercase().into() } else { name.into() }
}

/// Whether `name` ends in a dot and `extension`, in any letter case.
pub fn has_extension(name: &str, extension: &str) -> bool {
    let start = name.len().saturating_sub(extension.len() + 1);
    matches!(&name.as_bytes()[start..], [b'.', end @ ..] if end.eq_ignore_ascii_case(extension.as_bytes()))
}

/// The candidate that `wanted` means: an exact match, or else the only one that ignores case.
pub fn choose<T>(
    wanted: &str,
    candidates: impl IntoIterator<Item = T>,
    name_of: impl Fn(&T) -> &str,
) -> Result<Option<T>, NameError> {
    let mut loose = Vec::new();
    for candidate in candidates {
        if name_of(&candidate) == wanted {
            return Ok(Some(candidate));
        } else if fold(name_of(&candidate)) == fold(wanted) {
            loose.push(candidate);
        }
    }
    match &loose[..] {
        [a, b, ..] => Err(NameError::Ambiguous(name_of(a).into(), name_of(b).into())),
        _ => Ok(loose.pop()),
    }
}

/// The candidate that someone who typed `wanted` most likely meant, if any is close: it has a few
/// other letters, another extension or another folder.
pub fn nearest<'a>(wanted: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    fn leaf(name: &str) -> &str {
        name.rsplit('/').next().unwrap_or(name)
    }
    fn stem(name: &str) -> &str {
        name.rsplit_once('.').map_or(name, |(stem, _)| stem)
    }
    let wanted = fold(wanted);
    let slips = (leaf(&wanted).len() / 3).clamp(2, 6);
    let scored = candidates.into_iter().filter_map(|candidate| {
        let folded = fold(candidate);
        let moved = leaf(&folded) == leaf(&wanted) || stem(&folded) == stem(&wanted);
        if !moved && folded.len().abs_diff(wanted.len()) > slips {
            return None;
        }
        let distance = strsim::osa_distance(&folded, &wanted);
        (moved || distance <= slips).then_some((!moved && distance > 1, distance, candidate))
    });
    scored.min().map(|(.., candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_path_is_one_name() {
        let spellings = ["a/é.png", "a\\é.png", "./a//é.png", "/a/b/../é.png/", "a/./e\u{301}.png"];
        for text in spellings {
            assert_eq!(normalize(text).unwrap(), "a/é.png", "{text}");
        }
        for text in ["a//b", "a/./b", "/a/b", "a/b/", "a\\b", "c/../a/b"] {
            assert_eq!(normalize(text).unwrap(), "a/b", "{text}");
        }
    }

    #[test]
    fn text_that_names_nothing_is_refused() {
        assert_eq!(normalize("a/../../b"), Err(NameError::LeavesRoot));
        assert_eq!(normalize("./"), Err(NameError::Empty));
        assert_eq!(normalize("a\0"), Err(NameError::Nul));
        assert_eq!(normalize(&"a".repeat(MAX_LEN + 1)), Err(NameError::TooLong));
    }

    #[test]
    fn references_start_at_the_file_the_root_or_a_part() {
        assert_eq!(resolve("maps/a.tmx", "..\\art\\b.png").unwrap(), "art/b.png");
        assert_eq!(resolve("maps/a.tmx", "/sky.png").unwrap(), "sky.png");
        assert_eq!(resolve("maps/a.tmx", "#ground").unwrap(), "maps/a.tmx#ground");
        assert_eq!(resolve("a.tmx", "../b.png"), Err(NameError::LeavesRoot));
    }

    #[test]
    fn an_exact_match_wins_and_two_loose_ones_are_an_error() {
        let among = |wanted, names: &[&'static str]| choose(wanted, names.iter().copied(), |n| n);
        assert_eq!(among("Elf", &["elf", "ELF", "Elf"]), Ok(Some("Elf")));
        assert_eq!(among("ÉLF", &["orc", "élf"]), Ok(Some("élf")));
        assert_eq!(
            among("Elf", &["elf", "ELF"]),
            Err(NameError::Ambiguous("elf".into(), "ELF".into()))
        );
    }

    #[test]
    fn the_nearest_name_has_a_slip_another_folder_or_another_extension() {
        let names = ["props/wood-01.png", "units/elves/archer.png", "sky.jpg"];
        assert_eq!(nearest("props/Wood_01.png", names), Some("props/wood-01.png"));
        assert_eq!(nearest("archer.png", names), Some("units/elves/archer.png"));
        assert_eq!(nearest("sky.jpeg", names), Some("sky.jpg"));
        assert_eq!(nearest("music/theme.ogg", names), None);
    }
}
