//! `sutler which`: shows which source serves a name, and what it hides.

use std::{fmt, path::PathBuf};

use serde::Serialize;
use sutler::Origin;

use crate::{
    Cli,
    report::{Escaped, Report, Stopped},
};

/// Show which of several sources serves a name, and which it hides
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sutler which game.pack mods/* units/elf.png")]
pub(crate) struct Which {
    /// Folders, zips, packs and URLs; a later one wins over an earlier one
    #[arg(value_name = "SOURCE", required = true)]
    sources: Vec<PathBuf>,
    /// The resource
    name: String,
}

impl Which {
    pub(crate) fn run(self, cli: &Cli) -> Result<impl Report, Stopped> {
        let assets = cli.open(cli.builder(false), &self.sources)?;
        let origins = assets.origins(&self.name)?;
        if origins.is_empty() {
            // This says why, and what may have been meant.
            assets.entry(&self.name)?;
        }
        let row = |(at, Origin { mount, name, .. })| Row {
            source: mount.label().into(),
            name,
            hidden: at > 0,
        };
        Ok(Origins(origins.into_iter().enumerate().map(row).collect()))
    }
}

#[derive(Serialize)]
struct Origins(Vec<Row>);

#[derive(Serialize)]
struct Row {
    source: String,
    name: String,
    hidden: bool,
}

impl fmt::Display for Origins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|Row { source, name, hidden }| {
            let role = if *hidden { "hides " } else { "serves" };
            writeln!(f, "{role} {} from {}", Escaped(name), Escaped(source))
        })
    }
}

impl Report for Origins {}
