//! The folders, zips and packs that trials read. Each is made on first use and kept between runs.

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::make::{create_parent, kept, make};
use super::names::Names;
use super::program::{CHORES, OURS, Program};
use super::trial::PageCache;
use crate::games::Game;
use crate::process::output;

type Make = dyn Fn(&Path) -> Result<()>;

#[derive(Clone)]
pub(super) struct Input {
    pub(super) label: String,
    /// What a trial loads from it: everything, unless narrowed by [`Input::only`].
    pub(super) names: Names,
    path: PathBuf,
    make: Rc<Make>,
}

impl Input {
    /// An input kept under `label`, which `make` brings up to date at the path it is given.
    pub(super) fn new(
        label: &str,
        names: &Names,
        make: impl Fn(&Path) -> Result<()> + 'static,
    ) -> Self {
        Self { label: label.into(), names: names.clone(), path: kept(label), make: Rc::new(make) }
    }

    /// A game's own folder, which is never written to.
    pub(super) fn game(game: &Game) -> Result<Self> {
        let path = game.fetch()?;
        let names = Names::shipped(game.name, &path)?;
        Ok(Self { path, ..Self::new(game.name, &names, |_| Ok(())) })
    }

    /// A folder with a copy of each `(name, original)`, and a `sutler.toml` if there are `rules`.
    pub(super) fn copies(
        label: &str,
        files: impl IntoIterator<Item = (String, PathBuf)>,
        rules: Option<&'static str>,
    ) -> Result<Self> {
        let (list, originals): (Vec<_>, Vec<_>) = files.into_iter().unzip();
        let names = Names::new(label, list)?;
        Ok(Self::new(label, &names.clone(), move |folder| {
            make(folder, &[&names.file], || {
                for (name, original) in names.list.iter().zip(&originals) {
                    create_parent(&folder.join(name))?;
                    fs::copy(original, folder.join(name))?;
                }
                Ok(rules.map_or(Ok(()), |rules| fs::write(folder.join("sutler.toml"), rules))?)
            })
        }))
    }

    /// A folder of small files, each made up from its name.
    pub(super) fn generated_folder(label: &str, names: &Names) -> Self {
        Self::generated(label, names, CHORES, "generate")
    }

    /// The same files in a stored zip.
    pub(super) fn generated_zip(label: &str, names: &Names) -> Self {
        Self::generated(&format!("{label}.zip"), names, CHORES, "zip")
    }

    /// The same files in a raw pack.
    pub(super) fn generated_pack(label: &str, names: &Names) -> Self {
        Self::generated(&format!("{label}.pack"), names, OURS, "generate")
    }

    fn generated(label: &str, names: &Names, program: Program, job: &'static str) -> Self {
        let names = names.clone();
        Self::new(label, &names.clone(), move |path| {
            let generate = || output(&mut names.job(program, job, path)?).map(drop);
            make(path, &[&names.file, &program.built()?], generate)
        })
    }

    /// A stored zip of this folder.
    pub(super) fn zip(&self) -> Self {
        self.archive(&format!("{}.zip", self.label), "zip")
    }

    /// A zip of this folder in which every entry is deflated, at the usual level.
    pub(super) fn deflated_zip(&self) -> Self {
        self.archive(&format!("{}-deflated.zip", self.label), "deflate")
    }

    fn archive(&self, label: &str, job: &'static str) -> Self {
        let folder = self.clone();
        Self::new(label, &self.names, move |zip| {
            let (names, folder) = (&folder.names, folder.ready()?);
            let write = || output(names.job(CHORES, job, zip)?.arg(folder)).map(drop);
            make(zip, &[&names.file, folder], write)
        })
    }

    /// The same input, of which a trial loads only `names`.
    pub(super) fn only(&self, names: &Names) -> Self {
        Self { names: names.clone(), ..self.clone() }
    }

    /// Each name of this folder with its file's path.
    pub(super) fn files(&self) -> impl Iterator<Item = (String, PathBuf)> {
        self.names.list.iter().map(|name| (name.clone(), self.path.join(name)))
    }

    /// Makes the input if it is missing or stale, and gives its path.
    pub(super) fn ready(&self) -> Result<&Path> {
        (self.make)(&self.path)?;
        Ok(&self.path)
    }

    /// Like [`Input::ready`], and also puts all its data into the page cache or takes it all out.
    pub(super) fn ready_in(&self, cache: PageCache) -> Result<&Path> {
        let job = match cache {
            PageCache::Warm => "warm",
            PageCache::Cold => "evict",
        };
        output(&mut self.names.job(CHORES, job, self.ready()?)?)?;
        Ok(&self.path)
    }

    /// The size of the archive, or of the folder's named files.
    pub(super) fn bytes(&self) -> Result<u64> {
        if self.ready()?.is_file() {
            return Ok(fs::metadata(&self.path)?.len());
        }
        self.files().map(|(_, path)| Ok(fs::metadata(path)?.len())).sum()
    }
}
