//! Saves a picture again and again, and times how soon a game has each.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::{Task, report_checksum};

/// How many of a task's names, at the end, are not loaded but saved over the first in turn.
const VERSIONS: usize = 8;
/// A game has each version once, and then goes on until it has had this many or run out of time.
const MOST_SAVES: usize = 200;
const TIME: Duration = Duration::from_secs(3);
const FRAME: Duration = Duration::from_millis(1);
const TIMEOUT: Duration = Duration::from_secs(10);

/// An artist at work on the first of a task's names.
pub struct Artist {
    path: PathBuf,
    versions: Vec<Vec<u8>>,
}

impl Artist {
    /// Starts the file over, and gives the names that the game holds.
    pub fn new(task: &Task) -> Result<(Self, &[String])> {
        let (held, versions) =
            task.names.split_last_chunk::<VERSIONS>().context("too few names")?;
        let versions = versions.iter().map(|name| fs::read(task.path.join(name)));
        let artist =
            Self { path: task.path.join(&held[0]), versions: versions.collect::<Result<_, _>>()? };
        artist.save(VERSIONS - 1)?;
        Ok((artist, held))
    }

    /// Saves a version that differs from the one before it, and says when the file was closed.
    pub fn save(&self, number: usize) -> Result<Instant> {
        let mut file = File::create(&self.path)?;
        file.write_all(&self.versions[number % VERSIONS])?;
        Ok(Instant::now())
    }

    /// Prints the median `ms` from the close of a save until `frame`, which runs every millisecond and
    /// gives the digest of the picture, has it.
    pub fn report_delay(&self, mut frame: impl FnMut() -> u64) -> Result<()> {
        let (mut delays, mut digests, began) = (Vec::new(), vec![frame()], Instant::now());
        let ((order, orders), (closed, closes)) = (mpsc::channel(), mpsc::channel());
        thread::scope(|scope| {
            // On a thread of its own, a save falls anywhere between two frames.
            scope.spawn(move || {
                for number in orders {
                    thread::sleep(Duration::from_micros(5000 + number as u64 * 377 % 1000));
                    let _ = closed.send(self.save(number));
                }
            });
            let order = order;
            for number in (0..MOST_SAVES).take_while(|at| *at < VERSIONS || began.elapsed() < TIME)
            {
                order.send(number)?;
                let (old, ordered) = (digests[number], Instant::now());
                digests.push(loop {
                    thread::sleep(FRAME);
                    match frame() {
                        new if new != old => break new,
                        _ => ensure!(ordered.elapsed() < TIMEOUT, "a save was never seen"),
                    }
                });
                let seen = Instant::now();
                delays.push(seen - closes.recv()??);
            }
            Ok(())
        })?;
        delays.sort();
        println!("ms {}", delays[delays.len() / 2].as_secs_f64() * 1e3);
        report_checksum(digests.into_iter().take(VERSIONS));
        Ok(())
    }
}
