//! A game of a few files, and pictures that are written as text.

use std::fs;

use sutler_cook::{Cook, Cooking, Recipe};
use sutler_runtime::{Config, Error, ErrorKind, Manager, Ref, Source};
use sutler_sources::{Folder, Pack};
use sutler_sprite::{Animation, AnimationCooker, ImageCooker};
use sutler_texture::Texture;
use tempfile::TempDir;

/// The pixels of a picture such as `"ab. .c."`, whose rows stand between spaces. A dot is
/// transparent, and any other character is an opaque colour of its own.
pub(crate) fn pixels(art: &str) -> Vec<u8> {
    let pixel = |cell| if cell == b'.' { [0; 4] } else { [cell, 0, 0, 255] };
    art.bytes().filter(|cell| *cell != b' ').flat_map(pixel).collect()
}

pub(crate) fn size(art: &str) -> [u32; 2] {
    [art.find(' ').unwrap_or(art.len()) as u32, art.split(' ').count() as u32]
}

pub(crate) fn art(width: u32, pixels: &[u8]) -> String {
    let cell = |pixel: &[u8]| if pixel[3] == 0 { '.' } else { char::from(pixel[0]) };
    let row = |row: &[u8]| row.chunks(4).map(cell).collect::<String>();
    pixels.chunks(4 * width as usize).map(row).collect::<Vec<_>>().join(" ")
}

pub(crate) fn encode([width, height]: [u32; 2], pixels: &[u8]) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fastest);
    encoder.write_header().unwrap().write_image_data(pixels).unwrap();
    file
}

pub(crate) struct Game(TempDir);

/// An animation with its frames composed.
pub(crate) struct Played {
    pub(crate) animation: Ref<Animation>,
    pub(crate) frames: Vec<Vec<u8>>,
}

impl Played {
    pub(crate) fn of(assets: &Manager, name: &str) -> Self {
        let animation = assets.load::<Animation>(name).wait().unwrap();
        let mut canvas = vec![7; (animation.width() * animation.height() * 4) as usize];
        let frames = animation.frames().iter().map(|frame| {
            let sheet = |at: usize| Some(animation.sheets()[at].texture.load().wait().unwrap());
            animation.compose(frame, sheet, &mut canvas).unwrap();
            canvas.clone()
        });
        Self { frames: frames.collect(), animation }
    }

    pub(crate) fn art(&self) -> Vec<String> {
        self.frames.iter().map(|frame| art(self.animation.width(), frame)).collect()
    }

    pub(crate) fn millis(&self) -> Vec<u128> {
        self.animation.frames().iter().map(|frame| frame.duration.as_millis()).collect()
    }

    pub(crate) fn sheets(&self) -> Vec<&str> {
        self.animation.sheets().iter().map(|sheet| sheet.texture.name()).collect()
    }
}

impl Game {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn file(self, name: &str, bytes: impl AsRef<[u8]>) -> Self {
        let path = self.0.path().join("assets").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
        self
    }

    pub(crate) fn png(self, name: &str, art: &str) -> Self {
        self.file(name, encode(size(art), &pixels(art)))
    }

    pub(crate) fn rule(self, glob: &str, settings: &str) -> Self {
        self.file("sutler.toml", format!("[[rule]]\nmatch = \"{glob}\"\n{settings}"))
    }

    pub(crate) fn folder(&self, budget: Option<u64>) -> Manager {
        manager(Cooking::new(self.files(), recipe()).unwrap(), budget)
    }

    pub(crate) fn pack(&self) -> Result<Manager, Error> {
        let path = self.0.path().join("game.pack");
        let cook = Cook::new(self.files(), recipe()).no_cache().write(&path);
        cook.map_err(|mut failure| failure.errors.remove(0))?;
        Ok(manager(Pack::open(path)?, None))
    }

    /// The animation, which the folder and the pack must agree on. As a texture, it is its first frame.
    pub(crate) fn play(&self, name: &str) -> Played {
        let [loose, packed] = [self.folder(None), self.pack().unwrap()].map(|assets| {
            let (played, still) = (Played::of(&assets, name), assets.load::<Texture>(name));
            let still = still.wait().unwrap();
            assert!(
                art(still.width(), still.pixels())
                    == art(played.animation.width(), &played.frames[0])
            );
            played
        });
        assert!(
            loose.frames == packed.frames && loose.animation.frames() == packed.animation.frames()
        );
        packed
    }

    /// Asserts that a folder under a small budget and a cook both refuse the file, for this reason.
    #[track_caller]
    pub(crate) fn refuses(&self, name: &str, why: &str) {
        let on_demand = self.folder(Some(4 << 20)).load::<Animation>(name).wait().unwrap_err();
        for error in [on_demand, self.pack().unwrap_err()] {
            assert_eq!((error.name(), error.kind()), (name, ErrorKind::Invalid), "{error}");
            assert!(error.to_string().contains(why), "{error}");
        }
    }

    /// Cuts the file short at every length and changes bytes of it. None of that may panic.
    pub(crate) fn survives_damage(self, name: &str, file: &[u8]) {
        let (mut game, mut random) = (self, fastrand::Rng::with_seed(1));
        let changed = (0..300).map(|_| {
            let mut file = file.to_vec();
            let at = random.usize(..file.len());
            file[at] = [0, 1, 0xFF, random.u8(..)][random.usize(..4)];
            file
        });
        for damaged in (0..file.len()).map(|len| file[..len].to_vec()).chain(changed) {
            game = game.file(name, damaged);
            if let Err(error) = game.folder(None).load::<Animation>(name).wait() {
                assert_eq!(error.kind(), ErrorKind::Invalid, "{error}");
            }
        }
    }

    fn files(&self) -> Folder {
        Folder::open(self.0.path().join("assets")).unwrap()
    }
}

fn recipe() -> Recipe {
    let mut recipe = Recipe::default();
    recipe.cookers = recipe.cookers.with(ImageCooker).with(AnimationCooker);
    recipe
}

fn manager(source: impl Source, budget: Option<u64>) -> Manager {
    let mut config = Config::default();
    (config.budget, config.threads) = (budget, 0);
    config.sources.push(Box::new(source));
    Manager::new(config).unwrap()
}
