//! The zip crate on a mapped zip.

use std::io::{Cursor, Read};

fn main() -> anyhow::Result<()> {
    let task = harness::Task::from_args()?;
    let mapped = peers::map(&task.path)?;
    peers::load_with(&task, || {
        let archive = zip::ZipArchive::new(Cursor::new(&mapped[..]))?;
        Ok(move |name: &str| {
            // A clone shares the index.
            let mut archive = archive.clone();
            let mut file = archive.by_name(name)?;
            let mut bytes = Vec::with_capacity(file.size() as usize);
            file.read_to_end(&mut bytes)?;
            Ok(bytes)
        })
    })
}
