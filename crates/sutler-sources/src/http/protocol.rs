//! What `sutler serve` and its clients say to each other. `docs/network.md` describes it.

use std::time::Duration;

use sutler_runtime::ErrorKind;

/// How the reply to `GET` starts. The version and a cursor follow.
pub(super) const MAGIC: &str = "sutler serve ";
pub(super) const VERSION: &str = "1";
/// The server answers a request for changes after this long, even if there are none.
pub(super) const LONGEST_POLL: Duration = Duration::from_secs(20);

/// The errors that keep their kind on the way. Any other arrives as the last.
const KINDS: [(&str, ErrorKind); 5] = [
    ("missing", ErrorKind::Missing),
    ("bad-name", ErrorKind::BadName),
    ("invalid", ErrorKind::Invalid),
    ("panic", ErrorKind::Panic),
    ("source", ErrorKind::Source),
];

pub(super) fn name_of(kind: ErrorKind) -> &'static str {
    KINDS.iter().find(|(_, other)| *other == kind).map_or("source", |(name, _)| name)
}

pub(super) fn kind_called(name: &[u8]) -> Option<ErrorKind> {
    KINDS.iter().find(|(other, _)| other.as_bytes() == name).map(|(_, kind)| *kind)
}

/// Appends fields to a message: each is its length in four bytes, and then its bytes.
pub(super) fn put<const N: usize>(message: &mut Vec<u8>, fields: [&[u8]; N]) {
    for field in fields {
        message.extend((field.len() as u32).to_le_bytes());
        message.extend(field);
    }
}

/// The fields of a message, if they make rows of `N`.
pub(super) fn rows<const N: usize>(mut message: &[u8]) -> Option<Vec<[&[u8]; N]>> {
    let mut rows = Vec::new();
    while !message.is_empty() {
        let mut row = [&[][..]; N];
        for field in &mut row {
            let (len, rest) = message.split_first_chunk()?;
            (*field, message) = rest.split_at_checked(u32::from_le_bytes(*len) as usize)?;
        }
        rows.push(row);
    }
    Some(rows)
}

pub(super) fn text(field: &[u8]) -> Option<&str> {
    str::from_utf8(field).ok()
}
