//! The small game that a source under test has to serve.

use std::{fs, path::PathBuf};

use sutler_sources::MemoryFiles;
use tempfile::TempDir;

use super::sheet::SheetCooker;
use crate::{Cook, LoadError, Recipe};

/// How many files `many/` has, and how long each is.
pub(super) const MANY: (usize, usize) = (96, 24 << 10);

/// Files that no cooker claims, beside those that are generated.
const PLAIN: [(&str, &str); 7] = [
    ("hello.txt", "Hello, world!\n"),
    ("empty.bin", ""),
    ("Units/Elf Archer.cfg", "an elf"),
    ("Units/twin.cfg", "an elf"),
    ("caf\u{e9}/men\u{fc}.txt", "soup"),
    ("notes/C#4.txt", "a real file, and no part"),
    ("deep/a/b/c/d.txt", "deep"),
];

const COOKED: [(&str, &str); 6] = [
    ("sheets/book.sheet", "book\nend\nneed page.sheet\nneed #cover\nrefer index.sheet\npart cover"),
    ("sheets/page.sheet", "page\nend\nneed /sheets/word.sheet"),
    ("sheets/word.sheet", "word\nstop"),
    ("sheets/index.sheet", "index\nend\nrefer book.sheet"),
    ("inner.level.toml", "assets = ['Units/**']"),
    ("town.level.toml", "assets = ['inner.level.toml', 'hello.txt', 'sheets/page.sheet']"),
];

pub(super) const LEFT_OUT: [(&str, &str); 5] = [
    (".hidden", "hidden"),
    ("Units/elf.psd", "an art source"),
    ("hello.txt~", "litter"),
    ("drafts/idea.txt", "skipped"),
    (
        "sutler.toml",
        "[[rule]]\nmatch = 'drafts/**'\nskip = true\n[[rule]]\nmatch = 'fixed.bin'\nfixed = true",
    ),
];

/// About 4 MB of resources in three forms: files in memory, a folder and a pack. Its temporary folder
/// is removed when the suite ends.
pub struct Fixture {
    /// Those that load as they are come first.
    files: Vec<(String, Vec<u8>)>,
    root: TempDir,
}

impl Fixture {
    pub(super) fn write() -> Result<Self, LoadError> {
        let mut random = fastrand::Rng::with_seed(1);
        let mut noise = |len| (0..len).map(|_| random.u8(..)).collect::<Vec<_>>();
        let counting = (0..100_000).flat_map(|line| format!("line {line}\n").into_bytes());
        let mut files = vec![
            ("large/noise.bin".into(), noise(700_001)),
            ("large/lines.txt".into(), counting.collect()),
            ("fixed.bin".into(), noise(5000)),
        ];
        files.extend((0..MANY.0).map(|number| (format!("many/{number:02}.bin"), noise(MANY.1))));
        let texts = [&PLAIN[..], &COOKED, &LEFT_OUT].concat();
        files.extend(texts.into_iter().map(|(name, text)| (name.into(), text.into())));

        let fixture = Self { files, root: TempDir::new()? };
        for (name, bytes) in fixture.files() {
            let path = fixture.folder().join(name);
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            fs::write(path, bytes)?;
        }
        fixture.cook().write(fixture.pack())?;
        Ok(fixture)
    }

    /// Each file's name and bytes, before cooking. A source of files must have them all, even those
    /// that the rules leave out.
    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> + Clone {
        self.files.iter().map(|(name, bytes)| (&**name, &**bytes))
    }

    /// A folder with the files.
    pub fn folder(&self) -> PathBuf {
        self.root.path().join("assets")
    }

    /// A pack of the files, in one segment.
    pub fn pack(&self) -> PathBuf {
        self.root.path().join("assets.pack")
    }

    /// The cookers that the files take, for a source that does its own cooking.
    pub fn recipe(&self) -> Recipe {
        let mut recipe = Recipe::default();
        recipe.cookers = recipe.cookers.with(SheetCooker);
        recipe
    }

    /// A cook of the files, to write a pack with other settings.
    pub fn cook(&self) -> Cook {
        Cook::new(self.files().collect::<MemoryFiles>(), self.recipe()).no_cache()
    }

    /// The files that are resources.
    pub(super) fn shipped(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.files().take(self.files.len() - LEFT_OUT.len())
    }

    /// The files that load as they are, and whose names start with `prefix`.
    pub(super) fn plain(&self, prefix: &str) -> Vec<(&str, &[u8])> {
        let plain = self.files().take(self.files.len() - LEFT_OUT.len() - COOKED.len());
        plain.filter(|(name, _)| name.starts_with(prefix)).collect()
    }
}
