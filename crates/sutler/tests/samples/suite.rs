//! A folder of samples, loaded both as it is and from its pack.

use std::{env, fs, path::PathBuf};

use sutler::{Assets, Error, ErrorKind, Ref, Texture};
use tempfile::TempDir;

/// The folder that an environment variable names.
pub(crate) fn folder_in(variable: &str) -> PathBuf {
    let folder = env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_dir());
    folder.unwrap_or_else(|| panic!("{variable} must name a folder"))
}

pub(crate) struct Suite {
    pub(crate) root: PathBuf,
    pub(crate) folder: Assets,
    pub(crate) pack: Assets,
    /// What the cook refused.
    pub(crate) broken: Vec<Error>,
    _temporary: Vec<TempDir>,
}

impl Suite {
    pub(crate) fn samples(path: &str) -> Self {
        Self::cook(folder_in("SUTLER_SAMPLES").join(path))
    }

    /// A copy of the samples that `glob` picks, with `rules` as its `sutler.toml`.
    pub(crate) fn with_rules(path: &str, glob: &str, rules: &str) -> Self {
        let (from, copy) = (folder_in("SUTLER_SAMPLES").join(path), TempDir::new().unwrap());
        for listing in Assets::open(&from).unwrap().list(glob).unwrap() {
            let to = copy.path().join(&listing.name);
            fs::create_dir_all(to.parent().unwrap()).unwrap();
            fs::copy(from.join(listing.name), to).unwrap();
        }
        fs::write(copy.path().join("sutler.toml"), rules).unwrap();
        let mut suite = Self::cook(copy.path().into());
        suite._temporary.push(copy);
        suite
    }

    pub(crate) fn cook(root: PathBuf) -> Self {
        let output = TempDir::new().unwrap();
        let pack = output.path().join("samples.pack");
        let report = sutler::cook(&root).unwrap().no_cache().keep_going(true).write(&pack).unwrap();
        let (folder, pack) = (Assets::open(&root).unwrap(), Assets::open(pack).unwrap());
        Self { root, folder, pack, broken: report.broken, _temporary: vec![output] }
    }

    pub(crate) fn names(&self, glob: &str) -> Vec<String> {
        self.folder.list(glob).unwrap().into_iter().map(|listing| listing.name).collect()
    }

    pub(crate) fn file(&self, name: &str) -> Vec<u8> {
        fs::read(self.root.join(name)).unwrap()
    }

    /// The texture or the reason for refusing it, which the folder and the pack must agree on.
    pub(crate) fn load(&self, name: &str) -> Result<Ref<Texture>, String> {
        let reason = |error: &Error| {
            assert_eq!((error.name(), error.kind()), (name, ErrorKind::Invalid), "{error}");
            error.to_string().split_once(": ").unwrap().1.to_owned()
        };
        let loose = self.folder.load::<Texture>(name).wait();
        if let Some(error) = self.broken.iter().find(|error| error.name() == name) {
            assert_eq!(reason(&loose.unwrap_err()), reason(error));
            return Err(reason(error));
        }
        let (loose, packed) = (loose.unwrap(), self.pack.load::<Texture>(name).wait().unwrap());
        assert!(is_same(&loose, &packed), "{name} differs between the folder and the pack");
        Ok(packed)
    }
}

pub(crate) fn is_same(a: &Texture, b: &Texture) -> bool {
    (a.width(), a.format(), a.pixels()) == (b.width(), b.format(), b.pixels())
}
