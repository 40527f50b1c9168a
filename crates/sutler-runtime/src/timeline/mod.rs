//! Streams resources along a schedule: a cursor, and a window of claims ahead of it.

mod schedule;
mod window;

use std::{fmt, ops::Range, sync::Arc, time::Duration};

pub use self::schedule::{Schedule, Use};
use self::{
    schedule::{Cursor, Table},
    window::{Want, Window},
};
use crate::{
    Error, block_on,
    engine::Core,
    planner::{Claim, State},
    store::{Identity, Slot},
    wait::Wait,
};

/// The window of a timeline that was given none, unless one position needs more than a third of it.
const WINDOW: u64 = 64 << 20;
/// How far, in seconds, the cursor may stray from where its deadlines expect it before they are set again.
const DRIFT: f64 = 0.05;
/// What comes after a cursor that stands still is due in this many seconds: in order, but never at risk.
const WHILE_STILL: f64 = 3600.0;

/// Keeps what a [`Schedule`] is about to use in memory, in a window of limited size.
///
/// It claims nothing until it is first moved or asked. From then on, resources load in the order of their
/// next uses, each with a deadline, and are released after their last. Where there is no room, the one that
/// is needed farthest ahead goes first. Read them through [`View::touch`](crate::View::touch).
///
/// Moving takes no lock and allocates nothing unless the window changes.
pub struct Timeline {
    table: Arc<Table>,
    cursor: Cursor,
    speed: f64,
    limit: Option<u64>,
    lookahead: Duration,
    priority: i32,
    window: Window,
    /// The positions for which the window stays as it is.
    steady: Range<f64>,
    /// By resource.
    claims: Vec<Option<Claim>>,
    key: u32,
    /// The time, position and speed that the deadlines are counted from. They move in step with the
    /// cursor and not with the clock, so that a deadline stays as it is, and in order with newer ones.
    expected: (f64, f64, f64),
}

impl Timeline {
    /// At position zero, going forward at one position a second, and not looping.
    pub fn new(schedule: &Schedule) -> Self {
        let table = schedule.0.clone();
        Self {
            cursor: Cursor { position: 0.0, is_reversed: false, loops: false },
            speed: 1.0,
            limit: None,
            lookahead: Duration::from_secs(1),
            priority: 0,
            window: Window::new(&table),
            steady: 0.0..0.0,
            claims: vec![None; table.resources.len()],
            key: table.resources.first().map_or(0, |(first, _)| first.core().new_key()),
            expected: (f64::INFINITY, 0.0, 1.0),
            table,
        }
    }

    /// Limits the bytes that it claims, and fails if one position needs more. By default the limit is
    /// 64 MiB, or three times the most that one position needs. It is never more than the budget.
    pub fn set_window(&mut self, bytes: u64) -> Result<(), Error> {
        self.table.check_fits(bytes, "the timeline's window")?;
        self.change(|timeline| timeline.limit = Some(bytes));
        Ok(())
    }

    /// Says how long before its use a resource starts to load; by default, a second. The next one to be
    /// used always does, and a loop looks no more than a quarter of its length ahead.
    pub fn set_lookahead(&mut self, time: Duration) {
        self.change(|timeline| timeline.lookahead = time);
    }

    /// Sets the priority of its loads, until their deadlines are at risk. The default is 0.
    pub fn set_priority(&mut self, priority: i32) {
        self.change(|timeline| timeline.priority = priority);
    }

    /// Says whether the cursor wraps round at either end, instead of stopping.
    pub fn set_looping(&mut self, loops: bool) {
        if loops != self.cursor.loops {
            self.change(|timeline| timeline.cursor.loops = loops);
        }
    }

    /// Sets the speed in positions a second. A negative one goes backwards, and at zero the window
    /// stays on the side where it is.
    ///
    /// # Panics
    /// If `speed` is not finite.
    pub fn set_speed(&mut self, speed: f64) {
        assert!(speed.is_finite(), "a timeline's speed is {speed}");
        let is_like_expected = (0.8..1.25).contains(&(speed / self.expected.2));
        if (speed == 0.0) != (self.speed == 0.0) || speed != 0.0 && !is_like_expected {
            self.expected.2 = if speed == 0.0 { self.expected.2 } else { speed };
            self.change(|timeline| timeline.cursor.is_reversed = timeline.expected.2 < 0.0);
        }
        self.speed = speed;
    }

    fn change(&mut self, change: impl FnOnce(&mut Self)) {
        change(self);
        self.steady = 0.0..0.0;
    }

    /// Where the cursor is.
    pub fn position(&self) -> f64 {
        self.cursor.position
    }

    /// The bytes that it claims now, loaded or not.
    pub fn claimed_bytes(&self) -> u64 {
        self.window.bytes
    }

    /// Moves the cursor at its speed for `time`.
    pub fn advance(&mut self, time: Duration) {
        self.seek(self.cursor.position + self.speed * time.as_secs_f64());
    }

    /// Moves the cursor to `position`, by a little or by a jump.
    ///
    /// # Panics
    /// If `position` is not finite.
    #[inline]
    pub fn seek(&mut self, position: f64) {
        if self.steady.contains(&position) {
            self.cursor.position = position;
        } else {
            self.move_window(position);
        }
    }

    /// Whether all that is in use at the cursor is ready. This fails if any of it has, or cannot fit.
    pub fn poll(&mut self) -> Result<bool, Error> {
        self.seek(self.cursor.position);
        if self.current().all(|resource| self.slot(resource).is_ready()) {
            return Ok(true);
        }
        // What it only kept may have been evicted.
        self.move_window(self.cursor.position);
        let Some(core) = self.core() else { return Ok(true) };
        self.table.check_fits(core.memory.limit(), "the budget")?;
        let locked = core.lock();
        let error = self.current().find_map(|resource| locked.error(self.slot(resource).id()));
        error.cloned().map_or(Ok(false), Err)
    }

    /// Moves what is in use at the cursor to the front, and blocks until it is ready.
    pub fn wait(&mut self) -> Result<(), Error> {
        if self.poll()? {
            return Ok(());
        }
        // All are pinned first, so that none makes room for another.
        let pins: Vec<_> = self.current().map(|at| self.table.resources[at].0.pin()).collect();
        pins.iter().try_for_each(|pin| block_on(Wait::new(pin.clone(), true)))
    }

    /// Gives up all its claims until it is next moved or asked, as dropping it would.
    pub fn release(&mut self) {
        self.change(|timeline| timeline.window.clear());
        self.update_claims();
    }

    fn core(&self) -> Option<&Arc<Core>> {
        self.table.resources.first().map(|(first, _)| first.core())
    }

    fn slot(&self, resource: usize) -> Slot<'_> {
        self.table.resources[resource].0.slot()
    }

    fn current(&self) -> impl Iterator<Item = usize> {
        self.table.current(self.cursor.position)
    }

    fn room(&self) -> u64 {
        let limit = self.limit.unwrap_or(self.table.peak.1.saturating_mul(3).max(WINDOW));
        self.core().map_or(0, |core| limit.min(core.memory.limit()))
    }

    fn move_window(&mut self, position: f64) {
        assert!(position.is_finite(), "a timeline's position is {position}");
        let reach = self.lookahead.as_secs_f64() * self.expected.2.abs();
        let (last, length) = (self.table.length.next_down(), self.table.length);
        let position = match self.cursor.loops {
            true => position.rem_euclid(length).min(last),
            false => position.clamp(0.0, length),
        };
        self.cursor.position = position;

        let is_ready = |(resource, _): &(Identity, u64)| resource.slot().is_ready();
        let is_unchanged = self.window.stays && !self.steady.is_empty();
        if !(is_unchanged && self.table.resources.iter().all(is_ready)) {
            let (table, room) = (&self.table, self.room());
            self.window.place(table, self.cursor, room, reach, |at| is_ready(&table.resources[at]));
            self.update_claims();
        }

        let Range { mut start, mut end } = self.table.steady(position);
        if !self.window.stays {
            // Over a long use, the next ones come within reach.
            let step = reach.min(length / 4.0) / 4.0;
            (start, end) = (start.max(position - step), end.min((position + step).next_up()));
        }
        self.steady = start..end.min(if self.cursor.loops { length } else { length.next_up() });
    }

    /// The time at which the deadlines expect the cursor to be where it is.
    fn expected_time(&mut self, now: f64) -> f64 {
        let ((time, position, speed), length) = (self.expected, self.table.length);
        let mut travelled = (self.cursor.position - position) * speed.signum();
        if self.cursor.loops {
            travelled = travelled.rem_euclid(length);
        }
        let time = time + travelled / speed.abs();
        self.expected =
            (if (time - now).abs() <= DRIFT { time } else { now }, self.cursor.position, speed);
        self.expected.0
    }

    fn claim(&self, resource: usize, want: Want, time: f64) -> Claim {
        let wait = if self.speed == 0.0 { WHILE_STILL } else { 0.0 };
        let due = match want {
            // Any of it may be in use, so it gives way to no load that can still wait.
            Want::Stay => 0.0,
            Want::Now => time,
            _ => time + wait + want.distance() / self.expected.2.abs(),
        };
        let (due, old) = ((due * 1e9) as u64, self.claims[resource].and_then(|it| it.deadline));
        // Rounding moves no deadline, and neither does being in use for a while.
        let is_as_good =
            |old: &u64| due.abs_diff(*old) < 100_000 || want == Want::Now && *old < due;
        Claim {
            priority: if matches!(want, Want::Keep(_)) { i32::MIN } else { self.priority },
            deadline: old.filter(is_as_good).or(Some(due)),
            only_keeps: matches!(want, Want::Keep(_) | Want::Stay),
            ..Claim::default()
        }
    }

    /// Tells the planner how the window differs from the claims, if it does.
    fn update_claims(&mut self) {
        let table = self.table.clone();
        let Some((first, _)) = table.resources.first() else { return };
        let (core, mut locked) = (first.core(), None);
        let time = self.expected_time(core.clock.now().as_secs_f64());
        // The idle cache may keep a schedule that fits, which is often played again.
        let unloads = table.total > self.room();

        for &(resource, _) in
            self.window.before.iter().filter(|(it, _)| !self.window.is_wanted[*it])
        {
            self.claims[resource] = None;
            let planner = locked.get_or_insert_with(|| core.lock()).planner_mut();
            planner.set_claim(self.slot(resource).id(), self.key, None);
            if unloads {
                planner.unload(self.slot(resource).id());
            }
        }
        for &(resource, want) in &self.window.wants {
            let (id, claim) = (self.slot(resource).id(), Some(self.claim(resource, want, time)));
            if claim != self.claims[resource] {
                let planner = locked.get_or_insert_with(|| core.lock()).planner_mut();
                let claim = claim.filter(|it| !it.only_keeps || planner.state(id) == State::Ready);
                planner.set_claim(id, self.key, claim);
                self.claims[resource] = claim;
            }
        }
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        self.release();
    }
}

impl fmt::Debug for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Timeline(at {} of {})", self.cursor.position, self.table.length)
    }
}
