//! The commands, one to a file.

mod cook;
mod load;
mod ls;
mod ls_savegame;
mod serve;
mod unpack;
mod verify;
mod which;
mod why;

use std::process::ExitCode;

use crate::{Cli, report::show};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    Cook(cook::Cook),
    Load(load::Load),
    Ls(ls::Ls),
    Why(why::Why),
    Which(which::Which),
    Verify(verify::Verify),
    Unpack(unpack::Unpack),
    Serve(serve::Serve),
}

impl Command {
    pub(crate) fn run(self, cli: &Cli, json: bool) -> ExitCode {
        match self {
            Self::Cook(command) => command.run(cli, json),
            Self::Load(command) => show(command.run(cli), json),
            Self::Ls(ls::Ls { sources }) if sources.paths.iter().any(ls_savegame::is_savegame) => {
                show(ls_savegame::list(&sources), json)
            }
            Self::Ls(command) => show(command.run(cli), json),
            Self::Why(command) => show(command.run(cli), json),
            Self::Which(command) => show(command.run(cli), json),
            Self::Verify(command) => show(command.run(cli), json),
            Self::Unpack(command) => show(command.run(cli), json),
            Self::Serve(command) => command.run(cli, json),
        }
    }
}
