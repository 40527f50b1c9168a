//! Cooks a whole project into a pack.

mod again;
mod atomic;
mod cache;
mod encode;
mod graph;
mod layout;
mod memory;
mod relay;
mod report;
mod stamps;
mod work;
mod write;

use std::{
    env, fs,
    num::NonZero,
    path::{Path, PathBuf},
    sync::Arc,
    thread,
    time::Instant,
};

use sutler_pack::{codec::Goal, name};
use sutler_runtime::{Error, ErrorKind, LoadError};
use sutler_sources::Files;

pub use self::report::{CookError, CookProgress, CookReport, Stage, Tally};
pub(crate) use self::write::is_segment_suffix;
use self::{cache::Cache, graph::Graph, stamps::Receipt, work::Work, write::WriteError};
use crate::{
    Cooker, Recipe,
    job::Digest,
    project::{Project, Survey},
};

/// Cooks files into a pack.
///
/// The same files and settings give the same pack, byte for byte, whatever their path and times, the
/// number of threads or the state of the cache. The pack is replaced by a rename, so a cook that fails
/// or is killed leaves the old one whole.
#[must_use = "nothing is cooked until `write` is called"]
pub struct Cook {
    files: Arc<dyn Files>,
    recipe: Recipe,
    options: Options,
}

struct Options {
    goal: Goal,
    keep_going: bool,
    order: Vec<String>,
    segment_size: Option<u64>,
    cache: Option<PathBuf>,
    cache_size: u64,
    threads: usize,
    on_progress: Box<dyn Fn(CookProgress) + Send + Sync>,
}

impl Cook {
    /// The default of [`Cook::cache_size`].
    pub const CACHE_SIZE: u64 = 10 << 30;

    /// A cook of `files` by `recipe`.
    pub fn new(files: impl Files, recipe: Recipe) -> Self {
        let cache = env::var_os("SUTLER_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
        let options = Options {
            goal: Goal::Fast,
            keep_going: false,
            order: Vec::new(),
            segment_size: None,
            cache: cache.or_else(|| Some(dirs::cache_dir()?.join("sutler"))),
            cache_size: Self::CACHE_SIZE,
            threads: thread::available_parallelism().map_or(1, NonZero::get),
            on_progress: Box::new(|_| {}),
        };
        Self { files: Arc::new(files), recipe, options }
    }

    /// Adds a cooker to the recipe.
    pub fn cooker(mut self, cooker: impl Cooker) -> Self {
        self.recipe.cookers = self.recipe.cookers.with(cooker);
        self
    }

    /// Trades load speed for size. Reading such a pack takes the `zstd` feature.
    pub fn small(mut self, small: bool) -> Self {
        self.options.goal = if small { Goal::Small } else { Goal::Fast };
        self
    }

    /// Writes the pack without the files that are broken, which are then in the report.
    pub fn keep_going(mut self, keep_going: bool) -> Self {
        self.options.keep_going = keep_going;
        self
    }

    /// Places these names first, in this order, such as a run's
    /// [`request_order`](sutler_runtime::Manager::request_order). Unknown names are passed over.
    pub fn order(mut self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let normal = |name: &str| name::normalize(name).ok().map(Into::into);
        self.options.order = names.into_iter().filter_map(|name| normal(name.as_ref())).collect();
        self
    }

    /// Splits the blocks into files of at most this many bytes, unless one block is larger.
    pub fn segment_size(mut self, bytes: u64) -> Self {
        self.options.segment_size = Some(bytes);
        self
    }

    /// Keeps results in this folder. By default it is `$SUTLER_CACHE`, or else `sutler` in the user's
    /// cache folder. Any number of cooks and projects can share one.
    pub fn cache(mut self, folder: impl Into<PathBuf>) -> Self {
        self.options.cache = Some(folder.into());
        self
    }

    /// Cooks everything, and keeps nothing.
    pub fn no_cache(mut self) -> Self {
        self.options.cache = None;
        self
    }

    /// After the cook, removes the least recently used results until the cache is this small.
    pub fn cache_size(mut self, bytes: u64) -> Self {
        self.options.cache_size = bytes;
        self
    }

    /// How many files to cook at once. By default, one for each core.
    pub fn threads(mut self, threads: usize) -> Self {
        self.options.threads = threads.max(1);
        self
    }

    /// Has `report` called, from any thread, as the cook goes on.
    pub fn on_progress(mut self, report: impl Fn(CookProgress) + Send + Sync + 'static) -> Self {
        self.options.on_progress = Box::new(report);
        self
    }

    /// Cooks, and writes the pack to `path`. The error lists every broken file.
    pub fn write(self, path: impl AsRef<Path>) -> Result<CookReport, CookError> {
        self.run(path.as_ref())
    }

    fn run(&self, path: &Path) -> Result<CookReport, CookError> {
        let Self { files, recipe, options } = self;
        let (began, label) = (Instant::now(), path.display().to_string());
        let cannot_write =
            |error| Error::new("write", &label, LoadError::new(ErrorKind::Source, error));
        let mut project = Project::new(files.clone(), recipe.clone())?;
        let path = write::destination(path, project.files.root()).map_err(cannot_write)?;

        let mut report = CookReport::default();
        let cache = options.cache.as_ref().and_then(|folder| {
            let unusable =
                |error| format!("cooking without the cache in {}: {error}", folder.display());
            Cache::open(folder).map_err(|error| report.warnings.push(unusable(error))).ok()
        });
        project.outputs = outputs(&**files, &path, cache.as_ref());
        let survey =
            project.survey().map_err(|error| Error::new("read", project.files.label(), error))?;
        report.sum_up(&project, &survey);

        let receipt = cache.as_ref().zip(fingerprint(&project, &survey, options));
        let receipt = receipt.map(|(cache, fingerprint)| Receipt::new(cache, &path, fingerprint));
        if let Some(totals) = receipt.as_ref().and_then(Receipt::if_current) {
            report.cached = report.files.count;
            if let Some(cache) = cache {
                cache.close(options.cache_size);
            }
            return Ok(CookReport {
                up_to_date: true,
                time: began.elapsed(),
                ..report.with_totals(totals)
            });
        }

        project.remember_names(&survey);
        let mut cache = cache.map_or_else(|| Cache::temporary(&path), Ok).map_err(cannot_write)?;
        // Each round that finds a damaged result drops its bundle, so this ends.
        let (totals, written) = loop {
            let cooked = Work::run(&project, &survey, options, &mut cache)?;
            (report.cooked, report.cached) = (cooked.cooked, cooked.cached);
            let graph = Graph::new(&project, cooked.entries, cooked.broken, &mut report.broken);
            if !report.broken.is_empty() && !options.keep_going {
                cache.close(options.cache_size);
                return Err(CookError { errors: report.broken });
            }
            match write::pack(&layout::arrange(graph, &project, options), &cache, &path, options) {
                Ok(done) => break done,
                Err(WriteError::Damaged(bundle)) if cache.distrust(bundle) => {
                    report
                        .warnings
                        .push("a result in the cache was damaged, and was cooked again".into());
                }
                Err(error) => return Err(cannot_write(error.into()).into()),
            }
        };
        if let Some(receipt) = receipt.filter(|_| report.broken.is_empty()) {
            receipt.save(totals, &written);
        }
        cache.close(options.cache_size);
        Ok(CookReport { time: began.elapsed(), ..report.with_totals(totals) })
    }
}

/// The names among `files` of what a cook writes to.
fn outputs(files: &dyn Files, pack: &Path, cache: Option<&Cache>) -> Vec<String> {
    let paths = [Some(pack), cache.map(Cache::folder)].into_iter().flatten();
    paths.filter_map(|path| name_inside(files.root()?, path)).collect()
}

/// The name that `path` has among the files under `root`, if it is there.
fn name_inside(root: &Path, path: &Path) -> Option<String> {
    let real = fs::canonicalize(path.parent()?).ok()?.join(path.file_name()?);
    name::normalize(real.strip_prefix(root).ok()?.to_str()?).ok().map(Into::into)
}

/// Identifies all that the pack depends on without reading any of it, if every file has a stamp.
fn fingerprint(project: &Project, survey: &Survey, options: &Options) -> Option<Digest> {
    let Recipe { cookers, raw, target, .. } = &project.recipe;
    let cookers: Vec<_> =
        cookers.iter().map(|c| (c.kind, c.version, &c.extensions, c.variants)).collect();
    let Options { goal, order, segment_size, .. } = options;
    let settings =
        (encode::version(*goal), project.files.root()?, &project.rules.text, cookers, raw, target);
    let mut facts = format!("{:?}", (settings, goal, order, segment_size)).into_bytes();
    let includable =
        survey.left_out.iter().filter(|(file, why)| why.bars_including(file).is_none());
    for file in survey.shipped.iter().chain(includable.map(|(file, _)| file)) {
        facts.extend(file.name.as_bytes());
        facts.push(0);
        facts.extend(file.stamp?.0);
    }
    Some(crate::job::digest(facts))
}
