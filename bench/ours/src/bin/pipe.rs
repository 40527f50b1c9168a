//! A whole pack through a real pipe, and the two things that this is measured against.

use std::io::{self, Read};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fs, time::Instant};

use anyhow::{Context, Result, ensure};
use harness::{Task, report_time};
use sutler::{Assets, Kind, Prefetch, source::Pipe};

fn main() -> Result<()> {
    let task = Task::from_args()?;
    match task.job.as_str() {
        "pipe" => pipe(&task),
        "file-and-drain" => file_and_drain(&task),
        _ => Err(task.unknown_job()),
    }
}

/// The pack as `cat` writes it, with a count of what has been read.
struct Cat {
    child: Child,
    out: ChildStdout,
    count: Arc<AtomicU64>,
}

impl Cat {
    fn start(task: &Task) -> Result<Self> {
        let mut child = Command::new("cat").arg(&task.path).stdout(Stdio::piped()).spawn()?;
        let out = child.stdout.take().context("cat has no output")?;
        Ok(Self { child, out, count: Arc::default() })
    }
}

impl Read for Cat {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        self.out.read(into).inspect(|count| _ = self.count.fetch_add(*count as u64, Relaxed))
    }
}

impl Drop for Cat {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Asks for everything by its kind, in the order of the names, and waits for each in turn. Calls
/// `on_first` as soon as it sees that the first is ready.
fn load(assets: &Assets, on_first: impl FnOnce()) -> Result<Vec<Prefetch>> {
    let (mut all, mut on_first) = (Vec::<Prefetch>::new(), Some(on_first));
    for listing in assets.list("**")?.iter().filter(|listing| listing.kind != Kind::LEVEL) {
        all.push(assets.prefetch_listed(listing));
        on_first.take_if(|_| all[0].is_ready()).into_iter().for_each(|call| call());
    }
    for prefetch in &all {
        prefetch.wait()?;
        on_first.take().into_iter().for_each(|call| call());
    }
    Ok(all)
}

fn pipe(task: &Task) -> Result<()> {
    let mut first = 0;
    let _held = report_time(|| {
        let cat = Cat::start(task)?;
        let count = cat.count.clone();
        let assets = Assets::builder().mount_source(Pipe::new("the pipe", cat)?).build()?;
        Ok((load(&assets, || first = count.load(Relaxed))?, assets))
    })?;
    println!("arrived {}", first as f64 * 100.0 / fs::metadata(&task.path)?.len() as f64);
    Ok(())
}

fn file_and_drain(task: &Task) -> Result<()> {
    let _held = report_time(|| {
        let (began, mut cat, mut buffer) = (Instant::now(), Cat::start(task)?, vec![0; 256 << 10]);
        while cat.read(&mut buffer)? > 0 {}
        ensure!(cat.count.load(Relaxed) == fs::metadata(&task.path)?.len(), "cat ended early");
        println!("drain {}", began.elapsed().as_secs_f64() * 1e3);
        let assets = Assets::open(&task.path)?;
        Ok((load(&assets, || {})?, assets))
    })?;
    Ok(())
}
