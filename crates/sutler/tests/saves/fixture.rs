//! A chest of gold, and a folder to keep some in.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use sutler::{
    Assets, Builder, Cooked, Cooker, Input, Job, Kind, LoadError, Ref, Resource, Saved,
    source::MemoryFiles,
};
use tempfile::TempDir;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Gold(pub(crate) u32);

sutler::serde_state!(Gold, "gold");

/// Its file is its gold, and on further lines its old names. Its other block is the whole file.
pub(crate) struct Chest {
    pub(crate) text: String,
    pub(crate) state: Saved<Gold>,
}

impl Chest {
    pub(crate) fn gold(&self) -> u32 {
        self.state.get().0
    }
}

impl Resource for Chest {
    const KIND: Kind = Kind::new("chest");

    fn load(mut input: Input<'_>) -> Result<Self, LoadError> {
        Ok(Self { state: input.saved()?, text: input.text()?.into() })
    }
}

pub(crate) struct ChestCooker;

impl Cooker for ChestCooker {
    const KIND: Kind = Chest::KIND;
    const EXTENSIONS: &[&str] = &["chest"];

    fn cook(&self, job: &Job<'_>) -> Result<Cooked, LoadError> {
        let mut lines = job.text()?.lines();
        let gold = Gold(lines.next().unwrap_or_default().trim().parse()?);
        Cooked::new().block(job.copy(job.bytes())?).saved_formerly(&gold, lines)
    }
}

pub(crate) fn builder() -> Builder {
    Assets::builder().cooker(ChestCooker)
}

/// Assets that have these files, in memory.
pub(crate) fn game(files: &[(&str, &str)]) -> Assets {
    builder().mount_files(files.iter().copied().collect::<MemoryFiles>()).build().unwrap()
}

#[track_caller]
pub(crate) fn chest(assets: &Assets, name: &str) -> Ref<Chest> {
    assets.load(name).wait().unwrap()
}

pub(crate) fn save(assets: &Assets) -> Vec<u8> {
    let mut bytes = Vec::new();
    assets.save_to(&mut bytes, "").unwrap();
    bytes
}

/// A savegame in which these names have this gold.
pub(crate) fn save_of(blocks: &[(&str, u32)]) -> Vec<u8> {
    let assets = game(&[]);
    blocks.iter().for_each(|(name, gold)| drop(assets.insert_saved(name, Gold(*gold)).unwrap()));
    save(&assets)
}

/// The names in a savegame.
pub(crate) fn names(savegame: &[u8]) -> Vec<&str> {
    sutler_pack::save::records(savegame).unwrap().iter().map(|record| record.name).collect()
}

pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub(crate) fn root(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// The names of all that is directly in it, sorted.
    pub(crate) fn children(&self) -> Vec<String> {
        let children = fs::read_dir(self.root()).unwrap().map(|child| child.unwrap().file_name());
        let mut names: Vec<_> = children.map(|name| name.into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Cooks its folder `assets`, and gives the pack's path.
    pub(crate) fn cook(&self) -> PathBuf {
        let (cook, pack) = (sutler::cook(self.path("assets")).unwrap(), self.path("game.pack"));
        cook.cooker(ChestCooker).no_cache().write(&pack).unwrap();
        pack
    }

    /// Opens `assets`, and then a fresh pack of it.
    pub(crate) fn open_both(&self) -> [Assets; 2] {
        [self.path("assets"), self.cook()].map(|path| builder().mount(path).build().unwrap())
    }
}
