//! The `sutler` command as a library, so that your own cookers and types get all of it.
//!
//! ```no_run
//! # use sutler::{Cooked, Cooker, Input, Job, Kind, LoadError, Resource};
//! # struct MapCooker;
//! # impl Cooker for MapCooker {
//! #     const KIND: Kind = Kind::new("map");
//! #     const EXTENSIONS: &[&str] = &["map"];
//! #     fn cook(&self, _: &Job<'_>) -> Result<Cooked, LoadError> { Ok(Cooked::new()) }
//! # }
//! # struct Map;
//! # impl Resource for Map {
//! #     const KIND: Kind = MapCooker::KIND;
//! #     fn load(_: Input<'_>) -> Result<Self, LoadError> { Ok(Self) }
//! # }
//! fn main() -> std::process::ExitCode {
//!     sutler_cli::Cli::new().cooker(MapCooker).resource::<Map>().run()
//! }
//! ```
//!
//! `docs/cli.md` describes the commands.

mod arguments;
mod catalog;
mod cli;
mod commands;
mod destination;
mod order;
mod progress;
mod report;
mod sources;

pub use cli::Cli;
