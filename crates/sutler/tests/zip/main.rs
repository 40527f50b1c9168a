//! Zip archives, mounted and cooked.

#![cfg(feature = "zip")]

mod cook;
mod damage;
mod forms;
mod hostile;
mod made;
mod refusals;
mod streams;
