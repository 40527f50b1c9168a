//! `sutler load`: loads resources through the runtime, as a game would.

use std::{
    collections::{BTreeMap, HashSet, VecDeque},
    fmt, fs,
    path::PathBuf,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use serde::Serialize;
use sutler::{Assets, Entry, Error, ErrorKind, Kind, Level, Listing, Prefetch, Size, source::Pipe};

use crate::{
    Cli,
    order::arrival,
    progress,
    report::{Problem, Report, Stopped, count},
    sources::Sources,
};

/// How many loads a sweep asks for ahead of the one that it waits for.
const WINDOW: usize = 256;
/// How far ahead those may lie in a stream: near enough that one which is evicted can be read again.
const STREAM_WINDOW: u64 = Pipe::KEEP / 2;
const REDRAW: Duration = Duration::from_millis(100);

/// Load resources as a game would, and report the time and memory
#[derive(clap::Args)]
#[command(after_help = "Examples:
  sutler load game.pack --level town.level.toml --budget 64MiB
  sutler load game.pack mods/hd --only '**/*.png' --sweep
  sutler load - --sweep --budget 64MiB < game.pack")]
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
        let _held = match &self.level {
            Some(name) => self.load_level(&assets, name, &mut loaded),
            None => self.load_picked(&assets, &mut loaded)?,
        };
        loaded.seconds = began.elapsed().as_secs_f64();
        loaded.peak_bytes = assets.stats().pools[0].peak;

        if let Some(path) = &self.record {
            let names = assets.request_order().into_iter();
            let written = fs::write(path, names.map(|name| name + "\n").collect::<String>());
            let cannot = |error| Error::new("write", &path.to_string_lossy(), error).into();
            loaded.errors.extend(written.err().map(cannot));
        }
        Ok(loaded)
    }

    /// Returns what is held, since the time to drop it is no part of loading it.
    fn load_picked(&self, assets: &Assets, loaded: &mut Loaded) -> Result<Option<Level>, Error> {
        let picked = self.sources.pick(assets)?;
        if self.sweep {
            loaded.sweep(assets, &picked, self.sources.has_pipe());
            return Ok(None);
        }
        let level = assets.level_of(picked.iter().map(|listing| &listing.name));
        Ok(Some(loaded.hold(level, &picked)))
    }

    fn load_level(&self, assets: &Assets, name: &str, loaded: &mut Loaded) -> Option<Level> {
        match assets.entry(name) {
            Ok(entry) if entry.kind() != Kind::LEVEL => {
                let why = "it is not a level; pick other resources with --only";
                loaded.count(Err(Error::new("load", name, why)));
            }
            Ok(level) if self.sweep => {
                let members = loaded.members(assets, level);
                loaded.sweep(assets, &members, self.sources.has_pipe());
            }
            Ok(_) => return Some(loaded.hold(assets.level(name), &[])),
            Err(error) => loaded.count(Err(error)),
        }
        None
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
        let missing: BTreeMap<_, _> =
            level.missing().into_iter().map(|member| (member.name, member.error)).collect();
        let progress = level.progress();
        self.loaded = progress.ready_items;
        if progress.done && !missing.keys().any(|name| is_own_level(name)) {
            let is_ready_level =
                |it: &&Listing| it.kind == Kind::LEVEL && !missing.contains_key(&it.name);
            self.loaded += picked.iter().filter(is_ready_level).count();
            self.failed = missing.len();
        } else {
            // It was refused as a whole, perhaps before its members were known.
            self.failed = picked.len().max(progress.items).saturating_sub(self.loaded).max(1);
        }

        let mut errors: Vec<_> = missing.into_values().flatten().collect();
        // A member that finds no room stays queued, so only the wait can tell of it.
        let is_new = |error: &Error| errors.iter().all(|known| known.culprit() != error.culprit());
        errors.extend(result.err().filter(is_new));
        self.errors = errors.into_iter().map(explain).collect();
        level
    }

    /// Loads each resource and drops it, with a bounded number on their way. A stream is followed
    /// in the order of arrival.
    fn sweep(&mut self, assets: &Assets, picked: &[Listing], is_piped: bool) {
        let (levels, others): (Vec<_>, Vec<_>) =
            picked.iter().partition(|listing| listing.kind == Kind::LEVEL);
        let bar = progress::of_names("loading", others.len());
        // What cannot be found takes nothing to arrive, and fails when it is read.
        let place = |listing: &Listing| match is_piped {
            true => assets.entry(&listing.name).map_or(0, |entry| arrival(assets, &entry)),
            false => 0,
        };
        let mut ahead: Vec<_> = others.into_iter().map(|it| (place(it), it)).collect();
        ahead.sort_by_key(|(place, _)| *place);
        let mut ahead = ahead.into_iter().peekable();
        let mut window = VecDeque::<(u64, Prefetch)>::new();
        loop {
            while let Some((place, listing)) = ahead.next_if(|(place, _)| {
                let is_near = window
                    .front()
                    .is_none_or(|(first, _)| place.saturating_sub(*first) <= STREAM_WINDOW);
                is_near && window.len() < WINDOW
            }) {
                window.push_back((place, assets.prefetch_listed(listing)));
            }
            let Some((_, next)) = window.pop_front() else { break };
            self.count(next.wait());
            bar.inc(1);
        }
        // To load a level is to hold all its members, so a sweep only sees that they exist.
        let swept = |name: &&str| picked.binary_search_by(|it| it.name.as_str().cmp(name)).is_ok();
        for level in levels {
            self.count(assets.entry(&level.name).and_then(|level| {
                let mut unseen = level.needs().filter(|name| !swept(name));
                unseen.try_for_each(|name| assets.entry(name).map(drop))
            }));
        }
    }

    /// All that holding `level` would load. What cannot be found counts as failed.
    fn members(&mut self, assets: &Assets, level: Entry) -> Vec<Listing> {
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
        members
    }

    fn count(&mut self, result: Result<(), Error>) {
        *if result.is_ok() { &mut self.loaded } else { &mut self.failed } += 1;
        self.errors.extend(result.err().map(Problem::from));
    }
}

/// Whether `name` is what the runtime calls a level that was made in code.
fn is_own_level(name: &str) -> bool {
    name.starts_with(Level::MADE_IN_CODE)
}

/// Words an error of holding in the terms of the command line.
fn explain(error: Error) -> Problem {
    let mut message = error.to_string();
    if error.kind() == ErrorKind::Budget {
        message += "\n  raise --budget, or use --sweep to drop each resource once it is ready";
    }
    if is_own_level(error.name()) {
        message = message.replacen(&format!("\"{}\"", error.name()), "everything at once", 1);
    }
    Problem { message, ..error.into() }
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
