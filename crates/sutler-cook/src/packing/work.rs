//! Cooks every file on all cores, or finds its result in the cache.

use std::{
    collections::BTreeSet,
    io::{self, Read},
    sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    thread,
};

use sutler_pack::{BlockDraft, Entry, EntryDraft, Kind, Lifetime, codec::MAX_CHUNK};
use sutler_runtime::{Error, ErrorKind, LoadError};
use sutler_sources::{FileInfo, Oddity};

use super::{
    CookProgress, Options, Stage,
    cache::{BundleId, Cache, Record, Writer},
    encode::{self, Storer},
    memory::{Memory, Room},
    stamps::Stamps,
};
use crate::{
    job::{Bench, Digest, digest, uncounted},
    product::Product,
    project::{Project, Survey},
};

/// A file with no cooker that is larger than this is never in memory whole.
const LARGEST_WHOLE: u64 = 16 << 20;

/// An entry whose blocks are in the cache, at the offsets that it has.
pub(super) struct Stored {
    pub(super) draft: EntryDraft,
    pub(super) bundle: BundleId,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub(super) entries: Vec<Stored>,
    pub(super) broken: Vec<Error>,
    pub(super) cooked: u64,
    pub(super) cached: u64,
}

/// A file, or a variant of it, to cook.
#[derive(Clone, Copy)]
struct Order<'a> {
    file: &'a FileInfo,
    variant: Option<&'static str>,
}

struct Done {
    entries: Vec<Stored>,
    content: Digest,
    cached: bool,
}

enum Trouble {
    /// The file is broken. The others go on.
    File(LoadError),
    /// Results cannot be stored, which ends the cook.
    Cache(io::Error),
}

impl<E: Into<LoadError>> From<E> for Trouble {
    fn from(error: E) -> Self {
        Self::File(error.into())
    }
}

pub(super) struct Work<'a> {
    project: &'a Project,
    options: &'a Options,
    cache: &'a Cache,
    stamps: Stamps,
    memory: Memory,
}

impl Work<'_> {
    pub(super) fn run(
        project: &Project,
        survey: &Survey,
        options: &Options,
        cache: &mut Cache,
    ) -> Result<Outcome, Error> {
        cache.load();
        let work = Work {
            project,
            options,
            cache,
            stamps: Stamps::load(cache, project),
            memory: Default::default(),
        };
        let cannot_store = |error| {
            Error::new(
                "store results in",
                &cache.folder().display().to_string(),
                LoadError::new(ErrorKind::Source, error),
            )
        };
        let (mut outcome, mut digests, mut ordered) =
            (Outcome::default(), Vec::new(), BTreeSet::new());
        let mut orders: Vec<_> =
            survey.shipped.iter().map(|file| Order { file, variant: None }).collect();
        // Entries can name variants, whose cooks can name more.
        while !orders.is_empty() {
            let known = outcome.entries.len();
            for (order, result) in orders.iter().zip(work.all(&orders).map_err(cannot_store)?) {
                match result {
                    Ok(done) => {
                        *if done.cached { &mut outcome.cached } else { &mut outcome.cooked } +=
                            u64::from(order.variant.is_none());
                        outcome.entries.extend(done.entries);
                        digests.push((order.file, done.content));
                    }
                    Err(error) => outcome.broken.push(Error::new("cook", &order.name(), error)),
                }
            }
            let edges = outcome.entries[known..]
                .iter()
                .flat_map(|entry| entry.draft.needs.iter().chain(&entry.draft.refers));
            orders = edges.filter_map(|name| work.variant_named(name, survey)).collect();
            orders.retain(|order| ordered.insert(order.name()));
        }
        work.stamps.save(digests.into_iter());
        Ok(outcome)
    }

    /// The variant that `name` is, or is a part of.
    fn variant_named<'s>(&self, name: &str, survey: &'s Survey) -> Option<Order<'s>> {
        name.rmatch_indices('#').find_map(|(at, _)| {
            let file = self.project.shipped_name(&name[..at]).ok()??;
            let file = &survey.shipped
                [survey.shipped.binary_search_by(|other| other.name.cmp(&file)).ok()?];
            Some(Order { file, variant: Some(self.project.variant(&file.name, &name[at..])?) })
        })
    }

    /// One result for each order, in order.
    fn all(&self, orders: &[Order<'_>]) -> io::Result<Vec<Result<Done, LoadError>>> {
        let (next, done) = (AtomicUsize::new(0), AtomicU64::new(0));
        let total = orders.iter().map(|order| order.file.size).sum();
        let worker = || {
            let mut storer = Storer::new(Writer::new(self.cache), self.options.goal);
            let mut results = Vec::new();
            loop {
                let at = next.fetch_add(1, Relaxed);
                let Some(order) = orders.get(at) else {
                    return storer.writer.close().map(|()| results);
                };
                results.push(match self.one(*order, &mut storer) {
                    Ok(done) => (at, Ok(done)),
                    Err(Trouble::File(error)) => (at, Err(error)),
                    Err(Trouble::Cache(error)) => {
                        next.store(orders.len(), Relaxed);
                        return Err(error);
                    }
                });
                let done = done.fetch_add(order.file.size, Relaxed) + order.file.size;
                (self.options.on_progress)(CookProgress { stage: Stage::Cooking, done, total });
            }
        };
        let mut results = Vec::with_capacity(orders.len());
        thread::scope(|scope| {
            let workers: Vec<_> =
                (0..self.options.threads.min(orders.len())).map(|_| scope.spawn(worker)).collect();
            workers.into_iter().try_for_each(|worker| {
                worker
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                    .map(|own| results.extend(own))
            })
        })?;
        results.sort_unstable_by_key(|(at, _)| *at);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    fn one(&self, order: Order<'_>, storer: &mut Storer<'_>) -> Result<Done, Trouble> {
        let Order { file, variant } = order;
        if file.oddity == Some(Oddity::BadName) {
            return Err(
                "its name is not Unicode, or has a backslash; rename it, or skip it by a rule"
                    .into(),
            );
        }
        let how = (
            encode::version(self.options.goal),
            self.options.goal == sutler_pack::codec::Goal::Small,
            variant,
            self.project.treatment_digest(&file.name),
        );
        let key = |content: Digest| digest(super::atomic::seal(&(content, how)));
        if let Some(done) =
            self.stamps.digest(file).and_then(|content| self.cached(file, key(content), content))
        {
            return Ok(done);
        }

        let (settings, cooker) = self.project.treatment(&file.name);
        let room = Room::new(&self.memory);
        let allocate = |len: usize| {
            room.spend(len as u64);
            uncounted(len)
        };
        let bench = Bench::for_pack(self.project, &file.name, &allocate);
        let (content, drafts) = if cooker.is_none()
            && settings.finders().next().is_none()
            && file.size > LARGEST_WHOLE
        {
            let content = self.stream(file, |_| Ok(()))?;
            if let Some(done) = self.cached(file, key(content), content) {
                return Ok(done);
            }
            let lifetime = if settings.fixed() { Lifetime::Fixed } else { Lifetime::Kept };
            let mut block = BlockDraft { lifetime, ..BlockDraft::default() };
            let content = self.stream(file, |bytes| {
                block.len += bytes.len() as u64;
                storer.append(&mut block, bytes)
            })?;
            (
                content,
                vec![EntryDraft {
                    blocks: vec![block],
                    ..EntryDraft::new(&file.name, Kind::BYTES)
                }],
            )
        } else {
            room.reserve(file.size);
            let bytes = bench.read(&file.name)?;
            let content = digest(&bytes);
            if let Some(done) = self.cached(file, key(content), content) {
                return Ok(done);
            }
            if let Some(cooker) = cooker {
                room.reserve(file.size.saturating_add(cooker.estimate(&bytes, file.size)?));
            }
            let products = bench.cook(bytes, variant)?.into_iter();
            let drafts = products.map(|product| store(product, storer)).collect::<Result<_, _>>();
            (content, drafts.map_err(Trouble::Cache)?)
        };

        let records = drafts
            .iter()
            .map(|draft| Ok(draft.finish()?.record().to_vec()))
            .collect::<Result<_, LoadError>>()?;
        let record = Record {
            observations: bench.observations.unwrap_or_default().into_inner(),
            entries: records,
        };
        let bundle = storer.writer.finish(key(content), &record).map_err(Trouble::Cache)?;
        Ok(Done {
            entries: drafts.into_iter().map(|draft| Stored { draft, bundle }).collect(),
            content,
            cached: false,
        })
    }

    /// Passes a file to `take` a chunk at a time, and gives the digest of what it read.
    fn stream(
        &self,
        file: &FileInfo,
        mut take: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> Result<Digest, Trouble> {
        let (mut reader, mut hasher) =
            (self.project.open(&file.name)?.reader, blake3::Hasher::new());
        let mut chunk = Vec::with_capacity(MAX_CHUNK);
        while reader.by_ref().take(MAX_CHUNK as u64).read_to_end(&mut chunk)? > 0 {
            hasher.update(&chunk);
            take(&chunk).map_err(Trouble::Cache)?;
            // Only the last chunk may be short, even if the file is growing.
            if chunk.len() < MAX_CHUNK {
                break;
            }
            chunk.clear();
        }
        Ok(*hasher.finalize().as_bytes())
    }

    fn cached(&self, file: &FileInfo, key: Digest, content: Digest) -> Option<Done> {
        self.cache.find(&key).find_map(|(bundle, record)| {
            record
                .observations
                .iter()
                .all(|observation| observation.holds(self.project, &file.name))
                .then_some(())?;
            let stored = |record: Vec<u8>| {
                let draft = Entry::parse(&record).ok()?.to_draft();
                // A cook that never saw its file's name serves any file with the same bytes.
                Some(Stored { draft: EntryDraft { file: file.name.clone(), ..draft }, bundle })
            };
            Some(Done {
                entries: record.entries.into_iter().map(stored).collect::<Option<_>>()?,
                content,
                cached: true,
            })
        })
    }
}

impl Order<'_> {
    fn name(&self) -> String {
        self.variant.map_or_else(
            || self.file.name.clone(),
            |variant| format!("{}#{variant}", self.file.name),
        )
    }
}

fn store(
    Product { mut draft, blocks }: Product,
    storer: &mut Storer<'_>,
) -> io::Result<EntryDraft> {
    draft
        .blocks
        .iter_mut()
        .zip(blocks)
        .try_for_each(|(block, bytes)| storer.append(block, &bytes))?;
    Ok(draft)
}
