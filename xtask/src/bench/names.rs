//! Lists of names, written to a file so that every contender is given exactly the same one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use anyhow::{Context, Result};

use super::make::{kept, write_if_changed};
use super::program::Program;

#[derive(Clone)]
pub(super) struct Names {
    pub(super) file: PathBuf,
    pub(super) list: Rc<[String]>,
}

impl Names {
    pub(super) fn new(label: &str, list: impl IntoIterator<Item = String>) -> Result<Self> {
        let names =
            Self { file: kept(&format!("{label}.names")), list: list.into_iter().collect() };
        write_if_changed(&names.file, &names.list.join("\n"))?;
        Ok(names)
    }

    /// `count` made-up names, a thousand to a folder.
    pub(super) fn generated(label: &str, count: usize) -> Result<Self> {
        Self::new(label, (0..count).map(|i| format!("group-{:03}/item-{i:06}.bin", i / 1000)))
    }

    /// The files of a game that Sutler ships, sorted. All links are left out, since those of the
    /// games either dangle or leave the folder.
    pub(super) fn shipped(label: &str, root: &Path) -> Result<Self> {
        let mut list = Vec::new();
        let mut folders = vec![String::new()];
        while let Some(folder) = folders.pop() {
            let path = root.join(&folder);
            for entry in fs::read_dir(&path).with_context(|| format!("cannot list {path:?}"))? {
                let entry = entry?;
                let name = entry.file_name().display().to_string();
                match entry.file_type()? {
                    kind if kind.is_symlink() || is_left_out(&name) => {}
                    kind if kind.is_dir() => folders.push(format!("{folder}{name}/")),
                    _ => list.push(format!("{folder}{name}")),
                }
            }
        }
        list.sort();
        Self::new(label, list)
    }

    /// The names that end in `.extension`, in any case.
    pub(super) fn ending_in(&self, extension: &str) -> impl Iterator<Item = String> {
        let suffix = format!(".{extension}");
        self.list.iter().filter(move |name| name.to_lowercase().ends_with(&suffix)).cloned()
    }

    /// The call that has a program of the `bench` workspace do a job on these names in `path`.
    pub(super) fn job(&self, program: Program, job: &str, path: &Path) -> Result<Command> {
        let mut command = Command::new(program.built()?);
        command.arg(job).arg(path).arg(&self.file);
        Ok(command)
    }
}

/// Hidden files, editor litter and art sources.
fn is_left_out(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    name.starts_with('.')
        || name.ends_with('~')
        || extension.starts_with("blend")
        || ["psd", "xcf", "kra"].contains(&extension)
}
