//! Opens a zip archive.

use std::path::Path;

#[cfg(feature = "zip")]
use sutler_pack::Size;
use sutler_runtime::Error;
#[cfg(feature = "zip")]
use sutler_sources::Zip;

use super::{Opened, Opener};
#[cfg(feature = "cook")]
use crate::{Cook, Recipe};

/// The source at `place`, if it is a zip archive.
#[cfg(feature = "zip")]
pub(super) fn open(opener: &Opener, place: &Path) -> Option<Opened> {
    Zip::is_at(place).then(|| opener.cooking(zip(place)?))
}

/// A cook of the file at `path`, which must be a zip archive.
#[cfg(feature = "zip")]
pub(crate) fn cook(path: &Path, recipe: Recipe) -> Result<Cook, Error> {
    // A file that may not be read must say so.
    if std::fs::File::open(path).is_ok() && !Zip::is_at(path) {
        return Err(cannot_open(path, "it is neither a folder nor a zip"));
    }
    Ok(Cook::new(zip(path)?, recipe))
}

#[cfg(feature = "zip")]
fn zip(path: &Path) -> Result<Zip, Error> {
    const VARIABLE: &str = "SUTLER_ZIP_EXPANSION";
    let zip = Zip::open(path)?;
    let Some(limit) = std::env::var_os(VARIABLE).filter(|limit| !limit.is_empty()) else {
        return Ok(zip);
    };
    let limit = limit.to_string_lossy().parse::<Size>();
    Ok(zip.with_expansion_limit(limit.map_err(|error| Error::new("read", VARIABLE, error))?.0))
}

/// An error, if `place` starts as a zip archive does.
#[cfg(not(feature = "zip"))]
pub(super) fn open(_: &Opener, place: &Path) -> Option<Opened> {
    let mut file = place.is_file().then(|| std::fs::File::open(place))?.ok()?;
    let mut start = [0; 4];
    std::io::Read::read_exact(&mut file, &mut start).ok()?;
    let why = "it is a zip, and this build of Sutler lacks the `zip` feature";
    (&start == b"PK\x03\x04").then(|| Err(cannot_open(place, why)))
}

#[cfg(all(feature = "cook", not(feature = "zip")))]
pub(crate) fn cook(path: &Path, _: Recipe) -> Result<Cook, Error> {
    Err(cannot_open(path, "it is not a folder, and this build of Sutler lacks the `zip` feature"))
}

fn cannot_open(path: &Path, why: &str) -> Error {
    Error::new("open", &path.display().to_string(), why)
}
