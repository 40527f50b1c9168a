//! Files that appear whole or not at all.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use tempfile::{NamedTempFile, TempDir};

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

/// A hidden folder in `folder` for one cook, with the lock that keeps [`sweep`] from it.
pub(super) fn scratch_folder(folder: &Path) -> io::Result<(TempDir, Option<File>)> {
    let scratch = tempfile::Builder::new().prefix(PREFIX).suffix(SUFFIX).tempdir_in(folder)?;
    let lock = File::open(scratch.path()).ok().filter(|lock| lock.lock().is_ok());
    Ok((scratch, lock))
}

/// Removes the partial files and scratch folders in `folder` that nobody is writing.
pub(super) fn sweep(folder: &Path) {
    let is_ours = |name: &str| name.starts_with(PREFIX) && name.ends_with(SUFFIX);
    let children = fs::read_dir(folder).into_iter().flatten().flatten();
    for child in children.filter(|child| child.file_name().to_str().is_some_and(is_ours)) {
        let path = child.path();
        // An empty one may be so new that it is not locked yet.
        let is_used = match fs::read_dir(&path) {
            Ok(mut content) => content.next().is_some(),
            Err(_) => child.metadata().is_ok_and(|metadata| metadata.len() > 0),
        };
        if is_used && File::open(&path).is_ok_and(|file| file.try_lock().is_ok()) {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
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
