//! Cooks each file on a worker when it is asked for.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    io::{self, Read, Seek, SeekFrom},
    sync::{
        Arc, Mutex, MutexGuard, OnceLock, Weak,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use sutler_pack::{
    BlockDraft, Entry, EntryDraft, Glob, Kind, Lifetime,
    codec::{MAX_CHUNK, Shape},
    hash::ContentId,
    index::BLOCK_ALIGN,
    name,
};
use sutler_runtime::{
    Block, Description, ErrorKind, Fetched, Found, Listing, LoadError, Memory, lock,
};
use sutler_sources::{FileInfo, Oddity};

use crate::{
    cooker::AnyCooker,
    job::{Allocate, Bench, uncounted},
    product::Product,
    project::{Project, is_loadable},
    watch::Watched,
};

/// Opening a file takes about as long as decoding this many bytes of a pack.
const FILE_EFFORT: u64 = 32 << 10;
/// How many times longer a quick cooker takes for a byte than a pack does.
const COOK_EFFORT: u64 = 4;
/// What a cook's buffers may take beyond their lengths.
const ROUNDING: u64 = 2 * BLOCK_ALIGN;
/// How many bytes of files with parts stay cooked, beside the latest such file.
const RECENT_BYTES: u64 = 8 << 20;
/// How long they stay between bursts of loads, for a game that asks for one part after another.
const RECENT_TIME: Duration = Duration::from_secs(1);

/// The entries of one file, the file's own first.
type Parts = Result<Vec<(Entry, Vec<Block>)>, LoadError>;

/// A project under one set of rules, with what it has lately cooked.
pub(crate) struct Kitchen {
    pub(crate) project: Project,
    pub(crate) watched: Weak<Watched>,
    /// Files with parts, so that the parts share one cook. The latest is last. They are outside the
    /// budget, which could not evict them.
    recent: Mutex<Vec<Arc<Recent>>>,
    /// Nothing has used `recent` since the loads last ran out.
    rested: AtomicBool,
    /// How often changed files have been taken out of `recent`.
    purges: AtomicU64,
}

struct Recent {
    file: FileInfo,
    variant: Option<&'static str>,
    made: Instant,
    parts: OnceLock<Parts>,
}

impl Recent {
    fn size(&self) -> u64 {
        self.parts.get().into_iter().flatten().flatten().map(|(entry, _)| entry.size()).sum()
    }
}

impl Kitchen {
    pub(crate) fn new(project: Project, watched: Weak<Watched>) -> Self {
        let (recent, rested, purges) = Default::default();
        Self { project, watched, recent, rested, purges }
    }

    fn is_watched(&self) -> bool {
        self.watched.strong_count() > 0
    }

    /// The file that `wanted` means, or the file and the variant of it.
    fn origin(&self, wanted: &str) -> Result<Option<(FileInfo, Option<&'static str>)>, LoadError> {
        if let Some(file) = self.project.find(wanted)? {
            return Ok(Some((file, None)));
        }
        let Some(at) = wanted.rfind('#') else { return Ok(None) };
        Ok(self.file_before(wanted, at)?.and_then(|file| {
            let variant = self.project.variant(&file.name, &wanted[at..])?;
            Some((file, Some(variant)))
        }))
    }

    /// The file that `wanted` names before the `#` that is `at`.
    fn file_before(&self, wanted: &str, at: usize) -> Result<Option<FileInfo>, LoadError> {
        let file = &wanted[..at];
        let is_name = name::normalize(file).is_ok_and(|name| name == file);
        if is_name { self.project.find(file) } else { Ok(None) }
    }

    pub(crate) fn find(&self, wanted: &str) -> Result<Option<Found>, LoadError> {
        let Some((file, variant)) = self.origin(wanted)? else {
            let part = self.with_part(wanted, |entry, _| Ok(entry.clone()))?;
            return Ok(part.map(|entry| Found::new(Description::Exact(entry))));
        };
        if file.oddity == Some(Oddity::Refused) {
            self.project.open(&file.name)?;
        }
        let position = file.position;
        let Some(cooker) = self.project.treatment(&file.name).1 else {
            let description =
                Description::Estimated { name: file.name, kind: Kind::BYTES, size: file.size };
            // Files that have a position are in an archive, which opens them with no system call.
            let effort = file.size.saturating_add(if position == 0 { FILE_EFFORT } else { 0 });
            return Ok(Some(Found { position, effort, ..Found::new(description) }));
        };
        let mut head = [0; AnyCooker::HEAD_LEN];
        let mut opened = self.project.open(&file.name)?;
        let head = &mut head[..opened.size.min(AnyCooker::HEAD_LEN as u64) as usize];
        opened.reader.read_exact(head).map_err(|error| LoadError::new(ErrorKind::Source, error))?;
        let size = cooker.estimate(head, file.size)?;
        let (name, scratch) = match variant {
            None => (file.name, file.size),
            // It is likely to be made from the plain form, and the two are then in memory together.
            Some(variant) => (format!("{}#{variant}", file.name), file.size.saturating_add(size)),
        };
        let description = Description::Estimated { name, kind: cooker.kind, size };
        let effort = if cooker.quick {
            size.saturating_mul(COOK_EFFORT).saturating_add(FILE_EFFORT)
        } else {
            Found::ALONE
        };
        let scratch = scratch.saturating_add(ROUNDING);
        Ok(Some(Found { position, effort, scratch, ..Found::new(description) }))
    }

    /// Calls `then` with the part that `wanted` means, if there is one.
    fn with_part<T>(
        &self,
        wanted: &str,
        then: impl FnOnce(&Entry, &[Block]) -> Result<T, LoadError>,
    ) -> Result<Option<T>, LoadError> {
        for (at, _) in wanted.rmatch_indices('#') {
            let Some(file) = self.file_before(wanted, at)? else { continue };
            let part = &wanted[at..];
            let wanted = [&file.name, part].concat();
            let recent = self.cooked(file, part);
            let parts = recent
                .parts
                .get()
                .expect("it was cooked")
                .as_ref()
                .map_err(LoadError::duplicate)?;
            let chosen = name::choose(&wanted, parts, |(entry, _)| entry.name());
            let chosen = chosen.map_err(|error| LoadError::new(ErrorKind::BadName, error))?;
            if let Some((entry, blocks)) = chosen {
                return then(entry, blocks).map(Some);
            }
        }
        Ok(None)
    }

    fn recent(&self) -> MutexGuard<'_, Vec<Arc<Recent>>> {
        lock(&self.recent)
    }

    /// The place for the entries of this version of the file, which becomes the latest.
    fn place(&self, file: FileInfo, variant: Option<&'static str>) -> Arc<Recent> {
        let mut recent = self.recent();
        // A cook may have read other files, and nothing says when those change.
        recent.retain(|other| other.made.elapsed() < RECENT_TIME || !self.rested.load(Relaxed));
        self.rested.store(false, Relaxed);
        let known = recent.iter().position(|other| other.file == file && other.variant == variant);
        let place = known.map_or_else(
            || Arc::new(Recent { file, variant, made: Instant::now(), parts: OnceLock::new() }),
            |at| recent.remove(at),
        );
        let mut total = 0;
        let too_old = recent.iter().rposition(|other| {
            total += other.size() + FILE_EFFORT;
            total > RECENT_BYTES
        });
        recent.drain(..too_old.map_or(0, |at| at + 1));
        recent.push(place.clone());
        place
    }

    /// The cook of `file` that has `part`, if any has.
    fn cooked(&self, file: FileInfo, part: &str) -> Arc<Recent> {
        let variant = self.project.variant(&file.name, part);
        let recent = self.place(file, variant);
        recent.parts.get_or_init(|| match self.project.treatment(&recent.file.name).1 {
            Some(_) => self.cook(&recent.file.name, variant, &uncounted),
            None => Ok(Vec::new()),
        });
        recent
    }

    fn cook(&self, file: &str, variant: Option<&str>, allocate: Allocate<'_>) -> Parts {
        let Some(watched) = self.watched.upgrade() else {
            return entries(&Bench::on_demand(&self.project, file, allocate), variant);
        };
        watched.cook(self, file, || {
            let is_starved = Cell::new(false);
            let allocate = |len| allocate(len).inspect_err(|_| is_starved.set(true));
            let bench = Bench::watched(&self.project, file, &allocate);
            let parts = entries(&bench, variant);
            (parts, bench.observations.filter(|_| !is_starved.get()).map(RefCell::into_inner))
        })
    }

    fn fetch(&self, found: &Found, memory: &mut Memory) -> Result<Fetched, LoadError> {
        if let Some(described) = found.entry() {
            let copy = |entry: &Entry, blocks: &[Block]| {
                let same = entry.content() == described.content();
                same.then(|| blocks.iter().map(|block| memory.copy(block)).collect()).transpose()
            };
            let blocks = self.with_part(described.name(), copy)?.flatten();
            let changed =
                || LoadError::new(ErrorKind::Source, "its file changed while it was loading");
            return Ok(Fetched { entry: None, blocks: blocks.ok_or_else(changed)? });
        }
        let (memory, purges) = (RefCell::new(memory), self.purges.load(Relaxed));
        let origin = if found.name().contains('#') { self.origin(found.name())? } else { None };
        let (name, variant) = origin.as_ref().map_or((found.name(), None), |it| (&it.0.name, it.1));
        let mut parts = self.cook(name, variant, &|len| memory.borrow_mut().buffer(len))?;
        if parts.len() > 1
            && let Some(file) = self.project.find(name)?
        {
            let copy = |(entry, blocks): &(Entry, Vec<Block>)| {
                (entry.clone(), blocks.iter().map(|block| block.to_vec().into()).collect())
            };
            // The place comes first, so that a purge either removes it or is seen here.
            let place = self.place(file, variant);
            if self.purges.load(Relaxed) == purges {
                let _ = place.parts.set(Ok(parts.iter().map(copy).collect()));
            }
        }
        let (entry, blocks) = parts.swap_remove(0);
        drop(parts);
        let counted = |block: Block| {
            if block.is_counted() { Ok(block) } else { memory.borrow_mut().copy(&block) }
        };
        Ok(Fetched {
            entry: Some(entry),
            blocks: blocks.into_iter().map(counted).collect::<Result<_, _>>()?,
        })
    }

    /// The lifetime of its one block, if `found` is a file with nothing to cook or to observe.
    fn plain_lifetime(&self, found: &Found) -> Option<Lifetime> {
        let is_plain = found.entry().is_none() && found.kind() == Kind::BYTES && !self.is_watched();
        let settings = is_plain.then(|| self.project.rules.settings(found.name()))?;
        let lifetime = if settings.fixed() { Lifetime::Fixed } else { Lifetime::Kept };
        settings.finders().next().is_none().then_some(lifetime)
    }

    pub(crate) fn fetch_all(
        &self,
        batch: &[&Found],
        memory: &mut Memory,
    ) -> Vec<Result<Fetched, LoadError>> {
        let mut fetched = Vec::with_capacity(batch.len());
        while let rest @ [first, ..] = &batch[fetched.len()..] {
            let lifetimes: Vec<_> = rest.iter().map_while(|it| self.plain_lifetime(it)).collect();
            if lifetimes.is_empty() {
                fetched.push(self.fetch(first, memory));
                continue;
            }
            let names: Vec<_> = rest[..lifetimes.len()].iter().map(|found| found.name()).collect();
            let mut asked = names.iter().zip(lifetimes);
            self.project.files.open_each(&names, &mut |file| {
                let (name, lifetime) = asked.next().expect("each file is opened once");
                fetched.push(read_plain(name, lifetime, file, memory));
            });
            assert!(asked.next().is_none(), "each file is opened");
        }
        fetched
    }

    pub(crate) fn piece(
        &self,
        found: &Found,
        offset: u64,
        memory: &mut Memory,
    ) -> Result<(u64, Block), LoadError> {
        let len = (found.size() - offset).min(MAX_CHUNK as u64) as usize;
        if found.entry().is_some() {
            let piece = |_: &Entry, blocks: &[Block]| {
                blocks
                    .first()
                    .and_then(|block| block.get(offset as usize..)?.get(..len))
                    .map(|bytes| memory.copy(bytes))
                    .transpose()
            };
            return Ok((
                offset,
                self.with_part(found.name(), piece)?.flatten().ok_or("its file has changed")?,
            ));
        }
        let (mut file, mut piece) = (self.project.open(found.name())?.reader, memory.buffer(len)?);
        let read = file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut piece));
        read.map_err(|error| LoadError::new(ErrorKind::Source, error))?;
        Ok((offset, piece.into()))
    }

    pub(crate) fn listing(&self, glob: &Glob) -> Result<Vec<Listing>, LoadError> {
        let mut files = self.project.survey_where(|folder| glob.may_match_under(folder))?.shipped;
        files.retain(is_loadable);
        let is_file = |name: &str| files.binary_search_by(|file| (*file.name).cmp(name)).is_ok();
        let mut listed = Vec::new();
        for file in &files {
            if glob.matches(&file.name) {
                let kind =
                    self.project.treatment(&file.name).1.map_or(Kind::BYTES, |cooker| cooker.kind);
                listed.push(Listing::new(&file.name, kind));
            }
            if glob.looks_inside(&file.name) {
                // A file that cannot be cooked has no parts. Loading it says why.
                let recent = self.cooked(file.clone(), "#");
                let parts =
                    recent.parts.get().into_iter().flatten().flatten().map(|(entry, _)| entry);
                let picked =
                    parts.filter(|entry| glob.matches(entry.name()) && !is_file(entry.name()));
                listed.extend(picked.map(|entry| Listing::new(entry.name(), entry.kind())));
            }
        }
        Ok(listed)
    }

    /// Drops the cooks of `files`, which have changed.
    pub(crate) fn purge(&self, files: &BTreeSet<String>) {
        self.purges.fetch_add(1, Relaxed);
        self.recent().retain(|recent| !files.contains(&recent.file.name));
    }

    pub(crate) fn rest(&self) {
        // A watch keeps the names right, and tells by them which globs a change bears on.
        if !self.is_watched() {
            self.project.forget_names();
        }
        self.rested.store(true, Relaxed);
        self.recent()
            .retain(|recent| recent.file.stamp.is_some() && recent.made.elapsed() < RECENT_TIME);
    }
}

fn entries(bench: &Bench<'_>, variant: Option<&str>) -> Parts {
    let finish = |Product { mut draft, blocks }| {
        for (block, bytes) in draft.blocks.iter_mut().zip(&blocks) {
            *block = BlockDraft::of(bytes, block.shape, block.lifetime);
        }
        Ok((draft.finish()?, blocks))
    };
    let bytes = bench.observe_read(bench.file, bench.read(bench.file))?;
    bench.cook(bytes, variant)?.into_iter().map(finish).collect()
}

/// Reads a file that has nothing to cook. Each chunk is hashed while it is still in the CPU's cache.
fn read_plain(
    name: &str,
    lifetime: Lifetime,
    file: io::Result<(u64, &mut dyn Read)>,
    memory: &mut Memory,
) -> Result<Fetched, LoadError> {
    let unreadable = |error| LoadError::new(ErrorKind::Source, error);
    let (len, reader) = file.map_err(unreadable)?;
    let (mut buffer, mut read) = (memory.buffer(usize::try_from(len)?)?, Ok(()));
    let chunks = buffer.chunks_mut(Shape::default().chunk_len());
    let id = ContentId::of_chunks(chunks.map_while(|chunk| {
        read = reader.read_exact(chunk);
        read.is_ok().then(|| ContentId::of(chunk))
    }));
    read.map_err(unreadable)?;
    let blocks = vec![BlockDraft { id, len, lifetime, ..BlockDraft::default() }];
    let entry = EntryDraft { blocks, ..EntryDraft::new(name, Kind::BYTES) }.finish()?;
    Ok(Fetched { entry: Some(entry), blocks: vec![buffer.into()] })
}
