//! Looks up or loads a game's names under some folders of mods, whose number is the option.

use std::fs;

use anyhow::Result;
use harness::{Task, digest_bytes, report_checksum, report_time};
use sutler::{Assets, Bytes};

const FILES_IN_A_MOD: usize = 50;

fn main() -> Result<()> {
    let (task, mods) = (Task::from_args()?, tempfile::tempdir()?);
    let mut builder = Assets::builder().mount(&task.path);
    for number in 0..task.option.as_deref().unwrap_or("0").parse()? {
        let root = mods.path().join(format!("mod-{number}"));
        // Beside the game's own files, so that no folder's name rules a mod out.
        for name in task.names.iter().skip(number).step_by(task.names.len() / FILES_IN_A_MOD) {
            let path = root.join(format!("{name}.{number}"));
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(path, name)?;
        }
        builder = builder.mount(root);
    }
    let assets = builder.build()?;
    match task.job.as_str() {
        "lookup" => {
            let size = |name| Ok(assets.entry(name)?.size());
            report_checksum(report_time(|| {
                task.names.iter().map(size).collect::<Result<Vec<_>>>()
            })?);
        }
        "bytes" => {
            let values = report_time(|| {
                let handles: Vec<_> =
                    task.names.iter().map(|it| assets.load::<Bytes>(it)).collect();
                Ok(handles.iter().map(|handle| handle.wait()).collect::<Result<Vec<_>, _>>()?)
            })?;
            report_checksum(values.iter().map(|bytes| digest_bytes(bytes)));
        }
        _ => return Err(task.unknown_job()),
    }
    Ok(())
}
