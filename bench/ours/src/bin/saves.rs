//! Saves a game in which a few of many loaded chests have changed: `saves COUNT`.

use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use sutler::source::MemoryFiles;
use sutler::{Assets, Cook, Cooked, Cooker, Input, Job, Kind, LoadError, Resource};
use sutler::{Recipe, Saved, SavedState, Savegame};

const CHANGED: usize = 100;
const PASSES: usize = 101;

#[derive(Clone)]
struct Contents(Vec<u8>);

impl SavedState for Contents {
    const KIND: Kind = Kind::new("contents");

    fn encode(&self) -> Result<Vec<u8>, LoadError> {
        Ok(self.0.clone())
    }

    fn decode(bytes: &[u8]) -> Result<Self, LoadError> {
        Ok(Self(bytes.into()))
    }
}

struct Chest(Saved<Contents>);

impl Resource for Chest {
    const KIND: Kind = Kind::new("chest");

    fn load(mut input: Input<'_>) -> Result<Self, LoadError> {
        input.saved().map(Self)
    }
}

struct ChestCooker;

impl Cooker for ChestCooker {
    const KIND: Kind = Chest::KIND;
    const EXTENSIONS: &[&str] = &["chest"];

    fn cook(&self, job: &Job<'_>) -> Result<Cooked, LoadError> {
        Cooked::new().saved(&Contents(job.bytes().into()))
    }
}

/// The median time of `work`, in milliseconds.
fn median_ms(mut work: impl FnMut() -> Result<(), sutler::Error>) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..PASSES {
        let start = Instant::now();
        work()?;
        times.push(start.elapsed());
    }
    times.sort_unstable();
    Ok(times[PASSES / 2].as_secs_f64() * 1e3)
}

fn main() -> Result<()> {
    let count: usize = env::args().nth(1).context("usage: saves COUNT")?.parse()?;
    let names: Vec<_> = (0..count).map(|number| format!("chests/{number:07}.chest")).collect();
    let files: MemoryFiles = names.iter().map(|name| (name, harness::payload(name))).collect();
    // Beside the program, since the system's temporary folder may be in memory.
    let folder = tempfile::tempdir_in(env::current_exe()?.parent().context("it is in no folder")?)?;
    let (pack, path) = (folder.path().join("game.pack"), folder.path().join("saves/game.save"));
    Cook::new(files, Recipe::default()).cooker(ChestCooker).no_cache().write(&pack)?;

    let assets = Assets::open(&pack)?;
    let handles: Vec<_> = names.iter().map(|name| assets.load::<Chest>(name)).collect();
    let chests = handles.iter().map(|handle| handle.wait()).collect::<Result<Vec<_>, _>>()?;
    for chest in chests.iter().step_by(10).take(CHANGED) {
        chest.0.change(|contents| contents.0.reverse());
    }

    println!("ms {}", median_ms(|| assets.save(&path, "header"))?);
    println!("memory {}", 1e3 * median_ms(|| assets.save_to(Vec::new(), "header"))?);
    ensure!(Savegame::open(&path)?.records().len() == CHANGED, "the save has other blocks");
    let file = fs::read(&path)?;
    println!("size {}", file.len());
    harness::report_checksum([harness::digest_bytes(&file)]);
    Ok(())
}
