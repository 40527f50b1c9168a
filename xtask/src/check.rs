//! Checks the rules of the repository that no compiler or linter knows.

mod files;
mod layers;

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::process::{cargo, output};
use crate::repository;

pub(crate) fn run() -> Result<()> {
    let metadata = ["metadata", "--no-deps", "--format-version=1"];
    let metadata = serde_json::from_str(&output(cargo(repository()).args(metadata))?)?;
    let mut problems = layers::wrong_dependencies(&metadata);

    // New files count too, so that a problem shows before it is committed.
    let list = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
    let list = output(Command::new("git").args(list).current_dir(repository()))?;
    for path in list.split_terminator('\0') {
        // Binary files, and files deleted but not yet committed, have no text to check.
        let Ok(text) = fs::read_to_string(repository().join(path)) else { continue };
        problems.extend(layers::named_types(path, &text));
        problems.extend(files::too_long(path, &text));
        problems.extend(files::machine_paths(path, &text));
    }
    ensure!(problems.is_empty(), "the repository breaks its rules\n{}", problems.join("\n"));
    Ok(())
}

/// One problem for each line about which `complaint` has something to say.
fn check_lines(path: &str, text: &str, complaint: impl Fn(&str) -> Option<String>) -> Vec<String> {
    let problem = |(line, number)| Some(format!("{path}:{number}: {}", complaint(line)?));
    text.lines().zip(1..).filter_map(problem).collect()
}
