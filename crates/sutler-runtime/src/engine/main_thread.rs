//! The work that loaders leave for the main thread.

use std::{
    collections::VecDeque,
    thread::{self, ThreadId},
};

use crate::sync::{Bell, Mutex, lock};

type Work = Box<dyn FnOnce() + Send>;

/// It has a lock of its own, so that a frame with nothing to do never waits for the planner.
pub(super) struct MainThread {
    /// Which thread it is, and its work. There is no queue once the manager is closed.
    state: Mutex<(ThreadId, Option<VecDeque<Work>>)>,
    /// Rung when there is more work.
    pub(super) bell: Bell,
}

impl MainThread {
    pub(super) fn new() -> Self {
        Self {
            state: Mutex::new((thread::current().id(), Some(VecDeque::new()))),
            bell: Bell::default(),
        }
    }

    /// Makes the calling thread the main one.
    pub(super) fn claim(&self) {
        lock(&self.state).0 = thread::current().id();
    }

    pub(super) fn push(&self, work: impl FnOnce() + Send + 'static) {
        if let Some(queue) = &mut lock(&self.state).1 {
            queue.push_back(Box::new(work));
        }
        self.bell.ring(usize::MAX);
    }

    /// The next piece of work, if the calling thread is the main one.
    pub(super) fn pop(&self) -> Option<Work> {
        let (main, queue) = &mut *lock(&self.state);
        queue.as_mut()?.pop_front_if(|_| *main == thread::current().id())
    }

    /// Drops the work that is left, and any that comes later.
    pub(super) fn close(&self) {
        let left = lock(&self.state).1.take();
        drop(left);
    }
}
