//! Files, packs and resource types that the tests share.

use std::{
    collections::BTreeMap,
    fs, io,
    sync::{
        Arc, Mutex,
        mpsc::{Receiver, Sender, channel},
    },
    time::Duration,
};

use sutler::{
    Assets, Builder, Change, Cook, Cooked, Cooker, Handle, Input, Job, Kind, LoadError, Recipe,
    Ref, Resource,
    source::{FileInfo, Files, MemoryFiles, MemoryRanges, OpenFile, Pack, SimulatedDisk},
};

pub(crate) const KIB: u64 = 1 << 10;

/// Bytes that do not compress, and differ for each seed.
pub(crate) fn noise(seed: u64, len: u64) -> Vec<u8> {
    let mut bytes = vec![0; len as usize];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// The files `0`, `1`, ... of `len` bytes each, which are [`noise`] of their number.
pub(crate) fn numbered(count: u64, len: u64) -> Vec<(String, Vec<u8>)> {
    (0..count).map(|number| (number.to_string(), noise(number, len))).collect()
}

pub(crate) fn texts(files: &[(&str, &str)]) -> Vec<(String, Vec<u8>)> {
    files.iter().map(|(name, text)| (name.to_string(), text.as_bytes().into())).collect()
}

fn recipe() -> Recipe {
    let mut recipe = sutler::recipe();
    recipe.cookers = recipe.cookers.with(NodeCooker);
    recipe
}

/// The pack of `files`, without those that are broken.
pub(crate) fn pack(files: &[(String, Vec<u8>)]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("test.pack");
    Cook::new(MemoryFiles::from_iter(files.iter().cloned()), recipe())
        .no_cache()
        .keep_going(true)
        .write(&path)
        .unwrap();
    fs::read(path).unwrap()
}

pub(crate) fn loose(files: &[(String, Vec<u8>)]) -> Builder {
    Assets::builder().recipe(recipe()).mount_files(MemoryFiles::from_iter(files.iter().cloned()))
}

pub(crate) fn packed(files: &[(String, Vec<u8>)]) -> Builder {
    Assets::builder().mount_source(Pack::new(MemoryRanges(pack(files))).unwrap())
}

pub(crate) fn both(files: &[(String, Vec<u8>)]) -> [Builder; 2] {
    [loose(files), packed(files)]
}

/// The pack on a disk with 8 ms seeks and 100 MB/s, with no threads.
pub(crate) fn on_disk(files: &[(String, Vec<u8>)]) -> (Builder, SimulatedDisk) {
    let disk = SimulatedDisk::new(Duration::from_millis(8), 100_000_000);
    let pack = Pack::lazy(disk.holding(MemoryRanges(pack(files))));
    (Assets::builder().mount_source(pack).clock(disk.clone()).threads(0), disk)
}

/// Does all that can be done, in assets with no threads.
pub(crate) fn run(assets: &Assets) {
    assets.update_for(Duration::MAX);
}

pub(crate) fn used(assets: &Assets) -> u64 {
    assets.pool("main").used()
}

pub(crate) fn ready<T>(handles: &[Handle<T>]) -> usize {
    handles.iter().filter(|handle| handle.is_ready()).count()
}

/// The texts that loaders have seen, in order.
#[derive(Clone, Default)]
pub(crate) struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub(crate) fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Holds up each loader of the text `gate` until the test lets it go.
pub(crate) struct Gate {
    entered: Sender<()>,
    opened: Mutex<Receiver<()>>,
}

impl Gate {
    /// The gate, what hears that a loader has reached it, and what lets one through.
    pub(crate) fn new() -> (Self, Receiver<()>, Sender<()>) {
        let ((entered, has_entered), (open, opened)) = (channel(), channel());
        (Self { entered, opened: Mutex::new(opened) }, has_entered, open)
    }
}

/// A file with no cooker.
pub(crate) struct Text(pub(crate) String);

impl Resource for Text {
    fn load(input: Input<'_>) -> Result<Self, LoadError> {
        let text = input.text()?;
        if let Ok(log) = input.state::<Log>() {
            log.0.lock().unwrap().push(text.into());
        }
        if text.starts_with("gate") {
            let gate = input.state::<Gate>()?;
            gate.entered.send(())?;
            gate.opened.lock().unwrap().recv()?;
        }
        assert!(text != "panic", "told to");
        if text == "bad" { Err("the text is bad".into()) } else { Ok(Self(text.into())) }
    }
}

/// `*.node`: a label, and then the nodes that it needs, one to a line.
pub(crate) struct Node {
    pub(crate) label: String,
    pub(crate) children: Vec<Ref<Node>>,
}

impl Resource for Node {
    const KIND: Kind = Kind::new("node");

    fn load(mut input: Input<'_>) -> Result<Self, LoadError> {
        Ok(Self { children: input.needs()?, label: Text::load(input.reborrow())?.0 })
    }
}

struct NodeCooker;

impl Cooker for NodeCooker {
    const KIND: Kind = Node::KIND;
    const EXTENSIONS: &[&str] = &["node"];

    fn cook(&self, job: &Job<'_>) -> Result<Cooked, LoadError> {
        let mut lines = job.text()?.lines();
        Ok(Cooked::new().block(lines.next().unwrap_or_default().as_bytes().to_vec()).needs(lines))
    }
}

/// A file with no cooker whose lines are files like it, which its loader discovers.
pub(crate) struct Includer(pub(crate) Vec<Ref<Includer>>);

impl Resource for Includer {
    fn load(input: Input<'_>) -> Result<Self, LoadError> {
        input.text()?.lines().map(|line| input.need(line)).collect::<Result<_, _>>().map(Self)
    }
}

/// Files that a test edits while they are mounted.
#[derive(Clone, Default)]
pub(crate) struct Editable(Arc<Mutex<BTreeMap<String, Vec<u8>>>>);

impl Editable {
    pub(crate) fn of(files: &[(&str, &str)]) -> Self {
        Self(Arc::new(Mutex::new(texts(files).into_iter().collect())))
    }

    /// With no workers, so that nothing happens between two calls.
    pub(crate) fn builder(&self) -> Builder {
        Assets::builder().recipe(recipe()).mount_files(self.clone()).threads(0)
    }

    /// Changes a file, or with `None` removes it, and tells `assets`.
    pub(crate) fn edit<'a>(&self, assets: &Assets, name: &str, text: impl Into<Option<&'a str>>) {
        match text.into() {
            Some(text) => self.0.lock().unwrap().insert(name.into(), text.into()),
            None => self.0.lock().unwrap().remove(name),
        };
        assets.reload([name]);
    }

    fn now(&self) -> MemoryFiles {
        self.0.lock().unwrap().iter().collect()
    }
}

impl Files for Editable {
    fn label(&self) -> &str {
        "the test's files"
    }

    fn list(&self, enter: &dyn Fn(&FileInfo) -> bool) -> io::Result<Vec<FileInfo>> {
        self.now().list(enter)
    }

    fn open(&self, name: &str) -> io::Result<OpenFile> {
        self.now().open(name)
    }
}

impl Node {
    /// Its label, followed by its children in brackets.
    pub(crate) fn tree(&self) -> String {
        let children: Vec<_> = self.children.iter().map(|child| child.tree()).collect();
        if children.is_empty() {
            self.label.clone()
        } else {
            format!("{}({})", self.label, children.join(" "))
        }
    }
}

pub(crate) fn tree(handle: &Handle<Node>) -> String {
    handle.wait().unwrap().tree()
}

/// The names that have changed, with a `!` after each that could not.
pub(crate) fn changes(assets: &Assets) -> Vec<String> {
    let mark = |change: Change| change.name + if change.error.is_some() { "!" } else { "" };
    assets.changes().into_iter().map(mark).collect()
}
