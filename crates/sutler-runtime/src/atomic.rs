//! Files that appear whole or not at all: written under a hidden name, and then renamed.
//!
//! Savegames are written this way, and so are the cook's packs and cache.

use std::{
    fs::{self, File},
    hash::{BuildHasher, RandomState},
    io::{self, ErrorKind, Write},
    path::{self, Path, PathBuf},
    process,
    time::Duration,
};

const PREFIX: &str = ".sutler-";
const SUFFIX: &str = ".partial";
/// Far longer than it takes to lock a file that was just made.
const TIME_TO_LOCK: Duration = Duration::from_secs(600);

/// A new hidden name in `folder`. Whatever has it must be locked, or [`sweep`] removes it.
pub fn partial_path(folder: &Path) -> PathBuf {
    folder.join(format!("{PREFIX}{:016x}{SUFFIX}", RandomState::new().hash_one(process::id())))
}

/// Whether a file or a folder has a name that [`partial_path`] gives.
pub fn is_partial(name: &str) -> bool {
    name.starts_with(PREFIX) && name.ends_with(SUFFIX)
}

/// Makes a file at a [`partial_path`], and locks it.
pub fn create_partial(path: &Path) -> io::Result<File> {
    let file = File::create_new(path)?;
    // Where there are no locks, `sweep` cannot take one either.
    let _ = file.lock();
    Ok(file)
}

/// Removes the partial files and folders in `folder` that nobody is writing, as a kill leaves them.
pub fn sweep(folder: &Path) {
    let children = fs::read_dir(folder).into_iter().flatten().flatten();
    for child in children.filter(|child| child.file_name().to_str().is_some_and(is_partial)) {
        let (path, Ok(metadata)) = (child.path(), child.metadata()) else { continue };
        // An empty one may be so new that it is not locked yet.
        let is_used = match fs::read_dir(&path) {
            Ok(mut content) => content.next().is_some(),
            Err(_) => metadata.len() > 0,
        };
        let age = metadata.modified().ok().and_then(|time| time.elapsed().ok());
        let had_time = is_used || age > Some(TIME_TO_LOCK);
        if had_time && File::open(&path).is_ok_and(|file| file.try_lock().is_ok()) {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
    }
}

/// Gives the file at `path` new contents, which are on the disk when this succeeds. It follows a link,
/// keeps the old file's permissions, and makes missing folders.
pub(crate) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
    let old = path.metadata().ok();
    let folder = path.parent().filter(|_| old.as_ref().is_none_or(fs::Metadata::is_file));
    let folder = folder.ok_or_else(|| io::Error::other("it is not a regular file"))?;
    let new_folders = folder.ancestors().take_while(|folder| !folder.exists()).count();
    fs::create_dir_all(folder)?;
    sweep(folder);

    let partial = partial_path(folder);
    let mut file = create_partial(&partial)?;
    // Not every file system has permissions.
    let _ = old.map(|old| file.set_permissions(old.permissions()));
    file.write_all(bytes)
        .and_then(|()| file.sync_all())
        .and_then(|()| fs::rename(&partial, &path))
        .inspect_err(|_| _ = fs::remove_file(&partial))?;
    let _ = file.unlock();

    if cfg!(windows) {
        // A folder cannot be opened here, and the new name is part of the file's own record.
        return file.sync_all();
    }
    folder.ancestors().take(1 + new_folders).try_for_each(sync_folder)
}

fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all().or_else(|error| match error.kind() {
        // The file system has no way to.
        ErrorKind::InvalidInput | ErrorKind::Unsupported => Ok(()),
        _ => Err(error),
    })
}
