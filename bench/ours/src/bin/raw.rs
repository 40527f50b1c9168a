//! Sutler with no cooker, as `sutler load --raw` runs it, so that images too load as bytes.

use anyhow::Result;
use harness::{Task, digest_bytes, report_checksum, report_time};
use sutler::{Assets, Bytes};

fn main() -> Result<()> {
    let task = Task::from_args()?;
    let (values, _handles, _assets) = report_time(|| {
        let mut recipe = sutler::recipe();
        recipe.raw = true;
        let assets = Assets::builder().recipe(recipe).mount(&task.path).build()?;
        let handles: Vec<_> = task.names.iter().map(|name| assets.load::<Bytes>(name)).collect();
        let values: Result<Vec<_>, _> = handles.iter().map(|handle| handle.wait()).collect();
        Ok((values?, handles, assets))
    })?;
    report_checksum(values.iter().map(|bytes| digest_bytes(bytes)));
    Ok(())
}
