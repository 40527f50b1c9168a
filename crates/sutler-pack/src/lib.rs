//! Names, entries and the pack format.
