//! Keeps the results of cooks, keyed by all that they were made from.
//!
//! Results are appended to *bundles*, which never change once they have their names. A cook of 16,000
//! files thus writes a few files and not 16,000, and two cooks at once need no lock against each other.
//! Each cook holds a shared lock on the folder, and nothing is removed without the exclusive one.
//!
//! A bundle is its results, a sealed table of their keys, and the table's length. A result is the stored
//! chunks of its blocks, followed by a sealed [`Record`]. The cache is also where a cook keeps its
//! blocks until the pack is written, which is what bounds its memory.

use std::{
    cmp::Reverse,
    collections::BTreeSet,
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::SystemTime,
};

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use sutler_runtime::{block_on, lock};
use sutler_sources::{FileRanges, Ranges};
use tempfile::{NamedTempFile, TempDir, TempPath};

use super::atomic;
use crate::{job::Digest, observation::Observation};

/// A bundle is closed at this size, so that the cache shrinks in small steps.
const BUNDLE_SIZE: u64 = 64 << 20;
/// Each file of the cache counts as at least this, which bounds how many a cook has to open.
const SMALLEST_FILE: u64 = 1 << 20;
const OPEN_BUNDLES: usize = 8;
/// How many bundles are being read or written at one moment, however many threads there are.
const TURNS: usize = 4;
/// The folder inside the one that the user names. Only files in it are ever removed.
const FOLDER: &str = "cooked-1";
const LOCK: &str = "lock";

/// A bundle's number within one cook.
pub(super) type BundleId = usize;

/// Each result's key, and where its record is.
type Table = Vec<(Digest, u64, u32)>;

/// What cooking one file gave.
#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    /// The result holds only while all of these do.
    pub(super) observations: BTreeSet<Observation>,
    /// Entries as a pack has them, with their blocks' offsets in the bundle.
    pub(super) entries: Vec<Vec<u8>>,
}

pub(super) struct Cache {
    folder: PathBuf,
    lock: Option<File>,
    /// Set when the results are kept only for this cook.
    temporary: Option<TempDir>,
    /// Newest first, for each key.
    results: HashMap<Digest, Vec<(BundleId, u64, u32)>>,
    /// How many of the bundles are from earlier cooks.
    inherited: usize,
    distrusted: HashSet<PathBuf>,
    bundles: Mutex<Bundles>,
    /// Taken before `bundles`.
    turns: [Mutex<()>; TURNS],
}

#[derive(Default)]
struct Bundles {
    paths: Vec<PathBuf>,
    /// The most recently used is last.
    open: Vec<(BundleId, Arc<FileRanges>)>,
    used: HashSet<BundleId>,
}

impl Cache {
    pub(super) fn open(folder: &Path) -> io::Result<Self> {
        let folder = std::path::absolute(folder)?.join(FOLDER);
        fs::create_dir_all(&folder)?;
        let lock = File::options()
            .create(true)
            .truncate(false)
            .read(true)
            .write(true)
            .open(folder.join(LOCK))?;
        lock.lock_shared()?;
        Ok(Self::at(folder, Some(lock), None))
    }

    /// A cache for one cook, on the disk that the pack goes to.
    pub(super) fn temporary(pack: &Path) -> io::Result<Self> {
        let (folder, lock) = atomic::scratch_folder(pack.parent().unwrap_or(pack))?;
        Ok(Self::at(folder.path().into(), lock, Some(folder)))
    }

    fn at(folder: PathBuf, lock: Option<File>, temporary: Option<TempDir>) -> Self {
        let (results, inherited, distrusted, bundles, turns) = Default::default();
        Self { folder, lock, temporary, results, inherited, distrusted, bundles, turns }
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    /// The path for a note about `subject`, unless nothing outlasts this cook.
    pub(super) fn note(&self, subject: &Path, extension: &str) -> Option<PathBuf> {
        let hash = blake3::hash(subject.as_os_str().as_encoded_bytes()).to_hex();
        self.temporary.is_none().then(|| self.folder.join(&hash[..32]).with_extension(extension))
    }

    fn bundles(&self) -> MutexGuard<'_, Bundles> {
        lock(&self.bundles)
    }

    fn turn(&self, bundle: BundleId) -> MutexGuard<'_, ()> {
        self.turns[bundle % TURNS].lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The files in the cache, most recently used first, with their sizes.
    fn files(&self) -> Vec<(PathBuf, u64)> {
        let describe = |child: fs::DirEntry| {
            let metadata = child.metadata().ok().filter(|_| child.path().extension().is_some())?;
            Some((Reverse(metadata.modified().ok()?), child.path(), metadata.len()))
        };
        let mut files: Vec<_> = fs::read_dir(&self.folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(describe)
            .collect();
        files.sort();
        files.into_iter().map(|(_, path, len)| (path, len)).collect()
    }

    /// Reads which results there are. A bundle that cannot be read has none.
    pub(super) fn load(&mut self) {
        let mut paths: Vec<_> = self.files().into_iter().map(|(path, _)| path).collect();
        paths.retain(|path| {
            path.extension().is_some_and(|end| end == "bundle") && !self.distrusted.contains(path)
        });
        self.results.clear();
        for (bundle, path) in paths.iter().enumerate() {
            for (key, offset, len) in read_table(path).unwrap_or_default() {
                self.results.entry(key).or_default().push((bundle, offset, len));
            }
        }
        self.inherited = paths.len();
        *self.bundles() = Bundles { paths, ..Bundles::default() };
    }

    /// The results that have `key`.
    pub(super) fn find(&self, key: &Digest) -> impl Iterator<Item = (BundleId, Record)> {
        self.results.get(key).into_iter().flatten().filter_map(|&(bundle, offset, len)| {
            let mut sealed = vec![0; len as usize];
            self.read(bundle, offset, &mut sealed).ok()?;
            Some((bundle, atomic::unseal(&sealed)?))
        })
    }

    pub(super) fn read(&self, bundle: BundleId, offset: u64, into: &mut [u8]) -> io::Result<()> {
        let _turn = self.turn(bundle);
        let mut bundles = self.bundles();
        let file = match bundles.open.iter().position(|(other, _)| *other == bundle) {
            Some(at) => bundles.open.remove(at).1,
            None => Arc::new(FileRanges::open(&bundles.paths[bundle])?),
        };
        if bundles.open.len() == OPEN_BUNDLES {
            bundles.open.remove(0);
        }
        bundles.open.push((bundle, file.clone()));
        bundles.used.insert(bundle);
        drop(bundles);
        file.read_at(offset, into)
    }

    /// Stops using a bundle that is damaged, and says whether cooking again can help.
    pub(super) fn distrust(&mut self, bundle: BundleId) -> bool {
        let path = self.bundles().paths[bundle].clone();
        let _ = fs::remove_file(&path);
        self.distrusted.insert(path) && bundle < self.inherited
    }

    /// Notes what this cook used, and shrinks the cache to `size` unless another cook is using it.
    pub(super) fn close(self, size: u64) {
        let (Some(lock), None) = (&self.lock, &self.temporary) else { return };
        let bundles = self.bundles();
        for bundle in &bundles.used {
            let _ = File::options()
                .write(true)
                .open(&bundles.paths[*bundle])
                .and_then(|file| file.set_modified(SystemTime::now()));
        }
        if lock.unlock().is_ok() && lock.try_lock().is_ok() {
            atomic::sweep(&self.folder);
            let mut total = 0;
            for (path, len) in self.files() {
                total += len.max(SMALLEST_FILE.min(size / 1024));
                if total > size {
                    let _ = fs::remove_file(path);
                }
            }
        }
    }
}

fn read_table(path: &Path) -> Option<Table> {
    let file = FileRanges::open(path).ok()?;
    let end = block_on(file.size()).ok()?.checked_sub(8)?;
    let mut len = [0; 8];
    file.read_at(end, &mut len).ok()?;
    let start = end.checked_sub(u64::from_le_bytes(len))?;
    let mut sealed = vec![0; usize::try_from(end - start).ok()?];
    file.read_at(start, &mut sealed).ok()?;
    atomic::unseal(&sealed)
}

/// Adds results to the cache, for one thread.
pub(super) struct Writer<'a> {
    cache: &'a Cache,
    open: Option<OpenBundle<'a>>,
}

struct OpenBundle<'a> {
    id: BundleId,
    file: BufWriter<Appender<'a>>,
    len: u64,
    table: Table,
}

/// A bundle's file, which is open only during a write. The cook's lock on the cache keeps it from
/// being swept in between.
struct Appender<'a> {
    cache: &'a Cache,
    id: BundleId,
    path: TempPath,
}

impl Appender<'_> {
    fn open(&self) -> io::Result<File> {
        File::options().append(true).open(&self.path)
    }
}

impl Write for Appender<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let _turn = self.cache.turn(self.id);
        self.open()?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<'a> Writer<'a> {
    pub(super) fn new(cache: &'a Cache) -> Self {
        Self { cache, open: None }
    }

    fn bundle(&mut self) -> io::Result<&mut OpenBundle<'a>> {
        let open = match self.open.take() {
            Some(open) => open,
            None => {
                let mut bundles = self.cache.bundles();
                bundles.paths.push(PathBuf::new());
                let (cache, id) = (self.cache, bundles.paths.len() - 1);
                drop(bundles);
                let _turn = cache.turn(id);
                let path = atomic::partial(&cache.folder)?.into_temp_path();
                let file = BufWriter::with_capacity(256 << 10, Appender { cache, id, path });
                OpenBundle { id, file, len: 0, table: Vec::new() }
            }
        };
        Ok(self.open.insert(open))
    }

    /// Adds to the result that is being written, and says at which offset.
    pub(super) fn append(&mut self, bytes: &[u8]) -> io::Result<u64> {
        let bundle = self.bundle()?;
        bundle.file.write_all(bytes)?;
        bundle.len += bytes.len() as u64;
        Ok(bundle.len - bytes.len() as u64)
    }

    /// Ends the result, and says which bundle has it.
    pub(super) fn finish(&mut self, key: Digest, record: &Record) -> io::Result<BundleId> {
        let sealed = atomic::seal(record);
        let offset = self.append(&sealed)?;
        let bundle = self.bundle()?;
        bundle.table.push((key, offset, u32::try_from(sealed.len()).map_err(io::Error::other)?));
        let id = bundle.id;
        if bundle.len >= BUNDLE_SIZE {
            self.close()?;
        }
        Ok(id)
    }

    /// Gives the bundle its name, after which it can be read.
    pub(super) fn close(&mut self) -> io::Result<()> {
        let Some(OpenBundle { id, mut file, table, .. }) = self.open.take() else { return Ok(()) };
        let sealed = atomic::seal(&table);
        file.write_all(&sealed)?;
        file.write_all(&(sealed.len() as u64).to_le_bytes())?;
        let appender = file.into_inner()?;
        let _turn = self.cache.turn(id);
        let file = NamedTempFile::from_parts(appender.open()?, appender.path);
        // Its temporary name is unique, and goes into the lasting one so that no bundle is ever replaced.
        let unique = [&sealed, file.path().as_os_str().as_encoded_bytes()].concat();
        let path =
            self.cache.folder.join(&blake3::hash(&unique).to_hex()[..32]).with_extension("bundle");
        atomic::publish(file, &path)?;
        self.cache.bundles().paths[id] = path;
        Ok(())
    }
}
