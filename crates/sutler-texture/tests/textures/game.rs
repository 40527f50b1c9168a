//! A game of one file, and the ways to load it.

use std::fs;

use sutler_cook::{Cook, Cooking, Recipe};
use sutler_runtime::{Config, Error, ErrorKind, Manager, Source};
use sutler_sources::{Folder, Pack};
use sutler_texture::{Texture, TextureCooker};
use tempfile::TempDir;

pub(crate) struct Game(TempDir);

impl Game {
    pub(crate) fn new(name: &str, file: &[u8]) -> Self {
        let root = TempDir::new().unwrap();
        fs::create_dir(root.path().join("assets")).unwrap();
        fs::write(root.path().join("assets").join(name), file).unwrap();
        Self(root)
    }

    pub(crate) fn rule(self, setting: &str) -> Self {
        let rule = format!("[[rule]]\nmatch = \"**\"\n{setting}");
        fs::write(self.0.path().join("assets/sutler.toml"), rule).unwrap();
        self
    }

    pub(crate) fn folder(&self, budget: Option<u64>) -> Manager {
        manager(Cooking::new(self.files(), recipe()).unwrap(), budget)
    }

    pub(crate) fn pack(&self, budget: Option<u64>) -> Result<Manager, Error> {
        let path = self.0.path().join("game.pack");
        let cook = Cook::new(self.files(), recipe()).no_cache().write(&path);
        cook.map_err(|mut failure| failure.errors.remove(0))?;
        Ok(manager(Pack::open(path)?, budget))
    }

    /// Why the file is refused, which a folder and a cook must agree on.
    pub(crate) fn refusal(&self, name: &str) -> String {
        let on_demand = self.folder(Some(4 << 20)).load::<Texture>(name).wait().unwrap_err();
        let [on_demand, cooked] = [on_demand, self.pack(None).unwrap_err()].map(|error| {
            assert_eq!((error.name(), error.kind()), (name, ErrorKind::Invalid), "{error}");
            error.to_string().split_once(": ").unwrap().1.to_owned()
        });
        assert_eq!(on_demand, cooked);
        cooked
    }

    fn files(&self) -> Folder {
        Folder::open(self.0.path().join("assets")).unwrap()
    }
}

fn recipe() -> Recipe {
    let mut recipe = Recipe::default();
    recipe.cookers = recipe.cookers.with(TextureCooker);
    recipe
}

fn manager(source: impl Source, budget: Option<u64>) -> Manager {
    let mut config = Config::default();
    (config.budget, config.threads) = (budget, 0);
    config.sources.push(Box::new(source));
    Manager::new(config).unwrap()
}

/// The width and the pixels, which a folder, a pack and a raw pack must agree on.
pub(crate) fn pixels(name: &str, file: &[u8]) -> (u32, Vec<u8>) {
    let (game, raw) = (Game::new(name, file), Game::new(name, file).rule("raw = true"));
    let sources = [game.folder(None), game.pack(None).unwrap(), raw.pack(None).unwrap()];
    let [first, others @ ..] = sources.map(|assets| {
        let texture = assets.load::<Texture>(name).wait().unwrap();
        (texture.width(), texture.pixels().to_vec())
    });
    assert!(others.iter().all(|other| *other == first));
    first
}

pub(crate) fn refusal(name: &str, file: &[u8]) -> String {
    Game::new(name, file).refusal(name)
}

/// The pixels from a folder, or `None` if the file is refused as invalid.
pub(crate) fn try_pixels(file: &[u8]) -> Option<Vec<u8>> {
    let game = Game::new("a.png", file);
    let texture = game.folder(None).load::<Texture>("a.png").wait();
    let texture = texture.map_err(|error| assert_eq!(error.kind(), ErrorKind::Invalid, "{error}"));
    Some(texture.ok()?.pixels().to_vec())
}
