//! Bounds how many source files are open at once, however many cores there are.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::PathBuf,
    sync::{Condvar, Mutex, PoisonError},
};

use sutler_runtime::lock;

/// For the whole process, as the system's own limit is.
const MOST_OPEN: usize = 12;

/// How many permits are taken, and how many threads wait for one.
static COUNTS: Mutex<(usize, usize)> = Mutex::new((0, 0));
static RETURNED: Condvar = Condvar::new();

/// Leave to have one file open. A thread must not take a second while it has one.
pub(crate) struct Permit(());

impl Permit {
    pub(crate) fn take() -> Self {
        let mut counts = lock(&COUNTS);
        counts.1 += 1;
        let waited = RETURNED.wait_while(counts, |(taken, _)| *taken == MOST_OPEN);
        let mut counts = waited.unwrap_or_else(PoisonError::into_inner);
        *counts = (counts.0 + 1, counts.1 - 1);
        Self(())
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        let mut counts = lock(&COUNTS);
        counts.0 -= 1;
        if counts.1 > 0 {
            RETURNED.notify_one();
        }
    }
}

/// A file that holds its permit until it is closed.
pub(crate) struct Permitted {
    file: File,
    _permit: Permit,
}

impl Permitted {
    pub(crate) fn open(path: PathBuf) -> io::Result<Self> {
        let permit = Permit::take();
        Ok(Self { file: File::open(path)?, _permit: permit })
    }

    pub(crate) fn size(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }
}

impl Read for Permitted {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.file.read(into)
    }
}

impl Seek for Permitted {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.file.seek(to)
    }
}
