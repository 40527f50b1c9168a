//! A temporary folder with a cache of its own, in which a test runs the binary.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) const SUTLER: &str = env!("CARGO_BIN_EXE_sutler");
/// How many files of `examples/assets` ship.
pub(crate) const EXAMPLE_FILES: usize = 17;

pub(crate) struct Sandbox(TempDir);

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With a copy of `examples/assets` in `assets`, and its pack in `game.pack`.
    pub(crate) fn with_example() -> Self {
        let sandbox = Self::new();
        let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/assets");
        for (name, bytes) in files(&example) {
            sandbox.write(&format!("assets/{name}"), bytes);
        }
        sandbox.run("cook assets -o game.pack").succeeds();
        sandbox
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// Writes `count` different files to `assets`, which no codec can shrink.
    pub(crate) fn write_noise(&self, count: u64, len: usize) {
        for seed in 0..count {
            let mut bytes = vec![0; len];
            fastrand::Rng::with_seed(seed).fill(&mut bytes);
            self.write(&format!("assets/{}/{seed}.bin", seed % 40), bytes);
        }
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// `program`, with the words of `arguments`.
    pub(crate) fn command(&self, program: &str, arguments: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.0).env("SUTLER_CACHE", self.path("cache"));
        command.args(arguments.split_whitespace());
        command
    }

    pub(crate) fn run(&self, arguments: &str) -> Ran {
        self.command(SUTLER, arguments).output().unwrap().into()
    }

    /// The JSON of a command that must succeed.
    #[track_caller]
    pub(crate) fn json(&self, arguments: &str) -> Value {
        self.run(&format!("{arguments} --json")).succeeds().json()
    }

    /// The names that `ls` gives.
    #[track_caller]
    pub(crate) fn names(&self, arguments: &str) -> Vec<String> {
        names(&self.json(&format!("ls {arguments}")))
    }
}

/// The `name` of each object in an array.
pub(crate) fn names(array: &Value) -> Vec<String> {
    array.as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap().into()).collect()
}

/// Every file under `folder` with its contents, sorted by name.
pub(crate) fn files(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let mut found = Vec::new();
    for child in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let (path, name) = (child.path(), child.file_name().into_string().unwrap());
        if path.is_dir() {
            let inner = files(&path).into_iter();
            found.extend(inner.map(|(rest, bytes)| (format!("{name}/{rest}"), bytes)));
        } else {
            found.push((name, fs::read(path).unwrap()));
        }
    }
    found.sort();
    found
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: Option<i32>,
    pub(crate) out: String,
    pub(crate) err: String,
}

impl From<Output> for Ran {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: status.code(), out: text(stdout), err: text(stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub(crate) fn succeeds(self) -> Self {
        assert_eq!(self.status, Some(0), "{self:?}");
        self
    }

    #[track_caller]
    pub(crate) fn fails_with(self, text: &str) -> Self {
        assert_eq!(self.status, Some(1), "{self:?}");
        assert!(self.err.contains("error: ") && self.err.contains(text), "{self:?}");
        self
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}
