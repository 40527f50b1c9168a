//! A game that watches a temporary folder, and notes all that it is told and all that is cooked.

use std::{
    collections::BTreeMap,
    fs, mem,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, mpsc},
    time::Duration,
};

use sutler::{Assets, Cooked, Cooker, Handle, Job, Kind, LoadError, Recipe};
use tempfile::TempDir;

use crate::note::{Notes, Seen};

/// Only a test that fails waits this long.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);
const FENCE: &str = "fence";

/// Cooks as [`Notes`] does, and then calls a function with the file's name.
pub(crate) struct Spy<F>(pub(crate) F);

impl<F: Fn(String) + Send + Sync + 'static> Cooker for Spy<F> {
    const KIND: Kind = Notes::<1>::KIND;
    const EXTENSIONS: &[&str] = Notes::<1>::EXTENSIONS;
    const SETTINGS: &[&str] = Notes::<1>::SETTINGS;
    const VARIANTS: &[&str] = Notes::<1>::VARIANTS;

    fn cook(&self, job: &Job<'_>) -> Result<Cooked, LoadError> {
        let cooked = Notes::<1>.cook(job);
        self.0(job.name());
        cooked
    }
}

pub(crate) struct Game {
    pub(crate) assets: Assets,
    held: BTreeMap<String, Handle<Seen>>,
    notices: mpsc::Receiver<Vec<String>>,
    cooks: Arc<Mutex<Vec<String>>>,
    folder: TempDir,
}

pub(crate) fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

impl Game {
    /// Watches a folder of `files`, and holds the names in `held`.
    pub(crate) fn new(files: &[(&str, &str)], held: &[&str]) -> Self {
        Self::with(files, held, |_, _| {})
    }

    /// As [`Game::new`], after `prepare` has had the root and the recipe.
    pub(crate) fn with(
        files: &[(&str, &str)],
        held: &[&str],
        prepare: impl FnOnce(&Path, &mut Recipe),
    ) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("assets");
        for (name, text) in files.iter().chain(&[(FENCE, FENCE)]) {
            write(&root.join(name), text);
        }
        let (mut recipe, cooks) = (Recipe::default(), Arc::<Mutex<Vec<_>>>::default());
        let noted = cooks.clone();
        recipe.cookers = recipe.cookers.with(Spy(move |name| noted.lock().unwrap().push(name)));
        prepare(&root, &mut recipe);

        let assets = Assets::builder().recipe(recipe).mount(&root).threads(2).build().unwrap();
        let (told, notices) = mpsc::channel();
        assets.listen(move |files| _ = told.send(files.map_or(vec!["*".into()], <[_]>::to_vec)));
        assets.watch().unwrap();
        assets.finish_reloads();
        let mut game = Self { assets, held: BTreeMap::new(), notices, cooks, folder };
        held.iter().for_each(|name| game.hold(name));
        game.cooked();
        game
    }

    pub(crate) fn hold(&mut self, name: &str) {
        let handle = self.assets.load::<Seen>(name);
        let _ = handle.wait();
        self.held.insert(name.into(), handle);
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join("assets").join(name)
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        write(&self.path(name), text);
    }

    pub(crate) fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// The text of a resource that is held, or `-` if it has none.
    pub(crate) fn text(&self, name: &str) -> String {
        self.held[name].wait().map_or("-".into(), |seen| seen.text.clone())
    }

    /// Waits until just the files in `expected` have been told of, once each, and have reloaded.
    #[track_caller]
    pub(crate) fn is_told(&self, expected: &[&str]) {
        let mut told = Vec::new();
        while told.len() < expected.len() {
            told.extend(
                self.notices.recv_timeout(TIMEOUT).unwrap_or_else(|_| vec!["(no more)".into()]),
            );
        }
        told.sort();
        assert_eq!(told, expected);
        self.assets.finish_reloads();
    }

    /// Shows that nothing more is on its way, by a removal, which is slower to be told than any save.
    #[track_caller]
    pub(crate) fn is_told_no_more(&self) {
        fs::remove_file(self.path(FENCE)).unwrap();
        self.is_told(&[FENCE]);
    }

    /// The files that were cooked since the last call, sorted.
    pub(crate) fn cooked(&self) -> Vec<String> {
        let mut cooked = mem::take(&mut *self.cooks.lock().unwrap());
        cooked.sort();
        cooked
    }

    /// The errors among the changes since the last call.
    pub(crate) fn errors(&self) -> Vec<String> {
        errors(&self.assets)
    }
}

pub(crate) fn errors(assets: &Assets) -> Vec<String> {
    assets.changes().into_iter().filter_map(|change| Some(change.error?.to_string())).collect()
}

/// Runs frames until `get` has something, as a game would.
#[track_caller]
pub(crate) fn play_until<T>(assets: &Assets, mut get: impl FnMut() -> Option<T>) -> T {
    let began = std::time::Instant::now();
    loop {
        assets.update();
        if let Some(value) = get() {
            return value;
        }
        assert!(began.elapsed() < TIMEOUT, "it never came");
        std::thread::yield_now();
    }
}
