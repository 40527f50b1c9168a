//! Changes the stack of sources, and works out which names each change touches.

use std::{
    collections::BTreeMap,
    mem,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
};

use arc_swap::ArcSwap;
use sutler_pack::{Entry, Glob, hash::name_key};

use super::{Layer, LayerId, Stack};
use crate::{
    Error, Notice, Source, Watching,
    engine::{Core, Touched},
    lock,
    wait::block_on_source,
};

/// Up to this many sources are each asked for every name. Beyond, their names are indexed.
const ASKED_IN_TURN: usize = 4;

pub(super) type Listener = Arc<dyn Fn(Option<&[String]>) + Send + Sync>;

pub(crate) struct Mounts {
    stack: Arc<ArcSwap<Stack>>,
    /// The largest of the sources'.
    queue_depth: AtomicUsize,
    /// Held while the stack changes.
    next_mount: Mutex<u32>,
    is_watched: AtomicBool,
    /// By mount.
    watched: Mutex<BTreeMap<u32, Watching>>,
    pub(super) listeners: Mutex<Vec<Listener>>,
}

impl Mounts {
    pub(crate) fn new() -> Self {
        let (queue_depth, next_mount, is_watched, watched, listeners) = Default::default();
        let stack = Arc::new_cyclic(|latest| ArcSwap::from_pointee(Stack::empty(latest.clone())));
        Self { stack, queue_depth, next_mount, is_watched, watched, listeners }
    }

    /// The sources as they are now.
    pub(crate) fn stack(&self) -> Arc<Stack> {
        self.stack.load_full()
    }

    pub(crate) fn queue_depth(&self) -> usize {
        self.queue_depth.load(Relaxed)
    }

    pub(crate) fn is_watched(&self) -> bool {
        self.is_watched.load(Relaxed)
    }

    /// Stops watching.
    pub(crate) fn close(&self) {
        let watched = mem::take(&mut *lock(&self.watched));
        drop(watched);
    }
}

impl Core {
    /// Changes the layers, and indexes those that call for it.
    fn restack<R>(&self, change: impl FnOnce(&mut Vec<Arc<Layer>>, &mut u32) -> R) -> R {
        let (mut next_mount, old) = (lock(&self.mounts.next_mount), self.mounts.stack());
        let mut layers = old.layers.to_vec();
        let result = change(&mut layers, &mut next_mount);
        for layer in layers.iter().skip(1).filter(|_| layers.len() > ASKED_IN_TURN) {
            if !layer.is_indexed.load(Relaxed)
                && let Some(listed) = self.list_keys(layer)
            {
                let mut keys = old.keys.write();
                listed.into_iter().for_each(|key| keys.insert(key, layer.id.mount));
                layer.is_indexed.store(true, Relaxed);
            }
        }
        let depth = layers.iter().map(|layer| layer.source.queue_depth()).max();
        self.mounts.queue_depth.store(depth.unwrap_or(0), Relaxed);
        self.mounts.stack.store(Arc::new(old.with_layers(layers)));
        result
    }

    /// The keys of all the layer's files, if they are at hand.
    fn list_keys(&self, layer: &Layer) -> Option<Vec<u64>> {
        let all = Glob::new("**").ok().filter(|_| layer.source.is_quick_to_list())?;
        let listed = block_on_source(self, layer.ask().list(&all)).ok()?;
        Some(listed.iter().map(|listing| name_key(&listing.name)).collect())
    }

    pub(crate) fn mount(self: &Arc<Self>, source: Box<dyn Source>) -> Result<Arc<Layer>, Error> {
        let layer = self.restack(|layers, next_mount| {
            let id = LayerId { mount: mem::replace(next_mount, *next_mount + 1), edition: 0 };
            let layer = Layer::new(id, source, layers.is_empty());
            layers.push_mut(layer).clone()
        });
        if let Err(error) = self.watch(&layer) {
            self.unmount(layer.id.mount);
            return Err(error);
        }
        // What is asked for from now on sees the new stack.
        if !self.lock().planner().ids().is_empty() {
            let keys = self.list_keys(&layer).unwrap_or_else(|| self.differences(None, &layer));
            self.lock().suspect(Touched::Mount(keys));
        }
        self.tell_listeners(None);
        Ok(layer)
    }

    /// Says whether it was mounted.
    pub(super) fn unmount(self: &Arc<Self>, mount: u32) -> bool {
        let remove = |layers: &mut Vec<Arc<Layer>>, _: &mut u32| {
            layers.extract_if(.., |layer| layer.id.mount == mount).next()
        };
        let Some(layer) = self.restack(remove) else { return false };
        let watching = lock(&self.mounts.watched).remove(&mount);
        drop(watching);
        self.mounts.stack().keys.write().remove_all(mount);
        // Its folder may be gone by now, so listing it would not do.
        let served = layer.served.as_ref().map(|served| lock(served).drain().collect());
        self.lock().suspect(served.map_or(Touched::All, Touched::Mount));
        self.tell_listeners(None);
        true
    }

    fn replace(self: &Arc<Self>, mount: u32, source: Box<dyn Source>) {
        let replaced = self.restack(|layers, _| {
            let layer = layers.iter_mut().find(|layer| layer.id.mount == mount)?;
            let id = LayerId { mount, edition: layer.id.edition + 1 };
            let new = Layer::new(id, source, layer.served.is_none());
            if let Some((new, old)) = new.served.as_ref().zip(layer.served.as_ref()) {
                lock(new).extend(&*lock(old));
            }
            Some((mem::replace(layer, new.clone()), new))
        });
        if let Some((old, new)) = replaced {
            let keys = self.differences(Some(&old), &new);
            self.lock().suspect(Touched::Mount(keys));
            self.tell_listeners(None);
        }
    }

    /// The keys of the names that were ever asked for, and that two sources may answer differently.
    fn differences(self: &Arc<Self>, old: Option<&Layer>, new: &Layer) -> Vec<u64> {
        let names: Vec<String> = self.lock().named_slots().map(|slot| slot.name().into()).collect();
        let is_name = |name: &&str| sutler_pack::name::normalize(name).is_ok();
        let names: Vec<_> = names.iter().map(String::as_str).filter(is_name).collect();
        let mut keys = Vec::new();
        for names in names.chunks(4096) {
            // `None` is an answer that cannot be compared.
            let contents = |layer: Option<&Layer>| match layer {
                None => vec![Some(None); names.len()],
                Some(layer) => (block_on_source(self, layer.ask().describe(names)).into_iter())
                    .map(|found| match found.ok()? {
                        Some(found) => found.entry().map(Entry::content).map(Some),
                        None => Some(None),
                    })
                    .collect(),
            };
            let pairs = names.iter().zip(contents(old).into_iter().zip(contents(Some(new))));
            let differ = pairs.filter(|(_, (old, new))| old.is_none() || old != new);
            keys.extend(differ.map(|(name, _)| name_key(name)));
        }
        keys
    }

    /// Watches every source, now and from now on.
    pub(super) fn watch_all(self: &Arc<Self>) -> Result<(), Error> {
        let was_on = self.mounts.is_watched.swap(true, Relaxed);
        self.mounts.stack().layers.iter().try_for_each(|layer| self.watch(layer))?;
        if !was_on {
            // The sources did not note what these were made from.
            self.lock().suspect(Touched::Unseen);
        }
        Ok(())
    }

    /// Watches `layer`, if watching is on and it is not watched yet.
    fn watch(self: &Arc<Self>, layer: &Layer) -> Result<(), Error> {
        let (core, mount) = (Arc::downgrade(self), layer.id.mount);
        let mut watched = lock(&self.mounts.watched);
        if !self.mounts.is_watched() || watched.contains_key(&mount) {
            return Ok(());
        }
        let notify = Arc::new(move |notice| {
            if let Some(core) = core.upgrade() {
                core.hear(mount, notice);
            }
        });
        let watching = layer.source.watch(notify);
        watched
            .insert(mount, watching.map_err(|it| Error::new("watch", layer.source.label(), it))?);
        Ok(())
    }

    fn hear(self: &Arc<Self>, mount: u32, notice: Notice) {
        let stack = self.mounts.stack();
        let Some(layer) = stack.place_of(mount).map(|at| &stack.layers[at]) else { return };
        let index = |listed: &[u64]| {
            if layer.is_indexed.load(Relaxed) {
                let mut keys = stack.keys.write();
                listed.iter().for_each(|key| keys.insert(*key, mount));
            }
        };
        match notice {
            Notice::Changed(files) => {
                let keys: Vec<_> = files.iter().map(|file| name_key(file)).collect();
                index(&keys);
                self.lock().suspect(Touched::Files(keys));
                self.tell_listeners(Some(&files));
            }
            Notice::ChangedAll => {
                if layer.is_indexed.load(Relaxed) {
                    index(&self.list_keys(layer).unwrap_or_default());
                }
                self.lock().suspect(Touched::All);
                self.tell_listeners(None);
            }
            Notice::Replaced(source) => self.replace(mount, source),
            Notice::Failed(error) => {
                self.lock().note_change(error.name().into(), Some(error.clone()))
            }
        }
    }

    fn tell_listeners(&self, files: Option<&[String]>) {
        let listeners = lock(&self.mounts.listeners).clone();
        listeners.iter().for_each(|listener| listener(files));
    }
}
