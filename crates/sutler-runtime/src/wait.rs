//! Waiting for a load: as a future on any executor, or by blocking the thread.

use std::{
    pin::{Pin as Pinned, pin},
    sync::Arc,
    task::{Context, Poll, Wake, Waker, ready},
    thread::{self, Thread},
};

use crate::{
    Error, ErrorKind, Handle, LoadError, Ref, Resource,
    engine::{Core, IDLE, Waiter, is_in_loader},
    planner::Claim,
    store::Pin,
};

/// Makes a pinned slot the most urgent there is, until its load ends.
pub(crate) struct Wait {
    pin: Pin,
    /// Of its claim and its [`Waiter`], or zero before the first poll.
    key: u32,
    uses_waker: bool,
}

impl Wait {
    pub(crate) fn new(pin: Pin, uses_waker: bool) -> Self {
        Self { pin, key: 0, uses_waker }
    }

    /// How the load ended, if it has. Otherwise `waker` is woken when it does.
    fn check(&mut self, core: &Arc<Core>, waker: &Waker) -> Option<Result<(), Error>> {
        let slot = self.pin.slot();
        if slot.is_ready() {
            return Some(Ok(()));
        }
        let mut waker = Some(waker.clone());
        let mut locked = core.lock();
        if locked.planner().state(slot.id()).has_ended() {
            return Some(locked.error(slot.id()).cloned().map_or(Ok(()), Err));
        } else if is_in_loader() {
            let text =
                "a loader waited for it, which could deadlock; ask with `Input::need` instead";
            return Some(Err(Error::load(
                slot.name(),
                None,
                LoadError::new(ErrorKind::WouldBlock, text),
            )));
        }
        if self.key == 0 {
            self.key = core.new_key();
            locked.waiters.entry(slot.id()).or_default().push(Waiter {
                key: self.key,
                waker: None,
                refusal: None,
            });
            let claim = Claim { waited: true, ..Claim::PIN };
            locked.planner_mut().set_claim(slot.id(), self.key, Some(claim));
        }
        let waiter =
            locked.waiters.get_mut(&slot.id())?.iter_mut().find(|waiter| waiter.key == self.key)?;
        // The old waker is dropped after the lock, which was declared later.
        std::mem::swap(&mut waiter.waker, &mut waker);
        waiter.refusal.clone().map(Err)
    }
}

impl Future for Wait {
    type Output = Result<(), Error>;

    fn poll(mut self: Pinned<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let waker = if self.uses_waker { context.waker() } else { Waker::noop() };
        let core = self.pin.with_core(Arc::clone);
        if let Some(end) = self.check(&core, waker) {
            return Poll::Ready(end);
        }
        // One piece for each poll, so that an executor's other tasks get their turns.
        if core.help(self.key, waker) {
            waker.wake_by_ref();
        }
        Poll::Pending
    }
}

impl Drop for Wait {
    fn drop(&mut self) {
        if self.key == 0 {
            return;
        }
        self.pin.with_core(|core| {
            let id = self.pin.slot().id();
            let mut locked = core.lock();
            let mut others = locked.waiters.remove(&id).unwrap_or_default();
            let own: Vec<_> = others.extract_if(.., |waiter| waiter.key == self.key).collect();
            if !others.is_empty() {
                locked.waiters.insert(id, others);
            }
            locked.planner_mut().set_claim(id, self.key, None);
            drop(locked);
            drop(own);
            core.stop_helping(self.key);
        });
    }
}

/// The future of a [`Handle`].
#[must_use = "a future does nothing until it is polled"]
pub struct Loading<T> {
    wait: Wait,
    handle: Handle<T>,
}

impl<T> Loading<T> {
    pub(crate) fn new(handle: Handle<T>, uses_waker: bool) -> Self {
        Self { wait: Wait::new(handle.pin().clone(), uses_waker), handle }
    }
}

impl<T: Resource> Future for Loading<T> {
    type Output = Result<Ref<T>, Error>;

    fn poll(mut self: Pinned<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        ready!(Pinned::new(&mut self.wait).poll(context))?;
        Poll::Ready(Ok(self.handle.get().expect("a pinned slot that was ready stays ready")))
    }
}

/// Blocks on a request to a source, which may be on a simulated clock.
pub(crate) fn block_on_source<F: Future>(core: &Core, future: F) -> F::Output {
    run(future, || core.clock.skip_ahead())
}

/// Runs `future` to its end on this thread.
pub fn block_on<F: Future>(future: F) -> F::Output {
    run(future, || false)
}

fn run<F: Future>(future: F, skip: impl Fn() -> bool) -> F::Output {
    let (mut future, waker) = (pin!(future), thread_waker());
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending if skip() => {}
            // With no workers, only polling notices that a wait is stuck.
            Poll::Pending => thread::park_timeout(IDLE),
        }
    }
}

/// A waker that unparks this thread.
pub(crate) fn thread_waker() -> Waker {
    struct Unpark(Thread);

    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    Arc::new(Unpark(thread::current())).into()
}
