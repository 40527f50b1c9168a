//! All that a cooker may look at, and the record of what it did look at.

use std::{cell::RefCell, collections::BTreeSet, io::Read};

use serde::de::DeserializeOwned;
use sutler_pack::{Glob, name};
use sutler_runtime::{Block, Buffer, ErrorKind, LoadError};

use crate::{listed::Picked, observation::Observation, project::Project, rules::Settings};

/// A hash that the cache trusts to tell inputs apart.
pub(crate) type Digest = [u8; 32];

pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> Digest {
    *blake3::hash(bytes.as_ref()).as_bytes()
}

/// Gives a buffer of some length.
pub(crate) type Allocate<'a> = &'a dyn Fn(usize) -> Result<Buffer, LoadError>;

/// From the global allocator, outside any budget.
pub(crate) fn uncounted(len: usize) -> Result<Buffer, LoadError> {
    Ok(Buffer::uncounted(len))
}

/// One cook of one file: where its memory comes from, and what it has seen.
pub(crate) struct Bench<'a> {
    pub(crate) project: &'a Project,
    pub(crate) file: &'a str,
    allocate: Allocate<'a>,
    is_for_pack: bool,
    /// Kept only for a pack, whose results are cached, and for a watch.
    pub(crate) observations: Option<RefCell<BTreeSet<Observation>>>,
}

impl<'a> Bench<'a> {
    pub(crate) fn on_demand(project: &'a Project, file: &'a str, allocate: Allocate<'a>) -> Self {
        Self { project, file, allocate, is_for_pack: false, observations: None }
    }

    pub(crate) fn watched(project: &'a Project, file: &'a str, allocate: Allocate<'a>) -> Self {
        Self { observations: Some(RefCell::default()), ..Self::on_demand(project, file, allocate) }
    }

    pub(crate) fn for_pack(project: &'a Project, file: &'a str, allocate: Allocate<'a>) -> Self {
        Self { is_for_pack: true, ..Self::watched(project, file, allocate) }
    }

    pub(crate) fn observe(&self, observation: impl FnOnce() -> Observation) {
        if let Some(observations) = &self.observations {
            observations.borrow_mut().insert(observation());
        }
    }

    /// Observes what came of reading the file that `wanted` means.
    pub(crate) fn observe_read(
        &self,
        wanted: &str,
        read: Result<Block, LoadError>,
    ) -> Result<Block, LoadError> {
        self.observe(|| match &read {
            Ok(bytes) => Observation::Content(wanted.into(), digest(bytes)),
            Err(_) => Observation::Unreadable(wanted.into()),
        });
        read
    }

    pub(crate) fn buffer(&self, len: usize) -> Result<Buffer, LoadError> {
        (self.allocate)(len)
    }

    pub(crate) fn copy(&self, bytes: &[u8]) -> Result<Block, LoadError> {
        let mut buffer = self.buffer(bytes.len())?;
        buffer.copy_from_slice(bytes);
        Ok(buffer.into())
    }

    /// All of the file with exactly this name.
    pub(crate) fn read(&self, name: &str) -> Result<Block, LoadError> {
        let mut file = self.project.open(name)?;
        let mut buffer = self.buffer(usize::try_from(file.size)?)?;
        file.reader
            .read_exact(&mut buffer)
            .map_err(|error| LoadError::new(ErrorKind::Source, error))?;
        Ok(buffer.into())
    }

    pub(crate) fn resolve(&self, reference: &str) -> Result<String, LoadError> {
        if !reference.starts_with(['/', '\\']) {
            self.observe(|| Observation::Name(self.file.into()));
        }
        name::resolve(self.file, reference).map_err(|error| {
            LoadError::new(ErrorKind::BadName, format!("it refers to \"{reference}\", but {error}"))
        })
    }

    /// The name of the file that ships and that `name` means.
    pub(crate) fn find(&self, name: &str) -> Result<Option<String>, LoadError> {
        let found = self
            .project
            .shipped_name(name)
            .inspect_err(|_| self.observe(|| Observation::Unclear(name.into())))
            .map_err(|error| error.context(format!("it refers to \"{name}\"")))?;
        self.observe(|| Observation::Lookup(name.into(), found.clone()));
        Ok(found)
    }
}

/// One file to cook, and the only way to anything else that the result may depend on.
///
/// References are read as in [`Cooked`](crate::Cooked).
pub struct Job<'a> {
    pub(crate) bench: &'a Bench<'a>,
    /// What follows the file's name in an emitted source's.
    pub(crate) part: &'a str,
    pub(crate) variant: Option<&'a str>,
    pub(crate) bytes: &'a [u8],
    pub(crate) settings: &'a Settings<'a>,
}

impl Job<'_> {
    /// The file's bytes.
    pub fn bytes(&self) -> &[u8] {
        self.bytes
    }

    /// The file as UTF-8, without any byte-order mark.
    pub fn text(&self) -> Result<&str, LoadError> {
        sutler_runtime::text(self.bytes)
    }

    /// The file's name.
    pub fn name(&self) -> String {
        self.bench.observe(|| Observation::Name(self.bench.file.into()));
        [self.bench.file, self.part].concat()
    }

    /// Which of the cooker's [variants](crate::Cooker::VARIANTS) to make, or `None` for the file itself.
    pub fn variant(&self) -> Option<&str> {
        self.variant
    }

    /// The platform that the cook is for, if it was given one.
    pub fn target(&self) -> Option<&str> {
        self.bench.project.recipe.target.as_deref()
    }

    /// Whether the result goes into a pack. If not, its loader runs next, so checks that the loader
    /// repeats can be left out. The result must be the same either way.
    pub fn is_for_pack(&self) -> bool {
        self.bench.is_for_pack
    }

    /// What the last rule that matches the file says for one of the cooker's
    /// [settings](crate::Cooker::SETTINGS).
    pub fn setting<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, LoadError> {
        self.settings.get(key)
    }

    /// A buffer for a block. When a game cooks on demand, it is the memory that the value ends up in.
    pub fn buffer(&self, len: usize) -> Result<Buffer, LoadError> {
        self.bench.buffer(len)
    }

    /// A block that is a copy of `bytes`, made as by [`Job::buffer`].
    pub fn copy(&self, bytes: &[u8]) -> Result<Block, LoadError> {
        self.bench.copy(bytes)
    }

    /// All of another file, which may be one that does not ship.
    pub fn read(&self, reference: &str) -> Result<Block, LoadError> {
        let wanted = self.bench.resolve(reference)?;
        let context = |error: LoadError| error.context(format!("it includes \"{wanted}\""));
        let name = self.bench.project.includable_name(&wanted);
        let read = name.and_then(|name| self.bench.read(&name));
        self.bench.observe_read(&wanted, read).map_err(context)
    }

    /// A reference from the root to the file that ships and that `reference` means, if there is one.
    pub fn find(&self, reference: &str) -> Result<Option<String>, LoadError> {
        Ok(self.bench.find(&self.bench.resolve(reference)?)?.map(|name| format!("/{name}")))
    }

    /// References from the root to the files that ship and that a [`Glob`] picks, sorted.
    pub fn glob(&self, pattern: &str) -> Result<Vec<String>, LoadError> {
        Ok(self.picked(pattern)?.shipped.iter().map(|name| format!("/{name}")).collect())
    }

    /// As [`Job::glob`], of the files that a rule skips and that [`Job::read`] can read.
    pub fn glob_skipped(&self, pattern: &str) -> Result<Vec<String>, LoadError> {
        Ok(self.picked(pattern)?.skipped.iter().map(|name| format!("/{name}")).collect())
    }

    fn picked(&self, pattern: &str) -> Result<Picked, LoadError> {
        let pattern = self.bench.resolve(&escaped_start(self.bench, pattern))?;
        let names = self.bench.project.picked(&Glob::new(&pattern)?)?;
        self.bench.observe(|| Observation::Glob(pattern, digest(names.join("\0"))));
        Ok(names)
    }
}

/// `pattern` from the root, with the special characters in the name of the file's folder made plain.
fn escaped_start(bench: &Bench<'_>, pattern: &str) -> String {
    if pattern.starts_with(['/', '\\']) {
        return pattern.into();
    }
    bench.observe(|| Observation::Name(bench.file.into()));
    format!("/{}/../{pattern}", Glob::escape(bench.file))
}
