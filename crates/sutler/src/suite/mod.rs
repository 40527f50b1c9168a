//! The tests that every source passes unchanged.

mod checks;
mod fixture;
mod sheet;

use std::{
    error, fmt,
    panic::{self, AssertUnwindSafe},
};

pub use self::fixture::Fixture;
use crate::{Assets, Builder, LoadError};

/// Runs every check on the source that `mount` adds to a builder, and reports all that fail.
///
/// The source must serve the [`Fixture`], in any of its forms, and nothing else. `mount` is called
/// for each check, and should open the source anew. The builder knows the fixture's cooker.
///
/// ```no_run
/// use sutler::source::{FileRanges, Pack, suite};
///
/// suite::run(|fixture, builder| {
///     let ranges = FileRanges::open(fixture.pack())?; // your own `Ranges` goes here
///     Ok(builder.mount_source(Pack::new(ranges)?))
/// })?;
/// # Ok::<(), suite::Failures>(())
/// ```
///
/// # Panics
/// If the fixture cannot be written to a temporary folder.
pub fn run(
    mount: impl Fn(&Fixture, Builder) -> Result<Builder, LoadError>,
) -> Result<(), Failures> {
    let fixture = Fixture::write().expect("the suite's fixture can be written");
    let failure = |check: &checks::Check| {
        let attempt = || {
            let builder = Assets::builder().recipe(fixture.recipe());
            (check.run)(&mount(&fixture, (check.settings)(builder))?.build()?, &fixture)
        };
        let result = panic::catch_unwind(AssertUnwindSafe(attempt))
            .unwrap_or_else(|panic| Err(LoadError::from_panic("it", &*panic)));
        result.err().map(|error| (check.name, error))
    };
    let failures: Vec<_> = checks::ALL.iter().filter_map(failure).collect();
    if failures.is_empty() { Ok(()) } else { Err(Failures(failures)) }
}

/// The checks that a source has failed. It prints each with its cause.
pub struct Failures(Vec<(&'static str, LoadError)>);

impl Failures {
    /// Their names, such as `listing`.
    pub fn checks(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|(check, _)| *check)
    }
}

impl fmt::Display for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the source fails {} of {} checks", self.0.len(), checks::ALL.len())?;
        self.0.iter().try_for_each(|(check, error)| write!(f, "\n{check}: {error}"))
    }
}

/// The same as `Display`, since this is what a test that returns an error prints.
impl fmt::Debug for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl error::Error for Failures {}
