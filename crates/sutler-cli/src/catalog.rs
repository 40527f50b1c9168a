//! The entries of any source, for the commands that look without loading.

use std::{collections::HashSet, path::Path};

use rayon::{iter::Either, prelude::*};
use sutler::{
    Assets, Entry, Error, Glob,
    source::{Http, Pack, Pipe, Zip, is_url},
};

use crate::{Cli, progress};

/// Picks every part of every file.
const ALL_PARTS: &str = "**/*#{*,*/**}";

/// Whether `path` has files that are cooked on demand: it is a folder or a zip, and no pack.
pub(crate) fn is_uncooked(path: &Path) -> bool {
    path.is_dir() || Zip::is_at(path)
}

/// One source. It is opened once, since a pipe cannot be twice.
pub(crate) struct Inspected {
    pub(crate) assets: Assets,
    pub(crate) form: Form,
}

pub(crate) enum Form {
    Uncooked,
    /// A pack in a file, whose index and blocks can be walked directly.
    Local(Pack),
    /// A pack behind a URL or a pipe.
    Remote,
}

#[derive(Default)]
pub(crate) struct Catalog {
    pub(crate) entries: Vec<Entry>,
    /// One for each name that has no entry.
    pub(crate) errors: Vec<Error>,
}

impl Inspected {
    pub(crate) fn open(cli: &Cli, path: &Path) -> Result<Self, Error> {
        Self::of(cli.open(cli.builder(false), [path])?, path)
    }

    /// As [`Inspected::open`], but all that a host has comes from the host, and none from the cache.
    pub(crate) fn open_afresh(cli: &Cli, path: &Path) -> Result<Self, Error> {
        if !is_url(path) || Pipe::is_at(path) {
            return Self::open(cli, path);
        }
        let assets = cli.builder(false).build()?;
        assets.mount_source(Http::new().no_cache().open(&path.to_string_lossy())?)?;
        Self::of(assets, path)
    }

    fn of(assets: Assets, path: &Path) -> Result<Self, Error> {
        let form = match path {
            _ if is_uncooked(path) => Form::Uncooked,
            _ if path.is_file() => Form::Local(Pack::open(path)?),
            _ => Form::Remote,
        };
        Ok(Self { assets, form })
    }

    /// What `pattern` picks. In a pack, that includes the parts of the files that it picks.
    pub(crate) fn pick(&self, pattern: &str) -> Result<Catalog, Error> {
        if let Form::Uncooked = self.form {
            return Ok(self.describe(&self.names(pattern)?));
        }
        let glob = Glob::new(pattern).map_err(|error| Error::new("pick", pattern, error))?;
        let mut catalog = self.all()?;
        catalog.entries.retain(|entry| {
            glob.matches(entry.file())
                || glob.looks_inside(entry.file()) && glob.matches(entry.name())
        });
        Ok(catalog)
    }

    /// Everything in a pack, sorted by name; or the files, and all the parts that they name.
    pub(crate) fn all(&self) -> Result<Catalog, Error> {
        match &self.form {
            Form::Uncooked => self.files_and_named_parts(),
            Form::Local(pack) => Ok(Catalog { entries: pack.entries()?, errors: Vec::new() }),
            Form::Remote => {
                let mut names = [self.names("**")?, self.names(ALL_PARTS)?].concat();
                names.sort_unstable();
                names.dedup();
                Ok(self.describe(&names))
            }
        }
    }

    fn files_and_named_parts(&self) -> Result<Catalog, Error> {
        let mut names = self.names("**")?;
        let mut seen: HashSet<_> = names.iter().cloned().collect();
        let mut all = Catalog::default();
        while !names.is_empty() {
            let Catalog { mut entries, errors } = self.describe(&names);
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

    fn names(&self, pattern: &str) -> Result<Vec<String>, Error> {
        Ok(self.assets.list(pattern)?.into_iter().map(|listing| listing.name).collect())
    }

    /// The entries of `names`, found on all cores.
    fn describe(&self, names: &[String]) -> Catalog {
        let bar = progress::of_names("reading", names.len());
        let found = names.par_iter().map(|name| self.assets.entry(name)).inspect(|_| bar.inc(1));
        let (entries, errors) = found.partition_map(|found| match found {
            Ok(entry) => Either::Left(entry),
            Err(error) => Either::Right(error),
        });
        Catalog { entries, errors }
    }
}
