//! What a loader is given, and what it can ask for.

use std::{any::TypeId, cell::RefCell, fmt, sync::Arc};

use sutler_pack::{Entry, Kind, Lifetime, name};

use crate::{
    Block, Buffer, Charge, Error, ErrorKind, Handle, Lazy, LoadError, Memory, Ref, Resource,
    engine::{Core, is_in_stand_in},
    memory::{Reservation, rounded},
    mounts::LayerId,
    store::{Charges, Pin, Type, Value},
};

/// The rest of a load, to be run on the main thread.
pub(crate) type OnMain = Box<dyn FnOnce(Charges) -> Result<Value, LoadError> + Send>;

/// The error that ends a run of a loader which is not finished.
#[derive(Debug)]
struct Yield;

impl fmt::Display for Yield {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the load goes on later")
    }
}

impl std::error::Error for Yield {}

/// The other resources that one run of a loader has asked for.
#[derive(Default)]
pub(crate) struct Asked {
    /// Each with the value that it had then.
    pub(crate) pins: Vec<(Pin, Option<Value>)>,
    /// One of them had not ended, so the loader must run again.
    pub(crate) too_soon: bool,
    /// The loader learnt where its file is, so its value is not for names with equal content.
    pub(crate) used_name: bool,
    /// Where the loader's own entry is from.
    pub(crate) layer: LayerId,
}

impl Asked {
    /// The name that `reference` means inside `file`.
    pub(crate) fn resolve(
        &mut self,
        core: &Core,
        file: &str,
        reference: &str,
    ) -> Result<String, LoadError> {
        // Even the root is another place for a source that is mounted under a prefix.
        self.used_name = true;
        let from_root = reference.starts_with(['/', '\\']).then(|| {
            let stack = core.mounts.stack();
            let root = stack.layer(self.layer).map_or("", |layer| layer.source.root());
            name::resolve(file, reference).map(|name| format!("/{root}/{name}"))
        });
        from_root
            .unwrap_or_else(|| Ok(reference.into()))
            .and_then(|it| name::resolve(file, &it))
            .map_err(|error| {
                LoadError::new(
                    ErrorKind::BadName,
                    format!("it refers to \"{reference}\", but {error}"),
                )
            })
    }

    /// Makes `name` a need. Fails if it has failed.
    pub(crate) fn need<T: Resource>(
        &mut self,
        core: &Arc<Core>,
        name: &str,
    ) -> Result<Handle<T>, Error> {
        let handle = Handle::<T>::new(core.pin(name, Type::of::<T>()));
        let mut pin = handle.pin().clone();
        if is_in_stand_in() {
            let mut locked = core.lock();
            let id = locked.reloads.in_round(pin.slot().id());
            let stand_in = Pin::new(&mut locked, id);
            drop(locked);
            pin = stand_in;
        }
        let (id, value) = (pin.slot().id(), pin.value());
        let is_ready = self.pins.push_mut((pin, value)).1.is_some();
        if !is_ready {
            core.lock().error(id).cloned().map_or(Ok(()), Err)?;
            self.too_soon = true;
        }
        Ok(handle)
    }
}

/// What one run of a loader has done so far.
#[derive(Default)]
pub(crate) struct Build {
    /// A block that the loader took leaves `None`.
    pub(crate) blocks: Vec<Option<Block>>,
    pub(crate) other: Option<Reservation>,
    pub(crate) asked: RefCell<Asked>,
    pub(crate) on_main: Option<OnMain>,
    pub(crate) charged: Option<Charge>,
    /// What the value holds in the main pool so far.
    pub(crate) resident: u64,
}

/// An entry and its blocks, as [`Resource::load`] sees them.
pub struct Input<'a> {
    pub(crate) core: &'a Arc<Core>,
    pub(crate) entry: &'a Entry,
    pub(crate) memory: &'a mut Memory,
    pub(crate) build: &'a mut Build,
}

impl Input<'_> {
    /// The entry's kind, for a type that accepts several.
    pub fn kind(&self) -> Kind {
        self.entry.kind()
    }

    /// The header that the cooker wrote.
    pub fn header(&self) -> &[u8] {
        self.entry.header()
    }

    /// The resource's name. A value whose loader asks for it is not shared with other names.
    pub fn name(&self) -> &str {
        self.build.asked.borrow_mut().used_name = true;
        self.entry.name()
    }

    /// How many blocks the entry has.
    pub fn block_count(&self) -> usize {
        self.build.blocks.len()
    }

    /// Lends a block. One that is only borrowed is freed when the loader returns.
    pub fn block(&self, index: usize) -> Result<&[u8], LoadError> {
        self.build.blocks.get(index).and_then(Option::as_deref).ok_or_else(|| no_block(index))
    }

    /// Lends the first block, which for a file with no cooker is the whole file.
    pub fn bytes(&self) -> Result<&[u8], LoadError> {
        self.block(0)
    }

    /// The first block as UTF-8, without any byte-order mark.
    pub fn text(&self) -> Result<&str, LoadError> {
        text(self.bytes()?)
    }

    /// Takes a block to keep in the value, with no copy. It counts against the budget until dropped.
    pub fn take(&mut self, index: usize) -> Result<Block, LoadError> {
        if self.entry.blocks().nth(index).is_some_and(|block| block.lifetime == Lifetime::Discard) {
            return Err(format!(
                "its loader took block {index}, which its cooker marked as discard"
            )
            .into());
        }
        self.take_any(index)
    }

    pub(crate) fn take_any(&mut self, index: usize) -> Result<Block, LoadError> {
        let block = self
            .build
            .blocks
            .get_mut(index)
            .and_then(Option::take)
            .ok_or_else(|| no_block(index))?;
        if block.is_counted() {
            self.build.resident += rounded(block.len() as u64);
        }
        Ok(block)
    }

    /// A buffer to decode into and keep. It is faster to fill than a new `Vec`, and is counted.
    pub fn buffer(&mut self, len: usize) -> Result<Buffer, LoadError> {
        let buffer = self.memory.buffer(len)?;
        self.build.resident += rounded(len as u64);
        Ok(buffer)
    }

    /// Counts `bytes` of the value's own heap against the budget, where [`Resource::cost`] could not
    /// know them.
    pub fn charge(&mut self, bytes: u64) -> Result<(), LoadError> {
        if bytes > 0 {
            self.build.charged = Some(self.memory.charge(bytes)?.join(self.build.charged.take()));
            self.build.resident += bytes;
        }
        Ok(())
    }

    /// Counts `bytes` that the loader uses only while it runs, until the result is dropped. This is
    /// for scratch that [`Resource::cost`] could not know.
    pub fn scratch(&mut self, bytes: u64) -> Result<Charge, LoadError> {
        self.memory.charge(bytes)
    }

    /// The state of type `S` that the assets were built with.
    pub fn state<S: 'static>(&self) -> Result<&S, LoadError> {
        let state = self.core.states.get(&TypeId::of::<S>()).and_then(|state| state.downcast_ref());
        state.ok_or_else(|| {
            format!(
                "its loader needs a {}; give one to the builder's `state`",
                std::any::type_name::<S>()
            )
            .into()
        })
    }

    /// All that the entry needs, in the cooker's order, if they are of one type.
    pub fn needs<T: Resource>(&self) -> Result<Vec<Ref<T>>, LoadError> {
        let handles: Vec<_> = self.entry.needs().map(|name| self.ask(name)).collect();
        handles.into_iter().map(|handle| ready(&handle?)).collect()
    }

    /// The need at `index`, in the cooker's order.
    pub fn need_at<T: Resource>(&self, index: usize) -> Result<Ref<T>, LoadError> {
        ready(
            &self.ask(
                self.entry
                    .needs()
                    .nth(index)
                    .ok_or_else(|| format!("it has no need number {index}"))?,
            )?,
        )
    }

    /// A resource that the loader has found a reference to: relative to this file, or to the root
    /// after a leading `/`.
    ///
    /// If it is not ready, this returns an error to pass on with `?`. The loader then gives up its
    /// thread and runs again once the resource has loaded or failed.
    pub fn need<T: Resource>(&self, reference: &str) -> Result<Ref<T>, LoadError> {
        ready(&self.load(reference)?)
    }

    /// As [`Input::need`], but the loader goes on without the value, so that any number of needs are
    /// found in one run. The handle is ready whenever the value that holds it is.
    pub fn load<T: Resource>(&self, reference: &str) -> Result<Handle<T>, LoadError> {
        self.ask(&self.resolve(reference)?)
    }

    /// All that the entry refers to, in the cooker's order, without loading any of it.
    pub fn refers<T: Resource>(&self) -> Vec<Lazy<T>> {
        self.entry.refers().map(|name| Lazy::new(self.core, name)).collect()
    }

    /// A resource that the loader has found a reference to, without loading it.
    pub fn lazy<T: Resource>(&self, reference: &str) -> Result<Lazy<T>, LoadError> {
        Ok(Lazy::new(self.core, &self.resolve(reference)?))
    }

    fn resolve(&self, reference: &str) -> Result<String, LoadError> {
        self.build.asked.borrow_mut().resolve(self.core, self.entry.file(), reference)
    }

    fn ask<T: Resource>(&self, name: &str) -> Result<Handle<T>, LoadError> {
        Ok(self.build.asked.borrow_mut().need(self.core, name)?)
    }

    /// Ends the load with `finish`, on the main thread, in `update` or in a wait there. Return the
    /// result from [`Resource::load`].
    pub fn on_main_thread<T: Resource>(
        self,
        finish: impl FnOnce() -> Result<T, LoadError> + Send + 'static,
    ) -> Result<T, LoadError> {
        self.build.on_main = Some(Box::new(|charges| Ok(Value::new(finish()?, charges))));
        Err(Yield.into())
    }

    /// The same input for a shorter while, to pass to another type's loader.
    pub fn reborrow(&mut self) -> Input<'_> {
        Input { core: self.core, entry: self.entry, memory: self.memory, build: self.build }
    }

    /// All that the finished value pays for beside its blocks and buffers.
    pub(crate) fn charges(&mut self) -> Charges {
        let charges =
            [self.build.charged.take(), self.build.other.take().map(Reservation::into_charge)];
        charges.iter().any(Option::is_some).then(|| Box::new(charges))
    }
}

/// `bytes` as UTF-8, without any byte-order mark.
pub fn text(bytes: &[u8]) -> Result<&str, LoadError> {
    let text = str::from_utf8(bytes).map_err(|error| format!("it is not UTF-8 text: {error}"))?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text))
}

fn ready<T: Resource>(handle: &Handle<T>) -> Result<Ref<T>, LoadError> {
    Ok(handle.get().ok_or(Yield)?)
}

fn no_block(index: usize) -> LoadError {
    format!("its loader asked for block {index}, which it does not have or has taken").into()
}
