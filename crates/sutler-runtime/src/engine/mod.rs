//! Joins the planner to the store, the sources and the threads.
//!
//! The planner has one lock. Under it run only the planner and the writes to slots: wakers are woken and
//! values are dropped after it is released.

mod build;
mod describe;
mod effects;
mod inbox;
mod job;
mod main_thread;
mod pending;
mod reload;
mod workers;

use std::{
    any::{Any, TypeId},
    collections::VecDeque,
    mem,
    ops::{Deref, DerefMut},
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    task::Waker,
};

use async_task::Runnable;
use foldhash::HashMap;
use sutler_pack::{Kind, name};

pub use self::describe::SOURCE_PART;
pub(crate) use self::{
    build::{is_in_loader, is_in_stand_in},
    describe::wrong_kind,
    effects::largest_holders,
    inbox::{Amendment, Term},
    reload::Touched,
    workers::{IDLE, is_lent},
};
use self::{
    inbox::Inbox, main_thread::MainThread, pending::Pending, reload::Reloads, workers::Pace,
};
use crate::{
    Bytes, Clock, Config, Error, Memory,
    bytes::Unbuilt,
    level::Members,
    memory::{Budget, MAIN},
    mounts::Mounts,
    planner::{Id, Planner, Recency},
    store::{Litter, Names, Pin, Slot, Slots, Type, Value, dispose},
    sync::{Bell, Mutex, MutexGuard, lock, lock_eagerly},
};

/// All that a manager's handles, workers and jobs share.
pub(crate) struct Core {
    state: Mutex<State>,
    pub(crate) names: Arc<Names>,
    pub(crate) recency: Recency,
    pub(crate) mounts: Mounts,
    /// An empty reservation, from which the heap is reached.
    pub(crate) memory: Memory,
    pub(crate) states: std::collections::HashMap<TypeId, Box<dyn Any + Send + Sync>>,
    pub(crate) clock: Arc<dyn Clock>,
    pub(crate) saves: Arc<crate::saves::Store>,
    threads: usize,
    /// Rung when there may be a job. With no workers, those who wait listen to it.
    work_bell: Bell,
    main_thread: MainThread,
    inbox: Inbox,
    last_key: AtomicU32,
    closed: AtomicBool,
    /// A round of reloads waits for `update`, to begin or to switch.
    awaits_update: AtomicBool,
}

pub(crate) struct State {
    planner: Planner,
    pub(crate) slots: Slots,
    /// The type that a level or a need builds from each kind.
    types: HashMap<Kind, &'static Type>,
    /// What is known about the nodes that are between two jobs.
    pending: HashMap<Id, Box<Pending>>,
    errors: HashMap<Id, Error>,
    pub(crate) waiters: HashMap<Id, Vec<Waiter>>,
    /// What views have asked for, and whether they have in this period of time.
    pub(crate) requested: HashMap<Id, bool>,
    /// The values that were inserted from code.
    pub(crate) made: HashMap<Box<str>, Id>,
    /// Bytes do not keep their entry, so these cannot stand in for an estimate.
    bytes_with_edges: foldhash::HashSet<Id>,
    /// The members of the levels that were made in code.
    pub(crate) levels: HashMap<Box<str>, Weak<[String]>>,
    /// Jobs that were woken and can go on.
    runnable: VecDeque<Runnable>,
    pub(crate) reloads: Reloads,

    /// How many jobs have started and not ended, apart from those of the main thread.
    jobs: usize,
    pace: Pace,
}

/// A thread or a task that waits for a slot.
pub(crate) struct Waiter {
    pub(crate) key: u32,
    pub(crate) waker: Option<Waker>,
    /// Why the wait is over although the load is not.
    pub(crate) refusal: Option<Error>,
}

impl Core {
    pub(crate) fn new(config: Config) -> Arc<Self> {
        Arc::new_cyclic(|this: &Weak<Self>| {
            let budget = Budget::new();
            budget.pools()[MAIN].set_limit(config.budget.unwrap_or(u64::MAX));
            let this = this.clone();
            budget.on_relief(move || {
                this.upgrade().into_iter().for_each(|core| core.announce_work())
            });
            let (memory, recency) = (Memory::new(&budget.pools()[MAIN]), Recency::default());
            let names = Arc::new(Names::new());
            let state = State {
                planner: Planner::new(budget, config.idle_cache, recency.clone()),
                slots: Slots::new(names.clone()),
                types: [Type::of::<Bytes>(), Type::of::<Members>()]
                    .into_iter()
                    .map(|of| (of.kind, of))
                    .collect(),
                pending: HashMap::default(),
                errors: HashMap::default(),
                waiters: HashMap::default(),
                requested: HashMap::default(),
                made: HashMap::default(),
                bytes_with_edges: Default::default(),
                levels: HashMap::default(),
                runnable: VecDeque::new(),
                reloads: Reloads::default(),

                jobs: 0,
                pace: Pace::default(),
            };
            Self {
                state: Mutex::new(state),
                names,
                recency,
                mounts: Mounts::new(),
                memory,
                states: config.states,
                clock: config.clock,
                saves: Arc::default(),
                threads: config.threads,
                work_bell: Bell::default(),
                main_thread: MainThread::new(),
                inbox: Inbox::default(),
                last_key: AtomicU32::new(0),
                closed: AtomicBool::new(false),
                awaits_update: AtomicBool::new(false),
            }
        })
    }

    pub(crate) fn lock<'a>(self: &'a Arc<Self>) -> Locked<'a> {
        // A game's thread that yields may not get its core back for milliseconds.
        let mut state =
            if workers::is_worker() { lock_eagerly(&self.state) } else { lock(&self.state) };
        // In this order, so that the slot of every amendment is adopted.
        let amendments = self.inbox.take();
        let changed = state.adopt() || !amendments.is_empty();
        amendments.into_iter().for_each(|amendment| amendment.apply(&mut state.planner));
        Locked { core: self, state: Some(state), changed, wake: Vec::new(), litter: Vec::new() }
    }

    /// A key for a new claim, never zero.
    pub(crate) fn new_key(&self) -> u32 {
        self.last_key.fetch_add(1, Relaxed) % u32::MAX + 1
    }

    pub(crate) fn amend(self: &Arc<Self>, amendment: Amendment) {
        /// Beyond this many, nobody is working, and the caller applies them itself.
        const MOST: usize = 1 << 16;
        match self.inbox.post(amendment) {
            1 => self.announce_work(),
            MOST.. => drop(self.lock()),
            _ => {}
        }
    }

    /// Pins the slot for `name` and `of`, which starts its load if it has none.
    pub(crate) fn pin(self: &Arc<Self>, name: &str, of: &'static Type) -> Pin {
        Pin::named(self, &slot_name(name), of)
    }
}

/// The one spelling of `text`. Text that is no name keeps its own, and fails when it is described.
pub(crate) fn slot_name(text: &str) -> std::borrow::Cow<'_, str> {
    name::normalize(text)
        .unwrap_or_else(|_| text[..text.floor_char_boundary(2 * name::MAX_LEN)].into())
}

impl State {
    pub(crate) fn planner(&self) -> &Planner {
        &self.planner
    }

    pub(crate) fn error(&self, id: Id) -> Option<&Error> {
        self.errors.get(&id)
    }

    /// The slots that a game can ask for, which stand-ins are not.
    pub(crate) fn named_slots(&self) -> impl Iterator<Item = Slot<'_>> {
        self.slots.iter().filter(|slot| !self.reloads.is_stand_in(slot.id()))
    }

    /// The slot for `name`, which is a [`slot_name`], and `of`. It is made if it is new.
    pub(crate) fn slot(&mut self, name: &str, of: &'static Type) -> Id {
        let id = self.slots.find_or_add(name, of);
        self.adopt();
        id
    }

    /// Tells the planner of the slots that were made without its lock, and says whether there were any.
    fn adopt(&mut self) -> bool {
        let new = self.slots.adopt();
        for id in new.clone() {
            let slot = self.slots.get(id);
            let (of, pinned) = (slot.of(), slot.pins() > 0);
            self.register(of);
            self.planner.add();
            if pinned {
                self.planner.set_pinned(id, true);
            }
        }
        !new.is_empty()
    }

    /// The slot that a level or a need uses for an entry of `kind`.
    pub(crate) fn slot_by_kind(&mut self, name: &str, kind: Kind) -> Id {
        self.made.get(name).copied().unwrap_or_else(|| {
            self.slot(name, self.types.get(&kind).copied().unwrap_or(Type::of::<Unbuilt>()))
        })
    }

    /// Makes `of` the type that is built from its kind, unless another type was first.
    pub(crate) fn register(&mut self, of: &'static Type) {
        if of.kind != Kind::BYTES {
            self.types.entry(of.kind).or_insert(of);
        }
    }
}

/// The lock. Dropping it carries out what the planner decided meanwhile.
pub(crate) struct Locked<'a> {
    pub(crate) core: &'a Arc<Core>,
    state: Option<MutexGuard<'a, State>>,
    changed: bool,
    wake: Vec<Waker>,
    litter: Litter,
}

impl Locked<'_> {
    pub(crate) fn planner_mut(&mut self) -> &mut Planner {
        self.changed = true;
        &mut self.planner
    }

    /// Calls the planner with the means to ask when a view last used a slot.
    pub(crate) fn plan_with_uses<R>(
        &mut self,
        plan: impl FnOnce(&mut Planner, &dyn Fn(Id) -> u64) -> R,
    ) -> R {
        self.changed = true;
        let recency = &self.core.recency;
        let State { planner, slots, .. } = &mut **self;
        plan(planner, &|id| slots.get(id).touched(recency))
    }

    /// Has `thing` dropped after the lock is released.
    pub(crate) fn discard(&mut self, thing: impl Any + Send + Sync) {
        self.litter.push(Box::new(thing));
    }

    /// Gives a slot a value from code.
    pub(crate) fn insert(&mut self, id: Id, value: Value) {
        self.cancel_reloads(id);
        self.set_made(id, value);
        let name = self.slots.get(id).name().into();
        self.made.insert(name, id);
        self.rebuild_users(id);
        self.note_mended(id);
    }

    fn set_made(&mut self, id: Id, value: Value) {
        self.apply_effects();
        self.forget_reloads(id);
        let leaving = self.planner_mut().insert(id).into_iter().flatten().collect();
        if self.slots.get(id).is_ready() {
            self.slots.switch(vec![(id, value, leaving)]);
        } else {
            let unused = self.slots.set(id, Some(value), leaving);
            self.discard(unused);
        }
    }
}

impl Deref for Locked<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        self.state.as_ref().expect("the lock is held until the drop")
    }
}

impl DerefMut for Locked<'_> {
    fn deref_mut(&mut self) -> &mut State {
        self.state.as_mut().expect("the lock is held until the drop")
    }
}

impl Drop for Locked<'_> {
    fn drop(&mut self) {
        if self.changed {
            self.plan_with_uses(Planner::trim);
        }
        self.apply_effects();
        if self.reloads.is_active() {
            self.advance_reloads();
        }
        let core = self.core;
        let has_work = self.changed && self.planner.queued() + self.runnable.len() > 0;
        let ended = self.slots.publish();
        self.state = None;
        if has_work {
            core.announce_work();
        }
        // Memory is given back first, so that whoever wakes finds the counts up to date.
        drop(ended);
        dispose(mem::take(&mut self.litter));
        self.wake.drain(..).for_each(Waker::wake);
    }
}
