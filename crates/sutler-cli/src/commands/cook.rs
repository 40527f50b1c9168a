//! `sutler cook`: makes a pack of a folder.

use std::{
    cmp::Reverse,
    fmt, fs,
    num::NonZero,
    ops::ControlFlow,
    path::{Path, PathBuf},
    process::ExitCode,
    sync::{Arc, Mutex, PoisonError},
};

use serde::Serialize;
use sutler::{CookError, CookProgress, CookReport, Error, Size, Stage, Tally};

use crate::{
    Cli, progress,
    report::{Escaped, Problem, Report, count, show},
};

/// How many extensions a line of the summary names.
const LONGEST_LIST: usize = 5;

/// Make a pack of a folder or a zip
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sutler cook assets -o game.pack")]
pub(crate) struct Cook {
    /// The folder or zip of assets
    source: PathBuf,
    /// The pack to write; an old one stays whole until the new one is
    #[arg(short, long, value_name = "PACK")]
    output: PathBuf,
    /// Store every file as bytes, with no cooker
    #[arg(long)]
    raw: bool,
    /// Trade load speed for size
    #[arg(long)]
    small: bool,
    /// The platform, for cookers that ask
    #[arg(long)]
    target: Option<String>,
    /// Read the rules from this file instead of SOURCE/sutler.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Keep results here [default: $SUTLER_CACHE, or "sutler" in your cache folder]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Cook everything, and keep nothing
    #[arg(long, conflicts_with_all = ["cache", "cache_size"])]
    no_cache: bool,
    /// Trim the cache to this size afterwards
    #[arg(long, value_name = "SIZE", default_value_t = Size(sutler::Cook::CACHE_SIZE))]
    cache_size: Size,
    /// Write the pack without the broken files; the exit status is still 1
    #[arg(long)]
    keep_going: bool,
    /// How many files to cook at once [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<NonZero<usize>>,
    /// Place the names in this file first, as `load --record` writes them
    #[arg(long, value_name = "FILE")]
    order: Option<PathBuf>,
    /// Split the blocks into files of at most this size, beside the pack
    #[arg(long, value_name = "SIZE")]
    segment_size: Option<Size>,
    /// Keep running, and cook again after each change
    #[arg(long)]
    watch: bool,
}

impl Cook {
    pub(crate) fn run(self, cli: &Cli, json: bool) -> ExitCode {
        let (pack, watch) = (self.output.clone(), self.watch);
        // Drawn only while a cook runs.
        let bar = Arc::new(Mutex::new(None));
        let drawn = bar.clone();
        let draw = move |CookProgress { stage, done, total, .. }| {
            let mut bar = drawn.lock().unwrap_or_else(PoisonError::into_inner);
            let bar = bar.get_or_insert_with(|| progress::of_bytes("cooking", 0));
            bar.set_message(if stage == Stage::Cooking { "cooking" } else { "writing" });
            bar.set_length(total);
            bar.set_position(done);
        };
        let finish = |result: Result<CookReport, CookError>| {
            *bar.lock().unwrap_or_else(PoisonError::into_inner) = None;
            let result = result.map(|report| Cooked::new(&pack, report));
            show(result.map_err(|broken| broken.errors.into()), json)
        };
        match self.set_up(cli).map(|cook| cook.on_progress(draw)) {
            Ok(cook) if watch => {
                let each = |result| {
                    finish(result);
                    ControlFlow::Continue(())
                };
                cook.watch(&pack, each)
                    .map_or_else(|error| finish(Err(error.into())), |()| ExitCode::SUCCESS)
            }
            Ok(cook) => finish(cook.write(&pack)),
            Err(error) => finish(Err(error.into())),
        }
    }

    fn set_up(self, cli: &Cli) -> Result<sutler::Cook, Error> {
        let mut recipe = cli.recipe(self.raw);
        (recipe.target, recipe.config) = (self.target, self.config);
        let mut cook = sutler::cook_with(&self.source, recipe)?
            .small(self.small)
            .keep_going(self.keep_going)
            .cache_size(self.cache_size.0);
        if let Some(folder) = self.cache {
            cook = cook.cache(folder);
        } else if self.no_cache {
            cook = cook.no_cache();
        }
        if let Some(threads) = self.threads {
            cook = cook.threads(threads.get());
        }
        if let Some(Size(bytes)) = self.segment_size {
            cook = cook.segment_size(bytes);
        }
        if let Some(path) = self.order {
            let names = fs::read_to_string(&path)
                .map_err(|error| Error::new("read", &path.to_string_lossy(), error))?;
            cook = cook.order(names.trim_start_matches('\u{feff}').lines());
        }
        Ok(cook)
    }
}

#[derive(Serialize)]
struct Cooked {
    pack: String,
    up_to_date: bool,
    files: u64,
    file_bytes: u64,
    cooked: u64,
    cached: u64,
    entries: u64,
    pack_bytes: u64,
    shared_bytes: u64,
    seconds: f64,
    plain: Vec<Group>,
    left_out: Vec<Group>,
    warnings: Vec<String>,
    errors: Vec<Problem>,
}

/// Files that have one extension.
#[derive(Serialize)]
struct Group {
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    extension: String,
    count: u64,
    bytes: u64,
}

impl Cooked {
    fn new(pack: &Path, report: CookReport) -> Self {
        let group =
            |reason, extension, Tally { count, bytes }| Group { reason, extension, count, bytes };
        let plain = report.plain.into_iter().map(|(extension, sum)| group(None, extension, sum));
        let left_out = (report.left_out.into_iter())
            .map(|((reason, extension), sum)| group(Some(reason.to_string()), extension, sum));
        Self {
            pack: pack.display().to_string(),
            up_to_date: report.up_to_date,
            files: report.files.count,
            file_bytes: report.files.bytes,
            cooked: report.cooked,
            cached: report.cached,
            entries: report.entries,
            pack_bytes: report.pack_bytes,
            shared_bytes: report.shared_bytes,
            seconds: report.time.as_secs_f64(),
            plain: plain.collect(),
            left_out: left_out.collect(),
            warnings: report.warnings,
            errors: report.broken.into_iter().map(Problem::from).collect(),
        }
    }
}

impl fmt::Display for Cooked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cooked, cached, seconds, .. } = self;
        let (pack, size) = (Escaped(&self.pack), Size(self.pack_bytes));
        let entries = count(self.entries, "entry");
        if self.up_to_date {
            return writeln!(f, "{pack} is up to date: {entries}, {size}");
        }
        writeln!(f, "wrote {pack} in {seconds:.2} s: {entries}, {size}")?;
        let (files, size) = (count(self.files, "file"), Size(self.file_bytes));
        writeln!(f, "  from {files}, {size}: {cooked} cooked, {cached} from the cache")?;
        if self.shared_bytes > 0 {
            writeln!(f, "  saved by storing equal content once: {}", Size(self.shared_bytes))?;
        }
        if !self.plain.is_empty() {
            writeln!(f, "  stored as plain bytes: {}", by_extension(&self.plain))?;
        }
        for groups in self.left_out.chunk_by(|a, b| a.reason == b.reason) {
            let reason = groups[0].reason.as_deref().unwrap_or_default();
            writeln!(f, "  left out ({reason}): {}", by_extension(groups))?;
        }
        if !self.errors.is_empty() {
            writeln!(f, "  left out (broken): {}", count(self.errors.len(), "file"))?;
        }
        Ok(())
    }
}

/// Such as `12 .ogg, 3 .txt`, with the largest groups first.
fn by_extension(groups: &[Group]) -> String {
    let mut groups: Vec<_> = groups.iter().collect();
    groups.sort_by_key(|group| Reverse(group.bytes));
    let (named, rest) = groups.split_at(groups.len().min(LONGEST_LIST));
    let describe = |group: &&Group| match &*group.extension {
        "/" => count(group.count, "folder"),
        "" => format!("{} with no extension", group.count),
        extension => format!("{} .{}", group.count, Escaped(extension)),
    };
    let others: u64 = rest.iter().map(|group| group.count).sum();
    let others = (others > 0).then(|| count(others, "other"));
    named.iter().map(describe).chain(others).collect::<Vec<_>>().join(", ")
}

impl Report for Cooked {
    fn errors(&self) -> &[Problem] {
        &self.errors
    }

    fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
