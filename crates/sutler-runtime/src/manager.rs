//! The manager: what a game calls to load things.

use std::{
    fmt,
    sync::Arc,
    thread::{self, JoinHandle},
    time::Duration,
};

use sutler_pack::Glob;

use crate::{
    Config, Error, ErrorKind, Handle, Lazy, Listing, LoadError, Prefetch, Resource, View,
    engine::{Core, slot_name},
    store::{Identity, Pin, Type, Value},
    wait::block_on_source,
};

/// Loads resources from its sources. Clones share everything.
///
/// Dropping the last clone fails what is still loading and ends the workers. Values that are held
/// stay readable.
#[derive(Clone)]
pub struct Manager(Arc<Workers>);

struct Workers {
    core: Arc<Core>,
    threads: Vec<JoinHandle<()>>,
}

impl Manager {
    /// Starts the workers.
    pub fn new(mut config: Config) -> Result<Self, Error> {
        let sources = std::mem::take(&mut config.sources);
        let mut workers = Workers { core: Core::new(config), threads: Vec::new() };
        sources.into_iter().try_for_each(|source| workers.core.mount(source).map(drop))?;
        workers
            .core
            .start_workers(&mut workers.threads)
            .map_err(|error| Error::new("start", "a worker", error))?;
        Ok(Self(Arc::new(workers)))
    }

    pub(crate) fn core(&self) -> &Arc<Core> {
        &self.0.core
    }

    /// Starts to load `name` as a `T`, unless it is loaded or loading already. This never touches the
    /// disk, and any error comes through the handle.
    pub fn load<T: Resource>(&self, name: impl AsRef<str>) -> Handle<T> {
        Handle::new(self.core().pin(name.as_ref(), Type::of::<T>()))
    }

    /// Names a resource without loading it.
    pub fn lazy<T: Resource>(&self, name: impl AsRef<str>) -> Lazy<T> {
        Lazy::new(self.core(), name.as_ref())
    }

    /// Loads `name` in the background, without keeping more urgent resources out.
    pub fn prefetch<T: Resource>(&self, name: impl AsRef<str>) -> Prefetch {
        self.lazy::<T>(name).prefetch()
    }

    /// As [`Manager::prefetch`], with the type that a level would build from the entry's kind.
    pub fn prefetch_listed(&self, listing: &Listing) -> Prefetch {
        let name = slot_name(&listing.name);
        let mut locked = self.core().lock();
        let id = locked.slot_by_kind(&name, listing.kind);
        let identity = Identity::new(&locked, id);
        drop(locked);
        Prefetch::new(identity)
    }

    /// Has levels build a `T` from each entry of its kind, instead of only holding the blocks.
    /// Loading a `T` does the same. The first type for a kind stays.
    pub fn register<T: Resource>(&self) {
        self.core().lock().register(Type::of::<T>());
    }

    /// Gives `name` a value made in code, which handles to it see from now on. It is never unloaded
    /// until it is [destroyed](Lazy::destroy). To count it, have it hold a [`Charge`](crate::Charge).
    ///
    /// What was made from an earlier value follows in an [`update`](Manager::update). To have them switch
    /// together, use [`Handle::replace`].
    pub fn insert<T: Resource>(&self, name: impl AsRef<str>, value: T) -> Handle<T> {
        let (name, value) = (slot_name(name.as_ref()), Value::new(value, None));
        let mut locked = self.core().lock();
        let id = locked.slot(&name, Type::of::<T>());
        locked.insert(id, value);
        Handle::new(Pin::new(&mut locked, id))
    }

    /// A way to read many resources quickly.
    pub fn view(&self) -> View<'_> {
        View::new(self.core())
    }

    /// The resources in a folder or that a [`Glob`] picks, sorted by name. This reads the sources'
    /// indexes on the calling thread.
    pub fn list(&self, pattern: impl AsRef<str>) -> Result<Vec<Listing>, Error> {
        let (core, pattern) = (self.core(), pattern.as_ref());
        let bad_name =
            |error| Error::new("list", pattern, LoadError::new(ErrorKind::BadName, error));
        let glob = Glob::new(pattern).map_err(bad_name)?;
        let made: Vec<_> = {
            let locked = core.lock();
            let made = locked.made.iter().filter(|(name, _)| glob.matches(name));
            made.map(|(name, id)| Listing::new(&**name, locked.slots.get(*id).of().kind)).collect()
        };
        let mut all = [made, block_on_source(core, core.mounts.stack().list(&glob))?].concat();
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all.dedup_by(|later, first| later.name == first.name);
        Ok(all)
    }

    /// Starts to load all that [`Manager::list`] gives of `T`'s own kind, and fails if there is none.
    pub fn load_all<T: Resource>(&self, pattern: impl AsRef<str>) -> Result<Vec<Handle<T>>, Error> {
        let listed = self.list(&pattern)?.into_iter().filter(|listing| listing.kind == T::KIND);
        let handles: Vec<_> = listed.map(|listing| self.load(listing.name)).collect();
        if handles.is_empty() {
            let text = format!(
                "it picks nothing of the kind \"{}\" in {}",
                T::KIND,
                self.core().mounts.stack().label()
            );
            return Err(Error::new(
                "load",
                pattern.as_ref(),
                LoadError::new(ErrorKind::Missing, text),
            ));
        }
        Ok(handles)
    }

    /// Unloads all that nothing claims and that can be loaded again.
    pub fn unload_unused(&self) {
        // A dropped value may let go of others.
        while self.core().lock().planner_mut().unload_idle() {}
    }

    /// As [`Manager::update_for`], for 2 ms.
    pub fn update(&self) {
        self.update_for(Duration::from_millis(2));
    }

    /// Switches the reloads that are ready, and runs the work that loaders left for the main thread, and
    /// with no workers all other work too. It starts no piece of work once `slice` has passed, but always
    /// does one if there is any.
    ///
    /// The calling thread counts as the main thread from now on. A game that has workers, no such
    /// loaders and no reloads need not call this.
    pub fn update_for(&self, slice: Duration) {
        self.core().update(slice);
    }
}

impl fmt::Debug for Manager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Manager").field(&self.core().mounts.stack().label()).finish()
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.core.close();
        for worker in
            self.threads.drain(..).filter(|worker| worker.thread().id() != thread::current().id())
        {
            // A worker catches the panics of all the code that it runs.
            let _ = worker.join();
        }
        self.core.memory.heap().rest();
    }
}
