//! Sutler gets a game's assets from an artist's folder into memory: on time, inside a budget, and
//! without knowing what any of them is.
//!
//! ```no_run
//! use sutler::{Assets, Texture};
//!
//! let assets = Assets::open("assets")?; // a folder, or a pack that `sutler cook` made of it
//! let hero = assets.load::<Texture>("units/elf.png"); // returns at once
//! let texture = hero.wait()?; // or `hero.get()`, or `hero.await`
//! println!("{} x {}", texture.width(), texture.height());
//! # Ok::<(), sutler::Error>(())
//! ```
//!
//! [`Assets`] has the methods of [`Manager`]. A type of your own implements [`Resource`], and a
//! format of your own can have a cooker.

mod assets;
mod builder;
mod docs;
mod kinds;
mod open;
mod overlay;
mod places;
#[cfg(feature = "suite")]
mod suite;

pub use assets::Assets;
pub use builder::Builder;
#[cfg(feature = "cook")]
pub use kinds::{cook, cook_with, recipe};
pub use overlay::Overlay;
#[cfg(feature = "cook")]
pub use sutler_cook::{
    Cook, CookError, CookProgress, CookReport, Cooked, Cooker, Cookers, Job, LeftOut, Recipe,
    Stage, Tally,
};
pub use sutler_pack::{BlockInfo, Entry, Glob, Kind, Lifetime, Size, codec::Shape, name};
pub use sutler_runtime::saves::*;
#[cfg(any(feature = "json", feature = "ron", feature = "toml"))]
pub use sutler_runtime::serde_resource;
pub use sutler_runtime::{
    Block, Buffer, Bytes, Change, Charge, Clock, Cost, Error, ErrorKind, Handle, Holder, Input,
    KindStats, Lazy, Level, Listing, LoadError, LoadState, Loading, Manager, Missing, Mount,
    Origin, Pool, PoolStats, Prefetch, Progress, Ref, Resource, SOURCE_PART, Schedule, Stats,
    Stream, Timeline, Use, View,
};
pub use sutler_sources::include_pack;
#[cfg(feature = "sprite")]
pub use sutler_sprite::*;
pub use sutler_texture::*;

/// Where bytes come from, and what a source of your own is made of.
pub mod source {
    #[cfg(feature = "cook")]
    pub use sutler_cook::Cooking;
    pub use sutler_runtime::{
        Crew, Description, Fetched, Found, Mapping, Memory, Notice, Notify, Piece, Source, Task,
        Watching, block_on,
    };
    pub use sutler_sources::*;

    /// The tests that every source passes unchanged, to [`run`](suite::run) on one of your own.
    #[cfg(feature = "suite")]
    pub mod suite {
        pub use crate::suite::{Failures, Fixture, run};
    }
}
