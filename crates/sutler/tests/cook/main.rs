//! Tests the cook as a user meets it: files go in, and a pack or a folder's values come out.

#![cfg(feature = "cook")]

mod cache;
mod edges;
mod failures;
mod globs;
mod layout;
mod left_out;
mod levels;
mod note;
mod parity;
mod project;
mod rules;
