//! The long form of opening assets.

use std::sync::Arc;

#[cfg(feature = "cook")]
use sutler_cook::{Cooker, Recipe};
use sutler_runtime::{Clock, Config, Error, Manager, Source};
#[cfg(feature = "cook")]
use sutler_sources::Files;

use crate::{Assets, Overlay, kinds, open::Opener};

/// Sets up [`Assets`].
///
/// ```no_run
/// let assets = sutler::Assets::builder().mount("game.pack").mount("mods/hd").budget(512 << 20).build()?;
/// # Ok::<(), sutler::Error>(())
/// ```
#[must_use = "nothing is opened until `build` is called"]
pub struct Builder {
    config: Config,
    mounts: Vec<Overlay>,
    opener: Opener,
}

impl Builder {
    pub(crate) fn new() -> Self {
        Self { config: Config::default(), mounts: Vec::new(), opener: Opener::new() }
    }

    /// Adds a folder, a zip, a pack, a URL or an [`Overlay`]. A later mount wins over an earlier one.
    pub fn mount(mut self, overlay: impl Into<Overlay>) -> Self {
        self.mounts.push(overlay.into());
        self
    }

    /// Mounts [`Overlay::source`].
    pub fn mount_source(self, source: impl Source) -> Self {
        self.mount(Overlay::source(source))
    }

    /// Limits the main pool: all that is resident, in flight or kept for reuse. By default there is no limit.
    pub fn budget(mut self, bytes: u64) -> Self {
        self.config.budget = Some(bytes);
        self
    }

    /// Limits what stays loaded with no claim on it. By default this is the budget, or 64 MiB if that is
    /// more or there is none.
    pub fn idle_cache(mut self, bytes: u64) -> Self {
        self.config.idle_cache = Some(bytes);
        self
    }

    /// How many workers to start; by default, one for each core. With none, loading happens in
    /// [`update`](Manager::update) and in waits.
    pub fn threads(mut self, threads: usize) -> Self {
        self.config.threads = threads;
        self
    }

    /// Gives loaders a value, one of each type, that they reach with [`Input::state`](crate::Input::state).
    pub fn state(mut self, state: impl Send + Sync + 'static) -> Self {
        self.config.set_state(state);
        self
    }

    /// Takes the time from `clock`, such as a [`SimulatedDisk`](crate::source::SimulatedDisk).
    pub fn clock(mut self, clock: impl Clock) -> Self {
        self.config.clock = Arc::new(clock);
        self
    }

    /// Opens the sources and starts the workers.
    pub fn build(mut self) -> Result<Assets, Error> {
        let sources = self.mounts.into_iter().map(|overlay| overlay.open(&self.opener));
        self.config.sources = sources.collect::<Result<_, _>>()?;
        let manager = Manager::new(self.config)?;
        kinds::register(&manager);
        Ok(Assets { manager, opener: Arc::new(self.opener) })
    }
}

#[cfg(feature = "cook")]
impl Builder {
    /// Mounts [`Overlay::files`].
    pub fn mount_files(self, files: impl Files) -> Self {
        self.mount(Overlay::files(files))
    }

    /// Adds a cooker, for all the folders that are mounted.
    pub fn cooker(mut self, cooker: impl Cooker) -> Self {
        self.opener.recipe.cookers = self.opener.recipe.cookers.with(cooker);
        self
    }

    /// Cooks folders by `recipe` instead of the [built-in one](crate::recipe).
    pub fn recipe(mut self, recipe: Recipe) -> Self {
        self.opener.recipe = recipe;
        self
    }
}
