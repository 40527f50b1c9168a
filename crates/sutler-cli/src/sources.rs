//! The arguments that say where resources are, and which of them a command is about.

use std::path::PathBuf;

use sutler::{Assets, Error, Glob, Listing, source::Pipe};

#[derive(clap::Args)]
pub(crate) struct Sources {
    /// Folders, zips, packs, URLs, tcp://HOST:PORT, or - for a pack on standard input; a later one wins
    #[arg(value_name = "SOURCE", required = true)]
    pub(crate) paths: Vec<PathBuf>,
    /// Only this name, this folder or what this pattern picks, such as '**/*.png'
    #[arg(long, value_name = "GLOB", value_parser = parse_glob)]
    pub(crate) only: Option<String>,
}

fn parse_glob(pattern: &str) -> Result<String, sutler::name::NameError> {
    Glob::new(pattern).map(|_| pattern.into())
}

impl Sources {
    /// The pattern of `--only`, or one that picks every file.
    pub(crate) fn pattern(&self) -> &str {
        self.only.as_deref().unwrap_or("**")
    }

    /// Whether one of them is a stream, which can be read only once and from front to back.
    pub(crate) fn has_pipe(&self) -> bool {
        self.paths.iter().any(Pipe::is_at)
    }

    /// What the command is about, sorted by name.
    pub(crate) fn pick(&self, assets: &Assets) -> Result<Vec<Listing>, Error> {
        let picked = assets.list(self.pattern())?;
        self.check_picked(picked.len()).map(|()| picked)
    }

    /// Fails if `--only` has picked nothing, which is nearly always a slip.
    pub(crate) fn check_picked(&self, count: usize) -> Result<(), Error> {
        let Some(only) = self.only.as_ref().filter(|_| count == 0) else { return Ok(()) };
        let mut why = String::from("no name matches it");
        if !only.contains(['/', '\\']) {
            why += &format!("; \"**/{only}\" would look in every folder");
        }
        Err(Error::new("pick", only, why))
    }
}
