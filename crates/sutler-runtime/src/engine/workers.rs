//! Who runs jobs, and when: worker threads, `update`, and threads that wait.

use std::{
    cell::Cell,
    io, mem,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, atomic::Ordering::SeqCst},
    task::Waker,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use async_task::Runnable;

use super::{Core, Locked, build, describe, job::Job};
use crate::{
    planner::{Planner, Step},
    wait::thread_waker,
};

/// After this long with nothing to do, free memory goes back to the system, and a wait stops
/// expecting a view to end.
pub(crate) const IDLE: Duration = Duration::from_secs(1);

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
/// The thread is a game's, and does a worker's job because there is none.
static IS_LENT: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn is_worker() -> bool {
    IS_WORKER.get()
}

pub(crate) fn is_lent() -> bool {
    IS_LENT.get()
}

/// How fast the queue drains, which says when a deadline is at risk.
pub(super) struct Pace {
    /// Nanoseconds for each node, as a moving average.
    each: u64,
    last: Option<(u64, usize)>,
    /// When the planner last heard that time passes.
    aged: u64,
    /// When `update` last had something to do.
    worked: Duration,
    /// Since when a wait has had no job to hope for. A simulated clock would stand still.
    stuck_since: Option<Instant>,
}

impl Default for Pace {
    fn default() -> Self {
        // Slow until measured: a deadline that is taken seriously too soon costs little.
        Self { each: 1_000_000, last: None, aged: 0, worked: Duration::ZERO, stuck_since: None }
    }
}

impl Pace {
    /// About a frame, for the jobs that are running and for the load itself.
    const MARGIN: u64 = 20_000_000;

    /// The latest deadline that could be missed at the back of a queue of `queued` nodes.
    fn horizon(&self, now: u64, queued: usize) -> u64 {
        now.saturating_add(Self::MARGIN).saturating_add(self.each.saturating_mul(2 * queued as u64))
    }

    /// Notes that `count` nodes began to be read, or with `None` that the queue is not moving.
    fn note(&mut self, now: u64, count: Option<usize>) {
        if let Some((then, count)) = mem::replace(&mut self.last, count.map(|count| (now, count))) {
            self.each = self.each - self.each / 16 + now.saturating_sub(then) / count as u64 / 16;
        }
    }
}

enum Work {
    Resume(Runnable),
    Start(Job, crate::planner::Job),
}

impl Core {
    pub(crate) fn start_workers(
        self: &Arc<Self>,
        workers: &mut Vec<JoinHandle<()>>,
    ) -> io::Result<()> {
        for number in 0..self.threads {
            let core = self.clone();
            workers.push(
                thread::Builder::new()
                    .name(format!("sutler-{number}"))
                    .spawn(move || core.work(number as u32))?,
            );
        }
        Ok(())
    }

    /// Fails every unfinished load, and has the workers end.
    pub(crate) fn close(self: &Arc<Self>) {
        self.closed.store(true, SeqCst);
        self.mounts.close();
        let mut locked = self.lock();
        locked.planner_mut().close();
        let unfinished = mem::take(&mut locked.runnable);
        drop(locked);
        drop(unfinished);
        self.main_thread.close();
        self.work_bell.ring(usize::MAX);
    }

    pub(crate) fn now(&self) -> u64 {
        self.clock.now().as_nanos() as u64
    }

    pub(crate) fn announce_work(&self) {
        self.work_bell.ring(if self.threads == 0 { usize::MAX } else { 1 });
    }

    /// Whether a worker other than the calling thread has a job.
    pub(crate) fn is_working(self: &Arc<Self>) -> bool {
        self.threads > 0 && self.lock().jobs > usize::from(is_worker())
    }

    pub(crate) fn has_idle_worker(&self) -> bool {
        self.threads > 0 && self.work_bell.listeners() > 0
    }

    fn work(self: Arc<Self>, number: u32) {
        IS_WORKER.set(true);
        let waker = thread_waker();
        while !self.closed.load(SeqCst) {
            let work = self.take_work().or_else(|| {
                self.work_bell.listen(number, &waker);
                let work = self.take_work();
                let began = Instant::now();
                if work.is_none() && !self.closed.load(SeqCst) {
                    thread::park_timeout(IDLE);
                }
                match (self.work_bell.leave(number), &work) {
                    // The ring was meant for a worker that is free.
                    (true, Some(_)) => self.announce_work(),
                    (false, None) if began.elapsed() >= IDLE => self.rest(),
                    _ => {}
                }
                work
            });
            work.into_iter().for_each(|work| self.run(work));
        }
    }

    /// Gives free memory back, since nothing has happened for a while.
    fn rest(self: &Arc<Self>) {
        if self.lock().jobs == 0 {
            self.memory.heap().rest();
        }
    }

    fn take_work(self: &Arc<Self>) -> Option<Work> {
        let now = self.now();
        loop {
            let mut locked = self.lock();
            if now.saturating_sub(locked.pace.aged) >= IDLE.as_nanos() as u64 {
                locked.pace.aged = now;
                locked.age();
                continue;
            }
            let wants_job = locked.runnable.is_empty() || locked.planner.is_urgent();
            let (fresh, unloaded) = if wants_job { locked.start_job(now) } else { (None, false) };
            let work = fresh.or_else(|| locked.runnable.pop_front().map(Work::Resume));
            if work.is_none() && locked.runs_out_of_patience() {
                locked.planner_mut().lose_patience();
                continue;
            } else if work.is_some() {
                locked.pace.stuck_since = None;
            }
            // Only a worker that got something calls the next one. Otherwise, workers that cannot
            // admit the head of the queue would wake each other for ever.
            locked.changed = work.is_some();
            if work.is_none() && unloaded {
                // Releasing the lock drops what was unloaded, and there may be room then.
                continue;
            }
            if work.is_none()
                && locked.jobs + locked.planner.queued() == 0
                && locked.planner.shrink()
            {
                locked.pending.shrink_to_fit();
                if self.mounts.is_watched() {
                    locked.index_slots();
                }
                drop(locked);
                self.mounts.stack().rest();
            }
            return work;
        }
    }

    fn run(self: &Arc<Self>, work: Work) {
        // A source's panic drops its job, which fails the job's loads.
        let _ = panic::catch_unwind(AssertUnwindSafe(|| match work {
            Work::Resume(runnable) => _ = runnable.run(),
            Work::Start(job, order) => {
                #[cfg(feature = "tracing")]
                let _span = tracing::debug_span!(
                    "sutler::job",
                    step = ?order.step,
                    first = job.loads[0].slot().name(),
                    count = job.loads.len()
                )
                .entered();
                let memory = order.memory.map(|memory| self.memory.with(memory));
                let (runnable, task) = match (order.step, memory) {
                    (Step::Describe, memory) => self.spawn(describe::describe(job, memory)),
                    (_, Some(memory)) => self.spawn(build::read(job, memory, order.other)),
                    (_, None) => return build::build_admitted(job),
                };
                task.detach();
                runnable.run();
            }
        }));
    }

    pub(crate) fn spawn<T: Send + 'static>(
        self: &Arc<Self>,
        task: impl Future<Output = T> + Send + 'static,
    ) -> (Runnable, async_task::Task<T>) {
        let core = self.clone();
        let schedule = move |runnable| {
            let mut locked = core.lock();
            if core.closed.load(SeqCst) {
                locked.discard(runnable);
            } else {
                locked.runnable.push_back(runnable);
                locked.changed = true;
            }
        };
        async_task::Builder::new().propagate_panic(true).spawn(|()| task, schedule)
    }

    /// Does the calling thread's share of the work, until there is none or `slice` has passed.
    pub(crate) fn update(self: &Arc<Self>, slice: Duration) {
        let began = self.clock.now();
        self.main_thread.claim();
        let switch = || {
            if self.awaits_update.load(SeqCst) {
                self.lock().switch_if_due();
            }
        };
        switch();
        let mut worked = false;
        while self.step() {
            worked = true;
            if self.clock.now().saturating_sub(began) >= slice {
                break;
            }
        }
        switch();
        if self.threads == 0 {
            let mut locked = self.lock();
            let is_idle = !worked && began.saturating_sub(locked.pace.worked) >= IDLE;
            if worked || is_idle {
                locked.pace.worked = began;
            }
            drop(locked);
            if is_idle {
                self.rest();
            }
        }
    }

    /// Does one piece of the work that no worker will. Says whether there was any.
    fn step(self: &Arc<Self>) -> bool {
        match self.main_thread.pop() {
            Some(work) => work(),
            None if self.threads == 0
                && let Some(work) = self.take_work() =>
            {
                let outer = IS_LENT.replace(true);
                self.run(work);
                IS_LENT.set(outer);
            }
            None => return false,
        }
        true
    }

    /// Lets a waiting thread do a piece of its share of the work, and says whether there was any.
    /// `waker` is woken when there is more.
    pub(crate) fn help(self: &Arc<Self>, key: u32, waker: &Waker) -> bool {
        self.main_thread.bell.listen(key, waker);
        if self.threads == 0 {
            self.work_bell.listen(key, waker);
        }
        self.step() || self.threads == 0 && self.clock.skip_ahead()
    }

    /// Undoes the listening of [`Core::help`].
    pub(crate) fn stop_helping(&self, key: u32) {
        self.main_thread.bell.leave(key);
        if self.threads == 0 {
            self.work_bell.leave(key);
        }
    }
}

impl Locked<'_> {
    /// Ends a period of time, in which views have or have not gone on using things.
    fn age(&mut self) {
        let forgotten =
            self.requested.extract_if(|_, is_fresh| !mem::take(is_fresh)).collect::<Vec<_>>();
        forgotten.into_iter().for_each(|(id, _)| self.planner.set_wanted_once(id, false));
        self.plan_with_uses(Planner::age);
    }

    /// Whether a wait has been stuck for a while, which only a view that does not end can cause.
    fn runs_out_of_patience(&mut self) -> bool {
        let is_stuck = self.planner.is_urgent() && self.planner.is_paused();
        let since = self.pace.stuck_since.take().filter(|_| is_stuck);
        let runs_out = since.is_some_and(|since| since.elapsed() >= IDLE);
        if is_stuck && !runs_out {
            self.pace.stuck_since = since.or_else(|| Some(Instant::now()));
        }
        runs_out
    }
    /// The next job, and whether the planner did anything else, such as unloading to make room.
    fn start_job(&mut self, now: u64) -> (Option<Work>, bool) {
        if self.jobs >= (self.core.threads + self.core.mounts.queue_depth()).max(1) {
            return (None, false);
        }
        let horizon = self.pace.horizon(now, self.planner.queued());
        self.planner.set_horizon(horizon);
        let order = self.plan_with_uses(|planner, uses| planner.next(uses));
        let acted = !self.planner.effects.is_empty();
        // Before any pending load is taken out: an effect may be to drop it.
        self.apply_effects();
        let Some(mut order) = order else {
            self.pace.note(now, None);
            return (None, acted);
        };
        if order.memory.is_some() {
            self.pace.note(now, Some(order.tickets.len()));
        }
        let job = Job::new(self, order.step, mem::take(&mut order.tickets));
        (Some(Work::Start(job, order)), acted)
    }
}
