//! Says which resources are used where, and answers what comes next from any position.

use std::{fmt, ops::Range, sync::Arc};

use foldhash::HashMap;
use sutler_pack::{Entry, Size};

use crate::{
    Error, ErrorKind, Lazy, LoadError,
    engine::Core,
    store::{Identity, Type},
    wait::block_on_source,
};

/// The spans in each group that has a latest end of its own.
const GROUP: usize = 64;

/// One stretch of a [`Schedule`] over which a resource is needed.
#[derive(Clone)]
pub struct Use {
    resource: Identity,
    during: Range<f64>,
    bytes: Option<u64>,
}

impl Use {
    /// `resource` is needed from the start of `during` up to its end, or at that one position if they are equal.
    pub fn new<T>(resource: &Lazy<T>, during: Range<f64>) -> Self {
        Self { resource: resource.identity().clone(), during, bytes: None }
    }

    /// Says what the resource takes in memory, which saves [`Schedule::new`] asking its source. A pack
    /// would answer exactly, and a folder with its cooker's estimate.
    pub fn bytes(self, bytes: u64) -> Self {
        Self { bytes: Some(bytes), ..self }
    }
}

/// Resources of any types, with the positions where each is used. A position is a frame, a second, a
/// distance along a track, or any other number from zero. Clones share everything.
#[derive(Clone)]
pub struct Schedule(pub(super) Arc<Table>);

pub(super) struct Table {
    pub(super) length: f64,
    /// Each with its size.
    pub(super) resources: Vec<(Identity, u64)>,
    /// By resource, and then by start. Those of one resource never touch.
    by_resource: Vec<Span>,
    by_start: Vec<Span>,
    by_end: Vec<Span>,
    /// The latest end in each [`GROUP`] of `by_start`.
    latest_ends: Vec<f64>,
    /// The position at which the most bytes are in use, and how many those are.
    pub(super) peak: (f64, u64),
    pub(super) total: u64,
}

#[derive(Clone, Copy)]
struct Span {
    resource: usize,
    start: f64,
    end: f64,
}

/// Where a timeline is, and which way it goes.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub(super) position: f64,
    pub(super) is_reversed: bool,
    pub(super) loops: bool,
}

impl Schedule {
    /// A schedule from zero to `length`. This looks up, on the calling thread, the sizes that were not given.
    ///
    /// # Panics
    /// If the resources are from different assets.
    pub fn new(length: f64, uses: impl IntoIterator<Item = Use>) -> Result<Self, Error> {
        if !(length.is_finite() && length > 0.0) {
            let why = format!("its length is {length}, and must be above zero");
            return Err(Error::new("make", "a schedule", why));
        }
        let (mut resources, mut spans) = (Vec::<(Identity, Option<u64>)>::new(), Vec::new());
        let mut numbers = HashMap::default();
        for Use { resource, during: Range { start, end }, bytes } in uses {
            if !(0.0 <= start && start <= end && start < length && end <= length) {
                let why = format!("{start}..{end} is no stretch of a schedule from 0 to {length}");
                return Err(Error::new("schedule", resource.slot().name(), why));
            }
            let is_foreign =
                |(first, _): &(Identity, _)| !Arc::ptr_eq(first.core(), resource.core());
            assert!(
                !resources.first().is_some_and(is_foreign),
                "the resources are from different assets"
            );
            let number = *numbers.entry(resource.slot().id()).or_insert(resources.len());
            if number == resources.len() {
                resources.push((resource, None));
            }
            resources[number].1 = resources[number].1.max(bytes);
            spans.push(Span { resource: number, start, end: end.max(start.next_up()) });
        }
        Ok(Self(Arc::new(Table::new(length, with_sizes(resources)?, spans))))
    }

    /// Where it ends.
    pub fn length(&self) -> f64 {
        self.0.length
    }

    /// What all its resources take together.
    pub fn bytes(&self) -> u64 {
        self.0.total
    }
}

impl fmt::Debug for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Schedule({} resources over {})", self.0.resources.len(), self.0.length)
    }
}

fn with_sizes(resources: Vec<(Identity, Option<u64>)>) -> Result<Vec<(Identity, u64)>, Error> {
    let unknown = resources.iter().filter(|(_, bytes)| bytes.is_none());
    let names: Vec<_> = unknown.map(|(resource, _)| resource.slot().name()).collect();
    let describe = |core: &Arc<Core>| block_on_source(core, core.mounts.stack().describe(&names));
    let core = resources.first().filter(|_| !names.is_empty()).map(|(first, _)| first.core());
    let mut described = core.map(describe).into_iter().flatten();
    let sized = |(resource, bytes): (Identity, Option<u64>)| {
        let found = bytes.is_none().then(|| described.next()).flatten().transpose()?;
        let asked = found.map_or(0, |located| match located.found.entry() {
            Some(entry) => resident_bytes(resource.slot().of(), entry),
            None => located.found.size(),
        });
        Ok((resource, bytes.unwrap_or(asked)))
    };
    resources.into_iter().map(sized).collect()
}

/// What a value takes in all pools. One that declares nothing is taken to be as large as its blocks.
fn resident_bytes(of: &Type, entry: &Entry) -> u64 {
    let cost = (of.cost)(entry);
    let own = [cost.heap, cost.buffers, cost.pool.map_or(0, |(_, bytes)| bytes)];
    let own = own.into_iter().fold(0, u64::saturating_add);
    own.saturating_add(if cost.keeps_blocks || own == 0 { entry.size() } else { 0 })
}

impl Table {
    fn new(length: f64, resources: Vec<(Identity, u64)>, mut spans: Vec<Span>) -> Self {
        spans.sort_by(|a, b| a.resource.cmp(&b.resource).then(a.start.total_cmp(&b.start)));
        spans.dedup_by(|next, last| {
            let joins = next.resource == last.resource && next.start <= last.end;
            last.end = if joins { last.end.max(next.end) } else { last.end };
            joins
        });
        let (mut by_start, mut by_end) = (spans.clone(), spans.clone());
        by_start.sort_by(|a, b| a.start.total_cmp(&b.start));
        by_end.sort_by(|a, b| a.end.total_cmp(&b.end));
        let latest = |group: &[Span]| group.iter().fold(0.0, |latest, span| span.end.max(latest));

        let (mut ended, mut in_use, mut peak) = (by_end.iter().peekable(), 0u64, (0.0, 0));
        for span in &by_start {
            while let Some(over) = ended.next_if(|other| other.end <= span.start) {
                in_use = in_use.saturating_sub(resources[over.resource].1);
            }
            in_use = in_use.saturating_add(resources[span.resource].1);
            peak = if in_use > peak.1 { (span.start, in_use) } else { peak };
        }
        Self {
            length,
            total: resources.iter().fold(0, |sum, (_, bytes)| bytes.saturating_add(sum)),
            latest_ends: by_start.chunks(GROUP).map(latest).collect(),
            by_resource: spans,
            resources,
            by_start,
            by_end,
            peak,
        }
    }

    /// How many spans have started at `position`, and how many have ended.
    fn counts(&self, position: f64) -> (usize, usize) {
        let started = self.by_start.partition_point(|span| span.start <= position);
        (started, self.by_end.partition_point(|span| span.end <= position))
    }

    /// The resources that are in use at `position`.
    pub(super) fn current(&self, position: f64) -> impl Iterator<Item = usize> {
        let groups = self.by_start[..self.counts(position).0].chunks(GROUP).zip(&self.latest_ends);
        let spans = groups.filter(move |(_, end)| **end > position).flat_map(|(group, _)| group);
        spans.filter(move |span| span.end > position).map(|span| span.resource)
    }

    /// The stretch around `position` in which no use begins or ends.
    pub(super) fn steady(&self, position: f64) -> Range<f64> {
        let (started, ended) = self.counts(position);
        let last_start = self.by_start[..started].last().map_or(0.0, |span| span.start);
        let last_end = self.by_end[..ended].last().map_or(0.0, |span| span.end);
        let next_start = self.by_start.get(started).map_or(f64::INFINITY, |span| span.start);
        let next_end = self.by_end.get(ended).map_or(f64::INFINITY, |span| span.end);
        last_start.max(last_end)..next_start.min(next_end)
    }

    /// The uses that the cursor will come to, nearest first, as a resource and how far off it is.
    pub(super) fn ahead(&self, cursor: Cursor) -> impl Iterator<Item = (usize, f64)> {
        let ((started, ended), count) = (self.counts(cursor.position), self.by_start.len());
        let span = move |step: usize| match cursor.is_reversed {
            false => &self.by_start[(started + step) % count],
            true => &self.by_end[(ended + count - 1 - step) % count],
        };
        let distance = move |span: &Span| Some((span.resource, self.distance(cursor, span)?));
        (0..count).map(span).map_while(distance)
    }

    /// How far off the next use of `resource` is, if there is one.
    pub(super) fn next_use(&self, cursor: Cursor, resource: usize) -> Option<f64> {
        let own =
            &self.by_resource[self.by_resource.partition_point(|span| span.resource < resource)..];
        let own = &own[..own.partition_point(|span| span.resource == resource)];
        let started = own.partition_point(|span| span.start <= cursor.position);
        let next = if cursor.is_reversed { started + own.len() - 1 } else { started };
        self.distance(cursor, &own[next % own.len()])
    }

    /// How far the cursor goes until it enters `span`, if it ever does.
    fn distance(&self, cursor: Cursor, span: &Span) -> Option<f64> {
        let (is_ahead, gap) = match cursor.is_reversed {
            false => (span.start > cursor.position, span.start - cursor.position),
            true => (span.end <= cursor.position, cursor.position - span.end),
        };
        if is_ahead { Some(gap) } else { cursor.loops.then_some(gap + self.length) }
    }

    /// The error of a window that the uses at one position do not fit.
    pub(super) fn check_fits(&self, window: u64, what: &str) -> Result<(), Error> {
        let (position, bytes) = self.peak;
        let Some(largest) = self
            .current(position)
            .max_by_key(|at| self.resources[*at].1)
            .filter(|_| bytes > window)
        else {
            return Ok(());
        };
        let (bytes, window) = (Size(bytes), Size(window));
        let why =
            format!("what is in use at position {position} takes {bytes}, but {what} is {window}");
        let name = self.resources[largest].0.slot().name();
        Err(Error::new("stream", name, LoadError::new(ErrorKind::Budget, why)))
    }
}
