//! The folder that `unpack` writes to, and which no name may lead out of.

use std::{
    fs::{self, File},
    io,
    path::{self, Component, Path, PathBuf},
};

pub(crate) struct Destination {
    root: PathBuf,
    /// What is being read, and so must not be written to. Like `root`, these paths have no links.
    sources: Vec<PathBuf>,
}

impl Destination {
    /// Makes `folder`, unless it is inside one of `sources`.
    pub(crate) fn create(folder: &Path, sources: &[PathBuf]) -> io::Result<Self> {
        // A URL or a pipe is nowhere on disk.
        let sources = sources.iter().filter_map(|path| fs::canonicalize(path).ok()).collect();
        let destination = Self { root: resolve(folder)?, sources };
        destination.refuse_source(&destination.root)?;
        fs::create_dir_all(&destination.root)?;
        Ok(destination)
    }

    /// Has `fill` write the file called `name`, which is normalised, and gives its length.
    ///
    /// The file gets its name by a rename. So it is whole or absent, and a link that had the name is
    /// replaced instead of followed.
    pub(crate) fn write(
        &self,
        name: &str,
        fill: impl FnOnce(&mut File) -> io::Result<()>,
    ) -> io::Result<u64> {
        if cfg!(windows) && name.split('/').any(is_special_on_windows) {
            return Err(io::Error::other("Windows has no plain file of that name"));
        }
        let (mut folder, mut steps) = (self.root.clone(), name.split('/'));
        let leaf = steps.next_back().unwrap_or(name);
        for step in steps {
            folder.push(step);
            self.refuse_source(&folder)?;
            make_real_folder(&folder)?;
        }
        let path = folder.join(leaf);
        self.refuse_source(&path)?;
        let mut partial =
            tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        fill(partial.as_file_mut())?;
        Ok(partial.persist(path)?.metadata()?.len())
    }

    fn refuse_source(&self, path: &Path) -> io::Result<()> {
        self.sources.iter().find(|source| path.starts_with(source)).map_or(Ok(()), |source| {
            Err(io::Error::other(format!("that would change the source {}", source.display())))
        })
    }
}

/// The absolute path, with no links, that `path` has or would have once it is made.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    for step in path::absolute(path)?.components() {
        match step {
            Component::ParentDir => _ = real.pop(),
            _ => real.push(step),
        }
        real = fs::canonicalize(&real).unwrap_or(real);
    }
    Ok(real)
}

fn make_real_folder(path: &Path) -> io::Result<()> {
    match fs::create_dir(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
        made => return made,
    }
    let found = match path.symlink_metadata()?.file_type() {
        found if found.is_dir() => return Ok(()),
        found if found.is_symlink() => "a link, which could lead anywhere",
        _ => "a file, where a folder must be",
    };
    Err(io::Error::other(format!("{} is {found}", path.display())))
}

/// Whether Windows takes this step of a path for a drive, a stream, a device or another name.
fn is_special_on_windows(step: &str) -> bool {
    let stem = step.split('.').next().unwrap_or(step).trim_end().to_ascii_uppercase();
    let port = stem.strip_prefix("COM").or(stem.strip_prefix("LPT"));
    step.contains(':')
        || step.ends_with(['.', ' '])
        || matches!(&*stem, "CON" | "PRN" | "AUX" | "NUL" | "CONIN$" | "CONOUT$")
        || port.is_some_and(|port| port.chars().map(char::is_numeric).eq([true]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drives_streams_and_devices_are_special_on_windows() {
        for step in ["C:", "a.txt:hidden", "nul", "Aux.tar.gz", "com1 .txt", "LPT²", ".. ", "a."] {
            assert!(is_special_on_windows(step), "{step}");
        }
        for step in ["console.png", "com10", "comb.png", "a.nul", "C#4.wav"] {
            assert!(!is_special_on_windows(step), "{step}");
        }
    }
}
