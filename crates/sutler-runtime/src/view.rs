//! Reading many resources in a hot loop.

use std::{
    cell::Cell,
    marker::PhantomData,
    sync::{Arc, MutexGuard},
};

use sutler_pack::name;

use crate::{Handle, Lazy, Resource, engine::Core, store::Reader};

/// Lends resources as plain references, with no lock and no counting.
///
/// Nothing that is unloaded while a view exists is freed until the view is dropped, so take one for a
/// frame and not for longer.
pub struct View<'a>(Reader<'a>, Viewing);

thread_local! {
    static VIEWS: Cell<usize> = const { Cell::new(0) };
}

/// Whether this thread has a view.
pub(crate) fn is_viewing() -> bool {
    VIEWS.get() > 0
}

/// Counts one view of this thread's. Like a lock's guard, it can be shared but not sent.
struct Viewing(PhantomData<MutexGuard<'static, ()>>);

impl Drop for Viewing {
    fn drop(&mut self) {
        VIEWS.set(VIEWS.get() - 1);
    }
}

impl<'a> View<'a> {
    pub(crate) fn new(core: &'a Arc<Core>) -> Self {
        VIEWS.set(VIEWS.get() + 1);
        Self(Reader::new(core), Viewing(PhantomData))
    }

    /// The handle's value, if it is ready.
    ///
    /// # Panics
    /// If the handle came from other assets than the view.
    #[inline]
    pub fn get<T: Resource>(&self, handle: &Handle<T>) -> Option<&T> {
        self.0.pinned(handle.pin())
    }

    /// The value that was loaded under `name`, if it is ready. This never starts a load.
    #[inline]
    pub fn find<T: Resource>(&self, name: &str) -> Option<&T> {
        self.0.named(name).or_else(|| self.find_respelt(name))
    }

    #[cold]
    fn find_respelt<T: Resource>(&self, name: &str) -> Option<&T> {
        self.0.named_lately(&name::normalize(name).ok()?)
    }

    /// Uses a lazy resource: gives its value and marks it as recently used, or else starts to load it.
    ///
    /// # Panics
    /// If it came from other assets than the view.
    #[inline]
    pub fn touch<T: Resource>(&self, lazy: &Lazy<T>) -> Option<&T> {
        let value = self.0.identified(lazy.identity());
        if value.is_none() {
            lazy.request();
        }
        value
    }
}
