//! The typed accessor of a saved block, and the ways to get one.

use std::{any::Any, fmt, sync::Arc};

use sutler_pack::{Glob, Lifetime, name, save::Record};

use super::{
    SavedState, Transaction,
    cells::Owner,
    state::{self, StateType},
    store::{Held, Lease, Store},
};
use crate::{Error, ErrorKind, Input, LoadError, Manager, engine::Core};

/// Reads and changes one saved block, from any thread. It is cheap to clone, and outlives the resource
/// that it came from.
///
/// Until the block is changed it has its *zero*, which is in no savegame. An accessor keeps the zero that
/// it was made with; a resource that is loaded again gets a new accessor, with the zero of that time.
pub struct Saved<S>(Arc<Accessor<S>>);

struct Accessor<S> {
    lease: Arc<Lease>,
    name: Arc<str>,
    zero: Arc<S>,
}

impl<S: SavedState> Saved<S> {
    fn open(
        core: &Core,
        name: &str,
        old: Option<Box<[String]>>,
        zero: S,
    ) -> Result<Self, LoadError> {
        let name = Arc::<str>::from(name);
        let owner = Owner { name: name.clone(), kind: S::KIND, old_names: old };
        let lease = Store::open(core, owner, StateType::of::<S>())?.into();
        Ok(Self(Arc::new(Accessor { lease, name, zero: zero.into() })))
    }

    pub(super) fn lease(&self) -> &Arc<Lease> {
        &self.0.lease
    }

    pub(super) fn zero(&self) -> &S {
        &self.0.zero
    }

    /// The name of the resource, or the one that was given in code.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The state as it is now. Later changes do not show in the result, and holding it stops nothing.
    pub fn get(&self) -> Arc<S> {
        self.lease().value().unwrap_or_else(|| self.0.zero.clone())
    }

    /// Whether it has state of its own, which the next save will have, and not just its zero.
    pub fn is_changed(&self) -> bool {
        self.lease().value::<S>().is_some()
    }

    /// Changes the state as one step: nobody sees any of it until `change` returns, or at all if it panics.
    ///
    /// This and the next two are each a [`Transaction`], and so panic inside another.
    #[track_caller]
    pub fn change<R>(&self, change: impl FnOnce(&mut S) -> R) -> R {
        self.alone(|step| change(step.edit(self)))
    }

    /// Replaces the state.
    #[track_caller]
    pub fn set(&self, state: S) {
        self.alone(|step| step.set(self, state));
    }

    /// Returns it to its zero, which takes it out of later saves and out of [`Manager::list_saved`].
    #[track_caller]
    pub fn reset(&self) {
        self.alone(|step| step.reset(self));
    }

    #[track_caller]
    fn alone<R>(&self, run: impl FnOnce(&mut Transaction<'_>) -> R) -> R {
        let mut step = Transaction::new(&self.lease().store);
        let result = run(&mut step);
        step.commit();
        result
    }
}

impl Lease {
    /// The state, if it is changed.
    fn value<S: SavedState>(&self) -> Option<Arc<S>> {
        let held = self.store.changed().get(&self.id)?.clone();
        let Held::Value(value) = held else { unreachable!("leased state is decoded") };
        Some((value as Arc<dyn Any + Send + Sync>).downcast().expect("a kind has one type"))
    }
}

impl<S> Clone for Saved<S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<S: SavedState + fmt::Debug> fmt::Debug for Saved<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Saved").field(&self.name()).field(&self.get()).finish()
    }
}

impl Input<'_> {
    /// The accessor of the entry's saved block of type `S`. Each name has its own state, so the value is
    /// not shared with other names.
    ///
    /// This fails if a restored savegame has state for it that `S` cannot read. That state is kept.
    pub fn saved<S: SavedState>(&mut self) -> Result<Saved<S>, LoadError> {
        let blocks = self.entry.blocks().enumerate();
        let saved = blocks.filter(|(_, block)| block.lifetime == Lifetime::Saved);
        let mut records = saved
            .filter_map(|(index, _)| Record::read(&mut self.block(index).ok()?))
            .filter(|record| record.kind == S::KIND);
        let (Some(record), None) = (records.next(), records.next()) else {
            let kind = S::KIND;
            let text =
                format!("its cooker must give it one \"{kind}\" state, with `Cooked::saved`");
            return Err(text.into());
        };
        let zero = state::read(record.version, record.bytes)?;
        let resolve = |old| {
            let name = self.build.asked.borrow_mut().resolve(self.core, self.entry.file(), old);
            name.map_err(|error| error.context("one of its old names"))
        };
        let old_names =
            record.name.split_terminator('\0').map(resolve).collect::<Result<_, _>>()?;
        self.charge(record.bytes.len() as u64)?;
        Saved::open(self.core, self.name(), Some(old_names), zero)
    }

    /// As [`Input::saved`], with a zero that the loader has made, as one with no cooker must.
    pub fn saved_or<S: SavedState>(&self, zero: S) -> Result<Saved<S>, LoadError> {
        Saved::open(self.core, self.name(), Some(Box::default()), zero)
    }
}

impl Manager {
    /// The accessor of a saved block that belongs to no resource, such as an inventory. It has `zero`
    /// until it is changed, and again in a new game. Letter case counts in `name`.
    pub fn saved_or<S: SavedState>(
        &self,
        name: impl AsRef<str>,
        zero: S,
    ) -> Result<Saved<S>, Error> {
        let open = || {
            Saved::open(self.core(), &name::normalize(name.as_ref()).map_err(bad_name)?, None, zero)
        };
        open().map_err(|error| Error::new("open the state of", name.as_ref(), error))
    }

    /// Makes a saved block that is in every save until it is [reset](Saved::reset), such as that of a
    /// spawned thing. It replaces any of the same name and type.
    #[track_caller]
    pub fn insert_saved<S: SavedState>(
        &self,
        name: impl AsRef<str>,
        state: S,
    ) -> Result<Saved<S>, Error> {
        let saved = self.saved_or(name, state.clone())?;
        saved.set(state);
        Ok(saved)
    }

    /// The changed blocks of type `S` that are in a folder or that a [`Glob`] picks, sorted by name: what
    /// a game spawns again after a restore. The zero of each accessor is the state that it was listed with.
    pub fn list_saved<S: SavedState>(
        &self,
        pattern: impl AsRef<str>,
    ) -> Result<Vec<Saved<S>>, Error> {
        let (store, of, pattern) = (&self.core().saves, StateType::of::<S>(), pattern.as_ref());
        let fail = |name: &str, error| Error::new("list the state of", name, error);
        let glob = Glob::new(pattern).map_err(|error| fail(pattern, bad_name(error)))?;
        // Declared first, so that on an error the leases are dropped after the lock.
        let mut leases = Vec::new();
        let mut cells = store.cells();
        cells.register(of).map_err(|error| fail(pattern, error))?;
        let ids: Vec<_> = store.changed().keys().copied().collect();
        for id in ids {
            let Owner { name, kind, .. } = &cells.get(id).owner;
            if *kind == S::KIND && glob.matches(name) {
                let name = name.clone();
                let lease = store.lease(&mut cells, id, of).map_err(|error| fail(&name, error))?;
                leases.push((name, Arc::new(lease)));
            }
        }
        drop(cells);
        leases.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let accessor = |(name, lease): (_, Arc<Lease>)| {
            Some(Saved(Arc::new(Accessor { zero: lease.value()?, lease, name })))
        };
        Ok(leases.into_iter().filter_map(accessor).collect())
    }

    /// Has [`Manager::restore`] check all state of `S`'s kind, and refuse a savegame that `S` cannot read.
    /// Getting an accessor of the type does the same. Fails if another type has the kind.
    pub fn register_saved<S: SavedState>(&self) -> Result<(), Error> {
        let of = StateType::of::<S>();
        self.core()
            .saves
            .cells()
            .register(of)
            .map_err(|error| Error::new("register", of.name, error))
    }
}

fn bad_name(error: name::NameError) -> LoadError {
    LoadError::new(ErrorKind::BadName, error)
}
