//! The commands, as a user calls them.

mod calls;
mod cook;
mod inspect;
#[cfg(unix)]
mod limits;
mod load;
mod pipes;
mod sandbox;
mod savegame;
mod serve;
mod studio;
mod unpack;
mod unpack_animation;
mod urls;
mod watch;
mod which;
mod zip;
