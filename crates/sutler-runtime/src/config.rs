//! What a manager is made from.

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    num::NonZero,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use crate::Source;

/// Tells the time for deadlines and time slices.
pub trait Clock: Send + Sync + 'static {
    /// The time since any fixed moment.
    fn now(&self) -> Duration;

    /// Hears that a wait has nothing to do. A simulated clock jumps to its next event, and says
    /// whether it had one.
    fn skip_ahead(&self) -> bool {
        false
    }
}

impl Clock for Instant {
    fn now(&self) -> Duration {
        self.elapsed()
    }
}

/// The settings of a [`Manager`](crate::Manager).
#[non_exhaustive]
pub struct Config {
    /// Where entries come from. A later source wins over an earlier one.
    pub sources: Vec<Box<dyn Source>>,
    /// The limit of the main pool in bytes. By default there is none.
    pub budget: Option<u64>,
    /// How many bytes stay loaded with no claim on them. By default the budget, or 64 MiB if that is
    /// more or there is none.
    pub idle_cache: Option<u64>,
    /// How many workers to start; by default, one for each core. With none, loading happens in
    /// [`update`](crate::Manager::update) and in waits.
    pub threads: usize,
    /// By default, the system's.
    pub clock: Arc<dyn Clock>,
    pub(crate) states: HashMap<TypeId, Box<dyn Any + Send + Sync>>,
}

impl Config {
    /// Gives loaders a value that they reach with [`Input::state`](crate::Input::state).
    pub fn set_state<S: Send + Sync + 'static>(&mut self, state: S) {
        self.states.insert(TypeId::of::<S>(), Box::new(state));
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            sources: Vec::new(),
            budget: None,
            idle_cache: None,
            threads: thread::available_parallelism().map_or(1, NonZero::get),
            clock: Arc::new(Instant::now()),
            states: HashMap::new(),
        }
    }
}
