//! Plays an animation, and streams its sheets along a timeline.

mod cycle;
mod preloads;

use std::{ops::Range, time::Duration};

use sutler_runtime::{Error, ErrorKind, Handle, Lazy, LoadError, LoadState, Ref, Timeline, View};
use sutler_texture::Texture;

use self::cycle::{Cycle, nanoseconds, seconds};
pub use self::preloads::Preloads;
use crate::{Animation, Frame, Placed};

/// What [`Player::draw`] does about a frame whose images are not in memory yet.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Late {
    /// Shows the last frame that was ready, and the late one when it comes. Time goes on. Only
    /// if the budget has no room for both does it wait instead.
    #[default]
    KeepLast,
    /// Moves its images to the front, and blocks until they are there.
    Wait,
}

/// Plays one clip of an [`Animation`] at a time.
///
/// From its first [draw](Player::draw), it loads sheets ahead of their frames and releases each after its
/// last. Advancing and drawing allocate nothing and take no lock unless that window moves, which it never
/// does in a loop that is all in memory. It follows its animation through reloads.
#[derive(Debug)]
pub struct Player {
    animation: Ref<Animation>,
    clip: usize,
    cycle: Cycle,
    /// Nanoseconds since the clip began.
    time: u64,
    /// The frame for that time, and when in the cycle it is on.
    due: usize,
    during: Range<u64>,
    speed: f64,
    late: Late,
    window: Option<u64>,
    timeline: Option<Timeline>,
    /// The last frame that was ready, with handles to its sheets once the timeline has left it behind.
    shown: Option<Pinned>,
    /// A late frame. It is shown when it comes, or else a slow disk would never get a frame on screen.
    awaited: Option<Pinned>,
}

type Pinned = (usize, Vec<Handle<Texture>>);

/// The frame to draw.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Shown<'a> {
    animation: &'a Animation,
    /// Its index among the animation's frames.
    pub index: usize,
    /// Its pivot and images.
    pub frame: &'a Frame,
    /// It stands in for a frame that is late.
    pub is_stale: bool,
}

impl Player {
    /// A player at the start of the clip of all frames. It loads nothing yet.
    pub fn new(animation: Ref<Animation>) -> Self {
        let cycle = Cycle::new(&animation, &animation.clips()[0]);
        let (late, window, timeline, shown, awaited) = Default::default();
        let (due, during) = cycle.frame(0);
        Self {
            animation,
            clip: 0,
            cycle,
            time: 0,
            due,
            during,
            speed: 1.0,
            late,
            window,
            timeline,
            shown,
            awaited,
        }
    }

    /// What it plays.
    pub fn animation(&self) -> &Ref<Animation> {
        &self.animation
    }

    /// The name of the clip that it plays.
    pub fn clip(&self) -> &str {
        &self.animation.clips()[self.clip].name
    }

    /// Plays the clip called `name` from its start, or at a negative speed from its end.
    pub fn play(&mut self, name: &str) -> Result<(), Error> {
        let clips = self.animation.clips();
        let Some(clip) = clips.iter().position(|clip| &*clip.name == name) else {
            let names: Vec<_> = clips[1..].iter().map(|clip| &clip.name).collect();
            let why = format!("it has no clip \"{name}\", only {names:?}");
            let animation = Ref::handle(&self.animation);
            return Err(Error::new(
                "play",
                animation.name(),
                LoadError::new(ErrorKind::Missing, why),
            ));
        };
        let old = if clip == self.clip { None } else { self.set_clip(clip) };
        self.seek(self.cycle.start(self.speed < 0.0));
        self.take_over_from(old);
        Ok(())
    }

    /// Returns the timeline of the clip that it leaves.
    fn set_clip(&mut self, clip: usize) -> Option<Timeline> {
        self.pin_shown();
        self.cycle = Cycle::new(&self.animation, &self.animation.clips()[clip]);
        (self.clip, self.during) = (clip, 0..0);
        self.timeline.take()
    }

    /// Claims the new clip's sheets before `old` lets go, so that those which both use stay.
    fn take_over_from(&mut self, old: Option<Timeline>) {
        if old.is_some() {
            // The next draw meets the same error, and reports it.
            let _ = self.start_timeline();
        }
    }

    #[cold]
    fn start_timeline(&mut self) -> Result<(), Error> {
        let mut timeline = Timeline::new(&self.cycle.schedule(&self.animation)?);
        self.window.map_or(Ok(()), |bytes| timeline.set_window(bytes))?;
        self.timeline = Some(timeline);
        self.set_time(self.time);
        Ok(())
    }

    /// Sets how fast time passes for it: 1 is as authored, 0 is paused, and below that is backwards.
    ///
    /// # Panics
    /// If `speed` is not finite.
    pub fn set_speed(&mut self, speed: f64) {
        assert!(speed.is_finite(), "a player's speed is {speed}");
        self.speed = speed;
    }

    /// Says what happens when a frame is late.
    pub fn set_late(&mut self, late: Late) {
        self.late = late;
    }

    /// Limits the bytes that it loads ahead and keeps; see [`Timeline::set_window`]. While a frame is
    /// late, that frame and the one on screen are held beside these. A draw fails if a frame cannot fit.
    pub fn set_window(&mut self, bytes: u64) {
        self.window = Some(bytes);
        self.timeline.take_if(|timeline| timeline.set_window(bytes).is_err());
    }

    /// The time since the clip began. For one that never ends, it starts again with each cycle.
    pub fn time(&self) -> Duration {
        Duration::from_nanos(self.time)
    }

    /// Whether the clip has made all its passes. It then stays on its last frame.
    pub fn is_finished(&self) -> bool {
        self.cycle.end.is_some_and(|end| self.time == if self.speed < 0.0 { 0 } else { end })
    }

    /// Lets `time` pass.
    pub fn advance(&mut self, time: Duration) {
        let step = (nanoseconds(time) as f64 * self.speed).round() as i64;
        self.set_time(match self.cycle.end {
            Some(_) => self.time.saturating_add_signed(step),
            None => {
                let time = i128::from(self.time) + i128::from(step);
                u64::try_from(time)
                    .unwrap_or_else(|_| time.rem_euclid(self.cycle.period.into()) as u64)
            }
        });
    }

    /// Jumps to `time` since the clip began.
    pub fn seek(&mut self, time: Duration) {
        self.awaited = None;
        self.set_time(nanoseconds(time));
    }

    fn set_time(&mut self, time: u64) {
        let phase = self.cycle.phase(time);
        self.time = self.cycle.end.map_or(phase, |end| time.min(end));
        if !self.during.contains(&phase) {
            (self.due, self.during) = self.cycle.frame(phase);
            if self.shown.is_some() {
                if self.is_ready(self.due) { self.show(self.due) } else { self.pin_shown() }
            }
        }
        if let Some(timeline) = &mut self.timeline {
            timeline.set_speed(self.speed);
            timeline.set_looping(self.cycle.comes_again(self.time, self.speed < 0.0));
            timeline.seek(seconds(phase));
        }
    }

    /// The frame to draw now. There is none if it is late, is not waited for, and no earlier one is left.
    ///
    /// Take the [`View`] to draw it with afterwards: a wait cannot free what an earlier view can see.
    pub fn draw(&mut self) -> Result<Option<Shown<'_>>, Error> {
        if Ref::is_replaced(&self.animation) {
            self.follow_reload();
        }
        if self.timeline.is_none() {
            self.start_timeline()?;
        }
        let index = if self.is_ready(self.due) || self.catch_up()? {
            self.show(self.due);
            Some(self.due)
        } else {
            self.shown.as_ref().map(|(index, _)| *index).filter(|index| self.is_ready(*index))
        };
        let (animation, due) = (&*self.animation, self.due);
        Ok(index.map(|index| Shown {
            animation,
            index,
            frame: &animation.frames()[index],
            is_stale: index != due,
        }))
    }

    /// Deals with a late frame, and says whether it is ready now.
    #[cold]
    fn catch_up(&mut self) -> Result<bool, Error> {
        let waits = self.late == Late::Wait || self.bars_its_own_way();
        let timeline = self.timeline.as_mut().expect("a draw has made it");
        if waits {
            (self.shown, self.awaited) = (None, None);
            return timeline.wait().map(|()| true);
        } else if timeline.poll()? {
            return Ok(true);
        }
        let has_ended = |sheet: &Handle<Texture>| sheet.is_ready() || sheet.error().is_some();
        if let Some(came) = self.awaited.take_if(|(_, sheets)| sheets.iter().all(has_ended)) {
            self.shown =
                Some(came).filter(|(frame, _)| self.is_ready(*frame)).or(self.shown.take());
        }
        if self.awaited.is_none() {
            let sheets: Vec<_> = self.sheets(self.due).map(Lazy::load).collect();
            sheets.iter().for_each(|sheet| sheet.set_deadline(Duration::ZERO));
            self.awaited = Some((self.due, sheets));
        }
        Ok(false)
    }

    /// Whether the budget has no room for the late frame beside the one that is kept on screen.
    fn bars_its_own_way(&self) -> bool {
        let (Some((_, kept)), Some((_, late))) = (&self.shown, &self.awaited) else { return false };
        !kept.is_empty() && late.iter().any(|sheet| sheet.state() == LoadState::Paused)
    }

    #[cold]
    fn follow_reload(&mut self) {
        let Some(new) = Ref::handle(&self.animation).get() else { return };
        let clip = new.clips().iter().position(|clip| *clip.name == *self.clip());
        (self.animation, self.shown) = (new, None);
        let old = self.set_clip(clip.unwrap_or(0));
        self.seek(self.time());
        self.take_over_from(old);
    }

    /// Lets go of all its sheets until the next draw. Dropping the player does the same.
    pub fn release(&mut self) {
        (self.timeline, self.shown, self.awaited) = (None, None, None);
    }

    fn sheets(&self, frame: usize) -> impl Iterator<Item = &Lazy<Texture>> {
        let images = self.animation.frames()[frame].images.iter();
        images.map(|image| &self.animation.sheets()[image.sheet].texture)
    }

    fn is_ready(&self, frame: usize) -> bool {
        self.sheets(frame).all(Lazy::is_ready)
    }

    fn show(&mut self, frame: usize) {
        (self.shown, self.awaited) = (Some((frame, Vec::new())), None);
    }

    /// Keeps the frame that is on screen, which the timeline is about to leave.
    fn pin_shown(&mut self) {
        if let Some((frame, pins)) = &self.shown
            && self.late == Late::KeepLast
            && pins.is_empty()
            && self.is_ready(*frame)
        {
            self.shown = Some((*frame, self.sheets(*frame).map(Lazy::load).collect()));
        }
    }
}

impl<'a> Shown<'a> {
    /// Its images from back to front, each with the texture that its rectangle is in.
    pub fn images<'v>(
        &self,
        view: &'v View<'_>,
    ) -> impl Iterator<Item = (&'v Texture, &'a Placed)> {
        let sheets = self.animation.sheets();
        let images = self.frame.images.iter();
        images.filter_map(|image| Some((view.touch(&sheets[image.sheet].texture)?, image)))
    }

    /// Replaces `canvas`, which is RGBA8 and of the animation's size, with the frame.
    pub fn compose(&self, view: &View<'_>, canvas: &mut [u8]) -> Result<(), LoadError> {
        let sheets = self.animation.sheets();
        self.animation.compose(self.frame, |sheet| view.touch(&sheets[sheet].texture), canvas)
    }
}
