//! `sutler load`: loads resources through the runtime, as a game would.

use std::{
    collections::{HashSet, VecDeque},
    fmt, fs,
    path::PathBuf,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use serde::Serialize;
use sutler::{Assets, Error, Kind, Level, Listing, Prefetch, Size};

use crate::{
    Cli, progress,
    report::{Problem, Report, Stopped, count},
    sources::Sources,
};

/// How many loads a sweep asks for ahead of the one that it waits for.
const WINDOW: usize = 256;
const REDRAW: Duration = Duration::from_millis(100);

/// Load resources as a game would, and report the time and memory
#[derive(clap::Args)]
#[command(after_help = "Examples:
  sutler load game.pack --level town.level.toml --budget 64MiB
  sutler load game.pack mods/hd --only '**/*.png' --sweep")]
pub(crate) struct Load {
    #[command(flatten)]
    sources: Sources,
    /// Only the level in this *.level.toml
    #[arg(long, value_name = "NAME", conflicts_with = "only")]
    level: Option<String>,
    /// Take a folder's files as bytes, with no cooker
    #[arg(long)]
    raw: bool,
    /// Never use more memory than this, such as 64MiB
    #[arg(long, value_name = "SIZE")]
    budget: Option<Size>,
    /// Drop each resource once it is ready, instead of holding them all
    #[arg(long)]
    sweep: bool,
    /// How many workers to start [default: one for each core]
    #[arg(long, value_name = "N")]
    threads: Option<usize>,
    /// Write the names in the order they were asked for, for `cook --order`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
}

impl Load {
    pub(crate) fn run(self, cli: &Cli) -> Result<impl Report, Stopped> {
        let began = Instant::now();
        let mut builder = cli.builder(self.raw);
        if let Some(Size(bytes)) = self.budget {
            builder = builder.budget(bytes);
        }
        if let Some(threads) = self.threads {
            builder = builder.threads(threads);
        }
        let assets = cli.open(builder, &self.sources.paths)?;
        let mut loaded = Loaded::default();
        // Dropping a level takes time, which is no part of loading it.
        let _held;
        match (&self.level, self.sweep) {
            (Some(name), true) => {
                let members = loaded.members(&assets, name)?;
                loaded.sweep(&assets, members);
            }
            (None, true) => loaded.sweep(&assets, self.sources.pick(&assets)?),
            (Some(name), false) => _held = loaded.hold(assets.level(name), &[]),
            (None, false) => {
                let picked = self.sources.pick(&assets)?;
                let level = assets.level_of(picked.iter().map(|listing| &listing.name));
                _held = loaded.hold(level, &picked);
            }
        }
        loaded.seconds = began.elapsed().as_secs_f64();
        loaded.peak_bytes = assets.stats().pools[0].peak;

        if let Some(path) = self.record {
            let names = assets.request_order().into_iter().filter(|name| !is_own_level(name));
            let written = fs::write(&path, names.map(|name| name + "\n").collect::<String>());
            let cannot = |error| Error::new("write", &path.to_string_lossy(), error).into();
            loaded.errors.extend(written.err().map(cannot));
        }
        Ok(loaded)
    }
}

#[derive(Default, Serialize)]
struct Loaded {
    loaded: usize,
    failed: usize,
    peak_bytes: u64,
    seconds: f64,
    errors: Vec<Problem>,
}

impl Loaded {
    /// Loads all of `level` at once. The levels among `picked` count as names like any other.
    fn hold(&mut self, level: Level, picked: &[Listing]) -> Level {
        let result = wait_with_bar(&level);
        let mut missing = level.missing();
        missing.sort_by(|a, b| a.name.cmp(&b.name));
        missing.dedup_by(|a, b| a.name == b.name);
        let mut absent: HashSet<_> = missing.iter().map(|member| &member.name).collect();
        absent.retain(|name| !is_own_level(name));
        let levels =
            picked.iter().filter(|it| it.kind == Kind::LEVEL && !absent.contains(&it.name));
        self.loaded = level.progress().ready_items + levels.count();
        self.failed = absent.len();

        let mut errors: Vec<_> = missing.into_iter().filter_map(|member| member.error).collect();
        // A member that finds no room stays queued, so only the wait can tell of it.
        let is_new = |error: &Error| errors.iter().all(|known| known.culprit() != error.culprit());
        errors.extend(result.err().filter(is_new));
        self.errors = errors.into_iter().map(Problem::from).collect();
        level
    }

    /// Loads each resource and drops it, with a bounded number on their way.
    fn sweep(&mut self, assets: &Assets, picked: Vec<Listing>) {
        let bar = progress::of_names("loading", picked.len());
        // To load a level is to hold all its members, so a sweep only reads its entry.
        let (levels, others): (Vec<_>, _) =
            picked.into_iter().partition(|it| it.kind == Kind::LEVEL);
        let mut ahead = others.iter().map(|listing| assets.prefetch_listed(listing));
        let mut window: VecDeque<Prefetch> = ahead.by_ref().take(WINDOW).collect();
        while let Some(next) = window.pop_front() {
            self.count(next.wait());
            drop(next);
            window.extend(ahead.next());
            bar.inc(1);
        }
        levels.iter().for_each(|level| self.count(assets.entry(&level.name).map(drop)));
    }

    /// All that holding the level called `name` would load. What cannot be found counts as failed.
    fn members(&mut self, assets: &Assets, name: &str) -> Result<Vec<Listing>, Error> {
        let level = assets.entry(name)?;
        if level.kind() != Kind::LEVEL {
            let why = format!("its kind is \"{}\", not \"{}\"", level.kind(), Kind::LEVEL);
            return Err(Error::new("load", name, why));
        }
        let (mut members, mut seen, mut open) = (Vec::new(), HashSet::new(), vec![level]);
        while let Some(entry) = open.pop() {
            for need in entry.needs().filter(|need| seen.insert(need.to_string())) {
                match assets.entry(need) {
                    Ok(need) => {
                        members.push(Listing::new(need.name(), need.kind()));
                        open.push(need);
                    }
                    Err(error) => self.count(Err(error)),
                }
            }
        }
        members.retain(|member| member.kind != Kind::LEVEL);
        Ok(members)
    }

    fn count(&mut self, result: Result<(), Error>) {
        *if result.is_ok() { &mut self.loaded } else { &mut self.failed } += 1;
        self.errors.extend(result.err().map(Problem::from));
    }
}

/// Whether `name` is what the runtime calls a level that was made in code.
fn is_own_level(name: &str) -> bool {
    name.starts_with("#level-")
}

fn wait_with_bar(level: &Level) -> Result<(), Error> {
    let bar = progress::of_bytes("loading", 0);
    if bar.is_hidden() {
        return level.wait();
    }
    thread::scope(|scope| {
        let (_waiting, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(REDRAW) == Err(RecvTimeoutError::Timeout) {
                let progress = level.progress();
                bar.set_length(progress.bytes);
                bar.set_position(progress.ready_bytes);
            }
        });
        level.wait()
    })
}

impl fmt::Display for Loaded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (loaded, peak) = (count(self.loaded, "resource"), Size(self.peak_bytes));
        write!(f, "loaded {loaded} in {:.3} s, with a peak of {peak}", self.seconds)?;
        if self.failed > 0 {
            write!(f, "; {} failed", self.failed)?;
        }
        writeln!(f)
    }
}

impl Report for Loaded {
    fn errors(&self) -> &[Problem] {
        &self.errors
    }
}
