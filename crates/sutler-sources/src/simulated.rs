//! A disk and a clock that exist only in a test.

use std::{
    collections::VecDeque,
    future::poll_fn,
    io,
    ops::Range,
    sync::{Arc, Mutex, MutexGuard},
    task::{Poll, Waker},
    time::Duration,
};

use sutler_runtime::{Clock, Task, lock};

use crate::Ranges;

/// A read that starts less than this far past the last one's end is in the same sector, or the next.
const SECTOR: u64 = 4096;

/// A disk with one head, and the clock that it runs on, for testing streaming without sleeping.
///
/// Reads are served one by one in the order of their arrival. Time passes only in
/// [`SimulatedDisk::advance`], or when a wait has nothing else to do. Use it as the clock of assets
/// that have no threads, and every run is the same.
#[derive(Clone)]
pub struct SimulatedDisk(Arc<Mutex<Disk>>);

struct Disk {
    seek: Duration,
    bytes_per_second: u64,
    now: Duration,
    busy_until: Duration,
    /// The file and the offset at which the last read ended.
    head: Option<(String, u64)>,
    /// Who waits for which moment, soonest first.
    sleepers: VecDeque<(Duration, Waker)>,
    faults: Vec<Range<u64>>,
    stats: DiskStats,
}

/// What a [`SimulatedDisk`] has been asked to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DiskStats {
    /// How many reads there were.
    pub reads: u64,
    /// How many of them did not start where the one before ended.
    pub seeks: u64,
    /// How many bytes they asked for.
    pub bytes: u64,
}

impl SimulatedDisk {
    /// A disk that takes `seek` to move its head, and then reads at this speed.
    pub fn new(seek: Duration, bytes_per_second: u64) -> Self {
        let (now, busy_until, head, sleepers, faults, stats) = Default::default();
        let bytes_per_second = bytes_per_second.max(1);
        Self(Arc::new(Mutex::new(Disk {
            seek,
            bytes_per_second,
            now,
            busy_until,
            head,
            sleepers,
            faults,
            stats,
        })))
    }

    fn disk(&self) -> MutexGuard<'_, Disk> {
        lock(&self.0)
    }

    /// The same bytes, as if they were on this disk. Open them with [`Pack::lazy`](crate::Pack::lazy).
    pub fn holding(&self, ranges: impl Ranges) -> impl Ranges {
        OnDisk { disk: self.clone(), ranges: Box::new(ranges) }
    }

    /// Lets `time` pass.
    pub fn advance(&self, time: Duration) {
        let mut disk = self.disk();
        disk.now += time;
        let count = disk.sleepers.partition_point(|(until, _)| *until <= disk.now);
        let woken: Vec<_> = disk.sleepers.drain(..count).collect();
        drop(disk);
        woken.into_iter().for_each(|(_, waker)| waker.wake());
    }

    /// From now on, reads fail if they touch any of these offsets. An empty list mends the disk.
    pub fn set_faults(&self, faults: impl IntoIterator<Item = Range<u64>>) {
        self.disk().faults = faults.into_iter().collect();
    }

    /// What it has been asked to do so far.
    pub fn stats(&self) -> DiskStats {
        self.disk().stats
    }

    /// Queues a read, and says when it ends and whether it fails.
    fn queue(&self, file: &str, range: Range<u64>) -> (Duration, bool) {
        let mut disk = self.disk();
        let near = |(last, end): &(String, u64)| {
            last == file && (*end..*end + SECTOR).contains(&range.start)
        };
        let seeks = !disk.head.as_ref().is_some_and(near);
        let bytes = range.end - range.start;
        let transfer = Duration::from_secs_f64(bytes as f64 / disk.bytes_per_second as f64);
        disk.busy_until = disk.busy_until.max(disk.now) + disk.seek * u32::from(seeks) + transfer;
        disk.head = Some((file.into(), range.end));
        disk.stats.reads += 1;
        disk.stats.seeks += u64::from(seeks);
        disk.stats.bytes += bytes;
        (
            disk.busy_until,
            disk.faults.iter().any(|fault| fault.start < range.end && range.start < fault.end),
        )
    }

    async fn sleep_until(&self, until: Duration) {
        poll_fn(|context| {
            let mut disk = self.disk();
            if disk.now >= until {
                return Poll::Ready(());
            }
            let at = disk.sleepers.partition_point(|(other, _)| *other <= until);
            disk.sleepers.insert(at, (until, context.waker().clone()));
            Poll::Pending
        })
        .await;
    }
}

impl Clock for SimulatedDisk {
    fn now(&self) -> Duration {
        self.disk().now
    }

    fn skip_ahead(&self) -> bool {
        let next = {
            let disk = self.disk();
            disk.sleepers.front().map(|(until, _)| until.saturating_sub(disk.now))
        };
        next.map(|time| self.advance(time)).is_some()
    }
}

struct OnDisk {
    disk: SimulatedDisk,
    ranges: Box<dyn Ranges>,
}

impl Ranges for OnDisk {
    fn label(&self) -> &str {
        self.ranges.label()
    }

    fn size(&self) -> Task<'_, io::Result<u64>> {
        self.ranges.size()
    }

    fn read<'a>(&'a self, offset: u64, into: &'a mut [u8]) -> Task<'a, io::Result<()>> {
        Box::pin(async move {
            let (until, fails) =
                self.disk.queue(self.label(), offset..offset.saturating_add(into.len() as u64));
            self.disk.sleep_until(until).await;
            if fails {
                Err(io::Error::other("a simulated fault"))
            } else {
                self.ranges.read(offset, into).await
            }
        })
    }

    fn segment(&self, suffix: &str) -> io::Result<Box<dyn Ranges>> {
        Ok(Box::new(Self { disk: self.disk.clone(), ranges: self.ranges.segment(suffix)? }))
    }
}
