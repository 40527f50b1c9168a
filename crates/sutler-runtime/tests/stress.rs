//! Threads that use one manager in every way at once, and check every byte that they read.
//!
//! `.ci/tsan` runs this under ThreadSanitizer. `SUTLER_ROUNDS` sets how long each thread goes on.

use std::{env, thread};

use fastrand::Rng;
use sutler_pack::{BlockDraft, Entry, EntryDraft, Glob, Kind, Lifetime, codec::Shape};
use sutler_runtime::{
    Block, Bytes, Config, Crew, Description, Error, ErrorKind, Fetched, Found, Handle, Input,
    Listing, LoadError, Manager, Memory, Mount, Prefetch, Ref, Resource, Source, Task,
};

const NAMES: usize = 200;
/// Names that are this far apart have equal content.
const CONTENTS: usize = 150;
const THREADS: u64 = 4;
const BUDGETS: [u64; 3] = [48 << 10, 128 << 10, 512 << 10];

#[test]
fn many_threads_and_three_workers_read_the_right_bytes() {
    stress(3);
}

#[test]
fn many_threads_and_no_workers_read_the_right_bytes() {
    stress(0);
}

fn stress(threads: usize) {
    let rounds = env::var("SUTLER_ROUNDS").map_or(2000, |rounds| rounds.parse().unwrap());
    let mut config = Config::default();
    (config.threads, config.budget) = (threads, Some(BUDGETS[1]));
    config.sources.push(Box::new(Numbers));
    let manager = Manager::new(config).unwrap();
    thread::scope(|scope| {
        for seed in 0..THREADS {
            let mut player = Player::new(manager.clone(), seed);
            scope.spawn(move || (0..rounds).for_each(|_| player.act()));
        }
    });

    // With all claims gone, any wait finds room.
    manager.set_budget(BUDGETS[2]);
    manager.finish_reloads();
    for number in 0..NAMES {
        manager.lazy::<Bytes>(format!("made/{number}")).destroy();
        manager.load::<Tree>(name(number)).wait().unwrap().check(number);
    }
    let (pool, peak) = (manager.pool("main"), manager.stats().pools[0].peak);
    assert!(peak <= BUDGETS[2], "{peak} bytes were in use");
    drop(manager);
    assert_eq!(pool.used(), 0);
}

/// One thread of the game.
struct Player {
    manager: Manager,
    rng: Rng,
    handles: [Option<(usize, Handle<Tree>)>; 3],
    prefetches: [Option<Prefetch>; 4],
    mount: Option<Mount>,
}

impl Player {
    fn new(manager: Manager, seed: u64) -> Self {
        let (handles, prefetches) = Default::default();
        Self { manager, rng: Rng::with_seed(seed), handles, prefetches, mount: None }
    }

    fn act(&mut self) {
        let Self { manager, rng, handles, prefetches, mount } = self;
        // Half of the picks are from a few names, so that threads meet.
        let among = if rng.bool() { 8 } else { NAMES };
        let number = rng.usize(..among);
        let (name, made) = (name(number), format!("made/{number}"));
        match rng.u8(..19) {
            0 | 1 => {
                let handle = manager.load(name);
                handle.set_priority(rng.i32(-2..3));
                handles[rng.usize(..3)] = Some((number, handle));
            }
            2 => handles[rng.usize(..3)] = None,
            3 | 4 => check_wait(manager.load::<Tree>(name).wait(), |tree| tree.check(number)),
            5 => check_wait(manager.load::<Bytes>(name).wait(), |bytes| check(number, &bytes)),
            6 => prefetches[rng.usize(..4)] = Some(manager.prefetch::<Tree>(name)),
            7 => {
                for (number, handle) in handles.iter().flatten() {
                    handle.get().inspect(|tree| tree.check(*number));
                    manager.view().get(handle).inspect(|tree| tree.check(*number));
                }
            }
            8 | 9 => {
                let view = manager.view();
                view.find::<Tree>(&name).inspect(|tree| tree.check(number));
                view.find::<Bytes>(&made).inspect(|bytes| check(number, bytes));
                view.touch(&manager.lazy::<Bytes>(name)).inspect(|bytes| check(number, bytes));
            }
            10 => {
                let handle = manager.insert(made, Bytes::from(content(number)));
                check(number, &handle.get().unwrap());
            }
            11 => manager.lazy::<Bytes>(made).destroy(),
            12 => _ = manager.lazy::<Tree>(name).unload(),
            13 => manager.update(),
            14 => check_wait(manager.pool("main").charge(rng.u64(..8 << 10)), drop),
            15 => manager.reload([name]),
            16 => {
                manager.insert(made, Bytes::from(content(number))).replace(content(number).into())
            }
            17 if rng.u8(..8) == 0 => match mount.take() {
                Some(mount) => assert!(manager.unmount(&mount)),
                None => *mount = Some(manager.mount_source(Box::new(Numbers)).unwrap()),
            },
            _ if rng.u8(..8) == 0 => manager.set_budget(rng.choice(BUDGETS)),
            _ => {
                let level = manager.level_of([name, self::name(number / 3)]);
                check_wait(level.wait(), |()| assert!(level.progress().done));
            }
        }
    }
}

/// Other threads may hold all the room, but nothing else can go wrong.
fn check_wait<T>(result: Result<T, Error>, check: impl FnOnce(T)) {
    match result {
        Ok(value) => check(value),
        Err(error) => assert_eq!(error.kind(), ErrorKind::Budget, "{error}"),
    }
}

fn name(number: usize) -> String {
    format!("file/{number}")
}

/// The first byte says which content it is.
fn content(number: usize) -> Vec<u8> {
    let number = number % CONTENTS;
    (0..=number * 997 % 4000).map(|at| (number + at * 31) as u8).collect()
}

fn check(number: usize, bytes: &[u8]) {
    assert!(bytes == content(number), "{number} has the wrong bytes");
}

/// The need that a number's entry declares.
fn declared_need(number: usize) -> Option<usize> {
    Some(number % CONTENTS).filter(|number| number % 3 == 1).map(|number| number / 3)
}

/// The need that only a number's loader finds.
fn hidden_need(number: usize) -> Option<usize> {
    Some(number % CONTENTS).filter(|number| number % 2 == 1).map(|number| number / 2)
}

/// A value that holds its needs.
struct Tree {
    block: Block,
    declared: Vec<Ref<Bytes>>,
    hidden: Option<Ref<Tree>>,
}

impl Resource for Tree {
    fn load(mut input: Input<'_>) -> Result<Self, LoadError> {
        let hidden = hidden_need(input.bytes()?[0].into());
        let hidden = hidden.map(|need| input.need(&format!("/{}", name(need)))).transpose()?;
        Ok(Self { declared: input.needs()?, hidden, block: input.take(0)? })
    }
}

impl Tree {
    fn check(&self, number: usize) {
        check(number, &self.block);
        declared_need(number).inspect(|need| check(*need, &self.declared[0]));
        hidden_need(number).inspect(|need| self.hidden.as_ref().unwrap().check(*need));
    }
}

/// Makes each file from its number. Some are described by an estimate, and some read by the crew.
struct Numbers;

fn number_of(name: &str) -> Option<usize> {
    name.strip_prefix("file/")?.parse().ok()
}

fn entry(number: usize) -> Entry {
    let mut draft = EntryDraft::new(name(number), Kind::BYTES);
    draft.needs.extend(declared_need(number).map(name));
    draft.blocks.push(BlockDraft::of(&content(number), Shape::default(), Lifetime::Kept));
    draft.finish().unwrap()
}

fn find(number: usize) -> Found {
    let description = match number % 7 {
        0 => Description::Estimated { name: name(number), kind: Kind::BYTES, size: 1000 },
        _ => Description::Exact(entry(number)),
    };
    Found { position: number as u64, effort: Found::ALONE / 8, ..Found::new(description) }
}

async fn read(found: &Found, memory: &mut Memory, crew: &Crew) -> Result<Fetched, LoadError> {
    let number = number_of(found.name()).unwrap();
    let bytes = content(number);
    let (mut piece, whole) = memory.buffer(bytes.len())?.into_piece();
    let fill = async move { piece.bytes().copy_from_slice(&bytes) };
    if number.is_multiple_of(4) {
        crew.spawn(fill).await
    } else {
        fill.await
    }
    let entry = found.entry().is_none().then(|| entry(number));
    Ok(Fetched { entry, blocks: vec![whole().unwrap()] })
}

impl Source for Numbers {
    fn label(&self) -> &str {
        "numbers"
    }

    fn describe<'a>(
        &'a self,
        names: &'a [&'a str],
    ) -> Task<'a, Vec<Result<Option<Found>, LoadError>>> {
        Box::pin(async { names.iter().map(|name| Ok(number_of(name).map(find))).collect() })
    }

    fn read<'a>(
        &'a self,
        batch: &'a [&'a Found],
        memory: &'a mut Memory,
        crew: &'a Crew,
    ) -> Task<'a, Vec<Result<Fetched, LoadError>>> {
        Box::pin(async move {
            let mut results = Vec::new();
            for found in batch {
                results.push(read(found, memory, crew).await);
            }
            results
        })
    }

    fn read_piece<'a>(
        &'a self,
        _: &'a Found,
        _: u64,
        _: &'a mut Memory,
    ) -> Task<'a, Result<(u64, Block), LoadError>> {
        unreachable!("nothing here streams")
    }

    fn list<'a>(&'a self, _: &'a Glob) -> Task<'a, Result<Vec<Listing>, LoadError>> {
        Box::pin(async { Ok(Vec::new()) })
    }
}
