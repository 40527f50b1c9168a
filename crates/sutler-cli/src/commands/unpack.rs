//! `sutler unpack`: writes resources back as files.

mod animation;

use std::{
    fmt,
    io::{self, BufRead, Write},
    path::{Path, PathBuf},
};

use rayon::prelude::*;
use serde::Serialize;
use sutler::{
    Animation, Assets, Bytes, Entry, Error, Handle, Input, Kind, Listing, LoadError, Resource,
    SOURCE_PART, Size, Stream, Texture,
    source::{Files, Zip},
};

use self::animation::Still;
use crate::{
    Cli,
    catalog::is_uncooked,
    destination::Destination,
    order::as_stored,
    progress,
    report::{Escaped, Problem, Report, Stopped, count},
    sources::Sources,
};

/// Of how many entries that are left out of a zip the reason is shown.
const MOST_REASONS: usize = 5;

/// Write resources back as files, under their names
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sutler unpack game.pack -o mod --only 'units/**'")]
pub(crate) struct Unpack {
    #[command(flatten)]
    sources: Sources,
    /// The folder to write to; files of the same names are replaced
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

impl Unpack {
    pub(crate) fn run(self, cli: &Cli) -> Result<impl Report, Stopped> {
        // Files that were never cooked are copied as they are, unless their parts are asked for.
        let raw = !self.sources.pattern().contains('#');
        let assets = cli.open(cli.builder(raw), &self.sources.paths)?;
        let picked = self.sources.pick(&assets)?;
        let folder = self.output.display().to_string();
        let destination = Destination::create(&self.output, &self.sources.paths)
            .map_err(|error| Error::new("unpack into", &folder, error))?;

        let mut report = Unpacked { folder, ..Unpacked::default() };
        if self.sources.only.is_none() {
            let zips = self.sources.paths.iter().filter(|path| Zip::is_at(path));
            report.warnings.extend(zips.filter_map(|zip| left_out(&assets, zip, &picked)));
        }
        // A file that was never cooked would have to be read to be described.
        let is_packed = !self.sources.paths.iter().any(|path| is_uncooked(path));
        let entry = |listing| is_packed.then(|| entry_to_write(&assets, listing)).flatten();
        let queue = picked.par_iter().map(|listing| (listing, entry(listing))).collect();

        let (unpacker, bar) =
            (Unpacker { assets, destination }, progress::of_names("unpacking", picked.len()));
        let queue = as_stored(&unpacker.assets, queue, |entry| unpacker.claim(entry));
        let results = queue.par_bridge().map(|(listing, claim)| {
            let checked = check_is_no_folder(listing, &picked);
            (listing, checked.and_then(|()| unpacker.unpack(listing, claim)))
        });
        let mut results: Vec<_> = results.inspect(|_| bar.inc(1)).collect();
        results.sort_unstable_by_key(|(listing, _)| &listing.name);
        for (listing, result) in results {
            match result {
                Ok(written) => report.add(listing.kind, written),
                Err(error) => report.errors.push(error.into()),
            }
        }
        Ok(Unpacked { failed: report.errors.len(), ..report })
    }
}

/// The entry that the file of `listing` is made from: its kept source, or else its own.
fn entry_to_write(assets: &Assets, Listing { name, kind, .. }: &Listing) -> Option<Entry> {
    let kept = (*kind != Kind::BYTES).then(|| assets.entry([name, SOURCE_PART].concat()).ok());
    kept.flatten().or_else(|| assets.entry(name).ok())
}

/// A zip can use one name for a file and for a folder. The folder gets it, whichever comes first.
fn check_is_no_folder(file: &Listing, sorted: &[Listing]) -> Result<(), Error> {
    let folder = format!("{}/", file.name);
    let next = sorted.get(sorted.partition_point(|other| other.name < folder));
    next.filter(|next| next.name.starts_with(&folder)).map_or(Ok(()), |inside| {
        let why = format!("it is also the folder that \"{}\" is in", inside.name);
        Err(Error::new("write", &file.name, why))
    })
}

/// Says what is in the zip at `path` and not among the `sorted` names, if anything is.
fn left_out(assets: &Assets, path: &Path, sorted: &[Listing]) -> Option<String> {
    let mut files = Zip::open(path).ok()?.list(&|_| true).ok()?;
    files.retain(|file| sorted.binary_search_by(|it| it.name.cmp(&file.name)).is_err());
    files.sort_unstable_by_key(|file| file.position);
    let reasons: Vec<_> = files.iter().filter_map(|file| assets.stream(&file.name).err()).collect();
    let head =
        format!("{} has {} that unpack leaves out", path.display(), count(reasons.len(), "entry"));
    let shown = reasons.iter().take(MOST_REASONS).map(|reason| format!("\n  {reason}"));
    (!reasons.is_empty()).then(|| head + &shown.collect::<String>())
}

struct Unpacker {
    assets: Assets,
    destination: Destination,
}

/// How many bytes were written, and in what form.
enum Written {
    File(u64),
    Blocks(u64),
}

/// What has started to load before its turn.
enum Claim {
    File(Handle<Bytes>),
    Image(Handle<Still>),
}

impl Unpacker {
    fn claim(&self, entry: &Entry) -> Option<Claim> {
        match entry.kind() {
            Kind::BYTES => Some(Claim::File(self.assets.load(entry.name()))),
            Texture::KIND => Some(Claim::Image(self.assets.load(entry.name()))),
            _ => None,
        }
    }

    fn unpack(&self, listing: &Listing, claim: Option<Claim>) -> Result<Written, Error> {
        let Listing { name, kind, .. } = listing;
        let len = if let Some(claim) = claim {
            match claim {
                Claim::File(file) => self.write(name, &file.wait()?),
                Claim::Image(still) => self.write_image(name, &still),
            }
        } else if *kind == Kind::BYTES {
            self.copy(name, self.assets.stream(name)?)
        } else if let Ok(kept) = self.assets.stream([name, SOURCE_PART].concat()) {
            self.copy(name, kept)
        } else if *kind == Texture::KIND {
            self.write_image(name, &self.assets.load(name))
        } else if *kind == Animation::KIND {
            self.write_animation(name)
        } else if *kind == Kind::LEVEL {
            self.write(name, level_file(&self.assets.entry(name)?).as_bytes())
        } else {
            return self.write_blocks(name).map(Written::Blocks);
        };
        len.map(Written::File)
    }

    fn write_blocks(&self, name: &str) -> Result<u64, Error> {
        let Blocks { header, blocks } = &*self.assets.load::<Blocks>(name).wait()?;
        let blocks = blocks.iter().enumerate();
        let blocks = blocks.map(|(at, block)| self.write(&format!("{name}.block{at}"), block));
        blocks.chain([self.write(&format!("{name}.header"), header)]).sum()
    }

    fn copy(&self, name: &str, mut stream: Stream) -> Result<u64, Error> {
        let written = self.destination.write(name, |file| {
            while let piece @ [_, ..] = stream.fill_buf()? {
                let len = piece.len();
                file.write_all(piece)?;
                stream.consume(len);
            }
            Ok(())
        });
        written.map_err(|error| cannot_write(name, error))
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<u64, Error> {
        let written = self.destination.write(name, |file| file.write_all(bytes));
        written.map_err(|error| cannot_write(name, error))
    }
}

/// A stream's own error already says what could not be read.
fn cannot_write(name: &str, error: io::Error) -> Error {
    error.downcast().unwrap_or_else(|error| Error::new("write", name, error))
}

/// A `*.level.toml` that lists each member from the root.
fn level_file(level: &Entry) -> String {
    let line = |member| format!("    {},\n", toml::Value::String(format!("/{member}")));
    format!("assets = [\n{}]\n", level.needs().map(line).collect::<String>())
}

/// An entry of any kind, as it is stored.
struct Blocks {
    header: Vec<u8>,
    blocks: Vec<Vec<u8>>,
}

impl Resource for Blocks {
    // No entry has this kind, so a need is never built as this type.
    const KIND: Kind = Kind::new("sutler-cli-blocks");

    fn load(input: Input<'_>) -> Result<Self, LoadError> {
        // Copies, because a block that is marked as discard cannot be taken.
        let blocks = (0..input.block_count()).map(|at| input.block(at).map(Vec::from));
        Ok(Self { header: input.header().into(), blocks: blocks.collect::<Result<_, _>>()? })
    }

    fn accepts(_: Kind) -> bool {
        true
    }
}

#[derive(Default, Serialize)]
struct Unpacked {
    folder: String,
    unpacked: usize,
    failed: usize,
    bytes: u64,
    warnings: Vec<String>,
    errors: Vec<Problem>,
}

impl Unpacked {
    fn add(&mut self, kind: Kind, written: Written) {
        let (Written::File(len) | Written::Blocks(len)) = written;
        self.unpacked += 1;
        self.bytes += len;
        if let Written::Blocks(_) = written {
            let note = format!(
                "the kind \"{kind}\" has no file format here, so each such resource is written as \
                 NAME.header, NAME.block0 and so on"
            );
            if !self.warnings.contains(&note) {
                self.warnings.push(note);
            }
        }
    }
}

impl fmt::Display for Unpacked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unpacked, size) = (count(self.unpacked, "resource"), Size(self.bytes));
        write!(f, "unpacked {unpacked}, {size}, into {}", Escaped(&self.folder))?;
        if self.failed > 0 {
            write!(f, "; {} failed", self.failed)?;
        }
        writeln!(f)
    }
}

impl Report for Unpacked {
    fn errors(&self) -> &[Problem] {
        &self.errors
    }

    fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
