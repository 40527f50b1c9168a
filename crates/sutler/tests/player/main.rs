//! Playing and preloading animations, from a pack on a simulated disk and from a folder.

mod errors;
mod lateness;
mod order;
mod preloading;
mod reloading;
mod stage;
mod streaming;
