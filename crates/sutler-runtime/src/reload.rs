//! Replacing values while the game runs, as the game sees it.

use std::{future::poll_fn, mem, task::Poll};

use sutler_pack::hash::name_key;

use crate::{
    Error, Handle, Manager, Resource, block_on,
    engine::{Touched, slot_name},
    store::{Pin, Value},
    wait::Wait,
};

/// A resource that has been reloaded, or could not be.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// The name that it was loaded by, or for trouble with a whole source, the file at fault.
    pub name: String,
    /// Why it has kept its old value, if it has.
    pub error: Option<Error>,
}

impl Manager {
    /// Reloads what was loaded from the files called `names`, if it differs. Unlike [`watch`](Manager::watch),
    /// this does not know which other files' cookers have read them.
    pub fn reload(&self, names: impl IntoIterator<Item: AsRef<str>>) {
        let keys = names.into_iter().map(|name| name_key(&slot_name(name.as_ref()))).collect();
        self.core().mounts.stack().rest();
        self.core().lock().suspect(Touched::Files(keys));
    }

    /// What has changed since the last call, sorted by name. Each name comes once, with its latest news.
    pub fn changes(&self) -> Vec<Change> {
        let changes = mem::take(&mut self.core().lock().reloads.failures.changes);
        changes.into_iter().map(|(name, error)| Change { name: name.into(), error }).collect()
    }

    /// Blocks until every reload that has begun has switched or failed. It is for tools, tests and loading
    /// screens: a game's [`update`](Manager::update) switches each when it is ready.
    pub fn finish_reloads(&self) {
        // Each can lead to the other.
        self.finish_retries();
        self.finish_rounds();
        if self.finish_retries() {
            self.finish_rounds();
        }
    }

    /// Waits for the failed loads that are having another try, and says whether there were any.
    fn finish_retries(&self) -> bool {
        let mut locked = self.core().lock();
        let ids: Vec<_> = locked.reloads.failures.retrying.iter().copied().collect();
        let pins: Vec<_> = ids.iter().map(|id| Pin::new(&mut locked, *id)).collect();
        drop(locked);
        // Their errors are among the changes.
        pins.into_iter().for_each(|pin| _ = block_on(Wait::new(pin, true)));
        !ids.is_empty()
    }

    fn finish_rounds(&self) {
        let (core, key) = (self.core(), self.core().new_key());
        block_on(poll_fn(|context| {
            let mut locked = core.lock();
            locked.switch_if_due();
            if !locked.reloads.is_active() {
                return Poll::Ready(());
            }
            locked.reloads.waiters.retain(|other| !other.will_wake(context.waker()));
            locked.reloads.waiters.push(context.waker().clone());
            drop(locked);
            if core.help(key, context.waker()) {
                context.waker().wake_by_ref();
            }
            Poll::Pending
        }));
        core.stop_helping(key);
    }
}

impl<T: Resource> Handle<T> {
    /// Gives the resource a value made in code, as a reload would: all that was made from it is made
    /// again, and they switch together in an [`update`](Manager::update). From then on it is as if it
    /// had been [inserted](Manager::insert).
    pub fn replace(&self, value: T) {
        let (pin, value) = (self.pin(), Value::new(value, None));
        pin.with_core(|core| core.lock().replace(pin.slot().id(), value));
    }
}
