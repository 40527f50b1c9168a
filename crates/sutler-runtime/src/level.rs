//! Levels: many resources under one claim.

use std::{fmt, sync::Arc, time::Duration};

use foldhash::HashSet;
use sutler_pack::{Entry, EntryDraft, Glob, Kind, hash::checksum, name};

use crate::{
    Cost, Error, ErrorKind, Handle, Input, LoadError, LoadState, Manager, Resource, mounts::Stack,
};

/// The value of a level, which is nothing: its members are its needs.
pub(crate) struct Members;

impl Resource for Members {
    const KIND: Kind = Kind::LEVEL;

    fn load(_: Input<'_>) -> Result<Self, LoadError> {
        Ok(Self)
    }

    fn cost(_: &Entry) -> Cost {
        Cost::BLOCKS
    }
}

/// Keeps some resources loaded, with all that they need.
///
/// A member of a [registered](Manager::register) kind is built; of any other, the blocks are held, so
/// that loading it reads nothing. To load only the difference between two levels, ask for the next
/// before dropping the last.
#[derive(Clone)]
#[must_use = "dropping a level releases its members"]
pub struct Level {
    handle: Handle<Members>,
    /// What it was made from, if it was made in code.
    _members: Option<Arc<[String]>>,
}

/// How far a [`Level`] has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// How many resources it has. Levels themselves are not counted.
    pub items: usize,
    /// How many of them are ready.
    pub ready_items: usize,
    /// How many of them have failed.
    pub failed_items: usize,
    /// The decoded length of their blocks.
    pub bytes: u64,
    /// That of the ready ones.
    pub ready_bytes: u64,
    /// Whether the totals are final. From a pack they are, before any block is read; from a folder,
    /// once all is cooked.
    pub exact: bool,
    /// Whether every member has loaded or failed.
    pub done: bool,
}

impl Progress {
    /// From 0 to 1, by bytes. It is 1 only when the level is done.
    pub fn fraction(&self) -> f32 {
        if self.done {
            1.0
        } else {
            (self.ready_bytes as f64 / (self.bytes + 1) as f64).min(0.999) as f32
        }
    }
}

/// A member of a [`Level`] that is not ready.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Missing {
    /// Its name.
    pub name: String,
    /// How far it has come.
    pub state: LoadState,
    /// Why it failed, if it has.
    pub error: Option<Error>,
}

impl Manager {
    /// Starts to load the level in a `*.level.toml` file.
    pub fn level(&self, name: impl AsRef<str>) -> Level {
        self.open_level(name.as_ref(), None)
    }

    fn open_level(&self, name: &str, members: Option<Arc<[String]>>) -> Level {
        let handle = self.load::<Members>(name);
        self.core().lock().planner_mut().spare_idle_for(handle.pin().slot().id());
        Level { handle, _members: members }
    }

    /// Starts to load a level made of names, folders, globs and other levels.
    pub fn level_of(&self, members: impl IntoIterator<Item: Into<String>>) -> Level {
        let members: Arc<[String]> = members.into_iter().map(Into::into).collect();
        let name =
            format!("{}{:016x}", Level::MADE_IN_CODE, checksum(members.join("\0").as_bytes()));
        let mut locked = self.core().lock();
        locked.levels.retain(|_, members| members.strong_count() > 0);
        let known =
            locked.levels.entry(name.as_str().into()).or_insert_with(|| Arc::downgrade(&members));
        let members = known.upgrade().unwrap_or_else(|| {
            *known = Arc::downgrade(&members);
            members
        });
        drop(locked);
        self.open_level(&name, Some(members))
    }
}

impl Level {
    /// How the name of a level that was made in code starts, in errors and lists.
    pub const MADE_IN_CODE: &str = "a level made in code #";
    /// Whether every member has loaded or failed. This takes no lock unless it is false.
    pub fn is_done(&self) -> bool {
        self.handle.is_ready() || self.handle.error().is_some()
    }

    /// Moves the level to the front, and blocks until it is done. Fails with the first member that
    /// has; the others stay loaded.
    pub fn wait(&self) -> Result<(), Error> {
        self.handle.wait()?;
        self.first_error()
    }

    /// As [`Level::wait`], as a future.
    pub async fn done(&self) -> Result<(), Error> {
        (&self.handle).await?;
        self.first_error()
    }

    fn first_error(&self) -> Result<(), Error> {
        let error = self.missing().into_iter().find_map(|missing| missing.error);
        error.map_or(Ok(()), |error| Err(error.wanted_by_name(self.handle.name())))
    }

    /// As [`Handle::set_priority`], for all its members.
    pub fn set_priority(&self, priority: i32) {
        self.handle.set_priority(priority);
    }

    /// As [`Handle::set_deadline`], for all its members.
    pub fn set_deadline(&self, within: impl Into<Option<Duration>>) {
        self.handle.set_deadline(within);
    }

    /// How far it has come. This takes time in proportion to its members.
    pub fn progress(&self) -> Progress {
        let mut progress = Progress { done: self.is_done(), exact: true, ..Progress::default() };
        self.visit(|member| {
            let ready = member.state == LoadState::Ready;
            progress.exact &= member.exact;
            progress.failed_items += usize::from(member.state == LoadState::Failed);
            if !member.is_level || member.state == LoadState::Failed {
                progress.items += 1;
                progress.bytes += member.size;
                progress.ready_items += usize::from(ready);
                progress.ready_bytes += if ready { member.size } else { 0 };
            }
        });
        progress
    }

    /// The members that are not ready, and why. A level that failed as a whole lists itself.
    pub fn missing(&self) -> Vec<Missing> {
        let mut missing = Vec::new();
        self.visit(|Visit { name, state, error, is_level, .. }| {
            if state == LoadState::Failed || state != LoadState::Ready && !is_level {
                missing.push(Missing { name: name.into(), state, error: error.cloned() });
            }
        });
        missing
    }

    /// Calls `visit`, under the lock, for the level and each name that it needs.
    fn visit(&self, mut visit: impl FnMut(Visit<'_>)) {
        let pin = self.handle.pin();
        pin.with_core(|core| {
            let locked = core.lock();
            let mut seen = HashSet::default();
            for member in locked.planner().members(pin.slot().id()) {
                let slot = locked.slots.get(member.id);
                let (state, error) =
                    (LoadState::of(locked.planner(), member.id), locked.error(member.id));
                // One name can be there as two types.
                if seen.insert(slot.name()) || state == LoadState::Failed {
                    let is_level = slot.of().is::<Members>();
                    visit(Visit {
                        name: slot.name(),
                        state,
                        error,
                        is_level,
                        size: member.size,
                        exact: member.exact,
                    });
                }
            }
        });
    }
}

struct Visit<'a> {
    name: &'a str,
    state: LoadState,
    error: Option<&'a Error>,
    is_level: bool,
    size: u64,
    exact: bool,
}

impl fmt::Debug for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Level").field(&self.handle.name()).finish()
    }
}

/// The entry of a level that was made in code.
pub(crate) async fn entry(mounts: &Stack, name: &str, members: &[String]) -> Result<Entry, Error> {
    let mut draft = EntryDraft::new(name, Kind::LEVEL);
    let bad_name = |member, error| {
        Error::load(member, None, LoadError::new(ErrorKind::BadName, error)).wanted_by_name(name)
    };
    let spelt = |member| name::normalize(member).map_err(|error| bad_name(member, error));
    let members = members.iter().map(|member| spelt(member)).collect::<Result<Vec<_>, _>>()?;
    let members: Vec<_> = members.iter().map(|member| &**member).collect();
    for (member, answer) in members.iter().zip(mounts.describe(&members).await) {
        // What is no resource's name is a folder or a glob.
        let mut listed = Vec::new();
        if answer.is_err() {
            listed =
                mounts.list(&Glob::new(member).map_err(|error| bad_name(member, error))?).await?;
            listed.sort_by(|a, b| a.name.cmp(&b.name));
        }
        // A glob that picks nothing stays as a name, to be reported as missing.
        if listed.is_empty() {
            draft.needs.push(member.to_string());
        }
        draft.needs.extend(listed.into_iter().map(|listing| listing.name));
    }
    draft.finish().map_err(|error| Error::load(name, None, error.into()))
}
