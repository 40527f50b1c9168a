//! Suite `live`: reloading and saving.

mod reload;
mod saves;

use anyhow::Result;

use crate::bench::figure::Figure;

pub(super) fn figures() -> Result<Vec<Figure>> {
    Ok([reload::figures()?, saves::figures()?].into_iter().flatten().collect())
}
