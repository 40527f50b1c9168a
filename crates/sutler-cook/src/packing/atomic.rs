//! Files that appear whole or not at all.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use tempfile::NamedTempFile;

const PREFIX: &str = ".sutler-";
const SUFFIX: &str = ".partial";

/// A hidden file in `folder`, to be renamed once it is whole. It is locked, so that [`sweep`] can tell
/// it from one that a killed cook left.
pub(super) fn partial(folder: &Path) -> io::Result<NamedTempFile> {
    let open = |path: &Path| File::options().read(true).write(true).create_new(true).open(path);
    let file = tempfile::Builder::new().prefix(PREFIX).suffix(SUFFIX).make_in(folder, open)?;
    // Where there are no locks, `sweep` cannot take one either.
    let _ = file.as_file().lock();
    Ok(file)
}

/// Removes the partial files in `folder` that nobody is writing.
pub(super) fn sweep(folder: &Path) {
    for child in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_partial = child
            .file_name()
            .to_str()
            .is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX));
        // An empty one may be so new that it is not locked yet.
        let is_abandoned = |file: File| {
            file.metadata().is_ok_and(|metadata| metadata.len() > 0) && file.try_lock().is_ok()
        };
        if is_partial && File::open(child.path()).is_ok_and(is_abandoned) {
            let _ = fs::remove_file(child.path());
        }
    }
}

/// Gives `file` its real name.
pub(super) fn publish(file: NamedTempFile, path: &Path) -> io::Result<File> {
    let file = file.persist(path)?;
    let _ = file.unlock();
    Ok(file)
}

/// Replaces a small file of the cache. It carries a checksum, since it is not synced.
pub(super) fn save(path: &Path, value: &impl serde::Serialize) -> io::Result<()> {
    let mut file = partial(path.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
    file.write_all(&seal(value))?;
    publish(file, path).map(drop)
}

/// What [`save`] wrote, if it is there and whole.
pub(super) fn load<T: serde::de::DeserializeOwned>(path: &Path) -> Option<T> {
    unseal(&fs::read(path).ok()?)
}

/// `value`, followed by its checksum.
pub(super) fn seal(value: &impl serde::Serialize) -> Vec<u8> {
    let mut bytes = postcard::to_stdvec(value).expect("plain data always serialises");
    bytes.extend(sutler_pack::hash::checksum(&bytes).to_le_bytes());
    bytes
}

pub(super) fn unseal<T: serde::de::DeserializeOwned>(sealed: &[u8]) -> Option<T> {
    let (bytes, checksum) = sealed.split_last_chunk()?;
    (sutler_pack::hash::checksum(bytes).to_le_bytes() == *checksum)
        .then(|| postcard::from_bytes(bytes).ok())?
}
