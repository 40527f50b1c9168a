//! Hears of changes to files on disk.
