//! The cook's files that appear whole or not at all, and are removed if it gives up on them.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

pub(super) use sutler_runtime::atomic::sweep;
use sutler_runtime::atomic::{create_partial, partial_path};
use tempfile::{NamedTempFile, TempDir, TempPath};

/// A hidden file in `folder`, to be renamed once it is whole. It is locked, so that [`sweep`] can tell
/// it from one that a killed cook left.
pub(super) fn partial(folder: &Path) -> io::Result<NamedTempFile> {
    let path = partial_path(folder);
    Ok(NamedTempFile::from_parts(create_partial(&path)?, TempPath::try_from_path(path)?))
}

/// A hidden folder in `folder` for one cook, with the lock that keeps [`sweep`] from it.
pub(super) fn scratch_folder(folder: &Path) -> io::Result<(TempDir, Option<File>)> {
    let name = partial_path(Path::new(""));
    let scratch = tempfile::Builder::new().prefix(&name).rand_bytes(0).tempdir_in(folder)?;
    let lock = File::open(scratch.path()).ok().filter(|lock| lock.lock().is_ok());
    Ok((scratch, lock))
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
