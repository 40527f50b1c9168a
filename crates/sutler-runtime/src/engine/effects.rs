//! Carries out the planner's decisions on slots, and puts its failures into words.

use std::{cmp::Reverse, fmt::Write, mem};

use sutler_pack::Size;

use super::{Locked, State};
use crate::{
    Error, ErrorKind, LoadError,
    memory::PoolId,
    planner::{Effect, Failure, Id, Lack},
};

/// How many holders a message names, and how many steps of a cycle.
const NAMES_SHOWN: usize = 5;

impl Locked<'_> {
    pub(crate) fn apply_effects(&mut self) {
        if self.planner.effects.is_empty() {
            return;
        }
        let mut effects = mem::take(&mut self.planner.effects);
        for effect in effects.drain(..) {
            match effect {
                Effect::Ready(id) => self.end(id, None),
                Effect::Shared { id, from } => {
                    let value = self.slots.value(from);
                    self.slots.set(id, value, Vec::new());
                    self.end(id, None);
                }
                Effect::Failed(id, failure) => {
                    let error = self.explain(id, failure);
                    self.end(id, error);
                }
                Effect::Refused(id, lack) => {
                    let error = self.no_room(id, lack, "it needs room for");
                    let waiters = self.waiters.get_mut(&id).into_iter().flatten();
                    waiters.for_each(|waiter| waiter.refusal = Some(error.clone()));
                    self.wake_waiters(id);
                }
                Effect::Cleared(id, leaving) => {
                    self.drop_progress(id, None);
                    self.forget_reloads(id);
                    let leaving = self.slots.set(id, None, leaving.into_iter().flatten().collect());
                    if !leaving.is_empty() {
                        self.discard(leaving);
                    }
                    let State { made, slots, .. } = &mut **self;
                    if !made.is_empty() && made.get(slots.get(id).name()) == Some(&id) {
                        made.remove(slots.get(id).name());
                    }
                }
            }
        }
        // Kept for its capacity, unless a burst made that large.
        if effects.capacity() <= 1024 {
            self.planner.effects = effects;
        }
    }

    fn end(&mut self, id: Id, error: Option<Error>) {
        self.end_retry(id, error.as_ref());
        self.drop_progress(id, error);
        self.wake_waiters(id);
    }

    /// Drops what was known about a load, and replaces its error.
    fn drop_progress(&mut self, id: Id, error: Option<Error>) {
        if let Some(pending) = self.pending.remove(&id) {
            self.litter.push(pending);
        }
        let old = match error {
            Some(error) => self.errors.insert(id, error),
            None if self.errors.is_empty() => None,
            None => self.errors.remove(&id),
        };
        old.into_iter().for_each(|old| self.discard(old));
    }

    fn wake_waiters(&mut self, id: Id) {
        let Some(state) = self.state.as_mut().filter(|state| !state.waiters.is_empty()) else {
            return;
        };
        self.wake.extend(
            state
                .waiters
                .get_mut(&id)
                .into_iter()
                .flatten()
                .filter_map(|waiter| waiter.waker.take()),
        );
    }
}

impl State {
    fn explain(&self, id: Id, failure: Failure) -> Option<Error> {
        let name = self.slots.get(id).name();
        let error = |kind, text: String| Error::load(name, None, LoadError::new(kind, text));
        Some(match failure {
            Failure::Own => self.error(id)?.clone(),
            Failure::Need(need) => self.error(need)?.wanted_by_name(name),
            Failure::TooLarge(lack) => self.no_room(id, lack, "with all that it needs, it takes"),
            Failure::NoRoom(lack) => {
                self.no_room(id, lack, "beside the old value, it needs room for")
            }
            Failure::Closed => error(ErrorKind::Closed, "the assets were dropped".into()),
            Failure::Cycle(path) => {
                let mut text = format!("it needs itself: \"{name}\"");
                for (step, id) in path.iter().enumerate() {
                    if step < 4 * NAMES_SHOWN || step + 1 == path.len() {
                        let _ = write!(text, " -> \"{}\"", self.slots.get(*id).name());
                    } else if step == 4 * NAMES_SHOWN {
                        text += " -> ...";
                    }
                }
                error(ErrorKind::Cycle, text)
            }
        })
    }

    fn no_room(&self, id: Id, lack: Lack, opening: &str) -> Error {
        let text =
            format!("{opening} {}, but {}", Size(lack.bytes), largest_holders(self, lack.pool));
        Error::load(self.slots.get(id).name(), None, LoadError::new(ErrorKind::Budget, text))
    }
}

/// Says how large a pool is, and what fills it.
pub(crate) fn largest_holders(state: &State, pool: PoolId) -> String {
    let ledger = &state.planner.budget.pools()[pool];
    let bytes = |id| state.planner.footprint(id).bytes_in(pool);
    let mut holders: Vec<_> =
        state.planner.ids().map(|id| (Reverse(bytes(id)), id)).filter(|h| h.0.0 > 0).collect();
    let unnamed = ledger.used().saturating_sub(holders.iter().map(|holder| holder.0.0).sum());
    if holders.len() > NAMES_SHOWN {
        holders.select_nth_unstable(NAMES_SHOWN);
        holders.truncate(NAMES_SHOWN);
    }
    holders.sort_unstable();

    let (limit, used) = (Size(ledger.limit()), Size(ledger.used()));
    let mut text =
        format!("the budget of the pool \"{}\" is {limit}, of which {used} is in use", ledger.name);
    for (Reverse(bytes), id) in holders {
        let _ = write!(text, "\n  {:>10} held by \"{}\"", Size(bytes), state.slots.get(id).name());
    }
    if unnamed > 0 {
        let _ = write!(
            text,
            "\n  {:>10} charged in code, loading, or unloaded but still in a view",
            Size(unnamed)
        );
    }
    text
}
