//! What watching takes of the system's limits, and what happens when events are lost.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::Path,
    sync::{Arc, Mutex, mpsc},
};

use sutler::{
    Assets, LoadError,
    source::{
        Cooking, FileChange, FileInfo, Files, Folder, Notice, OpenFile, Source, Watch, Watcher,
    },
};

use crate::game::{Game, TIMEOUT, write};

/// For each inotify instance of this process that watches any of `folders`, how many of them it does.
fn watches_on(folders: &[impl AsRef<Path>]) -> Vec<usize> {
    let inode = |folder: &Path| format!(" ino:{:x} ", folder.metadata().unwrap().ino());
    let count =
        |info: String| folders.iter().filter(|it| info.contains(&inode(it.as_ref()))).count();
    let files = fs::read_dir("/proc/self/fdinfo").unwrap();
    let infos = files.filter_map(|file| fs::read_to_string(file.ok()?.path()).ok());
    infos.map(count).filter(|count| *count > 0).collect()
}

#[test]
fn many_mounts_share_one_instance_and_give_their_watches_back() {
    let folder = tempfile::tempdir().unwrap();
    let mods: Vec<_> = (0..200).map(|number| folder.path().join(number.to_string())).collect();
    mods.iter().for_each(|path| fs::create_dir(path).unwrap());
    let assets = mods.iter().fold(Assets::builder(), |builder, path| builder.mount(path));
    let assets = assets.build().unwrap();
    assets.watch().unwrap();
    assert_eq!(watches_on(&mods), [200]);
    drop(assets);
    assert_eq!(watches_on(&mods), [0usize; 0]);
}

#[test]
fn no_watch_is_spent_on_a_folder_that_can_neither_ship_nor_be_included() {
    let rules = "[[rule]]\nmatch = 'drafts'\nskip = true";
    let game = Game::new(&[(".git/objects/a", ""), ("drafts/a", ""), ("sutler.toml", rules)], &[]);
    assert_eq!(watches_on(&[game.path(".git"), game.path(".git/objects")]), [0usize; 0]);
    assert_eq!(watches_on(&[game.path("drafts")]), [1]);
}

/// A folder whose changes a test makes up.
struct Puppet(Folder, Arc<Mutex<Option<Arc<dyn Watcher>>>>);

impl Files for Puppet {
    fn label(&self) -> &str {
        self.0.label()
    }

    fn list(&self, enter: &dyn Fn(&FileInfo) -> bool) -> std::io::Result<Vec<FileInfo>> {
        self.0.list(enter)
    }

    fn open(&self, name: &str) -> std::io::Result<OpenFile> {
        self.0.open(name)
    }

    fn watch(&self, watcher: Arc<dyn Watcher>) -> Result<Box<dyn Watch>, LoadError> {
        *self.1.lock().unwrap() = Some(watcher);
        Ok(Box::new(()))
    }
}

#[test]
fn after_lost_events_everything_is_suspect_and_the_rules_are_read_again() {
    let (folder, watcher) = (tempfile::tempdir().unwrap(), Arc::default());
    write(&folder.path().join("a.txt"), "a");
    let files = Puppet(Folder::open(&folder).unwrap(), Arc::clone(&watcher));
    let cooking = Cooking::new(files, sutler::recipe()).unwrap();
    let (told, notices) = mpsc::channel();
    let _watching = cooking.watch(Arc::new(move |notice| told.send(notice).unwrap())).unwrap();

    write(&folder.path().join("sutler.toml"), "[[rule]]\nmatch = 'a.txt'\nskip = true");
    watcher.lock().unwrap().take().unwrap().hear(FileChange::All);
    assert!(matches!(notices.recv_timeout(TIMEOUT), Ok(Notice::ChangedAll)));
    let found = sutler::source::block_on(cooking.describe(&["a.txt"])).remove(0);
    assert!(found.unwrap_err().to_string().contains("skipped by a rule"));
}
