//! Tells the streams among the places that a user can name.

use std::path::Path;

pub(super) enum Place<'a> {
    Stdin,
    /// With its `host:port`.
    Tcp(&'a str),
    NamedPipe,
}

impl<'a> Place<'a> {
    /// This opens nothing, since a pipe can be opened only once.
    pub(super) fn of(path: &'a Path) -> Option<Self> {
        let text = path.to_str().unwrap_or_default();
        match text.split_once("://") {
            Some((scheme, address)) if scheme.eq_ignore_ascii_case("tcp") => {
                Some(Self::Tcp(address.trim_end_matches('/')))
            }
            _ if text == "-" => Some(Self::Stdin),
            _ => is_named_pipe(path).then_some(Self::NamedPipe),
        }
    }
}

#[cfg(unix)]
fn is_named_pipe(path: &Path) -> bool {
    use std::os::unix::fs::FileTypeExt;
    path.metadata().is_ok_and(|metadata| metadata.file_type().is_fifo())
}

#[cfg(not(unix))]
fn is_named_pipe(path: &Path) -> bool {
    path.to_string_lossy().replace('/', "\\").to_lowercase().starts_with(r"\\.\pipe\")
}
