//! Locking and waking.
//!
//! Code that `store/races.rs` tests takes its primitives from here, so that shuttle can schedule it.

use std::{sync::PoisonError, task::Waker};
#[cfg(not(all(test, shuttle)))]
pub(crate) use std::{
    sync::{Mutex, MutexGuard, atomic},
    thread_local,
};

#[cfg(all(test, shuttle))]
pub(crate) use shuttle::{
    sync::{Mutex, MutexGuard, atomic},
    thread_local,
};

use self::atomic::{AtomicUsize, Ordering::SeqCst};

/// Lets shuttle switch threads before an atomic of another crate's. Elsewhere it is nothing.
#[inline]
pub(crate) fn switch_point() {
    #[cfg(all(test, shuttle))]
    shuttle::thread::yield_now();
}

/// Locks `mutex`. No user code runs under these locks, so poison says nothing about the data.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// As [`lock`], for a lock that is held for less time than it takes to sleep and be woken. Yielding lets
/// a holder run that this thread has pushed off its core.
pub(crate) fn lock_eagerly<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    const TRIES: usize = if cfg!(shuttle) { 0 } else { 2000 };
    for _ in 0..TRIES {
        if let Ok(guard) = mutex.try_lock() {
            return guard;
        }
        std::thread::yield_now();
    }
    lock(mutex)
}

/// Wakes those who ran out of work. A listener signs up, looks for work once more, and only then
/// sleeps, so no ring is lost. Ringing with nobody listening is one atomic read.
#[derive(Default)]
pub(crate) struct Bell {
    count: AtomicUsize,
    listeners: Mutex<Vec<(u32, Waker)>>,
}

impl Bell {
    /// Signs up the listener called `key`, in place of any earlier waker of its.
    pub(crate) fn listen(&self, key: u32, waker: &Waker) {
        self.leave(key);
        let listener = (key, waker.clone());
        self.change(|listeners| listeners.push(listener));
    }

    /// Signs off, and says whether a ring came for this listener in the meantime.
    pub(crate) fn leave(&self, key: u32) -> bool {
        self.change(|listeners| listeners.extract_if(.., |(other, _)| *other == key).next())
            .is_none()
    }

    pub(crate) fn listeners(&self) -> usize {
        self.count.load(SeqCst)
    }

    /// Wakes up to `count` listeners, the latest first, since their caches are warmest.
    pub(crate) fn ring(&self, count: usize) {
        if self.listeners() > 0 {
            let woken =
                self.change(|listeners| listeners.split_off(listeners.len().saturating_sub(count)));
            woken.into_iter().for_each(|(_, waker)| waker.wake());
        }
    }

    fn change<R>(&self, change: impl FnOnce(&mut Vec<(u32, Waker)>) -> R) -> R {
        let mut listeners = lock(&self.listeners);
        let result = change(&mut listeners);
        self.count.store(listeners.len(), SeqCst);
        result
    }
}
