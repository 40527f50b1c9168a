//! A named run of frames, and how it repeats.

use std::num::NonZeroU32;

/// Some frames of an animation that play as one, such as a walk.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Clip {
    /// Its name, which is empty for the clip of all frames.
    pub name: Box<str>,
    /// Indices into [`Animation::frames`](crate::Animation::frames), in forward order. There is at
    /// least one, and one may occur twice.
    pub frames: Box<[u32]>,
    /// Which way each pass goes.
    pub direction: Direction,
    /// How many passes it makes before it stays on its last frame, or `None` to go on for ever.
    /// There and back are two passes.
    pub passes: Option<NonZeroU32>,
}

/// Which way the passes over a clip's frames go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    /// Each goes from the first frame to the last.
    #[default]
    Forward = 0,
    /// Each goes from the last frame to the first.
    Reverse = 1,
    /// Forward and back in turn. The frame at which it turns is shown once.
    PingPong = 2,
    /// The same, starting from the last frame.
    PingPongReverse = 3,
}

impl Direction {
    /// By their numbers in a table, which are also Aseprite's.
    pub(crate) const ALL: [Self; 4] =
        [Self::Forward, Self::Reverse, Self::PingPong, Self::PingPongReverse];
}
