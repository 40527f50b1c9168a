//! Suite `timeline`: sprite animations, and streaming along them.

mod crowd;
mod cutscene;
mod units;

use anyhow::Result;

use crate::bench::figure::Figure;

pub(super) fn figures() -> Result<Vec<Figure>> {
    Ok([cutscene::figures()?, units::figures()?, crowd::figures()].into_iter().flatten().collect())
}
