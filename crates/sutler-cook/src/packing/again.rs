//! Cooks a pack again whenever its files change.

use std::{
    ops::ControlFlow,
    path::Path,
    sync::{
        Arc, Mutex,
        mpsc::{self, Sender},
    },
};

use sutler_runtime::{Error, atomic, lock};
use sutler_sources::{FileChange, FileInfo, Watcher};

use super::{Cook, CookError, CookReport, cache::Cache, outputs, write};
use crate::project::Project;

/// Passes on the changes that could bear on the pack.
struct Sieve {
    project: Mutex<Project>,
    changes: Sender<FileChange>,
}

impl Watcher for Sieve {
    fn wants(&self, file: &FileInfo) -> bool {
        // A rule could bring back the hidden files that a cook writes before it renames them.
        let is_partial = file.name.split('/').any(atomic::is_partial);
        !is_partial && lock(&self.project).may_read(file)
    }

    fn hear(&self, change: FileChange) {
        let is_wanted = |name: &String| self.wants(&FileInfo::new(name, 0));
        if !matches!(&change, FileChange::Named(names) if !names.iter().any(is_wanted)) {
            let _ = self.changes.send(change);
        }
    }
}

impl Cook {
    /// Cooks as [`Cook::write`] does, and again after each change to the files or the rules, until
    /// `each`, which gets every result, breaks. It fails only if the files cannot be watched.
    pub fn watch(
        mut self,
        path: impl AsRef<Path>,
        mut each: impl FnMut(Result<CookReport, CookError>) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let path = path.as_ref();
        let (changes, changed) = mpsc::channel();
        let sieve = Arc::new(Sieve { project: Mutex::new(self.project_of(path)), changes });
        let label = self.files.label().to_owned();
        let cannot_watch = |error| Error::new("watch", &label, error);
        let (watch, _rules) = self.project_of(path).watch(sieve.clone()).map_err(cannot_watch)?;
        loop {
            if each(self.run(path)).is_break() {
                return Ok(());
            }
            let mut is_due = false;
            while !is_due {
                for change in changed.recv().into_iter().chain(changed.try_iter()) {
                    match change {
                        FileChange::Failed(error) => {
                            if each(Err(cannot_watch(error).into())).is_break() {
                                return Ok(());
                            }
                        }
                        FileChange::Replaced(files) => (self.files, is_due) = (files.into(), true),
                        FileChange::Named(_) | FileChange::All => is_due = true,
                    }
                }
            }
            let project = self.project_of(path);
            *lock(&sieve.project) = project;
            watch.widen();
        }
    }

    /// The project of a cook to `path`. Broken rules count as none, since the cook reports them.
    fn project_of(&self, path: &Path) -> Project {
        let (files, recipe) = (&self.files, &self.recipe);
        let mut project = Project::new(files.clone(), recipe.clone())
            .unwrap_or_else(|_| Project::without_rules(files.clone(), recipe.clone()));
        let pack = write::destination(path, files.root()).unwrap_or_else(|_| path.into());
        let cache = self.options.cache.as_ref().and_then(|folder| Cache::open(folder).ok());
        project.outputs = outputs(&**files, &pack, cache.as_ref());
        project
    }
}
