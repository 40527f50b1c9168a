//! Turns files into entries: all at once into a pack with [`Cook`], or one by one as a game asks for
//! them with [`Cooking`]. Both run the same [`Cooker`]s under the same rules.

mod cooked;
mod cooker;
mod cooking;
mod job;
mod left_out;
mod level;
mod listed;
mod names;
mod observation;
mod on_demand;
mod packing;
mod product;
mod project;
mod references;
mod rules;
mod watch;

pub use cooked::Cooked;
pub use cooker::{Cooker, Cookers};
pub use cooking::Cooking;
pub use job::Job;
pub use left_out::LeftOut;
pub use packing::{Cook, CookError, CookProgress, CookReport, Stage, Tally};
pub use project::Recipe;
pub use rules::{check_key as check_toml_key, parse as parse_toml};
