//! One watched folder or file: keeps its folders and links watched, and turns paths into names.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, iter,
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use sutler_pack::name;
use sutler_runtime::LoadError;

use super::{
    FileChange, Scope, Watcher,
    settle::{Settler, Sign},
    system::{HEARS_CLOSES, System, TreeId},
};
use crate::{FileInfo, Oddity};

/// As many links in a row as Linux follows.
const MOST_HOPS: usize = 40;

pub(super) struct Tree {
    id: TreeId,
    root: PathBuf,
    scope: Scope,
    pub(super) watcher: Arc<dyn Watcher>,
    pub(super) settler: Settler,
    /// What there is to tell beside the settler's names.
    pub(super) news: Vec<FileChange>,
    /// The folders and links. The root's name is empty.
    nodes: BTreeMap<String, Node>,
    /// Each [`Node::real`] with its name.
    folders: BTreeSet<(PathBuf, String)>,
    /// Each of [`Node::hops`] with its name.
    hops: BTreeSet<(PathBuf, String)>,
}

/// A name, and where it is on disk.
#[derive(Clone)]
struct Place {
    name: String,
    path: PathBuf,
    /// The way to it has left the root.
    is_outside: bool,
}

struct Node {
    place: Place,
    is_wanted: bool,
    /// The folder that it is or leads to.
    real: Option<PathBuf>,
    /// The paths that it leads through, which need not exist.
    hops: Vec<PathBuf>,
}

/// When files are found. Those that are there at the start are no news.
#[derive(Clone, Copy)]
enum Finding {
    AtTheStart,
    At(Instant),
}

impl Tree {
    pub(super) fn new(id: TreeId, root: &Path, scope: Scope, watcher: Arc<dyn Watcher>) -> Self {
        let (news, nodes, folders, hops) = Default::default();
        let settler = Settler::new(HEARS_CLOSES);
        Self { id, root: root.into(), scope, watcher, settler, news, nodes, folders, hops }
    }

    /// Watches everything as it is now, whatever was known before.
    pub(super) fn start(&mut self, system: &mut System) {
        self.forget("", system);
        self.settler = Settler::new(HEARS_CLOSES);
        let root = Place { name: String::new(), path: self.root.clone(), is_outside: false };
        self.look(root, Finding::AtTheStart, system);
    }

    pub(super) fn widen(&mut self, system: &mut System) {
        let unwanted = self.nodes.values().filter(|node| !node.is_wanted);
        for place in unwanted.map(|node| node.place.clone()).collect::<Vec<_>>() {
            self.look(place, Finding::AtTheStart, system);
        }
    }

    /// Takes an event. It may be old, so the disk has the last word.
    pub(super) fn hear(&mut self, path: &Path, sign: Sign, now: Instant, system: &mut System) {
        for place in self.places_of(path, sign) {
            let is_folder = self.nodes.get(&place.name).is_some_and(|node| node.real.is_some());
            match sign {
                Sign::Written | Sign::Closed => {}
                // Only a folder in which no file is known may just have become readable.
                Sign::Touched
                    if is_folder && self.settler.knows_any_under(&prefix(&place.name)) => {}
                _ => {
                    self.forget(&place.name, system);
                    if is_folder {
                        self.settler.hear_gone_under(&prefix(&place.name), now);
                    }
                    let is_node = |own: fs::Metadata| own.is_dir() || own.is_symlink();
                    if place.name.is_empty() || place.path.symlink_metadata().is_ok_and(is_node) {
                        self.look(place.clone(), Finding::At(now), system);
                    }
                }
            }
            self.hear_file(&place, sign, now);
        }
    }

    fn hear_file(&mut self, place: &Place, sign: Sign, now: Instant) {
        let len = place.path.metadata().ok().filter(fs::Metadata::is_file).map(|file| file.len());
        let sign = match (len, sign) {
            (None, _) => Sign::Gone,
            // It was just created, and its writer has yet to begin.
            (Some(0), Sign::Found) if HEARS_CLOSES => Sign::Written,
            (Some(0), _) if sign == Sign::Closed || !HEARS_CLOSES => Sign::Empty,
            _ => sign,
        };
        self.settler.hear(&place.name, sign, now);
    }

    /// All the names that an event on `path` bears on.
    fn places_of(&self, path: &Path, sign: Sign) -> Vec<Place> {
        let from = |path: &Path| (path.to_owned(), String::new())..;
        let folder = path.parent().unwrap_or(path);
        let inside = self.folders.range(from(folder)).take_while(|(real, _)| real == folder);
        let mut places: Vec<_> =
            inside.map(|(_, name)| self.child(&self.nodes[name].place, path.into())).collect();

        let is_whole = matches!(sign, Sign::Closed | Sign::MovedIn) || !HEARS_CLOSES;
        let owner = (self.scope == Scope::File && is_whole).then(|| path.with_extension(""));
        for path in iter::once(path).chain(owner.as_deref()) {
            let through = self.hops.range(from(path)).take_while(|(hop, _)| hop.starts_with(path));
            places.extend(through.map(|(_, name)| self.nodes[name].place.clone()));
        }
        places
    }

    fn child(&self, folder: &Place, path: PathBuf) -> Place {
        let leaf = path.file_name().unwrap_or_default().to_string_lossy();
        let name = prefix(&folder.name) + &name::compose(&leaf);
        Place { name, is_outside: folder.is_outside || !path.starts_with(&self.root), path }
    }

    /// Watches the root, a folder or a link, with all that is under it.
    fn look(&mut self, place: Place, found: Finding, system: &mut System) {
        let is_root = place.name.is_empty();
        let mut hops: Vec<_> = iter::successors(within_reach(&place.path), |hop| {
            within_reach(&hop.parent()?.join(hop.read_link().ok()?))
        })
        .take(MOST_HOPS)
        // Only the root is not in a folder that is watched anyway.
        .skip(usize::from(!is_root))
        .collect();
        let target = place.path.canonicalize().ok();
        let leaves =
            target.as_ref().or(hops.last()).is_some_and(|end| !end.starts_with(&self.root));
        let mut real = target.filter(|real| {
            self.scope == Scope::Folder && real.is_dir() && !self.leads_to(&place.name, real)
        });

        let name = if real.is_some() { prefix(&place.name) } else { place.name.clone() };
        let oddity = (place.is_outside || leaves).then_some(Oddity::Outside);
        let is_wanted =
            is_root || self.watcher.wants(&FileInfo { oddity, ..FileInfo::new(name, 0) });
        if !is_wanted {
            (hops, real) = (Vec::new(), None);
        }
        // Watched before it is listed, so that each file is either listed or an event.
        for folder in hops.iter().filter_map(|hop| hop.parent()).chain(real.as_deref()) {
            if let Err(error) = system.watch(folder, self.id, &self.root) {
                self.fail(error);
            }
        }
        self.hops.extend(hops.iter().map(|hop| (hop.clone(), place.name.clone())));
        self.folders.extend(real.clone().map(|real| (real, place.name.clone())));
        let node = Node { place: place.clone(), is_wanted, real: real.clone(), hops };
        self.nodes.insert(place.name.clone(), node);

        let Some(real) = real else {
            return if is_wanted && place.path.is_file() {
                self.find_file(place, found)
            };
        };
        let children = fs::read_dir(real).into_iter().flatten().flatten();
        // Collected, so that one folder is open at a time.
        let children: Vec<_> = children.map(|child| (child.path(), child.file_type())).collect();
        for (path, kind) in children {
            match kind {
                Ok(kind) if kind.is_file() => self.find_file(self.child(&place, path), found),
                _ => self.look(self.child(&place, path), found, system),
            }
        }
    }

    fn find_file(&mut self, place: Place, found: Finding) {
        match found {
            Finding::AtTheStart => self.settler.know(place.name),
            Finding::At(now) => self.hear_file(&place, Sign::Found, now),
        }
    }

    /// Whether the folder at `real` is on the way to `name`.
    fn leads_to(&self, name: &str, real: &Path) -> bool {
        let mut above = iter::once("").chain(name.match_indices('/').map(|(at, _)| &name[..at]));
        above
            .any(|name| self.nodes.get(name).is_some_and(|node| node.real.as_deref() == Some(real)))
    }

    /// Stops watching `name` and all that is under it.
    pub(super) fn forget(&mut self, name: &str, system: &mut System) {
        let prefix = prefix(name);
        let under = self.nodes.range(prefix.clone()..).map(|(name, _)| name.clone());
        let under: Vec<_> = under.take_while(|name| name.starts_with(&prefix)).collect();
        for name in under.into_iter().chain([name.into()]) {
            let Some(Node { real, hops, .. }) = self.nodes.remove(&name) else { continue };
            for folder in hops.iter().filter_map(|hop| hop.parent()).chain(real.as_deref()) {
                system.release(folder, self.id);
            }
            hops.into_iter().for_each(|hop| _ = self.hops.remove(&(hop, name.clone())));
            real.into_iter().for_each(|real| _ = self.folders.remove(&(real, name.clone())));
        }
    }

    /// Keeps only the first of a run of failures, since a limit fails every folder after it.
    pub(super) fn fail(&mut self, error: LoadError) {
        if !matches!(self.news.last(), Some(FileChange::Failed(_))) {
            self.news.push(FileChange::Failed(error));
        }
    }
}

/// What the names in the folder called `name` start with.
fn prefix(name: &str) -> String {
    if name.is_empty() { String::new() } else { format!("{name}/") }
}

/// `path` as events spell it or, if its folder is missing, the first step to it that is.
fn within_reach(path: &Path) -> Option<PathBuf> {
    path.ancestors()
        .find_map(|step| Some(step.parent()?.canonicalize().ok()?.join(step.file_name()?)))
}
