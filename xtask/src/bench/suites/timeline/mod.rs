//! Suite `timeline`: sprite animations, and streaming along them.

mod units;

use anyhow::Result;

use crate::bench::figure::Figure;

pub(super) fn figures() -> Result<Vec<Figure>> {
    Ok([units::figures()?].into_iter().flatten().collect())
}
