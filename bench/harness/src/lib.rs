//! What every contender shares, so that all are called, timed and checked in the same way.
//!
//! A contender is a program called as `PROGRAM JOB PATH NAMES [OPTION]`, where `NAMES` is a file
//! with one name on each line. It does the job once and prints `KEY VALUE` lines.

mod allocator;
mod artist;
mod measure;
mod task;

pub use allocator::heap_bytes;
pub use artist::Artist;
pub use measure::{
    digest_bytes, digest_image, report_checksum, report_overhead, report_reads, report_time,
};
pub use task::{Task, payload};
