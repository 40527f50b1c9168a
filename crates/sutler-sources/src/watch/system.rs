//! The operating system's watches, counted so that trees can share them, and what its events mean.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use foldhash::HashMap;
use notify::{
    Config, ErrorKind, Event, EventHandler, EventKind, EventKindMask, RecommendedWatcher,
    RecursiveMode, Watcher,
    event::{AccessKind, AccessMode, ModifyKind, RenameMode},
};
use sutler_runtime::LoadError;

use super::settle::Sign;

pub(super) const HEARS_CLOSES: bool = cfg!(any(target_os = "linux", target_os = "android"));
/// Whether one watch covers all that is under a folder. Elsewhere each folder takes its own.
const IS_DEEP: bool = cfg!(any(windows, target_os = "macos"));

pub(super) type TreeId = u64;

pub(super) struct System {
    watcher: RecommendedWatcher,
    folders: HashMap<PathBuf, Users>,
}

#[derive(Default)]
struct Users {
    /// How many times each tree has asked for the folder.
    trees: HashMap<TreeId, usize>,
    is_deep: bool,
}

impl System {
    pub(super) fn new(handler: impl EventHandler) -> Result<Self, LoadError> {
        // Without the mask, every load would be an event.
        let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        let watcher = RecommendedWatcher::new(handler, Config::default().with_event_kinds(kinds));
        Ok(Self { watcher: watcher.map_err(explain)?, folders: HashMap::default() })
    }

    /// Watches `folder` for the tree at `root`. Even after an error, it must be released.
    pub(super) fn watch(
        &mut self,
        folder: &Path,
        tree: TreeId,
        root: &Path,
    ) -> Result<(), LoadError> {
        let users = self.folders.entry(folder.into()).or_default();
        *users.trees.entry(tree).or_default() += 1;
        users.is_deep |= IS_DEEP && folder == root;
        if IS_DEEP && folder != root && folder.starts_with(root) {
            return Ok(());
        }
        let mode =
            if users.is_deep { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };
        // Also if it has users already, since it may be another folder by now.
        match self.watcher.watch(folder, mode) {
            // What is gone or may not be read has no files to load.
            Err(_) if fs::read_dir(folder).is_err_and(|error| is_out_of_reach(&error)) => Ok(()),
            Err(error) if !matches!(error.kind, ErrorKind::PathNotFound) => Err(explain(error)),
            _ => Ok(()),
        }
    }

    pub(super) fn release(&mut self, folder: &Path, tree: TreeId) {
        let Some(Users { trees, .. }) = self.folders.get_mut(folder) else { return };
        if *trees.entry(tree).and_modify(|count| *count -= 1).or_default() == 0 {
            trees.remove(&tree);
        }
        if trees.is_empty() {
            self.folders.remove(folder);
            // The watch of a folder that is gone has ended by itself.
            let _ = self.watcher.unwatch(folder);
        }
    }

    /// The trees that watch the folder that `path` is in.
    pub(super) fn trees_of(&self, path: &Path) -> Vec<TreeId> {
        let users = path.parent().and_then(|folder| self.folders.get(folder));
        users.into_iter().flat_map(|users| users.trees.keys().copied()).collect()
    }
}

fn is_out_of_reach(error: &io::Error) -> bool {
    use io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    matches!(error.kind(), NotFound | NotADirectory | PermissionDenied)
}

/// What `event` says of its paths, before a look at the disk.
pub(super) fn sign_of(event: &Event) -> Option<Sign> {
    match event.kind {
        EventKind::Access(AccessKind::Close(AccessMode::Write)) => Some(Sign::Closed),
        // Each half of a rename has an event of its own.
        EventKind::Access(_) | EventKind::Modify(ModifyKind::Name(RenameMode::Both)) => None,
        EventKind::Modify(ModifyKind::Name(RenameMode::To)) => Some(Sign::MovedIn),
        EventKind::Modify(ModifyKind::Metadata(_)) => Some(Sign::Touched),
        EventKind::Modify(ModifyKind::Data(_) | ModifyKind::Any) => Some(Sign::Written),
        _ => Some(Sign::Found),
    }
}

/// Names the limit behind `error`, if there is one, and says how to raise it.
pub(super) fn explain(error: notify::Error) -> LoadError {
    const TOO_MANY_OPEN: i32 = 24;
    let inotify = |what: &str, key: &str| {
        let now = fs::read_to_string(format!("/proc/sys/fs/inotify/{key}")).unwrap_or_default();
        let more = now.trim().parse::<u64>().map_or(1 << 20, |now| now.saturating_mul(4));
        format!(
            "this user's programs have all the {what} that fs.inotify.{key} allows; close some, or \
             raise it with `sudo sysctl fs.inotify.{key}={more}`"
        )
    };
    let text = match &error.kind {
        ErrorKind::MaxFilesWatch if HEARS_CLOSES => {
            inotify("file watches, one for each folder,", "max_user_watches")
        }
        ErrorKind::Io(cause) if HEARS_CLOSES && cause.raw_os_error() == Some(TOO_MANY_OPEN) => {
            inotify("inotify instances", "max_user_instances")
                + "; or else this program has all the open files that `ulimit -n` allows"
        }
        _ => error.to_string(),
    };
    LoadError::new(sutler_runtime::ErrorKind::Source, text)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn running_out_of_watches_or_instances_names_the_limit_and_how_to_raise_it() {
        let watches = explain(notify::Error::new(ErrorKind::MaxFilesWatch)).to_string();
        assert!(watches.contains("sysctl fs.inotify.max_user_watches="), "{watches}");
        let instances = explain(notify::Error::io(io::Error::from_raw_os_error(24))).to_string();
        assert!(instances.contains("sysctl fs.inotify.max_user_instances="), "{instances}");
    }
}
