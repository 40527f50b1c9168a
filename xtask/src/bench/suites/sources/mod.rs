//! Suite `sources`: zips, a slow network, a pipe and many mounts.

mod http;
mod mounts;
mod pipe;
mod zip;

use anyhow::Result;

use crate::bench::figure::Figure;

pub(super) fn figures() -> Result<Vec<Figure>> {
    Ok([zip::figures()?, http::figures()?, pipe::figures()?, mounts::figures()?]
        .into_iter()
        .flatten()
        .collect())
}
