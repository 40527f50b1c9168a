//! A tree of named files that have not been cooked.

use std::{
    collections::BTreeMap,
    fs::Metadata,
    io::{self, Cursor, Read, Seek},
    path::Path,
    sync::Arc,
};

use sutler_pack::{hash::ContentId, name};
use sutler_runtime::LoadError;

use crate::{Watch, Watcher};

/// Files by name: a folder, some memory, an archive.
pub trait Files: Send + Sync + 'static {
    /// What to call it in messages.
    fn label(&self) -> &str;

    /// Every file, in any order.
    ///
    /// A folder for which `enter` is false need not be searched. It is listed as a file whose name
    /// ends in `/`, as it was given to `enter`. So is one that may not be read.
    fn list(&self, enter: &dyn Fn(&FileInfo) -> bool) -> io::Result<Vec<FileInfo>>;

    /// Opens the file with exactly this name. A caller closes one file before it opens the next.
    fn open(&self, name: &str) -> io::Result<OpenFile>;

    /// Opens each of `names` in turn, and lends it to `take` with its length. An archive can thus read
    /// neighbours at once.
    fn open_each(&self, names: &[&str], take: &mut dyn FnMut(io::Result<LentFile<'_>>)) {
        for name in names {
            match self.open(name) {
                Ok(mut file) => take(Ok((file.size, &mut file.reader))),
                Err(error) => take(Err(error)),
            }
        }
    }

    /// The files that `wanted` could mean: at least the one with that name or, if there is none, all
    /// that have it in another letter case.
    fn candidates(&self, wanted: &str) -> io::Result<Vec<FileInfo>> {
        let _ = wanted;
        self.list(&|_| true)
    }

    /// Where the files are on disk, without links, if they are. Stamps are remembered by it.
    fn root(&self) -> Option<&Path> {
        None
    }

    /// Starts to tell `watcher` of changes. By default there are none.
    fn watch(&self, watcher: Arc<dyn Watcher>) -> Result<Box<dyn Watch>, LoadError> {
        let _ = watcher;
        Ok(Box::new(()))
    }
}

/// What is known of a file without opening it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileInfo {
    /// Its path from the root, spelt as a [name](sutler_pack::name::normalize).
    pub name: String,
    /// Its length.
    pub size: u64,
    /// Something that is sure to change when its bytes do, if there is such a thing.
    pub stamp: Option<ContentId>,
    /// Why it is no ordinary file, if it is not.
    pub oddity: Option<Oddity>,
    /// Files are quickest to read in the order of this number.
    pub position: u64,
}

impl FileInfo {
    /// An ordinary file with no stamp.
    pub fn new(name: impl Into<String>, size: u64) -> Self {
        Self { name: name.into(), size, stamp: None, oddity: None, position: 0 }
    }
}

/// Something in a folder or an archive that is not an ordinary file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Oddity {
    /// A link to nothing, or to a folder that it is in.
    DanglingLink,
    /// It is reached through a link that leaves the root.
    Outside,
    /// A device, a pipe or a socket.
    Special,
    /// Its name is not Unicode, or has a backslash.
    BadName,
    /// A symbolic link in an archive.
    ArchivedLink,
    /// It cannot be read, and its size is not to be trusted. Opening it says why.
    Refused,
}

/// [`Read`] and [`Seek`] together.
pub trait ReadSeek: Read + Seek {}

impl<T: Read + Seek> ReadSeek for T {}

/// A file that is open at its start.
pub struct OpenFile {
    /// Its length.
    pub size: u64,
    /// Its bytes.
    pub reader: Box<dyn ReadSeek>,
}

/// The length and the bytes of a file that is open for the time of a call.
pub type LentFile<'a> = (u64, &'a mut dyn Read);

/// Identifies one state of a file on disk. The time of the last change is part of it, which unlike
/// the modification time cannot be set back; a system that does not report it has no stamps.
pub fn stamp(metadata: &Metadata) -> Option<ContentId> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let times =
            [metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()];
        let facts =
            [times.map(i64::cast_unsigned), [metadata.len(), metadata.ino(), metadata.dev(), 0]];
        Some(ContentId::of(
            facts.map(|row| row.map(u64::to_le_bytes)).as_flattened().as_flattened(),
        ))
    }
    #[cfg(not(unix))]
    {
        let _ = metadata;
        None
    }
}

/// Files that are in memory, made with `collect` from pairs of a name and its bytes.
#[derive(Clone, Debug, Default)]
pub struct MemoryFiles {
    /// By their names without letter case, and then with it.
    files: BTreeMap<(String, String), Arc<[u8]>>,
}

impl MemoryFiles {
    fn info((_, name): &(String, String), bytes: &[u8]) -> FileInfo {
        let oddity = name::normalize(name).is_err().then_some(Oddity::BadName);
        FileInfo {
            stamp: Some(ContentId::default()),
            oddity,
            ..FileInfo::new(name, bytes.len() as u64)
        }
    }
}

impl<N: AsRef<str>, B: AsRef<[u8]>> FromIterator<(N, B)> for MemoryFiles {
    fn from_iter<I: IntoIterator<Item = (N, B)>>(files: I) -> Self {
        let file = |(name, bytes): (N, B)| {
            let name = name::normalize(name.as_ref()).unwrap_or(name.as_ref().into());
            ((name::fold(&name).into(), name.into()), bytes.as_ref().into())
        };
        Self { files: files.into_iter().map(file).collect() }
    }
}

impl Files for MemoryFiles {
    fn label(&self) -> &str {
        "the files in memory"
    }

    fn list(&self, _: &dyn Fn(&FileInfo) -> bool) -> io::Result<Vec<FileInfo>> {
        Ok(self.files.iter().map(|(key, bytes)| Self::info(key, bytes)).collect())
    }

    fn open(&self, name: &str) -> io::Result<OpenFile> {
        let bytes = self
            .files
            .get(&(name::fold(name).into(), name.into()))
            .ok_or(io::ErrorKind::NotFound)?;
        Ok(OpenFile { size: bytes.len() as u64, reader: Box::new(Cursor::new(bytes.clone())) })
    }

    fn candidates(&self, wanted: &str) -> io::Result<Vec<FileInfo>> {
        let folded = name::fold(wanted);
        let alike = self
            .files
            .range((folded.to_string(), String::new())..)
            .take_while(|(key, _)| key.0 == folded);
        Ok(alike.map(|(key, bytes)| Self::info(key, bytes)).collect())
    }
}
