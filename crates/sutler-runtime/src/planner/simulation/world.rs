//! Stands in for the engine: slots, the lock, views, and what a game can ask for.

use std::{
    collections::{BTreeMap, VecDeque},
    mem,
    rc::Rc,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use super::{
    asset::Asset,
    jobs::{Load, Running},
};
use crate::{
    memory::{Budget, Leaving, MAIN, PoolId, Reservation},
    planner::{Claim, Effect, Id, Lack, Planner, Recency, Ticket},
};

/// The keys of the claims that a slot can have.
pub(super) const HANDLE: u32 = 1;
pub(super) const WAIT: u32 = 2;
pub(super) const PREFETCH: u32 = 3;

#[derive(Default)]
pub(super) struct Value {
    /// By pool.
    pub(super) memory: [Option<Reservation>; 2],
    pub(super) pins: Vec<Id>,
    /// The slot that it was loaded for. A value from code has none.
    pub(super) loaded_as: Option<Id>,
}

/// What has left its slot and is not dropped yet.
type Retired = (Option<Rc<Value>>, [Option<Leaving>; 2]);

#[derive(Default)]
pub(super) struct Slot {
    /// The game's handles, which are among the `pins`.
    pub(super) handles: u32,
    pub(super) pins: u32,
    pub(super) claims: BTreeMap<u32, Claim>,
    /// A view has asked for it, and it has not been ready since.
    pub(super) once: bool,
    pub(super) touched: u64,
    pub(super) value: Option<Rc<Value>>,
    /// The slots that must stay while its value does.
    pub(super) holds: Vec<Id>,
    /// Its value was made in code, and has not been destroyed.
    pub(super) made: bool,
    pub(super) failed: bool,
    pub(super) load: Option<Load>,
    /// Of the job whose result it is waiting for.
    pub(super) ticket: Option<Ticket>,
}

pub(super) struct World {
    pub(super) planner: Planner,
    pub(super) assets: Vec<Asset>,
    pub(super) slots: Vec<Slot>,
    pub(super) jobs: Vec<Running>,
    pub(super) retired: VecDeque<Retired>,
    /// A view keeps all that is retired.
    pub(super) viewing: bool,
    /// Whether a worker was called since one last found nothing to do.
    pub(super) called: Arc<AtomicBool>,
    pub(super) horizon: u64,
    pub(super) closed: bool,
    /// The slots whose loaders have finished, in order.
    pub(super) built: Vec<Id>,
    /// Whether to consult the model, which takes time in proportion to the slots.
    pub(super) checked: bool,
    /// The slots that have ended since the lock was last released.
    ended: Vec<Id>,
    recency: Recency,
}

impl World {
    pub(super) fn new(assets: Vec<Asset>, idle_limit: Option<u64>) -> Self {
        let (mut budget, recency) = (Budget::new(), Recency::default());
        budget.find_or_add("gpu");
        let called = Arc::new(AtomicBool::new(false));
        let relieved = called.clone();
        budget.on_relief(move || relieved.store(true, Relaxed));
        let mut planner = Planner::new(budget, idle_limit, recency.clone());
        let slots = assets.iter().map(|_| planner.add()).map(|_| Slot::default()).collect();
        Self {
            planner,
            checked: assets.len() < 100,
            assets,
            slots,
            jobs: Vec::new(),
            retired: VecDeque::new(),
            viewing: false,
            called,
            horizon: 0,
            closed: false,
            built: Vec::new(),
            ended: Vec::new(),
            recency,
        }
    }

    pub(super) fn asset(&self, id: Id) -> &Asset {
        &self.assets[id as usize]
    }

    pub(super) fn slot(&self, id: Id) -> &Slot {
        &self.slots[id as usize]
    }

    pub(super) fn slot_mut(&mut self, id: Id) -> &mut Slot {
        &mut self.slots[id as usize]
    }

    pub(super) fn is_ready(&self, id: Id) -> bool {
        self.slot(id).value.is_some()
    }

    pub(super) fn has_ended(&self, id: Id) -> bool {
        self.is_ready(id) || self.slot(id).failed
    }

    pub(super) fn load(&mut self, id: Id) {
        self.slot_mut(id).handles += 1;
        self.pin(id);
    }

    /// Drops the game's handles.
    pub(super) fn release(&mut self, id: Id) {
        self.claim(id, HANDLE, None);
        for _ in 0..mem::take(&mut self.slot_mut(id).handles) {
            self.unpin(id);
        }
    }

    pub(super) fn prioritise(&mut self, id: Id, priority: i32, deadline: Option<u64>) {
        if self.slot(id).handles > 0 {
            self.claim(id, HANDLE, Some(Claim { priority, deadline, ..Claim::PIN }));
        }
    }

    pub(super) fn prefetch(&mut self, id: Id, priority: i32, deadline: Option<u64>) {
        self.claim(id, PREFETCH, Some(Claim { priority, deadline, ..Claim::default() }));
    }

    pub(super) fn is_waited(&self, id: Id) -> bool {
        self.slot(id).claims.contains_key(&WAIT)
    }

    pub(super) fn wait(&mut self, id: Id) {
        self.load(id);
        if !self.has_ended(id) {
            self.claim(id, WAIT, Some(Claim { pins: true, waited: true, ..Claim::default() }));
        }
    }

    /// Uses the slot through a view.
    pub(super) fn touch(&mut self, id: Id) {
        if self.is_ready(id) {
            self.slot_mut(id).touched = self.recency.next();
        } else {
            self.slot_mut(id).once = true;
            self.planner.set_wanted_once(id, true);
            self.unlock();
        }
    }

    pub(super) fn insert(&mut self, id: Id) {
        let slot = self.slot_mut(id);
        (slot.made, slot.holds) = (true, Vec::new());
        let old = slot.value.replace(Rc::default());
        let leaving = self.planner.insert(id);
        // Its twins have taken the old value over.
        for twin in self.planner.ids() {
            if self.slot(twin).holds == [id] && self.planner.twin_of(twin) != Some(id) {
                self.slot_mut(twin).holds = self.planner.node(twin).needs().to_vec();
            }
        }
        self.retired.push_back((old, leaving));
        self.unlock();
    }

    pub(super) fn destroy(&mut self, id: Id) {
        let slot = self.slot_mut(id);
        (slot.made, slot.once) = (false, false);
        self.planner.destroy(id);
        self.unlock();
    }

    pub(super) fn limit(&self, pool: PoolId) -> u64 {
        self.planner.budget.pools()[pool].limit()
    }

    pub(super) fn set_limit(&mut self, pool: PoolId, limit: u64) {
        let raised = limit > self.limit(pool);
        self.planner.budget.pools()[pool].set_limit(limit);
        if raised {
            self.planner.retry_failed();
        }
        self.unlock();
        while self.make_room(Lack { pool, bytes: 0 }) {}
    }

    /// Takes bytes of the main pool for the game, as `Pool::charge` does.
    pub(super) fn charge(&mut self, bytes: u64) -> Option<Reservation> {
        loop {
            let charge = self.planner.budget.pools()[MAIN].reserve(bytes);
            if charge.is_some() || !self.make_room(Lack { pool: MAIN, bytes }) {
                return charge;
            }
        }
    }

    fn make_room(&mut self, lack: Lack) -> bool {
        let unloaded = self.with_uses(|planner, uses| planner.make_room(lack, uses));
        self.unlock();
        self.drop_retired();
        unloaded
    }

    pub(super) fn close(&mut self) {
        self.closed = true;
        self.planner.close();
        self.unlock();
    }

    pub(super) fn pin(&mut self, id: Id) {
        self.slot_mut(id).pins += 1;
        if self.slot(id).pins == 1 {
            self.forgive(id);
            self.planner.set_pinned(id, true);
            self.unlock();
        }
    }

    pub(super) fn unpin(&mut self, id: Id) {
        self.slot_mut(id).pins -= 1;
        if self.slot(id).pins == 0 {
            self.planner.set_pinned(id, false);
            self.unlock();
        }
    }

    pub(super) fn claim(&mut self, id: Id, key: u32, claim: Option<Claim>) {
        match claim {
            Some(claim) => {
                self.forgive(id);
                self.slot_mut(id).claims.insert(key, claim);
            }
            None => _ = self.slot_mut(id).claims.remove(&key),
        }
        self.planner.set_claim(id, key, claim);
        self.unlock();
    }

    /// A new claim takes over a failure that a view was remembering.
    fn forgive(&mut self, id: Id) {
        let slot = self.slot_mut(id);
        slot.once &= !slot.failed;
    }

    pub(super) fn with_uses<R>(
        &mut self,
        plan: impl FnOnce(&mut Planner, &dyn Fn(Id) -> u64) -> R,
    ) -> R {
        plan(&mut self.planner, &|id| self.slots[id as usize].touched)
    }

    /// What the engine does when it releases the lock after a change.
    pub(super) fn unlock(&mut self) {
        self.with_uses(Planner::trim);
        self.apply_effects();
        self.called.fetch_or(self.planner.queued() > 0, Relaxed);
        self.wake();
    }

    pub(super) fn apply_effects(&mut self) {
        for effect in mem::take(&mut self.planner.effects) {
            if self.checked {
                self.check_effect(&effect);
            }
            match effect {
                Effect::Ready(id) => self.end(id, false),
                Effect::Shared { id, from } => {
                    self.slot_mut(id).value = self.slot(from).value.clone();
                    self.slot_mut(id).holds = vec![from];
                    self.end(id, false);
                }
                Effect::Failed(id, _) => self.end(id, true),
                Effect::Refused(id, _) => _ = self.slot_mut(id).claims.remove(&WAIT),
                Effect::Cleared(id, leaving) => {
                    let slot = self.slot_mut(id);
                    (slot.load, slot.failed, slot.made) = (None, false, false);
                    slot.holds.clear();
                    let value = slot.value.take();
                    self.retired.push_back((value, leaving));
                }
            }
        }
    }

    /// Ends the waits whose loads have ended.
    pub(super) fn wake(&mut self) {
        while let Some(id) = self.ended.pop() {
            if self.is_waited(id) {
                self.claim(id, WAIT, None);
            }
        }
    }

    fn end(&mut self, id: Id, failed: bool) {
        let slot = self.slot_mut(id);
        (slot.load, slot.ticket, slot.failed) = (None, None, failed);
        slot.once &= failed;
        self.ended.push(id);
    }

    /// Drops what no view can see, and says whether there was any.
    pub(super) fn drop_retired(&mut self) -> bool {
        let any = !self.viewing && !self.retired.is_empty();
        while let Some((value, _leaving)) = self.retired.pop_front_if(|_| any) {
            if let Some(value) = value.and_then(Rc::into_inner) {
                value.pins.iter().for_each(|need| self.unpin(*need));
            }
        }
        any
    }
}
