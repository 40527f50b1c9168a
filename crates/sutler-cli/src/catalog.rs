//! The entries of a pack or a folder, for the commands that look without loading.

use std::{collections::HashSet, path::Path};

use rayon::{iter::Either, prelude::*};
use sutler::{Assets, Entry, Error, source::Pack};

use crate::{Cli, progress};

#[derive(Default)]
pub(crate) struct Catalog {
    pub(crate) entries: Vec<Entry>,
    /// One for each name in a folder that has no entry.
    pub(crate) errors: Vec<Error>,
}

impl Catalog {
    /// Everything in a pack; or a folder's files, and all the parts that they name.
    pub(crate) fn of(cli: &Cli, source: &Path) -> Result<Self, Error> {
        if !source.is_dir() {
            return Ok(Self { entries: Pack::open(source)?.entries()?, errors: Vec::new() });
        }
        let assets = cli.open(cli.builder(false), &[source])?;
        let mut names: Vec<_> = assets.list("**")?.into_iter().map(|file| file.name).collect();
        let mut seen: HashSet<_> = names.iter().cloned().collect();
        let mut all = Self::default();
        while !names.is_empty() {
            let Self { mut entries, errors } = Self::of_names(&assets, &names);
            // An edge may spell a name in another letter case than its entry does.
            let asked: HashSet<_> = names.iter().map(String::as_str).collect();
            entries
                .retain(|entry| asked.contains(entry.name()) || seen.insert(entry.name().into()));
            let edges = entries.iter().flat_map(|entry| entry.needs().chain(entry.refers()));
            names = edges.map(String::from).filter(|name| seen.insert(name.clone())).collect();
            all.entries.extend(entries);
            all.errors.extend(errors);
        }
        Ok(all)
    }

    /// The entries of `names`, found on all cores.
    pub(crate) fn of_names(assets: &Assets, names: &[String]) -> Self {
        let bar = progress::of_names("reading", names.len());
        let found = names.par_iter().map(|name| assets.entry(name)).inspect(|_| bar.inc(1));
        let (entries, errors) = found.partition_map(|found| match found {
            Ok(entry) => Either::Left(entry),
            Err(error) => Either::Right(error),
        });
        Self { entries, errors }
    }
}
