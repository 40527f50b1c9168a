//! The figures of http.

use anyhow::Result;

use crate::bench::figure::Figure;

pub(super) fn figures() -> Result<Vec<Figure>> {
    Ok(Vec::new())
}
