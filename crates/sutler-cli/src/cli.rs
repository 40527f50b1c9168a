//! The program: its cookers and types, and the way from arguments to an exit status.

use std::{env, ffi::OsString, process::ExitCode};

use sutler::{Assets, Builder, Cooker, Error, Manager, Overlay, Recipe, Resource};

use crate::arguments::Arguments;

/// Every command of `sutler`, with the built-in kinds and any that you add.
#[must_use = "nothing happens until `run` is called"]
pub struct Cli {
    recipe: Recipe,
    registrations: Vec<fn(&Manager)>,
}

impl Cli {
    /// The commands with the built-in kinds.
    pub fn new() -> Self {
        Self { recipe: sutler::recipe(), registrations: Vec::new() }
    }

    /// Adds a cooker, for `cook` and for every command that is given a folder.
    pub fn cooker(mut self, cooker: impl Cooker) -> Self {
        self.recipe.cookers = self.recipe.cookers.with(cooker);
        self
    }

    /// Has `load` build a `T` from each entry of its kind, instead of only reading the blocks.
    pub fn resource<T: Resource>(mut self) -> Self {
        self.registrations.push(Manager::register::<T>);
        self
    }

    /// Runs the command that the process was started with.
    pub fn run(self) -> ExitCode {
        self.run_with(env::args_os())
    }

    /// Runs the command in `arguments`, of which the first is the program's name. The status is 0,
    /// 1 for a failure, or 2 for a wrong call.
    pub fn run_with(self, arguments: impl IntoIterator<Item: Into<OsString>>) -> ExitCode {
        match Arguments::read(arguments.into_iter().map(Into::into).collect()) {
            Ok(Arguments { command, json }) => command.run(&self, json),
            // A request for help comes this way too.
            Err(usage) => {
                let _ = usage.print();
                ExitCode::from(if usage.use_stderr() { 2 } else { 0 })
            }
        }
    }

    /// How files are cooked, or with `raw` stored as they are.
    pub(crate) fn recipe(&self, raw: bool) -> Recipe {
        let mut recipe = self.recipe.clone();
        recipe.raw = raw;
        recipe
    }

    /// A builder whose assets keep nothing that is not claimed, since no command reads a name twice.
    pub(crate) fn builder(&self, raw: bool) -> Builder {
        Assets::builder().recipe(self.recipe(raw)).idle_cache(0)
    }

    /// Mounts `sources` on `builder`, and registers the types.
    pub(crate) fn open(
        &self,
        builder: Builder,
        sources: impl IntoIterator<Item: Into<Overlay>>,
    ) -> Result<Assets, Error> {
        let assets = sources.into_iter().fold(builder, Builder::mount).build()?;
        self.registrations.iter().for_each(|register| register(&assets));
        Ok(assets)
    }
}

impl Default for Cli {
    fn default() -> Self {
        Self::new()
    }
}
