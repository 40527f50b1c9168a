//! Tests the pack format: what was written stays readable, and damage never gives wrong data.

#![cfg(feature = "cook")]

mod damage;
mod hostile;
mod large;
mod sample;
