//! Compiles the Rust in the pages under `docs/` as doctests.

#![cfg(doctest)]

#[doc = include_str!("../../../docs/cooking.md")]
struct Cooking;

#[doc = include_str!("../../../docs/custom-types.md")]
struct CustomTypes;

#[doc = include_str!("../../../docs/loading.md")]
struct Loading;

#[doc = include_str!("../../../docs/mods.md")]
struct Mods;

#[doc = include_str!("../../../docs/reloading.md")]
struct Reloading;

#[doc = include_str!("../../../docs/saving.md")]
struct Saving;

#[doc = include_str!("../../../docs/network.md")]
struct Network;

#[doc = include_str!("../../../docs/sources.md")]
struct Sources;

#[doc = include_str!("../../../docs/sprites.md")]
struct Sprites;

#[doc = include_str!("../../../docs/streaming.md")]
struct Streaming;

#[doc = include_str!("../../../docs/timelines.md")]
struct Timelines;

#[doc = include_str!("../../../docs/watching.md")]
struct Watching;

#[doc = include_str!("../../../docs/zip.md")]
struct Zips;

#[doc = include_str!("../../../README.md")]
struct Readme;
