//! The trait that teaches the cook a format, and the set of those it knows.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::Arc,
};

use sutler_pack::{Kind, name};
use sutler_runtime::{Error, LoadError};

use crate::{Cooked, Job, level::LevelCooker, rules};

/// Turns a source file into an entry.
///
/// A cook must be a pure function of what it gets from its [`Job`], since its result is cached by that.
pub trait Cooker: Send + Sync + 'static {
    /// The kind of entry that it makes. No two cookers may have the same.
    const KIND: Kind;

    /// The endings of the files that it claims, without the first dot, in any letter case. A rule can
    /// give it others with `kind = "..."`.
    const EXTENSIONS: &[&str];

    /// Raise this whenever the same input would now give another result.
    const VERSION: u32 = 1;

    /// The keys that it reads from rules with [`Job::setting`].
    const SETTINGS: &[&str] = &[];

    /// Other forms of a file that it can make: with `"normal"` here, `wood.png#normal` is a cook of
    /// `wood.png` with that [`Job::variant`]. A pack has the variants that its entries name.
    const VARIANTS: &[&str] = &[];

    /// Whether it makes 100 MB of blocks a second or more. In a folder, small files of such a cooker are
    /// cooked in batches; any other file gets a job of its own, and so holds nothing up.
    const QUICK: bool = false;

    /// Cooks one file.
    fn cook(&self, job: &Job<'_>) -> Result<Cooked, LoadError>;

    /// About how many bytes of blocks a file will give, from its length and first 256 bytes. Under a
    /// budget, a guess that is too low has the file cooked twice, and one that is too high can refuse it.
    fn estimate(&self, head: &[u8], file_len: u64) -> u64 {
        let _ = head;
        file_len
    }
}

type CookFn = dyn Fn(&Job<'_>) -> Result<Cooked, LoadError> + Send + Sync;
type EstimateFn = dyn Fn(&[u8], u64) -> u64 + Send + Sync;

/// A [`Cooker`] whose type is erased.
#[derive(Clone)]
pub(crate) struct AnyCooker {
    pub(crate) kind: Kind,
    pub(crate) extensions: Vec<&'static str>,
    pub(crate) version: u32,
    pub(crate) quick: bool,
    pub(crate) settings: &'static [&'static str],
    pub(crate) variants: &'static [&'static str],
    cook: Arc<CookFn>,
    estimate: Arc<EstimateFn>,
}

impl AnyCooker {
    /// How much of a file its cooker sees to make an estimate.
    pub(crate) const HEAD_LEN: usize = 256;

    pub(crate) fn estimate(&self, start: &[u8], file_len: u64) -> Result<u64, LoadError> {
        guarded(|| Ok((self.estimate)(&start[..start.len().min(Self::HEAD_LEN)], file_len)))
    }

    pub(crate) fn cook(&self, job: &Job<'_>) -> Result<Cooked, LoadError> {
        guarded(|| (self.cook)(job))
    }
}

/// Makes a cooker's panic the error of the one file.
fn guarded<T>(run: impl FnOnce() -> Result<T, LoadError>) -> Result<T, LoadError> {
    panic::catch_unwind(AssertUnwindSafe(run))
        .unwrap_or_else(|panic| Err(LoadError::from_panic("its cooker", &*panic)))
}

/// The cookers of a project. The default has only the one for levels.
#[derive(Clone)]
pub struct Cookers(Vec<AnyCooker>);

impl Default for Cookers {
    fn default() -> Self {
        Self(Vec::new()).with(LevelCooker)
    }
}

impl Cookers {
    /// Adds a cooker. It takes its extensions over from earlier ones. A second claim on a kind is
    /// refused when the cookers are put to use.
    pub fn with<C: Cooker>(mut self, cooker: C) -> Self {
        let (cooker, extensions) =
            (Arc::new(cooker), C::EXTENSIONS.iter().map(|end| end.trim_start_matches('.')));
        let estimator = cooker.clone();
        self.0.push(AnyCooker {
            kind: C::KIND,
            extensions: extensions.collect(),
            version: C::VERSION,
            quick: C::QUICK,
            settings: C::SETTINGS,
            variants: C::VARIANTS,
            cook: Arc::new(move |job| cooker.cook(job)),
            estimate: Arc::new(move |head, len| estimator.estimate(head, len)),
        });
        self
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        for (at, cooker) in self.0.iter().enumerate() {
            let refuse =
                |why: String| Err(Error::new("register a cooker for", cooker.kind.as_str(), why));
            if cooker.kind == Kind::BYTES
                || self.0[..at].iter().any(|earlier| earlier.kind == cooker.kind)
            {
                return refuse(
                    "the kind is claimed already; each cooker needs a kind of its own".into(),
                );
            } else if let Some(key) = cooker.settings.iter().find(|key| rules::KEYS.contains(key)) {
                return refuse(format!("its setting `{key}` is a key that every rule has"));
            }
        }
        Ok(())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &AnyCooker> {
        self.0.iter()
    }

    pub(crate) fn of_kind(&self, kind: &str) -> Option<&AnyCooker> {
        self.iter().find(|cooker| cooker.kind.as_str() == kind)
    }

    /// The cooker with the longest extension that `name` has.
    pub(crate) fn claiming(&self, name: &str) -> Option<&AnyCooker> {
        let claims =
            self.iter().flat_map(|cooker| cooker.extensions.iter().map(move |end| (end, cooker)));
        claims
            .filter(|(end, _)| name::has_extension(name, end))
            .max_by_key(|(end, _)| end.len())
            .map(|claim| claim.1)
    }
}
