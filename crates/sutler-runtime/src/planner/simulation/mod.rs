//! Drives the planner as the engine does, with no threads, and checks it against a simple model.
//!
//! `SUTLER_SEEDS=0..100000` picks the random games to play. One that fails prints its seed, its
//! assets and its events.

mod asset;
mod examples;
mod game;
mod jobs;
mod model;
mod world;
