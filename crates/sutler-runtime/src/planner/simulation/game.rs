//! Random games: any events in any order, and then proof that nothing is stuck and nothing is left.

use std::{env, thread};

use fastrand::Rng;

use super::{
    asset::{Asset, GPU},
    world::{PREFETCH, WAIT, World},
};
use crate::{
    memory::{MAIN, PoolId, Reservation},
    planner::{Id, Planner},
};

const EVENTS: usize = 200;

#[test]
fn random_games_keep_every_invariant() {
    let seeds = env::var("SUTLER_SEEDS").unwrap_or_else(|_| "0..3000".into());
    let (first, end) = seeds.split_once("..").expect("SUTLER_SEEDS is a range, such as 0..100");
    (first.parse().unwrap()..end.parse().unwrap()).for_each(|seed| Game::new(seed).play());
}

#[derive(Clone, Copy, Debug)]
enum Event {
    Load(Id),
    Release(Id),
    Prioritise(Id, i32, Option<u64>),
    Prefetch(Id, i32, Option<u64>),
    DropPrefetch(Id),
    Wait(Id),
    DropWait(Id),
    Touch(Id),
    Unload(Id),
    Insert(Id),
    Destroy(Id),
    SetLimit(PoolId, u64),
    Charge(u64),
    View(bool),
    Tick,
    LosePatience,
    Close,
    StartJob,
    AdvanceJob { index: usize, fault: bool },
    DropRetired,
    RunToRest,
}

struct Game {
    seed: u64,
    rng: Rng,
    world: World,
    charge: Option<Reservation>,
    inserts: bool,
    events: Vec<Event>,
}

impl Game {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let idle_limit = rng.choice([None, None, Some(0), Some(4000)]).flatten();
        let world = World::new(Asset::random_set(&mut rng), idle_limit);
        Self { seed, inserts: rng.bool(), rng, world, charge: None, events: Vec::new() }
    }

    fn play(&mut self) {
        for pool in [MAIN, GPU] {
            let limit = self.random_limit();
            self.apply(Event::SetLimit(pool, limit));
        }
        for _ in 0..EVENTS {
            let event = self.random_event();
            self.apply(event);
        }
        self.apply(Event::Charge(0));
        self.apply(Event::RunToRest);
        self.release_all();
        self.sweep();
        self.wait_among_prefetches();
        self.release_all();
        self.world.planner.unload_idle();
        self.world.unlock();
        while self.world.drop_retired() {
            self.world.planner.unload_idle();
            self.world.unlock();
        }
        self.world.check_empty();
    }

    fn random_limit(&mut self) -> u64 {
        if self.rng.u8(..8) == 0 { u64::MAX } else { self.rng.u64(..700) }
    }

    fn random_event(&mut self) -> Event {
        let (rng, world) = (&mut self.rng, &self.world);
        let id = rng.u32(..world.slots.len() as Id);
        let priority = rng.i32(-1..=1);
        let deadline = (rng.u8(..4) == 0).then(|| world.horizon + rng.u64(..4));
        match rng.u8(..100) {
            0..5 => Event::Load(id),
            5..17 => Event::Release(id),
            17..20 => Event::Prioritise(id, priority, deadline),
            20..25 => Event::Prefetch(id, priority, deadline),
            25..29 => Event::DropPrefetch(id),
            29..32 => Event::Wait(id),
            32 => Event::DropWait(id),
            33..35 => Event::Touch(id),
            35 => Event::Unload(id),
            36 if self.inserts => Event::Insert(id),
            36..38 => Event::Destroy(id),
            38..40 => Event::SetLimit(rng.usize(..2), self.random_limit()),
            40 => Event::Charge(rng.u64(..200)),
            41..43 => Event::View(rng.u8(..3) == 0),
            43..45 => Event::Tick,
            45 => Event::LosePatience,
            46 if rng.u8(..20) == 0 => Event::Close,
            46..48 => Event::RunToRest,
            48..54 => Event::DropRetired,
            54..85 if !world.jobs.is_empty() => {
                Event::AdvanceJob { index: rng.usize(..world.jobs.len()), fault: rng.u8(..16) == 0 }
            }
            _ => Event::StartJob,
        }
    }

    fn apply(&mut self, event: Event) {
        self.events.push(event);
        let world = &mut self.world;
        match event {
            Event::Load(id) => world.load(id),
            Event::Release(id) => {
                world.claim(id, WAIT, None);
                world.release(id);
            }
            Event::Prioritise(id, priority, deadline) => world.prioritise(id, priority, deadline),
            Event::Prefetch(id, priority, deadline) => world.prefetch(id, priority, deadline),
            Event::DropPrefetch(id) => world.claim(id, PREFETCH, None),
            Event::Wait(id) => world.wait(id),
            Event::DropWait(id) => world.claim(id, WAIT, None),
            Event::Touch(id) => world.touch(id),
            Event::Unload(id) => {
                world.planner.unload(id);
                world.unlock();
            }
            Event::Insert(id) if !world.closed => world.insert(id),
            Event::Insert(_) => {}
            Event::Destroy(id) => world.destroy(id),
            Event::SetLimit(pool, limit) => world.set_limit(pool, limit),
            Event::Charge(bytes) => {
                self.charge = None;
                self.charge = world.charge(bytes);
            }
            Event::View(viewing) => world.viewing = viewing,
            Event::Tick => {
                world.horizon += 1;
                world.with_uses(Planner::age);
                world.unlock();
            }
            Event::LosePatience => {
                world.planner.lose_patience();
                // Only memory that is on its way out is worth losing patience over.
                if world.retired.is_empty() {
                    world.check_refusals();
                }
                world.unlock();
            }
            Event::Close => world.close(),
            Event::StartJob => _ = world.start_job(),
            Event::AdvanceJob { index, fault } => world.advance_job(index, fault),
            Event::DropRetired => _ = world.drop_retired(),
            Event::RunToRest => self.run_to_rest(),
        }
        self.world.check_slots();
    }

    /// Every wait ends, even under a view that does not.
    fn run_to_rest(&mut self) {
        let (world, rng) = (&mut self.world, &mut self.rng);
        for _ in 0..100 {
            world.run(rng.usize(1..4), |jobs| rng.usize(..jobs));
            if !world.planner.ids().any(|id| world.is_waited(id)) {
                return;
            }
            assert!(world.viewing, "a wait hangs");
            world.planner.lose_patience();
            world.unlock();
        }
        panic!("a wait hangs under a view");
    }

    /// No failure outlives the claims on it.
    fn release_all(&mut self) {
        self.apply(Event::View(false));
        for id in self.world.planner.ids() {
            for event in [Event::Release(id), Event::DropPrefetch(id)] {
                self.apply(event);
            }
            let slot = self.world.slot(id);
            if slot.once || slot.made {
                self.apply(Event::Destroy(id));
            }
        }
        // What a view asked for stays until a whole period has passed without a touch.
        for event in [Event::RunToRest, Event::Tick, Event::Tick, Event::RunToRest] {
            self.apply(event);
        }
        assert!(self.world.slots.iter().all(|slot| !slot.failed), "a failure is cached");
    }

    /// Whether the planner knows what every resident byte belongs to. It does not while a twin
    /// keeps a value that was replaced from code.
    fn is_plain(&self) -> bool {
        let mut values = self.world.slots.iter().flat_map(|slot| &slot.value);
        !self.world.closed && values.all(|value| value.loaded_as.is_some())
    }

    /// Loads some assets at once, and drops each when it has ended. None may starve another.
    fn sweep(&mut self) {
        if !self.is_plain() {
            return;
        }
        let mut left: Vec<_> = self.world.planner.ids().filter(|_| self.rng.bool()).collect();
        self.rng.shuffle(&mut left);
        left.iter().for_each(|id| self.apply(Event::Load(*id)));
        while !left.is_empty() {
            self.apply(Event::RunToRest);
            let ended: Vec<_> = left.extract_if(.., |id| self.world.has_ended(*id)).collect();
            assert!(!ended.is_empty(), "{left:?} are stuck");
            for id in ended {
                assert!(self.world.is_ready(id) || !self.world.is_loadable(id), "{id} failed");
                self.apply(Event::Release(id));
            }
        }
    }

    /// Prefetches come to rest, and keep no wait from succeeding.
    fn wait_among_prefetches(&mut self) {
        for id in self.world.planner.ids() {
            if self.rng.bool() {
                let priority = self.rng.i32(0..2);
                self.apply(Event::Prefetch(id, priority, None));
            }
        }
        self.apply(Event::RunToRest);
        let id = self.rng.u32(..self.world.slots.len() as Id);
        let must_load = self.is_plain() && self.world.is_loadable(id);
        self.apply(Event::Wait(id));
        self.apply(Event::RunToRest);
        assert!(self.world.is_ready(id) || !must_load, "prefetches keep {id} out");
    }
}

impl Drop for Game {
    fn drop(&mut self) {
        if thread::panicking() {
            for id in self.world.planner.ids() {
                eprintln!("{id} is {:?}: {:?}", self.world.planner.state(id), self.world.asset(id));
            }
            eprintln!("{:?}\nSUTLER_SEEDS={}..{}", self.events, self.seed, self.seed + 1);
        }
    }
}
