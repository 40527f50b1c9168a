//! `sutler verify`: checks all of a source.

use std::{
    collections::{HashMap, HashSet},
    fmt,
    path::PathBuf,
};

use rayon::prelude::*;
use serde::Serialize;
use sutler::{
    Assets, BlockInfo, Entry, Error, ErrorKind, Input, Kind, LoadError, Resource, Size, name,
    source::Pack,
};

use crate::{
    Cli,
    catalog::{Catalog, Form, Inspected},
    order::as_stored,
    progress,
    report::{Problem, Report, Stopped, count},
};

/// Check and decode every block of a pack, or every file of a folder or a zip
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sutler verify game.pack")]
pub(crate) struct Verify {
    /// A pack, its URL or -; or a folder or a zip, whose files are cooked and whose references are followed
    source: PathBuf,
}

impl Verify {
    pub(crate) fn run(self, cli: &Cli) -> Result<impl Report, Stopped> {
        let source = Inspected::open_afresh(cli, &self.source)?;
        let Catalog { entries, mut errors } = source.all()?;
        let (names, bytes) = (entries.len() + errors.len(), entries.iter().map(Entry::size));
        let bytes = bytes.fold(0, u64::saturating_add);
        // Files have been read to be described.
        if !matches!(source.form, Form::Uncooked) {
            errors.extend(match &source.form {
                Form::Local(pack) => damaged(pack, &entries),
                _ => unreadable(&source.assets, &entries),
            });
            let named: HashSet<_> = errors.iter().map(|error| error.name().to_owned()).collect();
            errors.extend(dangling(&entries).filter(|error| !named.contains(error.name())));
        }
        let errors: Vec<_> = errors.into_iter().map(Problem::from).collect();
        Ok(Verified { entries: names, bytes, damaged: errors.len(), errors })
    }
}

/// One error for each entry that has a damaged block. A block that entries share is read once.
fn damaged(pack: &Pack, entries: &[Entry]) -> Vec<Error> {
    let mut blocks: Vec<_> = entries.iter().flat_map(Entry::blocks).collect();
    let key = |block: &BlockInfo<'_>| (block.place.segment, block.place.offset, block.id.0);
    blocks.sort_by_key(key);
    blocks.dedup_by_key(|block| key(block));

    let bar = progress::of_bytes("checking", blocks.iter().map(BlockInfo::stored_len).sum());
    // A bridge hands the blocks out in order, so the pack is read from front to back.
    let bad: HashMap<_, _> = (blocks.into_iter().par_bridge())
        .filter_map(|block| {
            let checked = pack.verify_block(&block);
            bar.inc(block.stored_len());
            Some((key(&block), checked.err()?))
        })
        .collect();
    let first_error = |entry: &Entry| {
        let error = entry.blocks().find_map(|block| bad.get(&key(&block)))?;
        Some(Error::new("read", entry.name(), error.duplicate()))
    };
    entries.iter().filter_map(first_error).collect()
}

/// That the blocks of an entry of any kind have been read, and so checked.
struct Whole;

impl Resource for Whole {
    // No entry has this kind, so a need is never built as this type.
    const KIND: Kind = Kind::new("sutler-cli-whole");

    fn load(_: Input<'_>) -> Result<Self, LoadError> {
        Ok(Self)
    }

    fn accepts(_: Kind) -> bool {
        true
    }
}

/// One error for each entry that cannot be fetched.
fn unreadable(assets: &Assets, entries: &[Entry]) -> Vec<Error> {
    let bar = progress::of_names("checking", entries.len());
    let names = entries.iter().map(|entry| (entry.name(), Some(entry.clone()))).collect();
    let queue = as_stored(assets, names, |entry| Some(assets.load::<Whole>(entry.name())));
    let failures = queue.par_bridge().map(|(name, claim)| match claim {
        Some(claim) => claim.wait().err(),
        None => assets.fetch(name).err(),
    });
    let mut errors: Vec<_> = failures.inspect(|_| bar.inc(1)).flatten().collect();
    errors.sort_by(|a, b| a.name().cmp(b.name()));
    errors
}

/// One error for each entry with an edge to a name that the pack lacks, as `--keep-going` can leave.
fn dangling(entries: &[Entry]) -> impl Iterator<Item = Error> {
    let names: HashSet<_> = entries.iter().map(|entry| name::fold(entry.name())).collect();
    entries.iter().filter_map(move |entry| {
        let needs = entry.needs().map(|edge| ("needs", edge));
        let mut edges = needs.chain(entry.refers().map(|edge| ("refers to", edge)));
        let (verb, edge) = edges.find(|(_, edge)| !names.contains(&name::fold(edge)))?;
        let why = format!("it {verb} \"{edge}\", which is not in the pack");
        Some(Error::new("load", entry.name(), LoadError::new(ErrorKind::Missing, why)))
    })
}

#[derive(Serialize)]
struct Verified {
    entries: usize,
    bytes: u64,
    damaged: usize,
    errors: Vec<Problem>,
}

impl fmt::Display for Verified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "checked {}, {}: ", count(self.entries, "entry"), Size(self.bytes))?;
        match self.damaged {
            0 => writeln!(f, "all are whole"),
            damaged => writeln!(f, "{damaged} damaged"),
        }
    }
}

impl Report for Verified {
    fn errors(&self) -> &[Problem] {
        &self.errors
    }
}
