//! Ways to name or want a resource without keeping it loaded.

use std::{
    fmt,
    marker::PhantomData,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use crate::{
    Error, Handle, LoadState, Resource,
    engine::{Amendment, Core, Term, slot_name},
    planner::Id,
    store::{Identity, Slot, Type},
    wait::{Wait, block_on},
};

/// The key of its owner's claim in the planner, or zero while it has none.
pub(crate) struct Say(pub(crate) AtomicU32);

impl Say {
    pub(crate) fn amend(&self, core: &Arc<Core>, slot: Slot<'_>, pins: bool, term: Term) {
        // A pinned value is never loaded again, so its urgency no longer matters.
        if pins && slot.is_ready() {
            return;
        }
        if self.0.load(Relaxed) == 0 {
            let _ = self.0.compare_exchange(0, core.new_key(), Relaxed, Relaxed);
        }
        core.amend(Amendment { id: slot.id(), key: self.0.load(Relaxed), pins, term });
    }

    pub(crate) fn withdraw(&self, core: &Arc<Core>, slot: Slot<'_>) {
        core.lock().planner_mut().set_claim(slot.id(), self.0.load(Relaxed), None);
    }
}

/// The moment that is `within` from now, on the planner's scale.
pub(crate) fn deadline(core: &Core, within: Option<Duration>) -> Term {
    let nanos = within.map(|within| within.as_nanos().try_into().unwrap_or(u64::MAX));
    Term::Deadline(nanos.map(|nanos| core.now().saturating_add(nanos)))
}

/// Names a resource without keeping it loaded.
///
/// It loads on its first use through [`View::touch`](crate::View::touch), leaves when its room is
/// needed, least recently used first, and returns on its next use. Lazy references may form cycles.
pub struct Lazy<T> {
    identity: Identity,
    of: PhantomData<fn() -> T>,
}

impl<T: Resource> Lazy<T> {
    pub(crate) fn new(core: &Arc<Core>, name: &str) -> Self {
        let name = slot_name(name);
        let mut locked = core.lock();
        let id = locked.slot(&name, Type::of::<T>());
        Self::from_identity(Identity::new(&locked, id))
    }
}

impl<T> Lazy<T> {
    pub(crate) fn from_identity(identity: Identity) -> Self {
        Self { identity, of: PhantomData }
    }

    #[inline]
    pub(crate) fn identity(&self) -> &Identity {
        &self.identity
    }

    fn id(&self) -> Id {
        self.identity.slot().id()
    }

    #[cold]
    pub(crate) fn request(&self) {
        let mut locked = self.identity.core().lock();
        locked.requested.insert(self.id(), true);
        locked.planner_mut().set_wanted_once(self.id(), true);
    }

    /// The name that it stands for.
    pub fn name(&self) -> &str {
        self.identity.slot().name()
    }

    /// Loads the resource, and keeps it loaded for as long as the handle exists.
    pub fn load(&self) -> Handle<T> {
        Handle::new(self.identity.pin())
    }

    /// Loads the resource in the background, without keeping more urgent ones out.
    pub fn prefetch(&self) -> Prefetch {
        Prefetch::new(self.identity.clone())
    }

    /// Whether the resource is in memory now. This takes no lock.
    #[inline]
    pub fn is_ready(&self) -> bool {
        self.identity.slot().is_ready()
    }

    /// How far the resource has come.
    pub fn state(&self) -> LoadState {
        LoadState::of(self.identity.core().lock().planner(), self.id())
    }

    /// Why the load failed, if it has. Touching it does not try again; [`Lazy::load`] does.
    pub fn error(&self) -> Option<Error> {
        self.identity.core().lock().error(self.id()).cloned()
    }

    /// Unloads the resource now, and says whether it is unloaded. One that is claimed stays, and so
    /// does one that was made in code.
    pub fn unload(&self) -> bool {
        let mut locked = self.identity.core().lock();
        locked.planner_mut().set_wanted_once(self.id(), false);
        locked.planner_mut().unload(self.id())
    }

    /// Has the value leave as soon as nothing claims it, even if it was made in code. After that,
    /// the name means what the sources say.
    pub fn destroy(&self) {
        self.identity.core().lock().planner_mut().destroy(self.id());
    }
}

impl<T> Clone for Lazy<T> {
    fn clone(&self) -> Self {
        Self::from_identity(self.identity.clone())
    }
}

impl<T> PartialEq for Lazy<T> {
    fn eq(&self, other: &Self) -> bool {
        self.identity.slot() == other.identity.slot()
    }
}

impl<T> Eq for Lazy<T> {}

impl<T> fmt::Debug for Lazy<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Lazy").field(&self.name()).finish()
    }
}

/// Wants a resource that will be used soon.
///
/// It loads after handles of the same priority, gives its room up to anything more urgent, and loads
/// again when there is room. Dropping the prefetch cancels a load that has not started.
#[must_use = "dropping a prefetch cancels it"]
pub struct Prefetch {
    identity: Identity,
    say: Say,
}

impl Prefetch {
    pub(crate) fn new(identity: Identity) -> Self {
        let prefetch = Self { identity, say: Say(AtomicU32::new(0)) };
        prefetch.set_priority(0);
        prefetch
    }

    fn amend(&self, term: Term) {
        self.say.amend(self.identity.core(), self.identity.slot(), false, term);
    }

    /// The name that it wants.
    pub fn name(&self) -> &str {
        self.identity.slot().name()
    }

    /// Whether the resource is in memory now.
    pub fn is_ready(&self) -> bool {
        self.identity.slot().is_ready()
    }

    /// As [`Handle::set_priority`]. The priority also says which prefetch gives up its room first.
    pub fn set_priority(&self, priority: i32) {
        self.amend(Term::Priority(priority));
    }

    /// As [`Handle::set_deadline`].
    pub fn set_deadline(&self, within: impl Into<Option<Duration>>) {
        self.amend(deadline(self.identity.core(), within.into()));
    }

    /// Moves the load to the front, and blocks until it ends.
    pub fn wait(&self) -> Result<(), Error> {
        if self.is_ready() { Ok(()) } else { block_on(Wait::new(self.identity.pin(), true)) }
    }
}

impl Drop for Prefetch {
    fn drop(&mut self) {
        self.say.withdraw(self.identity.core(), self.identity.slot());
    }
}

impl fmt::Debug for Prefetch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Prefetch").field(&self.name()).finish()
    }
}
