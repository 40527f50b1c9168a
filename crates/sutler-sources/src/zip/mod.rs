//! The files in a zip archive.
