//! A temporary folder of assets, with a cache and a pack beside it.

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
};

use sutler::{
    Assets, Cook, CookReport, Entry, Error, ErrorKind, Recipe,
    source::{Files, Folder, Pack},
};
use tempfile::TempDir;

use crate::note::{Notes, Seen};

pub(crate) struct Project(TempDir);

pub(crate) fn recipe() -> Recipe {
    let mut recipe = Recipe::default();
    recipe.cookers = recipe.cookers.with(Notes::<1>);
    recipe
}

pub(crate) fn open(path: &Path) -> Assets {
    Assets::builder().recipe(recipe()).mount(path).threads(2).build().unwrap()
}

/// What loading `name` gives, as [`Seen::show`] writes it.
pub(crate) fn show(assets: &Assets, name: &str) -> Result<String, ErrorKind> {
    assets.load::<Seen>(name).wait().map(|seen| seen.show()).map_err(|error| error.kind())
}

pub(crate) fn error_of(assets: &Assets, name: &str) -> Error {
    assets.load::<Seen>(name).wait().expect_err(name)
}

pub(crate) fn names(assets: &Assets, pattern: &str) -> Vec<String> {
    assets.list(pattern).unwrap().into_iter().map(|listing| listing.name).collect()
}

/// Bytes that do not compress.
pub(crate) fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

#[track_caller]
pub(crate) fn assert_says(message: impl ToString, phrases: &[&str]) {
    let message = message.to_string();
    phrases.iter().for_each(|phrase| assert!(message.contains(phrase), "{phrase:?} in {message}"));
}

impl Project {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        fs::create_dir(project.root()).unwrap();
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    /// A path outside the assets.
    pub(crate) fn beside(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn root(&self) -> PathBuf {
        self.beside("assets")
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub(crate) fn pack_path(&self) -> PathBuf {
        self.beside("out/game.pack")
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// Returns once the file system vouches for every file, so that a cook takes its short cuts.
    pub(crate) fn settle(&self) {
        let folder = Folder::open(self.root()).unwrap();
        while cfg!(unix) && folder.list(&|_| true).unwrap().iter().any(|file| file.stamp.is_none())
        {
            thread::yield_now();
        }
    }

    pub(crate) fn cook_by(&self, recipe: Recipe) -> Cook {
        Cook::new(Folder::open(self.root()).unwrap(), recipe).cache(self.beside("cache"))
    }

    pub(crate) fn cook(&self) -> Cook {
        self.cook_by(recipe())
    }

    #[track_caller]
    pub(crate) fn run(&self, cook: Cook) -> CookReport {
        cook.write(self.pack_path()).unwrap()
    }

    #[track_caller]
    pub(crate) fn pack(&self) -> CookReport {
        self.run(self.cook())
    }

    #[track_caller]
    pub(crate) fn errors(&self) -> Vec<Error> {
        self.cook().write(self.pack_path()).unwrap_err().errors
    }

    pub(crate) fn pack_bytes(&self) -> Vec<u8> {
        fs::read(self.pack_path()).unwrap()
    }

    /// The pack that `cook` writes with no cache.
    pub(crate) fn clean_bytes(&self, cook: Cook) -> Vec<u8> {
        cook.no_cache().write(self.beside("clean.pack")).unwrap();
        fs::read(self.beside("clean.pack")).unwrap()
    }

    pub(crate) fn entries(&self) -> Vec<Entry> {
        Pack::open(self.pack_path()).unwrap().entries().unwrap()
    }

    /// The files in a folder beside the assets, sorted.
    pub(crate) fn files_in(&self, folder: &str) -> Vec<PathBuf> {
        let children = fs::read_dir(self.beside(folder)).unwrap();
        let mut paths: Vec<_> = children.map(|child| child.unwrap().path()).collect();
        paths.sort();
        paths
    }

    pub(crate) fn folder(&self) -> Assets {
        open(&self.root())
    }

    pub(crate) fn packed(&self) -> Assets {
        open(&self.pack_path())
    }

    /// The folder, and a new pack of it.
    #[track_caller]
    pub(crate) fn both(&self) -> [Assets; 2] {
        self.pack();
        [self.folder(), self.packed()]
    }

    /// Checks what some names give, from the folder and from a new pack of it.
    #[track_caller]
    pub(crate) fn expect(&self, cases: &[(&str, Result<&str, ErrorKind>)]) {
        for assets in self.both() {
            for (name, expected) in cases {
                assert_eq!(show(&assets, name), expected.map(Into::into), "{name} in {assets:?}");
            }
        }
    }

    #[track_caller]
    pub(crate) fn expect_names(&self, pattern: &str, expected: &[&str]) {
        for assets in self.both() {
            assert_eq!(names(&assets, pattern), expected, "{pattern} in {assets:?}");
        }
    }
}
