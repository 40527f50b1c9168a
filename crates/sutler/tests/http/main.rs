//! Packs on static hosts and `sutler serve`, against a server on loopback that fails on request.

#![cfg(all(feature = "http", feature = "cook"))]

mod cache;
mod faults;
mod game;
mod host;
mod hosts;
mod served;
