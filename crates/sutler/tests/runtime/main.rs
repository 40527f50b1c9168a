//! The runtime, through the public API. Most tests run once on loose files and once on their pack.

mod budget;
mod failures;
mod fixture;
mod levels;
mod lifecycle;
mod loading;
mod mounts;
mod needs;
mod order;
mod reloading;
mod reloading_at_random;
mod retries;
mod threads;
mod timelines;
