//! assets_manager with hot reloading, on a folder.

use std::borrow::Cow;

use anyhow::Result;
use assets_manager::{AssetCache, BoxedError, FileAsset};
use harness::{Artist, Task};
use peers::{Pixels, Value};

struct Png(Pixels);

impl FileAsset for Png {
    const EXTENSION: &str = "png";

    fn from_bytes(bytes: Cow<'_, [u8]>) -> Result<Self, BoxedError> {
        Ok(Self(Pixels::parse(bytes)?))
    }
}

fn main() -> Result<()> {
    let task = Task::from_args()?;
    let (artist, names) = Artist::new(&task)?;
    let cache = AssetCache::new(&task.path)?;
    let load = |name: &String| cache.load::<Png>(&name.trim_end_matches(".png").replace('/', "."));
    let handles = names.iter().map(load).collect::<Result<Vec<_>, _>>()?;
    artist.report_delay(|| handles[0].read().0.digest())
}
