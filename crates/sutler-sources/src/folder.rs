//! The files under a folder on disk.

use std::{
    ffi::OsString,
    fs::{self, Metadata},
    io::{self, ErrorKind},
    mem,
    path::{Component, Path, PathBuf},
    sync::{Arc, Mutex, PoisonError, RwLock},
    time::SystemTime,
};

use foldhash::{HashMap, HashSet};
use sutler_pack::{hash::ContentId, name};
use sutler_runtime::{Error, LoadError, lock};

use crate::{
    FileChange, FileInfo, Files, Oddity, OpenFile, Watch, Watcher,
    permit::{Permit, Permitted},
    stamp,
    watch::{self, Scope},
};

/// The names in a folder as they are on disk, by their spelling without letter case.
type Listing = HashMap<String, Vec<OsString>>;

type Plain = RwLock<HashSet<Box<str>>>;

/// A folder on disk. Opening it reads nothing, and a lookup never lists a folder unless the name is
/// missing or spelt differently.
pub struct Folder {
    root: PathBuf,
    label: String,
    /// The names of folders that are known to be reached without any link.
    plain: Arc<Plain>,
    /// The folders that were searched, each with the stamp that it had then.
    listings: Mutex<HashMap<PathBuf, (ContentId, Arc<Listing>)>>,
}

impl Folder {
    /// Opens the folder at `path`.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let label = crate::without_secrets(&path.as_ref().to_string_lossy());
        match path.as_ref().canonicalize().and_then(|root| fs::read_dir(&root).map(|_| root)) {
            Ok(root) => Ok(Self { root, label, plain: Arc::default(), listings: Mutex::default() }),
            Err(error) => Err(Error::new(
                "open",
                &label,
                LoadError::new(sutler_runtime::ErrorKind::Source, error),
            )),
        }
    }

    /// Where `name` is if it is spelt as on disk. On Windows, `C:` would not be under the root.
    fn path(&self, name: &str) -> io::Result<PathBuf> {
        let is_doubtful = cfg!(windows) || name.starts_with('/') || name.contains("..");
        if is_doubtful
            && !Path::new(name).components().all(|step| matches!(step, Component::Normal(_)))
        {
            return Err(ErrorKind::NotFound.into());
        }
        let mut path = PathBuf::with_capacity(self.root.as_os_str().len() + 1 + name.len());
        path.extend([&self.root, Path::new(name)]);
        Ok(path)
    }

    /// The names and paths that are `wanted` but for letter case and how accents are composed.
    fn search(&self, wanted: &str) -> io::Result<Vec<(String, PathBuf)>> {
        let mut found = vec![(String::new(), self.root.clone())];
        for step in name::fold(wanted).split('/') {
            for (folder, path) in mem::take(&mut found) {
                for leaf in self.listing(&path)?.get(step).into_iter().flatten() {
                    let spelt = name::compose(&leaf.to_string_lossy()).into_owned();
                    found.push((
                        if folder.is_empty() { spelt } else { format!("{folder}/{spelt}") },
                        path.join(leaf),
                    ));
                }
            }
        }
        found.sort();
        Ok(found)
    }

    /// What is in the folder at `path`, if there is one. It is read again only if it has changed, or else
    /// every miss would cost as much as its folder has files.
    fn listing(&self, path: &Path) -> io::Result<Arc<Listing>> {
        let Some(metadata) = path.metadata().ok().filter(Metadata::is_dir) else {
            return Ok(Arc::default());
        };
        let now = stamp(&metadata).filter(|_| has_settled(&metadata));
        let listings = || lock(&self.listings);
        if let Some((_, listing)) = listings().get(path).filter(|(then, _)| Some(*then) == now) {
            return Ok(listing.clone());
        }
        let (mut listing, _permit) = (Listing::default(), Permit::take());
        for child in if_there(fs::read_dir(path))?.into_iter().flatten() {
            let leaf = child?.file_name();
            listing
                .entry(name::fold(&name::compose(&leaf.to_string_lossy())).into_owned())
                .or_default()
                .push(leaf);
        }
        let listing = Arc::new(listing);
        listings().extend(now.map(|now| (path.into(), (now, listing.clone()))));
        Ok(listing)
    }

    /// Whether there is no link on the way from the root to the folder that `name` is in.
    fn is_plain_way(&self, name: &str) -> bool {
        let Some((folder, _)) = name.rsplit_once('/') else { return true };
        if self.plain.read().unwrap_or_else(PoisonError::into_inner).contains(folder) {
            return true;
        }
        let is_plain = self.is_plain_way(folder)
            && self.root.join(folder).symlink_metadata().is_ok_and(|own| own.is_dir());
        if is_plain {
            self.plain.write().unwrap_or_else(PoisonError::into_inner).insert(folder.into());
        }
        is_plain
    }

    /// What [`Folder::walk`] would find wrong with the way from the root to the file at `path`.
    fn oddity_of_way(&self, path: &Path) -> io::Result<Option<Oddity>> {
        let steps = path.ancestors().skip(1).take_while(|step| step.starts_with(&self.root));
        let trail = steps.map(Path::canonicalize).collect::<io::Result<Vec<_>>>()?;
        if (1..trail.len()).any(|at| trail[..at].contains(&trail[at])) {
            return Ok(Some(Oddity::DanglingLink));
        }
        Ok(self.leaves_root(&trail).then_some(Oddity::Outside))
    }

    fn leaves_root(&self, trail: &[PathBuf]) -> bool {
        trail.iter().any(|real| !real.starts_with(&self.root))
    }

    /// Describes what is at `path`, given its own metadata and the `oddity` of the way to it. A
    /// folder's name gets a `/`, and comes with where the folder really is.
    fn inspect(
        &self,
        name: String,
        path: &Path,
        own: Metadata,
        oddity: Option<Oddity>,
    ) -> (FileInfo, Option<PathBuf>) {
        let mut info = FileInfo { oddity, ..FileInfo::new(name, 0) };
        let (metadata, real) = if own.is_symlink() {
            let Ok((metadata, real)) =
                path.canonicalize().and_then(|real| Ok((real.metadata()?, real)))
            else {
                return (FileInfo { oddity: Some(Oddity::DanglingLink), ..info }, None);
            };
            info.oddity = oddity.or((!real.starts_with(&self.root)).then_some(Oddity::Outside));
            (metadata, Some(real))
        } else {
            (own, None)
        };
        if metadata.is_dir() {
            info.name.push('/');
            return (info, Some(real.unwrap_or_else(|| path.into())));
        } else if !metadata.is_file() {
            info.oddity = Some(Oddity::Special);
        }
        (
            FileInfo {
                size: metadata.len(),
                stamp: stamp(&metadata).filter(|_| has_settled(&metadata)),
                ..info
            },
            None,
        )
    }

    fn file_at(&self, name: String, path: &Path) -> io::Result<Option<FileInfo>> {
        let own = match if_there(path.symlink_metadata()) {
            Ok(Some(own)) => own,
            Err(error) if path.parent().is_some_and(Path::is_dir) => return Err(error),
            // The error of a link to itself on the way has no kind to tell it by.
            _ => return Ok(None),
        };
        // A path that had to be searched for is not the one that the name spells.
        let is_plain = path.as_os_str().as_encoded_bytes().ends_with(name.as_bytes())
            && self.is_plain_way(&name);
        let oddity = if is_plain { None } else { self.oddity_of_way(path)? };
        let (info, folder) = self.inspect(name, path, own, oddity);
        Ok(folder.is_none().then_some(info))
    }

    /// Lists the folder that is last in `trail`, the real paths of the folders that lead to it.
    fn walk(
        &self,
        prefix: &str,
        trail: &mut Vec<PathBuf>,
        enter: &dyn Fn(&FileInfo) -> bool,
        found: &mut Vec<FileInfo>,
    ) -> io::Result<()> {
        let here = &trail[trail.len() - 1];
        let outside = self.leaves_root(trail).then_some(Oddity::Outside);
        let in_context =
            |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", here.display()));
        let mut folders = Vec::new();
        let children = match fs::read_dir(here) {
            // Whether that matters is for the rules to say.
            Err(error) if error.kind() == ErrorKind::PermissionDenied && !prefix.is_empty() => {
                found.push(FileInfo { oddity: outside, ..FileInfo::new(prefix, 0) });
                return Ok(());
            }
            other => other.map_err(in_context)?,
        };
        for child in children {
            let child = child.map_err(in_context)?;
            // An editor's temporary file can vanish at any moment.
            let Some(own) = if_there(child.metadata()).map_err(in_context)? else { continue };
            let leaf = child.file_name();
            let name = [prefix, &name::compose(&leaf.to_string_lossy())].concat();
            let path = if own.is_file() { PathBuf::new() } else { child.path() };
            let (mut info, real) = self.inspect(name, &path, own, outside);
            if leaf.to_str().is_none_or(|leaf| leaf.contains('\\')) {
                info.oddity = Some(Oddity::BadName);
            }
            match real {
                Some(real) if trail.contains(&real) => {
                    found.push(FileInfo { oddity: Some(Oddity::DanglingLink), ..info })
                }
                Some(real) if info.oddity != Some(Oddity::BadName) && enter(&info) => {
                    folders.push((info.name, real))
                }
                _ => found.push(info),
            }
        }
        // Only now, so that one folder is open at a time.
        for (name, real) in folders {
            trail.push(real);
            self.walk(&name, trail, enter, found)?;
            trail.pop();
        }
        Ok(())
    }
}

/// Whether another change to the file would get a later time. File systems round times down.
pub(crate) fn has_settled(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    {
        use std::{os::unix::fs::MetadataExt, time::Duration};
        let tick = Duration::from_millis(if metadata.ctime_nsec() == 0 { 2000 } else { 30 });
        let changed = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
        SystemTime::UNIX_EPOCH.elapsed().is_ok_and(|now| now > changed + tick)
    }
    #[cfg(not(unix))]
    {
        metadata.modified().is_ok_and(|modified| modified < SystemTime::now())
    }
}

fn if_there<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error)
            if matches!(
                error.kind(),
                ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::InvalidFilename
            ) =>
        {
            Ok(None)
        }
        other => other.map(Some),
    }
}

impl Files for Folder {
    fn label(&self) -> &str {
        &self.label
    }

    fn list(&self, enter: &dyn Fn(&FileInfo) -> bool) -> io::Result<Vec<FileInfo>> {
        let mut found = Vec::new();
        self.walk("", &mut vec![self.root.clone()], enter, &mut found)?;
        Ok(found)
    }

    fn open(&self, name: &str) -> io::Result<OpenFile> {
        let file = match if_there(self.path(name).and_then(Permitted::open))? {
            Some(file) => file,
            None => Permitted::open(
                self.search(name)?
                    .into_iter()
                    .find(|found| found.0 == name)
                    .ok_or(ErrorKind::NotFound)?
                    .1,
            )?,
        };
        Ok(OpenFile { size: file.size()?, reader: Box::new(file) })
    }

    fn candidates(&self, wanted: &str) -> io::Result<Vec<FileInfo>> {
        let exact = if_there(self.path(wanted))?
            .map(|path| self.file_at(wanted.into(), &path))
            .transpose()?;
        match exact.flatten() {
            Some(file) => Ok(vec![file]),
            None => self
                .search(wanted)?
                .into_iter()
                .filter_map(|(name, path)| self.file_at(name, &path).transpose())
                .collect(),
        }
    }

    fn root(&self) -> Option<&Path> {
        Some(&self.root)
    }

    fn watch(&self, watcher: Arc<dyn Watcher>) -> Result<Box<dyn Watch>, LoadError> {
        let forgetting = Forgetting { plain: self.plain.clone(), watcher };
        watch::start(&self.root, Scope::Folder, Arc::new(forgetting))
    }
}

/// Forgets which folders are plain before `watcher` hears of a change, since one may be a link now.
struct Forgetting {
    plain: Arc<Plain>,
    watcher: Arc<dyn Watcher>,
}

impl Watcher for Forgetting {
    fn wants(&self, file: &FileInfo) -> bool {
        self.watcher.wants(file)
    }

    fn hear(&self, change: FileChange) {
        *self.plain.write().unwrap_or_else(PoisonError::into_inner) = HashSet::default();
        self.watcher.hear(change);
    }
}
