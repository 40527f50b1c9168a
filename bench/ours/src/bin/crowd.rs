//! Steps 10,000 players on 100 resident animations, while another thread holds the manager's lock.
//!
//! No code of a game's runs under that lock, except its allocator. So the other thread asks for the
//! manager's statistics, and this program's allocator stops it there.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use sutler::{Assets, Player, Preloads, source::MemoryFiles};

const ANIMATIONS: usize = 100;
const FRAMES: usize = 8;
const PLAYERS: usize = 10_000;
const TICKS: usize = 600;
const TICK: Duration = Duration::from_nanos(16_666_667);
/// The lock is given up after this long, which is many times what all the steps take.
const PATIENCE: Duration = Duration::from_secs(10);

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    static STOPS: Cell<bool> = const { Cell::new(false) };
}

/// Whether a thread is stopped in the allocator. It goes on once this is cleared.
static IS_STOPPED: AtomicBool = AtomicBool::new(false);

struct Watchful;

#[global_allocator]
static ALLOCATOR: Watchful = Watchful;

// SAFETY: every call goes unchanged to an allocator that keeps the contract.
unsafe impl GlobalAlloc for Watchful {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        if STOPS.take() {
            let began = Instant::now();
            IS_STOPPED.store(true, SeqCst);
            while IS_STOPPED.load(SeqCst) && began.elapsed() < PATIENCE {
                thread::sleep(Duration::from_millis(10));
            }
            IS_STOPPED.store(false, SeqCst);
        }
        // SAFETY: the caller's promises are those that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `alloc` took this pointer from `System`, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}

fn main() -> Result<()> {
    let assets = Assets::builder().mount_files(files()?).build()?;
    let mut preloads = Preloads::default();
    preloads.load_all(&assets, "*.anim.toml")?;
    let mut random = fastrand::Rng::with_seed(1);
    let start = |number| {
        let name = format!("{}.anim.toml", number % ANIMATIONS);
        let mut player = Player::new(assets.load(name).wait()?);
        player.seek(Duration::from_millis(random.u64(..10_000)));
        player.draw()?;
        Ok(player)
    };
    let mut players = (0..PLAYERS).map(start).collect::<Result<Vec<_>>>()?;
    drop(assets.view());

    thread::scope(|scope| {
        scope.spawn(|| {
            STOPS.set(true);
            assets.stats()
        });
        while !IS_STOPPED.load(SeqCst) {
            thread::yield_now();
        }
        let witness = scope.spawn(|| assets.unload_unused());

        let (began, before) = (Instant::now(), ALLOCATIONS.get());
        (0..TICKS).try_for_each(|_| tick(&assets, &mut players))?;
        let (time, allocations) = (began.elapsed(), ALLOCATIONS.get() - before);
        let got_the_lock = witness.is_finished();
        let waited = !IS_STOPPED.swap(false, SeqCst);
        ensure!(waited || !got_the_lock, "the thread that was stopped did not hold the lock");
        println!("step {}", time.as_secs_f64() * 1e9 / (TICKS * PLAYERS) as f64);
        println!("allocations {allocations}\nwaits {}", u8::from(waited));
        Ok(())
    })
}

/// Advances and draws each player, and reaches its pixels.
fn tick(assets: &Assets, players: &mut [Player]) -> Result<()> {
    let view = assets.view();
    for player in players {
        player.advance(TICK);
        let shown = player.draw()?.filter(|shown| !shown.is_stale).context("a frame is late")?;
        black_box(shown.images(&view).next().context("an image is missing")?);
    }
    Ok(())
}

/// Loops at twelve frames a second. Each frame is a sheet of its own, which is the most work.
fn files() -> Result<MemoryFiles> {
    let mut files = Vec::new();
    for animation in 0..ANIMATIONS {
        let mut text = "fps = 12\n".to_owned();
        for frame in 0..FRAMES {
            let (name, mut file) = (format!("{animation}-{frame}.png"), Vec::new());
            let mut encoder = png::Encoder::new(&mut file, 32, 32);
            encoder.set_color(png::ColorType::Rgb);
            let pixels = [animation as u8, frame as u8, 0].repeat(32 * 32);
            encoder.write_header()?.write_image_data(&pixels)?;
            text += &format!("[[frames]]\nimages = [{name:?}]\n");
            files.push((name, file));
        }
        files.push((format!("{animation}.anim.toml"), text.into()));
    }
    Ok(files.into_iter().collect())
}
