//! A pack from a stream that cannot seek.
