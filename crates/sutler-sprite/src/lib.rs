//! Sprite animations, built on Sutler's public API exactly as a game's own type would be.
//!
//! An [`Animation`] is a small table of frames and clips. Its pixels are in [`Sheet`]s, which it only
//! refers to, so each streams on its own. `docs/sprites.md` is the manual.

mod animation;
mod clip;
mod compose;
mod frame;
#[cfg(feature = "cook")]
mod import;
mod player;
mod slice;
mod table;

pub use animation::{Animation, Sheet};
pub use clip::{Clip, Direction};
pub use frame::{Frame, Placed};
#[cfg(feature = "cook")]
pub use import::{AnimationCooker, ImageCooker};
pub use player::{Late, Player, Preloads, Shown};
pub use slice::{Area, Slice};
