//! A game whose pictures are named by letters, and a clock that moves only when a test says so.

use std::{fs, rc::Rc, time::Duration};

use sutler::{
    Animation, Assets, Late, Player, Ref, Texture,
    source::{FileRanges, Pack, SimulatedDisk},
};
use tempfile::TempDir;

const SIDE: u32 = 64;
/// The bytes of a picture.
pub(crate) const SIZE: u64 = (SIDE * SIDE * 4) as u64;
/// What a budget has for the animations' tables.
pub(crate) const TABLES: u64 = SIZE / 2;
pub(crate) const FRAME: Duration = Duration::from_millis(100);

/// Noise that neither compresses nor trims, and whose first byte is `letter`.
pub(crate) fn picture(letter: char, side: u32) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(letter.into());
    let mut pixels: Vec<_> = (0..side * side * 4).map(|_| random.u8(1..)).collect();
    pixels[0] = letter as u8;
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, side, side);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header().unwrap().write_image_data(&pixels).unwrap();
    file
}

/// A `*.anim.toml` at ten frames a second. Each letter is a frame of that picture, and a dot is an empty one.
pub(crate) fn film(letters: &str, more: &str) -> String {
    let frame = |letter| match letter {
        '.' => "{},".into(),
        _ => format!("{{ images = ['{letter}.png'] }},"),
    };
    format!("frames = [{}]\n{more}", letters.chars().map(frame).collect::<String>())
}

#[derive(Clone)]
pub(crate) struct Game(Rc<TempDir>);

impl Game {
    /// The pictures `a.png` to `t.png`, and these animations as `0.anim.toml`, `1.anim.toml` and so on.
    pub(crate) fn new(animations: &[String]) -> Self {
        let game = Self(Rc::new(TempDir::new().unwrap()));
        fs::create_dir(game.0.path().join("assets")).unwrap();
        for letter in 'a'..='t' {
            if animations.iter().any(|text| text.contains(&format!("'{letter}.png'"))) {
                game.write(&format!("{letter}.png"), picture(letter, SIDE));
            }
        }
        animations.iter().zip(0..).for_each(|(text, at)| game.write(&name(at), text));
        game
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join("assets").join(name), bytes).unwrap();
    }

    pub(crate) fn folder(&self) -> Stage {
        let builder = Assets::builder().mount(self.0.path().join("assets"));
        self.stage(builder, SimulatedDisk::new(Duration::ZERO, 1))
    }

    /// Its pack, on a disk that takes this long to read a picture.
    pub(crate) fn on_disk(&self, each: Duration) -> Stage {
        let path = self.0.path().join("game.pack");
        if !path.exists() {
            sutler::cook(self.0.path().join("assets")).unwrap().no_cache().write(&path).unwrap();
        }
        let disk = SimulatedDisk::new(Duration::ZERO, (SIZE as f64 / each.as_secs_f64()) as u64);
        let pack = Pack::lazy(disk.holding(FileRanges::open(path).unwrap()));
        self.stage(Assets::builder().mount_source(pack), disk)
    }

    pub(crate) fn pack(&self) -> Stage {
        self.on_disk(FRAME / 20)
    }

    pub(crate) fn both(&self) -> [Stage; 2] {
        [self.pack(), self.folder()]
    }

    /// With no workers, and no cache to hide what was released.
    fn stage(&self, builder: sutler::Builder, disk: SimulatedDisk) -> Stage {
        let assets = builder.clock(disk.clone()).threads(0).idle_cache(0).build().unwrap();
        assets.list("**").unwrap();
        Stage { assets, opening: disk.stats().bytes, disk, game: self.clone() }
    }
}

pub(crate) fn name(animation: usize) -> String {
    format!("{animation}.anim.toml")
}

pub(crate) struct Stage {
    pub(crate) assets: Assets,
    pub(crate) disk: SimulatedDisk,
    game: Game,
    /// What opening the pack has read.
    opening: u64,
}

impl Stage {
    pub(crate) fn animation(&self, number: usize) -> Ref<Animation> {
        self.assets.load(name(number)).wait().unwrap()
    }

    pub(crate) fn player(&self, animation: usize, late: Late) -> Player {
        let mut player = Player::new(self.animation(animation));
        player.set_late(late);
        player
    }

    pub(crate) fn set_budget(&self, pictures: u64) {
        self.assets.set_budget(pictures * SIZE + TABLES);
    }

    /// Saves a file, and has the assets reload it.
    pub(crate) fn edit(&self, name: &str, bytes: impl AsRef<[u8]>) {
        self.game.write(name, bytes);
        self.assets.reload([name]);
        self.assets.finish_reloads();
    }

    pub(crate) fn pass(&self, time: Duration) {
        for _ in 0..time.as_millis() {
            self.assets.update_for(Duration::MAX);
            self.disk.advance(Duration::from_millis(1));
        }
        self.assets.update_for(Duration::MAX);
    }

    /// The letter on screen, as a capital if it stands in for a late frame. A `.` is an empty frame,
    /// and a `-` is none.
    pub(crate) fn draw(&self, player: &mut Player) -> char {
        let (width, height) = (player.animation().width(), player.animation().height());
        let Some(shown) = player.draw().unwrap() else { return '-' };
        let view = self.assets.view();
        assert_eq!(shown.images(&view).count(), shown.frame.images.len());
        let mut canvas = vec![7; (width * height * 4) as usize];
        shown.compose(&view, &mut canvas).unwrap();
        match char::from(canvas[0]) {
            '\0' => '.',
            letter if shown.is_stale => letter.to_ascii_uppercase(),
            letter => letter,
        }
    }

    /// Draws and lets a [`FRAME`] pass, `count` times.
    pub(crate) fn play(&self, player: &mut Player, count: usize) -> String {
        let step = |_| {
            let letter = self.draw(player);
            self.pass(FRAME);
            player.advance(FRAME);
            letter
        };
        (0..count).map(step).collect()
    }

    /// The letters of the pictures that are in memory.
    pub(crate) fn resident(&self) -> String {
        let is_ready = |it: &char| self.assets.lazy::<Texture>(format!("{it}.png")).is_ready();
        ('a'..='t').filter(is_ready).collect()
    }

    /// How many pictures the budget counts.
    pub(crate) fn counted(&self) -> u64 {
        self.assets.pool("main").used() / SIZE
    }

    /// How many pictures the disk has read.
    pub(crate) fn reads(&self) -> u64 {
        (self.disk.stats().bytes - self.opening) / SIZE
    }
}
