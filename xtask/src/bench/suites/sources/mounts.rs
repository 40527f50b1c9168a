//! The figures of mounts.

use anyhow::Result;

use crate::bench::figure::Figure;

pub(super) fn figures() -> Result<Vec<Figure>> {
    Ok(Vec::new())
}
