//! Holding a resource, and reading it.

use std::{
    fmt,
    hash::{Hash, Hasher},
    marker::PhantomData,
    ops::Deref,
    sync::atomic::AtomicU32,
    time::Duration,
};

use triomphe::Arc;

use crate::{
    Error, Lazy, Loading, Resource,
    claim::{Say, deadline},
    engine::Term,
    planner::{Id, Planner, State},
    store::{Pin, Slot, Version},
    wait::block_on,
};

/// How far a resource has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LoadState {
    /// It is not in memory, and nothing is loading it.
    Unloaded,
    /// It waits for a worker, or for what it needs.
    Queued,
    /// It waits for room in the budget.
    Paused,
    /// A job is working on it.
    Loading,
    /// Its value can be read.
    Ready,
    /// It has an error.
    Failed,
}

impl LoadState {
    pub(crate) fn of(planner: &Planner, id: Id) -> Self {
        match planner.state(id) {
            State::Absent => Self::Unloaded,
            State::Queued(_) | State::Blocked if planner.is_paused() => Self::Paused,
            State::Queued(_) | State::Blocked => Self::Queued,
            State::Running(_) => Self::Loading,
            State::Ready => Self::Ready,
            State::Failed => Self::Failed,
        }
    }
}

/// Keeps a resource loaded, or loading. Dropping the last one cancels a load that has not started.
///
/// Handles are equal when they have the same name and type.
pub struct Handle<T> {
    pin: Pin,
    say: Say,
    of: PhantomData<fn() -> T>,
}

impl<T> Handle<T> {
    pub(crate) fn new(pin: Pin) -> Self {
        Self { pin, say: Say(AtomicU32::new(0)), of: PhantomData }
    }

    #[inline]
    pub(crate) fn pin(&self) -> &Pin {
        &self.pin
    }

    /// The name that it was loaded by.
    pub fn name(&self) -> &str {
        self.pin.slot().name()
    }

    /// Whether the value can be read. This takes no lock.
    #[inline]
    pub fn is_ready(&self) -> bool {
        self.pin.slot().is_ready()
    }

    /// How far the load has come.
    pub fn state(&self) -> LoadState {
        self.pin.with_core(|core| LoadState::of(core.lock().planner(), self.pin.slot().id()))
    }

    /// Why the load failed, if it has. Loading the name again once all its handles are gone tries anew.
    pub fn error(&self) -> Option<Error> {
        self.pin.with_core(|core| core.lock().error(self.pin.slot().id()).cloned())
    }

    /// Sets how soon this handle wants its resource, and all that the resource needs. Higher is sooner,
    /// and the default is 0.
    ///
    /// The most urgent handle counts, among those that have set a priority or a deadline. A clone
    /// starts with neither.
    pub fn set_priority(&self, priority: i32) {
        self.pin.with_core(|core| {
            self.say.amend(core, self.pin.slot(), true, Term::Priority(priority))
        });
    }

    /// Says that the resource is due `within` this time from now, or with `None` that it is not.
    /// Once the deadline is at risk, the load goes before those of any priority.
    pub fn set_deadline(&self, within: impl Into<Option<Duration>>) {
        self.pin.with_core(|core| {
            self.say.amend(core, self.pin.slot(), true, deadline(core, within.into()));
        });
    }
}

impl<T: Resource> Handle<T> {
    /// The value, if it is ready. This takes no lock; in a hot loop, a [`View`](crate::View) is faster.
    pub fn get(&self) -> Option<Ref<T>> {
        Some(Ref { version: self.pin.value()?.downcast()?, pin: self.pin.clone() })
    }

    /// Moves the load to the front, and blocks until it ends.
    ///
    /// If the budget has no room and nothing can make any, this fails and the load stays queued.
    pub fn wait(&self) -> Result<Ref<T>, Error> {
        self.get().map_or_else(|| block_on(self.into_future()), Ok)
    }

    /// A future like that of `.await` which never touches its waker, for an executor that polls on
    /// every frame and whose waker may not be used, such as macroquad's.
    pub fn polled(&self) -> Loading<T> {
        Loading::new(self.clone(), false)
    }

    /// Names the same resource without keeping it loaded.
    pub fn lazy(&self) -> Lazy<T> {
        Lazy::from_identity(self.pin.identity())
    }
}

impl<T: Resource> IntoFuture for Handle<T> {
    type Output = Result<Ref<T>, Error>;
    type IntoFuture = Loading<T>;

    fn into_future(self) -> Loading<T> {
        Loading::new(self, true)
    }
}

impl<T: Resource> IntoFuture for &Handle<T> {
    type Output = Result<Ref<T>, Error>;
    type IntoFuture = Loading<T>;

    fn into_future(self) -> Loading<T> {
        self.clone().into_future()
    }
}

impl<T> Clone for Handle<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self::new(self.pin.clone())
    }
}

impl<T> Drop for Handle<T> {
    #[inline]
    fn drop(&mut self) {
        if *self.say.0.get_mut() != 0 {
            self.pin.with_core(|core| self.say.withdraw(core, self.pin.slot()));
        }
    }
}

impl<T> PartialEq for Handle<T> {
    fn eq(&self, other: &Self) -> bool {
        Slot::eq(&self.pin.slot(), &other.pin.slot())
    }
}

impl<T> Eq for Handle<T> {}

impl<T> Hash for Handle<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.pin.slot().id().hash(state);
    }
}

impl<T> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Handle").field(&self.name()).finish()
    }
}

/// A loaded value. It keeps the resource loaded, and goes on showing this version if the resource is
/// replaced.
pub struct Ref<T> {
    version: Arc<Version<T>>,
    pin: Pin,
}

impl<T> Ref<T> {
    /// A handle to the same resource.
    pub fn handle(this: &Self) -> Handle<T> {
        Handle::new(this.pin.clone())
    }

    /// Whether the resource has another value by now. This takes no lock.
    #[inline]
    pub fn is_replaced(this: &Self) -> bool {
        !this.pin.slot().is_at(Arc::as_ptr(&this.version).cast())
    }

    /// Whether the two are one value in memory, as those of names with equal content are.
    pub fn ptr_eq(this: &Self, other: &Self) -> bool {
        Arc::ptr_eq(&this.version, &other.version)
    }
}

impl<T> Deref for Ref<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.version.value
    }
}

impl<T: AsRef<[u8]>> AsRef<[u8]> for Ref<T> {
    fn as_ref(&self) -> &[u8] {
        T::as_ref(self)
    }
}

impl<T> Clone for Ref<T> {
    fn clone(&self) -> Self {
        Self { version: self.version.clone(), pin: self.pin.clone() }
    }
}

/// Shows the name only, so that `unwrap_err` works for any type.
impl<T> fmt::Debug for Ref<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Ref").field(&self.pin.slot().name()).finish()
    }
}
