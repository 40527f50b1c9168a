//! Makes names of the paths in a zip, in whichever encoding they were written.

use std::borrow::Cow;

use oem_cp::{code_table::DECODING_TABLE_CP437, decode_string_complete_table};
use rawzip::{ZipFileHeaderRecord, extra_fields::ExtraFieldId};
use sutler_pack::name::{self, NameError};

/// Info-ZIP's field with the path in UTF-8: a version, the CRC of the path that it stands for, the path.
const UNICODE_PATH: ExtraFieldId = ExtraFieldId::new(0x7075);
/// What a stand-in has in place of the characters that a name cannot.
const ESCAPES: [(&str, &str); 4] = [("%", "%25"), ("/", "%2F"), ("\\", "%5C"), ("\0", "%00")];
/// How many characters of a path its stand-in keeps.
const LONGEST_SHOWN: usize = 256;

/// The entry's path as text. Many programs write UTF-8 without saying so, and text in the older
/// encoding is hardly ever valid as UTF-8, so the flag is not consulted.
pub(super) fn path<'a>(record: &'a ZipFileHeaderRecord<'_>) -> Cow<'a, str> {
    let bytes = record.file_path().as_bytes();
    let unicode = record.extra_fields().find_map(|field| match field {
        (UNICODE_PATH, &[1, a, b, c, d, ref path @ ..])
            if !path.is_empty() && u32::from_le_bytes([a, b, c, d]) == crc32fast::hash(bytes) =>
        {
            str::from_utf8(path).ok()
        }
        _ => None,
    });
    let text = unicode.or_else(|| str::from_utf8(bytes).ok());
    text.map_or_else(
        || decode_string_complete_table(bytes, &DECODING_TABLE_CP437).into(),
        Cow::from,
    )
}

/// The name of the entry at `path`, unless unpacking it could leave the root on any system.
pub(super) fn name(path: &str) -> Result<Cow<'_, str>, NameError> {
    let name = name::normalize(path)?;
    let has_drive = matches!(name.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic());
    if has_drive || path.starts_with(['/', '\\']) { Err(NameError::LeavesRoot) } else { Ok(name) }
}

/// A harmless name for a path that has none, so that it can be listed and refused like any other.
pub(super) fn stand_in(path: &str) -> String {
    let shown: String = path.chars().take(LONGEST_SHOWN).collect();
    let escaped = ESCAPES.iter().fold(shown, |text, (plain, escape)| text.replace(plain, escape));
    name::compose(&format!("[{escaped}]")).into_owned()
}

/// Why the path that `stand_in` was made of is refused.
pub(super) fn why_refused(stand_in: &str) -> String {
    let escaped = stand_in[1..stand_in.len() - 1].to_owned();
    let path = ESCAPES.iter().rfold(escaped, |text, (plain, escape)| text.replace(escape, plain));
    let why = name(&path).err().unwrap_or(NameError::TooLong);
    format!("the zip calls it \"{path}\", and {why}")
}
