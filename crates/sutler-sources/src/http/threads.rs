//! The threads that wait for the network, so that no worker has to.

use std::{
    collections::VecDeque,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use async_task::{Runnable, Task};
use sutler_runtime::lock;

/// A thread ends once it has had nothing to do for this long.
const IDLE: Duration = Duration::from_secs(2);

/// Starts threads as they are needed, up to a limit.
pub(super) struct Threads {
    limit: usize,
    state: Mutex<State>,
    queued: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Runnable>,
    running: usize,
    idle: usize,
}

impl Threads {
    pub(super) fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, state: Mutex::default(), queued: Condvar::new() })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Runs `work` in its turn, unless the result has been dropped by then.
    pub(super) fn run<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Task<T> {
        // It ends in its first poll, so it is never scheduled again.
        let builder = async_task::Builder::new().propagate_panic(true);
        let (runnable, task) = builder.spawn(|()| async { work() }, |_| {});
        let mut state = self.state();
        state.queue.push_back(runnable);
        if state.queue.len() > state.idle && state.running < self.limit {
            let this = self.clone();
            let started =
                thread::Builder::new().name("sutler-http".into()).spawn(move || this.work());
            state.running += usize::from(started.is_ok());
        }
        // Where the system refuses even one thread, blocking is better than hanging.
        let orphan = (state.running == 0).then(|| state.queue.pop_back()).flatten();
        drop(state);
        self.queued.notify_one();
        orphan.map(Runnable::run);
        task
    }

    fn work(&self) {
        loop {
            let mut state = self.state();
            state.idle += 1;
            let waited =
                self.queued.wait_timeout_while(state, IDLE, |state| state.queue.is_empty());
            let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
            state.idle -= 1;
            let Some(runnable) = state.queue.pop_front() else {
                state.running -= 1;
                return;
            };
            drop(state);
            runnable.run();
        }
    }
}
