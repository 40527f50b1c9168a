//! The job that finds out what some names are, and what they need.

use std::{
    mem,
    sync::{Arc, Weak},
};

use sutler_pack::{Entry, Kind};

use super::{
    Core, build,
    job::{End, Job, Load, holder},
    pending::Pending,
};
use crate::{
    Description, Error, ErrorKind, Found, LoadError, Memory,
    level::{self, Members},
    memory::MAIN,
    mounts::{LayerId, Located, Stack},
    planner::Plan,
    store::Slot,
};

/// What follows a cooked file's name in that of its original bytes, where a rule keeps them.
pub const SOURCE_PART: &str = "#source";

/// With `memory`, the job goes on to read the first of its loads, which saves them a turn in the planner.
pub(super) async fn describe(mut job: Job, memory: Option<Memory>) {
    describe_all(&mut job).await;
    if note_order(&mut job)
        && let Some(mut memory) = memory
    {
        let count = admit(&mut job, &mut memory);
        if count == 0 {
            return;
        } else if count < job.loads.len() {
            // The others are reported now, so that another worker can have them.
            drop(job.apart(count..));
        }
        build::read(job, memory, None).await;
    }
}

fn planned(load: &mut Load) -> Option<&mut Pending> {
    if let Some(End::Plan(pending, _)) = &mut load.end { Some(pending) } else { None }
}

/// Says, and tells each load, whether nearly all were asked for in the order in which they are stored.
fn note_order(job: &mut Job) -> bool {
    let mut last = 0;
    let positions =
        job.loads.iter_mut().filter_map(planned).map(|pending| pending.located.found.position);
    let steps_back =
        positions.filter(|position| mem::replace(&mut last, *position) > *position).count();
    let in_order = steps_back <= job.loads.len() / 8;
    job.loads.iter_mut().filter_map(planned).for_each(|pending| pending.in_order = in_order);
    in_order
}

/// Takes back as many of the first loads as make one batch and leave the planner nothing to decide.
fn admit(job: &mut Job, memory: &mut Memory) -> usize {
    let (mut effort, mut bytes, mut count) = (0, 0, 0);
    for load in &job.loads {
        let Some(End::Plan(pending, needs)) = &load.end else { break };
        // A loader that is not quick must not run for a twin, and a lender saves the read.
        let is_simple = needs.is_empty()
            && !load.is_stand_in
            && pending.cost.pool.is_none()
            && (pending.cost.quick || pending.entry().is_none())
            && holder(&job.core, load.slot(), &pending.located.found).is_none();
        let plan = pending.plan();
        effort = plan.effort.saturating_add(effort);
        if !is_simple || effort > Plan::ALONE {
            break;
        }
        bytes = plan.peak_in(MAIN).saturating_add(plan.batch_scratch).saturating_add(bytes);
        count += 1;
    }
    if !memory.try_grow(bytes) {
        return 0;
    }
    for load in &mut job.loads[..count] {
        if let Some(End::Plan(pending, _)) = load.end.take() {
            load.pending = Some(pending);
        }
    }
    count
}

async fn describe_all(job: &mut Job) {
    let names: Vec<_> = job.loads.iter().map(|load| load.slot().name()).collect();
    let answers = job.stack.describe(&names).await;
    for (load, answer) in job.loads.iter_mut().zip(answers) {
        let slot = load.slot();
        let located = match answer {
            Ok(located) if (slot.of().accepts)(located.found.kind()) => Ok(located),
            Ok(located) => Box::pin(original(&job.stack, slot, &located)).await,
            Err(error) => {
                Box::pin(level_from_code(&job.core, &job.stack, slot)).await.unwrap_or(Err(error))
            }
        };
        let assessed =
            located.map(Pending::new).and_then(|mut pending| match pending.assess(slot.of()) {
                Ok(()) => Ok(pending),
                Err(error) => Err(Error::load(slot.name(), None, error)),
            });
        load.end = Some(match assessed {
            Err(error) => End::Failed(error),
            Ok(pending) => match pending.entry().filter(|entry| entry.has_edges()) {
                None => End::Plan(pending, Vec::new()),
                Some(entry) => {
                    let needs = Box::pin(needs(&job.stack, entry)).await;
                    End::Plan(pending, needs)
                }
            },
        });
    }
}

/// The entry's needs with their kinds. One that cannot be described fails in a load of its own.
pub(super) async fn needs(stack: &Stack, entry: &Entry) -> Vec<(String, Kind)> {
    let names: Vec<_> = entry.needs().collect();
    let mut needs = Vec::with_capacity(names.len());
    for names in names.chunks(4096) {
        let kinds = stack
            .describe(names)
            .await
            .into_iter()
            .map(|need| need.map_or(Kind::BYTES, |need| need.found.kind()));
        needs.extend(names.iter().map(|name| name.to_string()).zip(kinds));
    }
    needs
}

/// The original bytes of a cooked file, for a type that does not accept the cooked kind.
async fn original(stack: &Stack, slot: Slot<'_>, cooked: &Located) -> Result<Located, Error> {
    let (kind, of) = (cooked.found.kind(), slot.of());
    if (of.accepts)(Kind::BYTES)
        && let Ok(located) = stack.describe_one(&[slot.name(), SOURCE_PART].concat()).await
        && located.layer == cooked.layer
    {
        return Ok(located);
    }
    let type_name = if of.is::<Members>() { "a level" } else { (of.name)() };
    Err(stack.error(slot.name(), cooked.layer, wrong_kind(kind, type_name, of.kind)))
}

pub(crate) fn wrong_kind(found: Kind, type_name: &str, wanted: Kind) -> LoadError {
    let advice = if wanted == Kind::BYTES {
        "\n  to get the file's bytes, give it a rule in sutler.toml: `raw = true` stores only them, and \
         `keep_source = true` stores them beside the cooked form"
    } else if found == Kind::BYTES {
        "\n  no cooker claimed the file: check its extension, that the cooker is registered, and that no rule makes it raw"
    } else {
        ""
    };
    let text =
        format!("its kind is \"{found}\", but {type_name} is made from \"{wanted}\"{advice}");
    LoadError::new(ErrorKind::WrongKind, text)
}

async fn level_from_code(
    core: &Arc<Core>,
    stack: &Stack,
    slot: Slot<'_>,
) -> Option<Result<Located, Error>> {
    let members = slot
        .of()
        .is::<Members>()
        .then(|| core.lock().levels.get(slot.name()).and_then(Weak::upgrade))??;
    let entry = level::entry(stack, slot.name(), &members).await;
    // It has no blocks, so no source is ever asked to read it.
    Some(entry.map(|entry| Located {
        found: Found::new(Description::Exact(entry)),
        layer: LayerId::default(),
    }))
}
