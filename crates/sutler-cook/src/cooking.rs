//! Makes a source of uncooked files, whose rules may change while it is in use.

use std::{
    future::ready,
    sync::{Arc, Mutex, Weak},
};

use sutler_pack::Glob;
use sutler_runtime::{
    Block, Crew, Error, Fetched, Found, Listing, LoadError, Memory, Notify, Source, Task, Watching,
    lock,
};
use sutler_sources::Files;

use crate::{Recipe, on_demand::Kitchen, project::Project, watch::Watched};

/// A source that cooks files as they are asked for. It gives the values and the errors that a pack of
/// the same files would.
pub struct Cooking {
    files: Arc<dyn Files>,
    current: Arc<Current>,
}

/// The kitchen that has the latest rules.
pub(crate) struct Current(Mutex<Arc<Kitchen>>);

impl Current {
    pub(crate) fn get(&self) -> Arc<Kitchen> {
        lock(&self.0).clone()
    }

    pub(crate) fn set(&self, kitchen: Kitchen) {
        *lock(&self.0) = Arc::new(kitchen);
    }
}

impl Cooking {
    /// Reads the rules, and nothing else.
    pub fn new(files: impl Files, recipe: Recipe) -> Result<Self, Error> {
        Project::new(Arc::new(files), recipe).map(Self::of)
    }

    pub(crate) fn of(project: Project) -> Self {
        let files = project.files.clone();
        let kitchen = Arc::new(Kitchen::new(project, Weak::new()));
        Self { files, current: Arc::new(Current(Mutex::new(kitchen))) }
    }
}

impl Source for Cooking {
    fn label(&self) -> &str {
        self.files.label()
    }

    fn describe<'a>(
        &'a self,
        names: &'a [&'a str],
    ) -> Task<'a, Vec<Result<Option<Found>, LoadError>>> {
        let kitchen = self.current.get();
        Box::pin(ready(names.iter().map(|name| kitchen.find(name)).collect()))
    }

    fn read<'a>(
        &'a self,
        batch: &'a [&'a Found],
        memory: &'a mut Memory,
        _: &'a Crew,
    ) -> Task<'a, Vec<Result<Fetched, LoadError>>> {
        Box::pin(ready(self.current.get().fetch_all(batch, memory)))
    }

    fn read_piece<'a>(
        &'a self,
        found: &'a Found,
        offset: u64,
        memory: &'a mut Memory,
    ) -> Task<'a, Result<(u64, Block), LoadError>> {
        Box::pin(ready(self.current.get().piece(found, offset, memory)))
    }

    fn list<'a>(&'a self, glob: &'a Glob) -> Task<'a, Result<Vec<Listing>, LoadError>> {
        Box::pin(ready(self.current.get().listing(glob)))
    }

    fn is_quick_to_list(&self) -> bool {
        true
    }

    fn rest(&self) {
        self.current.get().rest();
    }

    fn watch(&self, notify: Notify) -> Result<Watching, LoadError> {
        Watched::start(&self.current, notify)
    }
}
