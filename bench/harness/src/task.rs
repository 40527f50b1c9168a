//! What a contender was asked to do.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Error, Result, anyhow, bail};

/// A contender's command line, with the list of names already read.
pub struct Task {
    /// What to do, such as `pixels` or `bytes`.
    pub job: String,
    /// The folder, zip or pack to work on.
    pub path: PathBuf,
    /// The resources to work on, in order.
    pub names: Vec<String>,
    /// A setting whose meaning depends on the program and the job.
    pub option: Option<String>,
}

impl Task {
    /// Reads the process's arguments.
    pub fn from_args() -> Result<Self> {
        let mut args = env::args().skip(1);
        let (Some(job), Some(path), Some(list)) = (args.next(), args.next(), args.next()) else {
            bail!("usage: PROGRAM JOB PATH NAMES [OPTION]");
        };
        let list = fs::read_to_string(&list).with_context(|| format!("cannot read {list}"))?;
        let names = list.lines().map(str::to_owned).collect();
        Ok(Self { job, path: path.into(), names, option: args.next() })
    }

    /// Splits the names into a backlog and the last one, which is urgent.
    pub fn backlog_and_urgent(&self) -> Result<(&[String], &String)> {
        let (urgent, backlog) = self.names.split_last().context("the list of names is empty")?;
        Ok((backlog, urgent))
    }

    /// The error for a job that this program does not do.
    pub fn unknown_job(&self) -> Error {
        anyhow!("this program has no job {:?}", self.job)
    }
}

/// The content of a generated file. It starts with the name, so no two can be shared, and its
/// length varies from 32 to 95 bytes, so no allocator's size classes are favoured.
pub fn payload(name: &str) -> Vec<u8> {
    let length = 32 + xxhash_rust::xxh3::xxh3_64(name.as_bytes()) as usize % 64;
    format!("{name:length$}").into_bytes()
}
