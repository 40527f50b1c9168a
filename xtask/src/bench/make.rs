//! Keeps what the benchmarks make between runs, and makes it again when its causes change.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

/// Where the file or folder of this name is kept.
pub(super) fn kept(name: &str) -> PathBuf {
    crate::repository().join("bench/target/data").join(name)
}

/// Calls `build` unless `path` was completed since any of `causes` last changed.
pub(super) fn make(
    path: &Path,
    causes: &[&Path],
    build: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let mut state = String::new();
    for cause in causes {
        let modified = fs::metadata(cause).and_then(|metadata| metadata.modified());
        state += &format!("{:?}\n", modified.with_context(|| format!("cannot stat {cause:?}"))?);
    }
    let stamp = path.with_added_extension("stamp");
    if path.exists() && fs::read_to_string(&stamp).is_ok_and(|old| old == state) {
        return Ok(());
    }
    eprintln!("making {}", path.display());
    remove(&stamp)?;
    remove(path)?;
    create_parent(path)?;
    build()?;
    Ok(fs::write(stamp, state)?)
}

/// Writes a file unless it has this text already, so that it can be a cause.
pub(super) fn write_if_changed(path: &Path, text: &str) -> Result<()> {
    if !fs::read_to_string(path).is_ok_and(|old| old == text) {
        create_parent(path)?;
        fs::write(path, text)?;
    }
    Ok(())
}

/// Removes a file or a folder, if there is one.
pub(super) fn remove(path: &Path) -> Result<()> {
    if path.is_dir() {
        fs::remove_dir_all(path)?;
    } else if path.exists() {
        fs::remove_file(path)?;
    }
    Ok(())
}

pub(super) fn create_parent(path: &Path) -> Result<()> {
    Ok(path.parent().map_or(Ok(()), fs::create_dir_all)?)
}
