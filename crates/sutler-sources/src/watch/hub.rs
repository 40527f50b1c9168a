//! The one thread, and the one set of system watches, that all the trees of a process share.

use std::{
    mem,
    panic::{self, AssertUnwindSafe},
    path::Path,
    sync::{
        Arc, Mutex, Weak,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    thread,
    time::{Duration, Instant},
};

use foldhash::HashMap;
use notify::Event;
use sutler_runtime::{LoadError, lock};

use super::{
    FileChange, Scope, Watch, Watcher,
    system::{self, System, TreeId},
    tree::Tree,
};

/// How many events are taken before what is due is told, so that a flood holds nothing up.
const LONGEST_RUN: usize = 4096;

/// `None` only wakes the thread.
type Message = Option<notify::Result<Event>>;

/// The hub lives as long as something is watched.
static HUB: Mutex<Weak<Mutex<Hub>>> = Mutex::new(Weak::new());

struct Hub {
    system: System,
    trees: HashMap<TreeId, Tree>,
    last_id: TreeId,
    wake: Sender<Message>,
}

struct Subscription {
    hub: Arc<Mutex<Hub>>,
    id: TreeId,
}

/// Watches the absolute `path`, which for a folder must have no link in it.
pub(crate) fn start(
    path: &Path,
    scope: Scope,
    watcher: Arc<dyn Watcher>,
) -> Result<Box<dyn Watch>, LoadError> {
    let shared = Hub::shared()?;
    let mut hub = lock(&shared);
    hub.last_id += 1;
    let id = hub.last_id;
    let mut tree = Tree::new(id, path, scope, watcher);
    tree.start(&mut hub.system);
    let failure = tree.news.pop();
    if scope == Scope::File && failure.is_none() {
        tree.news.push(FileChange::All);
        let _ = hub.wake.send(None);
    }
    hub.trees.insert(id, tree);
    drop(hub);
    let subscription = Subscription { hub: shared, id };
    match failure {
        Some(FileChange::Failed(error)) => Err(error),
        _ => Ok(Box::new(subscription)),
    }
}

impl Hub {
    fn shared() -> Result<Arc<Mutex<Self>>, LoadError> {
        let mut current = lock(&HUB);
        if let Some(hub) = current.upgrade() {
            return Ok(hub);
        }
        let (wake, messages) = mpsc::channel();
        let events = wake.clone();
        let system = System::new(move |event| _ = events.send(Some(event)))?;
        let hub =
            Arc::new(Mutex::new(Self { system, trees: HashMap::default(), last_id: 0, wake }));
        let weak = Arc::downgrade(&hub);
        thread::Builder::new().name("sutler-watch".into()).spawn(move || run(&weak, &messages))?;
        *current = Arc::downgrade(&hub);
        Ok(hub)
    }

    fn hear(&mut self, event: notify::Result<Event>, now: Instant) {
        match event {
            Ok(event) if event.need_rescan() => {
                for tree in self.trees.values_mut() {
                    tree.start(&mut self.system);
                    tree.news.push(FileChange::All);
                }
            }
            Ok(event) => {
                let Some(sign) = system::sign_of(&event) else { return };
                for path in &event.paths {
                    for id in self.system.trees_of(path) {
                        let tree = self.trees.get_mut(&id).expect("a tree releases its watches");
                        tree.hear(path, sign, now, &mut self.system);
                    }
                }
            }
            Err(error) => {
                let error = system::explain(error);
                self.trees.values_mut().for_each(|tree| tree.fail(error.duplicate()));
            }
        }
    }

    fn take_news(&mut self, now: Instant) -> Vec<(Arc<dyn Watcher>, FileChange)> {
        let mut all = Vec::new();
        for tree in self.trees.values_mut() {
            let names = Some(tree.settler.take(now)).filter(|names| !names.is_empty());
            let news = mem::take(&mut tree.news).into_iter().chain(names.map(FileChange::Named));
            all.extend(news.map(|change| (tree.watcher.clone(), change)));
        }
        all
    }
}

fn run(hub: &Weak<Mutex<Hub>>, messages: &Receiver<Message>) {
    let mut next: Option<Instant> = None;
    loop {
        let wait = next.map_or(Duration::MAX, |due| due.saturating_duration_since(Instant::now()));
        let first = match messages.recv_timeout(wait) {
            Err(RecvTimeoutError::Disconnected) => return,
            other => other.ok().flatten(),
        };
        let Some(hub) = hub.upgrade() else { return };
        let mut hub = lock(&hub);
        let now = Instant::now();
        for event in first.into_iter().chain(messages.try_iter().take(LONGEST_RUN).flatten()) {
            hub.hear(event, now);
        }
        let news = hub.take_news(now);
        next = hub.trees.values().filter_map(|tree| tree.settler.next()).min();
        // A watcher may start, widen or drop a watch.
        drop(hub);
        for (watcher, change) in news {
            // One watcher's panic must not end the others' watches.
            let _ = panic::catch_unwind(AssertUnwindSafe(|| watcher.hear(change)));
        }
    }
}

impl Watch for Subscription {
    fn widen(&self) {
        let Hub { trees, system, wake, .. } = &mut *lock(&self.hub);
        trees.entry(self.id).and_modify(|tree| tree.widen(system));
        let _ = wake.send(None);
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut hub = lock(&self.hub);
        let mut tree = hub.trees.remove(&self.id);
        tree.iter_mut().for_each(|tree| tree.forget("", &mut hub.system));
        // The tree's watcher may own other watches.
        drop(hub);
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use notify::{EventKind, event::Flag};

    use super::*;

    #[test]
    fn lost_events_make_every_file_suspect_and_the_watch_goes_on() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let (told, changes) = mpsc::channel();
        let _watch = start(&root, Scope::Folder, Arc::new(move |it| _ = told.send(it))).unwrap();

        let overflow = Event::new(EventKind::Other).set_flag(Flag::Rescan);
        lock(&Hub::shared().unwrap()).wake.send(Some(Ok(overflow))).unwrap();
        assert!(matches!(changes.recv(), Ok(FileChange::All)));

        fs::write(root.join("a"), "a").unwrap();
        assert!(matches!(changes.recv(), Ok(FileChange::Named(names)) if names == ["a"]));
    }
}
