//! A pack in a file on disk.

use std::{
    fs::File,
    future::ready,
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, OnceLock},
    time::SystemTime,
};

use memmap2::Mmap;
use sutler_pack::hash::ContentId;
use sutler_runtime::{ErrorKind, LoadError, Mapping, Task, Watching, lock};

use crate::{Ranges, TakeRanges, stamp, watch_file};

/// One open file, which any number of threads read at once.
pub struct FileRanges {
    file: File,
    path: PathBuf,
    label: String,
    version: Version,
    mapping: OnceLock<Option<Arc<dyn Mapping>>>,
}

/// Tells the file at a path from the one that was there before.
type Version = (Option<ContentId>, u64, Option<SystemTime>);

impl FileRanges {
    /// Opens the file. Replacing it by a rename later does not affect what is read.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let label = path.display().to_string();
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        let version = (stamp(&metadata), metadata.len(), metadata.modified().ok());
        let path = std::path::absolute(path)?;
        Ok(Self { file, path, label, version, mapping: OnceLock::new() })
    }

    /// Fills all of `into` from `offset`, on this thread.
    pub fn read_at(&self, offset: u64, into: &mut [u8]) -> io::Result<()> {
        read_exact_at(&self.file, offset, into)
    }
}

#[cfg(unix)]
fn read_exact_at(file: &File, offset: u64, into: &mut [u8]) -> io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, into, offset)
}

#[cfg(windows)]
fn read_exact_at(file: &File, offset: u64, into: &mut [u8]) -> io::Result<()> {
    let mut done = 0;
    while done < into.len() {
        match std::os::windows::fs::FileExt::seek_read(
            file,
            &mut into[done..],
            offset + done as u64,
        )? {
            0 => return Err(io::ErrorKind::UnexpectedEof.into()),
            count => done += count,
        }
    }
    Ok(())
}

impl Ranges for FileRanges {
    fn label(&self) -> &str {
        &self.label
    }

    fn size(&self) -> Task<'_, io::Result<u64>> {
        Box::pin(ready(self.file.metadata().map(|metadata| metadata.len())))
    }

    fn read<'a>(&'a self, offset: u64, into: &'a mut [u8]) -> Task<'a, io::Result<()>> {
        Box::pin(ready(self.read_at(offset, into)))
    }

    fn map(&self) -> Option<Arc<dyn Mapping>> {
        // SAFETY: this holds only while no program writes into the file. Sutler replaces packs by
        // rename, and maps only the blocks whose author accepted the risk by marking them fixed.
        let map =
            || Some(Arc::new(Mapped(unsafe { Mmap::map(&self.file) }.ok()?)) as Arc<dyn Mapping>);
        self.mapping.get_or_init(map).clone()
    }

    fn segment(&self, suffix: &str) -> io::Result<Box<dyn Ranges>> {
        let mut path = self.path.clone().into_os_string();
        path.push(suffix);
        Ok(Box::new(Self::open(path)?))
    }

    fn watch(&self, take: TakeRanges) -> Result<Watching, LoadError> {
        let (path, label, taken) =
            (self.path.clone(), self.label.clone(), Mutex::new(self.version));
        watch_file(&self.path, move |outcome| {
            let mut taken = lock(&taken);
            let open =
                |()| Self::open(&path).map_err(|error| LoadError::new(ErrorKind::Source, error));
            match outcome.and_then(open) {
                Ok(new) if new.version == *taken => {}
                Ok(new) => {
                    let version = new.version;
                    if take(Ok(Box::new(Self { label: label.clone(), ..new }))) {
                        *taken = version;
                    }
                }
                Err(error) => _ = take(Err(error)),
            }
        })
    }
}

struct Mapped(Mmap);

impl Mapping for Mapped {
    fn bytes(&self) -> &[u8] {
        &self.0
    }

    #[cfg(unix)]
    fn release(&self, range: std::ops::Range<usize>) {
        // A fault maps its neighbours too, up to a huge page, and no block would release those.
        const AROUND: usize = 2 << 20;
        let (start, end) =
            (range.start / AROUND * AROUND, range.end.next_multiple_of(AROUND).min(self.0.len()));
        if start < end {
            // SAFETY: the mapping is of a file and read-only, so a dropped page returns with the same bytes.
            let _ = unsafe {
                self.0.unchecked_advise_range(
                    memmap2::UncheckedAdvice::DontNeed,
                    start,
                    end - start,
                )
            };
        }
    }
}
