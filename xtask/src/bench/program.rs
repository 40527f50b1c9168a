//! Builds the programs that the benchmarks run, each at most once in a run.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Mutex;

use anyhow::{Context, Result};
use serde_json::Value;

use super::make::{kept, make};
use crate::process::{cargo, output};
use crate::repository;

#[derive(Clone, Copy, Debug)]
pub(super) struct Program {
    workspace: &'static str,
    package: &'static str,
    binary: &'static str,
    /// The feature of the `harness` crate that replaces the system allocator.
    pub(super) allocator: Option<&'static str>,
    /// The Debian package of a C library that it links.
    pub(super) library: Option<&'static str>,
}

pub(super) const CLI: Program = Program { workspace: ".", ..Program::new("sutler-cli", "sutler") };
pub(super) const OURS: Program = Program::new("ours", "ours");
pub(super) const CHORES: Program = Program::new("chores", "chores");

impl Program {
    /// A binary of the `bench` workspace.
    pub(super) const fn new(package: &'static str, binary: &'static str) -> Self {
        Self { workspace: "bench", package, binary, allocator: None, library: None }
    }

    /// The path of an up-to-date executable, whose modification time changes only with a rebuild.
    pub(super) fn built(&self) -> Result<PathBuf> {
        static BUILT: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
        // Cargo gives every allocator's build the same path, so each is copied to one of its own.
        let path = kept(&format!("bin/{}-{}", self.binary, self.allocator.unwrap_or("system")));
        if BUILT.lock().expect("nothing panics under this lock").insert(path.clone()) {
            let executable = self.build().with_context(|| match self.library {
                Some(library) => {
                    format!("cannot build {}; it needs `apt-get install {library}`", self.binary)
                }
                None => format!("cannot build {}", self.binary),
            })?;
            make(&path, &[&executable], || Ok(fs::copy(&executable, &path).map(drop)?))?;
        }
        Ok(path)
    }

    /// Builds one package alone, so that Sutler and its peers never share a dependency's features.
    fn build(&self) -> Result<PathBuf> {
        let mut command = cargo(&repository().join(self.workspace));
        command
            .args(["build", "--release", "--message-format=json-render-diagnostics"])
            .args(["--package", self.package, "--bin", self.binary])
            .args(self.allocator.map(|feature| format!("--features=harness/{feature}")))
            .stderr(Stdio::inherit());
        output(&mut command)?
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .find_map(|message| message["executable"].as_str().map(PathBuf::from))
            .context("Cargo reported no executable")
    }
}
