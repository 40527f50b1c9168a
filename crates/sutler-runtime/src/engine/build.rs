//! The jobs that read some entries' blocks and run their loaders.

use std::{
    cell::Cell,
    mem,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, atomic::Ordering::Relaxed},
};

use sutler_pack::{BlockDraft, EntryDraft, Kind, Lifetime, codec::Shape};

use super::{
    Core, describe,
    job::{End, Job, Load},
    pending::Pending,
};
use crate::{
    Block, Bytes, Crew, Error, Fetched, Input, LoadError, Memory,
    bytes::Unbuilt,
    input::{Build, OnMain},
    memory::{Reservation, Shortage, release_scratch},
    mounts::Stack,
    planner::Footprint,
    store::{Charges, Value},
};

thread_local! {
    /// While a loader runs, whether it is a stand-in's.
static IN_LOADER: Cell<Option<bool>> = const { Cell::new(None) };
}

/// Whether this thread is running a loader, which must not wait.
pub(crate) fn is_in_loader() -> bool {
    IN_LOADER.get().is_some()
}

/// Whether this thread is running a loader that makes a replacement.
#[inline]
pub(crate) fn is_in_stand_in() -> bool {
    IN_LOADER.get() == Some(true)
}

/// The first step: reads the batch, and builds what holds nothing up.
pub(super) async fn read(mut job: Job, mut memory: Memory, mut other: Option<Reservation>) {
    let alone = job.loads.len() == 1;
    let mut results = fetch(&job, &mut memory).await.into_iter();
    let mut deferred = Vec::new();
    for (index, load) in job.loads.iter_mut().enumerate() {
        if job.core.closed.load(Relaxed) {
            break;
        }
        let mut pending = load.pending.take().expect("a node that is read was described");

        let fetched = match &pending.lender {
            _ if pending.must_fetch() && job.stack.layer(pending.located.layer).is_none() => {
                (load.pending, load.end) = (Some(pending), Some(End::Again));
                continue;
            }
            _ if pending.must_fetch() => results.next().expect("a source answers for every entry"),
            Some((_, lent)) => borrow(lent, &pending),
            None => Ok(Fetched { entry: None, blocks: pending.blocks.take().unwrap_or_default() }),
        };
        load.end = match fetched {
            Err(error) => Some(give_up(&job.core, load, pending, error, alone)),
            Ok(Fetched { entry, blocks }) => {
                // A file that is cooked a second time may have changed since the first.
                let was_exact = pending.entry().is_some_and(|known| {
                    entry.as_ref().is_none_or(|new| new.content() == known.content())
                });
                (pending.cooked, pending.blocks) = (entry.or(pending.cooked.take()), Some(blocks));
                if !was_exact
                    && let Some(next) = correct(&job.stack, load, &mut pending, &mut memory).await
                {
                    Some(next.map_or_else(End::Failed, |needs| wait(pending, needs, &memory)))
                } else if alone || pending.cost.quick {
                    deferred.extend(
                        build(&job.core, load, pending, &mut memory, other.take(), alone)
                            .map(|rest| (index, rest)),
                    );
                    continue;
                } else {
                    pending.admitted =
                        Some(memory.split(pending.loader_bytes().saturating_add(pending.extra)));
                    Some(End::Read(pending))
                }
            }
        };
    }
    // What is left of the reservation goes back before anyone hears that the job has ended.
    drop((memory, other, results));
    for (index, rest) in deferred.into_iter().rev() {
        defer(&mut job, index, rest);
    }
}

/// The second step, for a load that the first left out.
pub(super) fn build_admitted(mut job: Job) {
    let load = &mut job.loads[0];
    let mut pending = load.pending.take().expect("a node that is built was read");
    let mut memory = pending.admitted.take().expect("a node that is built was admitted");
    let rest = build(&job.core, load, pending, &mut memory, None, true);
    drop(memory);
    rest.into_iter().for_each(|rest| defer(&mut job, 0, rest));
}

/// The results of the loads that need a source, in order, without those whose source is gone.
async fn fetch(job: &Job, memory: &mut Memory) -> Vec<Result<Fetched, LoadError>> {
    let pending = job.loads.iter().filter_map(|load| load.pending.as_deref());
    let located: Vec<_> =
        pending.filter(|pending| pending.must_fetch()).map(|pending| &pending.located).collect();
    let crew = Crew(job.core.clone());
    let mut results = Vec::new();
    for run in located.chunk_by(|a, b| a.layer == b.layer) {
        let Some(layer) = job.stack.layer(run[0].layer) else { continue };
        let batch: Vec<_> = run.iter().map(|located| &located.found).collect();
        results.extend(layer.ask().read(&batch, memory, &crew).await);
    }
    memory.take_shortage();
    results
}

/// The blocks that another slot of the same name holds.
fn borrow(lent: &Value, pending: &Pending) -> Result<Fetched, LoadError> {
    let (found, unknown) = (&pending.located.found, pending.entry().is_none());
    let (draft, blocks) = if let Some(bytes) = lent.clone().downcast::<Bytes>() {
        let block = unknown.then(|| BlockDraft::of(&bytes.value, Shape::default(), Lifetime::Kept));
        let draft = block.map(|block| EntryDraft {
            blocks: vec![block],
            ..EntryDraft::new(found.name(), Kind::BYTES)
        });
        (draft, vec![Block::lent(bytes, |bytes| &bytes.value)])
    } else {
        let held = lent.clone().downcast::<Unbuilt>().expect("only these two types lend");
        let blocks = (0..held.value.blocks.len())
            .map(|index| Block::lent(held.clone(), |held| &held.value.blocks[index]));
        let mut draft = unknown.then(|| held.value.entry.to_draft());
        // The holder may have its value from a twin.
        if let Some(draft) = draft.as_mut().filter(|draft| draft.name() != found.name()) {
            (draft.file, draft.part) = (found.name().into(), String::new());
        }
        (draft, blocks.collect())
    };
    Ok(Fetched { entry: draft.map(|draft| draft.finish()).transpose()?, blocks })
}

/// Compares a cooked entry with the estimate that it was admitted on. If the planner must look at
/// it again, gives its needs.
async fn correct(
    stack: &Stack,
    load: &Load,
    pending: &mut Pending,
    memory: &mut Memory,
) -> Option<Result<Vec<(String, Kind)>, Error>> {
    let (slot, layer) = (load.slot(), pending.located.layer);
    let failed = |error| Some(Err(stack.error(slot.name(), layer, error)));
    // An earlier cook of the file may have had other needs.
    pending.declared = 0;
    if let Err(error) = pending.assess(slot.of()) {
        return failed(error);
    }
    let needs = match &pending.cooked {
        None => return failed("its source gave blocks, but no entry".into()),
        Some(entry) if entry.has_edges() => Box::pin(describe::needs(stack, entry)).await,
        Some(_) => Vec::new(),
    };
    let fits = needs.is_empty()
        && pending.content != load.unchanged_if
        && pending.cost.pool.is_none()
        && memory.try_grow(pending.loader_bytes());
    (!fits).then_some(Ok(needs))
}

/// Sends a load back to the planner.
fn wait(mut pending: Box<Pending>, needs: Vec<(String, Kind)>, memory: &Memory) -> End {
    // Nothing could evict them, so under a budget they are read again.
    if pending.lender.is_some() || memory.is_limited() {
        pending.blocks = None;
    }
    End::Plan(pending, needs)
}

/// Fails a load, unless it only ran short of memory.
fn give_up(
    core: &Core,
    load: &Load,
    mut pending: Box<Pending>,
    error: LoadError,
    alone: bool,
) -> End {
    let Some(&Shortage(missing)) = error.downcast() else {
        return End::Failed(core.mounts.stack().error(
            load.slot().name(),
            pending.located.layer,
            error,
        ));
    };
    // In a batch, another load may have taken its share. Alone, it grows by at least a quarter, so
    // that a loader which takes a little at a time is not run for each.
    if alone {
        pending.extra = pending.extra.saturating_add(missing.max(pending.extra / 4));
    }
    (pending.alone, pending.blocks) = (true, None);
    End::Plan(pending, Vec::new())
}

/// What a loader left for the main thread.
struct Rest {
    finish: OnMain,
    charges: Charges,
    pending: Box<Pending>,
    footprint: Footprint,
}

/// Runs a loader, and ends `load` unless the loader goes on in the main thread.
fn build(
    core: &Arc<Core>,
    load: &mut Load,
    mut pending: Box<Pending>,
    memory: &mut Memory,
    other: Option<Reservation>,
    alone: bool,
) -> Option<Rest> {
    let other_bytes = pending.pool.zip(other.as_ref().map(Reservation::bytes));
    let blocks = pending.blocks.take().unwrap_or_default().into_iter().map(Some).collect();
    let mut build = Build { blocks, other, ..Build::default() };
    build.asked.get_mut().layer = pending.located.layer;
    let entry = pending.entry().expect("a node that is built has an entry");
    let mut input = Input { core, entry, memory, build: &mut build };
    let result = as_loader(load.is_stand_in, || {
        // These come from the global allocator, so the block heap must give up as much first.
        input.charge(pending.cost.heap)?;
        let scratch = (pending.cost.scratch > 0)
            .then(|| input.memory.charge(pending.cost.scratch))
            .transpose()?;
        let result = (load.slot().of().load)(input.reborrow());
        scratch
            .iter()
            .filter(|_| input.memory.is_limited())
            .for_each(|scratch| release_scratch(scratch.bytes()));
        result
    });
    let on_main = input.build.on_main.take().map(|finish| (finish, input.charges()));

    let footprint = Footprint { main: build.resident, other: other_bytes };
    let asked = build.asked.take();
    pending.keeps_a_block = build.blocks.iter().any(Option::is_none);
    pending.uses_name |= asked.used_name;
    load.asked = asked.pins;
    load.end = Some(match (on_main, result, memory.take_shortage()) {
        _ if asked.too_soon => {
            pending.blocks = mem::take(&mut build.blocks).into_iter().collect();
            wait(pending, Vec::new(), memory)
        }
        (_, _, missing @ 1..) => give_up(core, load, pending, Shortage(missing).into(), alone),
        (Some((finish, charges)), ..) => {
            return Some(Rest { finish, charges, pending, footprint });
        }
        (None, Err(error), _) => give_up(core, load, pending, error, alone),
        (None, Ok(value), _) => End::Built { pending, value, footprint },
    });
    None
}

/// Moves a load out of its job, into one that the main thread runs.
fn defer(job: &mut Job, index: usize, Rest { finish, charges, pending, footprint }: Rest) {
    let mut own = job.apart(index..=index);
    job.core.main_thread.push(move || {
        let load = &mut own.loads[0];
        load.end = Some(match as_loader(load.is_stand_in, || finish(charges)) {
            Ok(value) if value.of.id == load.slot().of().id => {
                End::Built { pending, value, footprint }
            }
            Ok(_) => give_up(
                &own.core,
                load,
                pending,
                "its loader finished as another type".into(),
                true,
            ),
            Err(error) => give_up(&own.core, load, pending, error, true),
        });
    });
}

fn as_loader(
    is_stand_in: bool,
    run: impl FnOnce() -> Result<Value, LoadError>,
) -> Result<Value, LoadError> {
    let outer = IN_LOADER.replace(Some(is_stand_in));
    let result = panic::catch_unwind(AssertUnwindSafe(run));
    IN_LOADER.set(outer);
    result.unwrap_or_else(|panic| Err(LoadError::from_panic("its loader", &*panic)))
}
