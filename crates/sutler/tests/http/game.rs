//! Packs of noise, in a folder for a host to serve.

use std::{fs, path::PathBuf};

use sutler::{
    Assets, Bytes, Cook, Error,
    source::{Http, MemoryFiles},
};
use tempfile::TempDir;

pub(crate) const FILES: u64 = 200;
pub(crate) const FILE_LEN: usize = 4000;

pub(crate) struct Game {
    root: TempDir,
    pub(crate) files: Vec<(String, Vec<u8>)>,
}

pub(crate) fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

impl Game {
    /// With `game.pack` written. Games of any `seed` have packs of one length.
    pub(crate) fn new(seed: u64) -> Self {
        let file = |number| (format!("{number:03}.bin"), noise(seed * FILES + number, FILE_LEN));
        let game = Self { root: TempDir::new().unwrap(), files: (0..FILES).map(file).collect() };
        game.write(|cook| cook);
        game
    }

    pub(crate) fn write(&self, settings: impl FnOnce(Cook) -> Cook) {
        let files: MemoryFiles = self.files.iter().cloned().collect();
        let cook = Cook::new(files, sutler::recipe()).no_cache();
        settings(cook).write(self.path("game.pack")).unwrap();
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub(crate) fn pack(&self) -> Vec<u8> {
        fs::read(self.path("game.pack")).unwrap()
    }

    /// Loads every file as one level, and panics if any has wrong bytes.
    pub(crate) fn load(&self, assets: &Assets) -> Result<(), Error> {
        let level = assets.level_of(self.files.iter().map(|(name, _)| name));
        let waited = level.wait();
        for (name, bytes) in &self.files {
            let loaded = assets.load::<Bytes>(name).wait();
            assert!(loaded.map_or(waited.is_err(), |loaded| loaded[..] == bytes[..]), "{name}");
        }
        waited
    }

    pub(crate) fn load_from(&self, http: &Http, url: &str) -> Result<(), Error> {
        self.load(&open(http, url)?)
    }
}

pub(crate) fn open(http: &Http, url: &str) -> Result<Assets, Error> {
    Assets::builder().mount_source(http.pack(url)?).build()
}

pub(crate) fn http() -> Http {
    Http::new().no_cache()
}
