//! What is in memory, and why.

use std::collections::BTreeMap;

use sutler_pack::Kind;

use crate::{Level, LoadState, Manager, bytes::Unbuilt, engine::slot_name, memory::MAIN};

/// A picture of a manager's memory at one moment.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stats {
    /// Each pool. The first is the main one.
    pub pools: Vec<PoolStats>,
    /// The ready resources of each type.
    pub kinds: Vec<KindStats>,
    /// How many resources that were asked for are not in memory now.
    pub unloaded: usize,
    /// How many wait for a worker, for room or for what they need.
    pub queued: usize,
    /// How many a job is working on.
    pub loading: usize,
    /// How many can be read.
    pub ready: usize,
    /// How many of those nothing claims.
    pub unclaimed: usize,
    /// How many have an error.
    pub failed: usize,
    /// The memory that is held for blocks, in use or kept for reuse.
    pub held_bytes: u64,
}

/// One pool of the budget.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// Its name.
    pub name: String,
    /// Its limit in bytes.
    pub limit: Option<u64>,
    /// The bytes that are resident, reserved or charged.
    pub used: u64,
    /// The most that `used` has been.
    pub peak: u64,
}

/// The ready resources of one type.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KindStats {
    /// The kind that the type is made from, or `None` for the blocks of kinds that have no type yet.
    pub kind: Option<Kind>,
    /// The Rust type.
    pub type_name: &'static str,
    /// How many names are ready.
    pub count: usize,
    /// Their bytes in the main pool. Shared content counts once.
    pub bytes: u64,
}

/// A reason why a resource is in memory, or on its way there.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Holder {
    /// This many handles and references, including those inside other values.
    Handles(usize),
    /// This many prefetches.
    Prefetches(usize),
    /// The resource or level with this name needs it.
    Parent(String),
    /// The resource with this name has equal content, and shares its value.
    Twin(String),
    /// It was made in code, and has not been destroyed.
    Inserted,
    /// Nothing claims it. It leaves when its room is needed.
    Cache,
}

impl Manager {
    /// Counts by pool, kind and state. This takes time in proportion to the names ever asked for;
    /// [`Pool::used`](crate::Pool::used) takes none.
    pub fn stats(&self) -> Stats {
        let locked = self.core().lock();
        let planner = locked.planner();
        let mut stats = Stats { held_bytes: self.core().memory.heap().held(), ..Stats::default() };
        let mut kinds = BTreeMap::new();
        for slot in locked.named_slots() {
            let state = LoadState::of(planner, slot.id());
            *match state {
                LoadState::Unloaded => &mut stats.unloaded,
                LoadState::Queued | LoadState::Paused => &mut stats.queued,
                LoadState::Loading => &mut stats.loading,
                LoadState::Ready => &mut stats.ready,
                LoadState::Failed => &mut stats.failed,
            } += 1;
            if state == LoadState::Ready {
                let of = slot.of();
                let (kind, type_name) = ((!of.is::<Unbuilt>()).then_some(of.kind), (of.name)());
                let sum =
                    kinds.entry(of.id).or_insert(KindStats { kind, type_name, count: 0, bytes: 0 });
                sum.count += 1;
                sum.bytes += planner.footprint(slot.id()).bytes_in(MAIN);
                stats.unclaimed += usize::from(!planner.is_claimed(slot.id()));
            }
        }
        stats.kinds = kinds.into_values().collect();
        stats.kinds.sort_by_key(|sum| (sum.kind, sum.type_name));
        let pools = planner.budget.pools().iter().map(|pool| PoolStats {
            name: pool.name.clone(),
            limit: pool.is_limited().then(|| pool.limit()),
            used: pool.used(),
            peak: pool.peak(),
        });
        Stats { pools: pools.collect(), ..stats }
    }

    /// Who holds `name`, as any type. This takes time in proportion to the names ever asked for.
    pub fn holders(&self, name: impl AsRef<str>) -> Vec<Holder> {
        let name = slot_name(name.as_ref());
        let locked = self.core().lock();
        let planner = locked.planner();
        let mut holders = Vec::new();
        for slot in locked.named_slots().filter(|slot| slot.name() == name) {
            let id = slot.id();
            let made = locked.made.get(&*name) == Some(&id);
            holders.extend((slot.pins() > 0).then(|| Holder::Handles(slot.pins() as usize)));
            holders.extend((planner.wants(id) > 0).then(|| Holder::Prefetches(planner.wants(id))));
            holders.extend(locked.named_slots().filter_map(|other| {
                match planner.twin_of(other.id()) {
                    Some(twin) => (twin == id).then(|| Holder::Twin(other.name().into())),
                    None => planner
                        .needs(other.id())
                        .contains(&id)
                        .then(|| Holder::Parent(other.name().into())),
                }
            }));
            holders.extend(made.then_some(Holder::Inserted));
            holders.extend(
                (slot.is_ready() && !made && !planner.is_claimed(id)).then_some(Holder::Cache),
            );
        }
        holders
    }

    /// Every name that has been asked for, in the order of the first request. Written to a file, one
    /// to a line, it is what `sutler cook --order` lays a pack out by.
    pub fn request_order(&self) -> Vec<String> {
        let locked = self.core().lock();
        let mut seen = foldhash::HashSet::default();
        locked
            .named_slots()
            .map(|slot| slot.name())
            .filter(|name| !name.starts_with(Level::MADE_IN_CODE))
            .filter(|name| seen.insert(*name))
            .map(Into::into)
            .collect()
    }
}
