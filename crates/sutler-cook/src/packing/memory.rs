//! Bounds the memory of the files that are being cooked at once.

use std::{
    cell::Cell,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
};

use sutler_runtime::lock;

/// The cooks that are running take this much at most, but for one of them.
const LIMIT: u64 = 1 << 30;

#[derive(Default)]
pub(super) struct Memory {
    state: Mutex<State>,
    freed: Condvar,
}

#[derive(Default)]
struct State {
    taken: u64,
    /// Whether a room has leave to pass the limit. That one never waits, so there is no deadlock.
    overdrawn: bool,
}

impl Memory {
    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn when(&self, ready: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        self.freed
            .wait_while(self.state(), |state| !ready(state))
            .unwrap_or_else(PoisonError::into_inner)
    }
}

/// The share of one file's cook.
pub(super) struct Room<'a> {
    memory: &'a Memory,
    held: Cell<u64>,
    /// The sum of its buffers, freed or not.
    used: Cell<u64>,
    overdraws: Cell<bool>,
}

impl<'a> Room<'a> {
    pub(super) fn new(memory: &'a Memory) -> Self {
        Self { memory, held: Cell::new(0), used: Cell::new(0), overdraws: Cell::new(false) }
    }

    /// Gives up what it holds, and waits for `bytes`. A cook too large for any company runs alone.
    pub(super) fn reserve(&self, bytes: u64) {
        self.release();
        let bytes = bytes.min(LIMIT);
        self.memory.when(|state| state.taken + bytes <= LIMIT).taken += bytes;
        self.held.set(bytes);
    }

    /// Counts a buffer, and waits for whatever of it was not reserved.
    pub(super) fn spend(&self, bytes: u64) {
        self.used.set(self.used.get().saturating_add(bytes).min(LIMIT));
        let more = self.used.get().saturating_sub(self.held.get());
        if more == 0 {
            return;
        }
        let fits = |state: &State| state.taken + more <= LIMIT;
        let mut state =
            self.memory.when(|state| fits(state) || !state.overdrawn || self.overdraws.get());
        if !fits(&state) {
            state.overdrawn = true;
            self.overdraws.set(true);
        }
        state.taken += more;
        self.held.set(self.used.get());
    }

    fn release(&self) {
        if self.held.get() > 0 {
            let mut state = self.memory.state();
            state.taken -= self.held.take();
            state.overdrawn &= !self.overdraws.take();
            self.memory.freed.notify_all();
        }
    }
}

impl Drop for Room<'_> {
    fn drop(&mut self) {
        self.release();
    }
}

#[cfg(test)]
mod tests {
    use std::{sync::Barrier, thread};

    use super::*;

    #[test]
    fn cooks_that_all_outgrow_their_estimates_take_turns() {
        let (memory, started) = (Memory::default(), Barrier::new(4));
        let cook = || {
            let room = Room::new(&memory);
            room.reserve(LIMIT / 4);
            started.wait();
            room.spend(LIMIT / 2);
            room.spend(LIMIT / 2);
            assert!((LIMIT..2 * LIMIT).contains(&memory.state().taken));
        };
        thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(cook))));
        assert_eq!(memory.state().taken, 0);
    }
}
