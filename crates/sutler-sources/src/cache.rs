//! Keeps downloaded bytes on disk, by their content.
//!
//! Each cache appends to a bundle of its own, a `.data` file and a `.keys` file, so processes need no
//! lock between them. Nothing here is trusted: a reader checks what it gets, and any failure is a miss.

use std::{
    fs::{self, File},
    io::{self, Write},
    ops::Range,
    path::{Path, PathBuf},
    process,
    sync::{Arc, Mutex, MutexGuard},
    time::SystemTime,
};

use foldhash::HashMap;
use sutler_pack::hash::ContentId;
use sutler_runtime::lock;

use crate::FileRanges;

/// A key, and then an offset and a length of four bytes each.
const ROW_LEN: usize = 24;
/// The cache is trimmed by whole bundles, of at most this fraction of it.
const BUNDLES: u64 = 16;
const LARGEST_BUNDLE: u64 = 64 << 20;
/// Bounds the time that opening takes, after many runs that each added little.
const MOST_BUNDLES: usize = 1024;

/// A folder of limited size for what a [`Pack`](crate::Pack) downloads. Any number of processes can
/// share it. If it cannot be written, loading goes on without it.
pub struct DiskCache {
    folder: PathBuf,
    size: u64,
    scope: ContentId,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Each bundle's data file, and whether it has been marked as used.
    bundles: Vec<(PathBuf, bool)>,
    /// The bundle, offset and length of each key.
    places: HashMap<ContentId, [u32; 3]>,
    reading: Option<(u32, Arc<FileRanges>)>,
    writing: Option<Writer>,
}

/// Appends to the last bundle.
struct Writer {
    data: File,
    keys: File,
    data_len: u64,
    /// How many more bytes the two may have.
    room: u64,
}

impl DiskCache {
    /// The cache in `folder`, which stays under `size` bytes by dropping what was used least recently.
    ///
    /// Only caches of one `scope`, such as a host's name, see each other's content. Checksums can be
    /// forged, so this is what keeps one host from planting blocks for another.
    pub fn open(folder: impl Into<PathBuf>, size: u64, scope: &str) -> Self {
        let (folder, mut state) = (folder.into(), State::default());
        // Oldest first, so that a block which was fetched again hides its damaged copy.
        for data in bundles(&folder) {
            let rows = fs::read(data.with_extension("keys")).unwrap_or_default();
            state.bundles.push((data, false));
            state.learn(&rows);
        }
        Self { folder, size, scope: ContentId::of(scope.as_bytes()), state: Mutex::new(state) }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn scoped(&self, key: ContentId) -> ContentId {
        ContentId::of_chunks([self.scope, key])
    }

    /// What was put under `key`, unless it has been damaged since.
    pub(crate) fn get(&self, key: ContentId) -> Option<Vec<u8>> {
        let (file, [_, offset, len]) = {
            let mut state = self.state();
            let place = *state.places.get(&self.scoped(key))?;
            (state.reader(place[0]).ok()?, place)
        };
        let mut bytes = vec![0; len as usize];
        file.read_at(offset.into(), &mut bytes).ok().map(|()| bytes)
    }

    /// Keeps each of these `pieces` of `bytes` under its key.
    pub(crate) fn put(&self, bytes: &[u8], pieces: &[(ContentId, Range<usize>)]) {
        let mut state = self.state();
        if !pieces.is_empty() && self.append(&mut state, bytes, pieces).is_err() {
            state.writing = None;
        }
    }

    fn append(
        &self,
        state: &mut State,
        bytes: &[u8],
        pieces: &[(ContentId, Range<usize>)],
    ) -> io::Result<()> {
        let len = (bytes.len() + pieces.len() * ROW_LEN) as u64;
        if len > self.size.min(LARGEST_BUNDLE) {
            return Ok(());
        }
        let mut writer = match state.writing.take() {
            Some(writer) if writer.room >= len => writer,
            _ => self.begin_bundle(state, (self.size / BUNDLES).clamp(len, LARGEST_BUNDLE))?,
        };
        let mut rows = Vec::with_capacity(pieces.len() * ROW_LEN);
        for (key, range) in pieces {
            rows.extend(self.scoped(*key).0);
            rows.extend((writer.data_len as u32 + range.start as u32).to_le_bytes());
            rows.extend((range.len() as u32).to_le_bytes());
        }
        writer.data.write_all(bytes)?;
        writer.keys.write_all(&rows)?;
        writer.data_len += bytes.len() as u64;
        writer.room -= len;
        state.learn(&rows);
        state.writing = Some(writer);
        Ok(())
    }

    fn begin_bundle(&self, state: &mut State, room: u64) -> io::Result<Writer> {
        fs::create_dir_all(&self.folder)?;
        trim(&self.folder, self.size - room);
        if state.bundles.len().is_multiple_of(BUNDLES as usize) {
            let exists: Vec<_> = state.bundles.iter().map(|(data, _)| data.exists()).collect();
            state.places.retain(|_, [bundle, ..]| exists[*bundle as usize]);
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        let path = self.folder.join(format!("{now:024}-{}.data", process::id()));
        let (data, keys) = (File::create_new(&path)?, File::create(path.with_extension("keys"))?);
        state.bundles.push((path, true));
        Ok(Writer { data, keys, data_len: 0, room })
    }
}

impl State {
    /// Takes in rows of the last bundle.
    fn learn(&mut self, rows: &[u8]) {
        let bundle = self.bundles.len() as u32 - 1;
        for &[key @ .., a, b, c, d, e, f, g, h] in rows.as_chunks::<ROW_LEN>().0 {
            let [offset, len] = [[a, b, c, d], [e, f, g, h]].map(u32::from_le_bytes);
            if u64::from(offset) + u64::from(len) <= LARGEST_BUNDLE {
                self.places.insert(ContentId(key), [bundle, offset, len]);
            }
        }
    }

    fn reader(&mut self, bundle: u32) -> io::Result<Arc<FileRanges>> {
        if let Some((_, file)) = self.reading.as_ref().filter(|(open, _)| *open == bundle) {
            return Ok(file.clone());
        }
        let (path, is_marked) = &mut self.bundles[bundle as usize];
        let file = Arc::new(FileRanges::open(&path)?);
        if !std::mem::replace(is_marked, true) {
            // A cache that is read-only is still worth reading.
            let writable = File::options().write(true).open(path);
            let _ = writable.and_then(|file| file.set_modified(SystemTime::now()));
        }
        Ok(self.reading.insert((bundle, file)).1.clone())
    }
}

/// The data files in `folder`, in the order in which they were begun.
fn bundles(folder: &Path) -> Vec<PathBuf> {
    let is_bundle = |path: &PathBuf| {
        let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".data"));
        let parts = name.and_then(|name| name.split_once('-'));
        parts.is_some_and(|(time, id)| time.len() == 24 && id.parse::<u32>().is_ok())
    };
    let children = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut bundles: Vec<_> = children.map(|child| child.path()).filter(is_bundle).collect();
    bundles.sort();
    bundles
}

/// Removes the least recently used bundles until the rest have at most `size` bytes.
fn trim(folder: &Path, size: u64) {
    let weigh = |data: PathBuf| {
        let (metadata, keys) = (data.metadata().ok()?, data.with_extension("keys"));
        let len = metadata.len() + keys.metadata().map_or(0, |keys| keys.len());
        Some((metadata.modified().ok()?, [keys, data], len))
    };
    let mut weighed: Vec<_> = bundles(folder).into_iter().filter_map(weigh).collect();
    weighed.sort();
    let mut total = 0;
    for (count, (_, files, len)) in weighed.into_iter().rev().enumerate() {
        total += len;
        if total > size || count >= MOST_BUNDLES {
            // Another process may have been quicker.
            files.iter().for_each(|file| _ = fs::remove_file(file));
        }
    }
}
