//! Reads the command line, and keeps the secrets of its URLs out of what is said about a wrong call.

use std::ffi::{OsStr, OsString};

use clap::{CommandFactory, FromArgMatches, Parser, error::ErrorKind};
use sutler::source::{is_url, without_secrets};

use crate::commands::Command;

/// Cooks a game's assets into packs, loads them and looks inside.
#[derive(Parser)]
#[command(name = "sutler", version, after_help = EXAMPLE)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 100)]
    pub(crate) json: bool,
}

const EXAMPLE: &str = "Example:\n  sutler cook assets -o game.pack\n  sutler load game.pack";

/// The values that may be URLs.
const URLS: [&str; 2] = ["SOURCE", "ORIGIN"];

impl Arguments {
    pub(crate) fn read(words: Vec<OsString>) -> Result<Self, clap::Error> {
        // An error quotes a word, so it is made again from words that can be shown.
        Self::parse_words(&words).map_err(|error| {
            let shown: Vec<_> = words.iter().map(|word| shown(word)).collect();
            let wrong = || Self::command().error(ErrorKind::InvalidValue, "a URL is out of place");
            if shown == words {
                error
            } else {
                Self::parse_words(&shown).err().unwrap_or_else(wrong)
            }
        })
    }

    /// A URL is refused as a name or a path to write to, since those are shown as they are.
    fn parse_words(words: &[OsString]) -> Result<Self, clap::Error> {
        let mut program = Self::command();
        let matches = program.try_get_matches_from_mut(words)?;
        if let Some((name, given)) = matches.subcommand()
            && let Some(command) = program.find_subcommand_mut(name)
        {
            let misplaced = command.get_arguments().find(|argument| {
                let names = argument.get_value_names().unwrap_or_default();
                let mut values = given.get_raw(argument.get_id().as_str()).into_iter().flatten();
                !names.iter().any(|name| URLS.contains(&name.as_str())) && values.any(is_url)
            });
            if let Some(why) = misplaced.map(|argument| format!("'{argument}' cannot be a URL")) {
                return Err(command.error(ErrorKind::InvalidValue, why));
            }
        }
        Self::from_arg_matches(&matches)
    }
}

fn shown(word: &OsStr) -> OsString {
    let text = word.to_string_lossy();
    let option = text.find('=').filter(|_| text.starts_with("--")).map_or(0, |at| at + 1);
    let (option, value) = text.split_at(option);
    [option, &without_secrets(value)].concat().into()
}
