//! What went wrong: as a loader reports it, and as the game reads it.

use std::{
    any::Any,
    error, fmt,
    sync::{Arc, OnceLock},
};

use arc_swap::ArcSwap;

use crate::{
    memory::Shortage,
    mounts::{Stack, keys_of},
};

/// The cause of an [`Error`], for code that handles some causes itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No source has the name, or it is left out.
    Missing,
    /// The text is no name, or could mean two.
    BadName,
    /// The type does not accept the entry's kind.
    WrongKind,
    /// A source could not deliver the data, or it is damaged.
    Source,
    /// A cooker or a loader refused the data.
    Invalid,
    /// A cooker, a loader or a source panicked.
    Panic,
    /// The resource needs itself.
    Cycle,
    /// There is no room in the budget.
    Budget,
    /// A loader called `wait`.
    WouldBlock,
    /// The assets were dropped first.
    Closed,
}

/// Why a loader, a cooker or a source gave up. `?` makes one from any error, and `into` from a string.
pub struct LoadError {
    kind: ErrorKind,
    cause: Box<dyn error::Error + Send + Sync>,
}

impl LoadError {
    /// An error of a kind other than [`ErrorKind::Invalid`].
    pub fn new(kind: ErrorKind, cause: impl Into<Box<dyn error::Error + Send + Sync>>) -> Self {
        Self { kind, cause: cause.into() }
    }

    /// The error that stands for a caught panic of `who`.
    pub fn from_panic(who: &str, payload: &(dyn Any + Send)) -> Self {
        let text = payload
            .downcast_ref::<&str>()
            .copied()
            .or(payload.downcast_ref::<String>().map(String::as_str));
        Self::new(
            ErrorKind::Panic,
            format!("{who} panicked: {}", text.unwrap_or("with no message")),
        )
    }

    /// What sort of cause it has.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// An error that reads and acts the same, for a failure that several requests share.
    pub fn duplicate(&self) -> Self {
        match self.downcast::<Shortage>() {
            Some(shortage) => Shortage(shortage.0).into(),
            None => Self::new(self.kind, self.to_string()),
        }
    }

    /// Puts `context` before the message.
    pub fn context(self, context: impl fmt::Display) -> Self {
        if self.cause.is::<Shortage>() {
            self
        } else {
            Self::new(self.kind, format!("{context}: {self}"))
        }
    }

    pub(crate) fn downcast<E: error::Error + 'static>(&self) -> Option<&E> {
        self.cause.downcast_ref()
    }
}

impl<E: Into<Box<dyn error::Error + Send + Sync>>> From<E> for LoadError {
    fn from(cause: E) -> Self {
        Self::new(ErrorKind::Invalid, cause)
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cause.fmt(f)
    }
}

impl fmt::Debug for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

/// Says which resource failed, who wanted it, which source was tried and why. It is cheap to clone.
#[derive(Clone)]
pub struct Error {
    /// The resources that failed because of the cause, outermost first.
    wanted_by: Arc<[Box<str>]>,
    /// How many more there are after the first, so that a deep chain costs no more than a short one.
    elided: usize,
    cause: Arc<Cause>,
}

struct Cause {
    verb: &'static str,
    name: Box<str>,
    source: Option<Box<str>>,
    error: LoadError,
    /// The keys of the resources that the loader which failed had asked for.
    asked: Vec<u64>,
    /// Searching for a near name reads every name, so it waits until the message is wanted.
    search: Option<Arc<ArcSwap<Stack>>>,
    nearest: OnceLock<Option<String>>,
}

impl Error {
    const LONGEST_PATH: usize = 8;

    /// The error "cannot `verb` `name`", for one outside any load, such as that of opening a source.
    pub fn new(verb: &'static str, name: &str, error: impl Into<LoadError>) -> Self {
        Self::of(Cause::new(verb, name, error.into()))
    }

    pub(crate) fn load(name: &str, source: Option<&str>, error: LoadError) -> Self {
        match error.downcast::<Self>() {
            Some(need) => need.wanted_by_name(name),
            None => Self::of(Cause {
                source: source.map(Into::into),
                ..Cause::new("load", name, error)
            }),
        }
    }

    pub(crate) fn missing(name: &str, mounts: &Stack) -> Self {
        let error = LoadError::new(ErrorKind::Missing, format!("it is not in {}", mounts.label()));
        Self::of(Cause { search: mounts.latest.upgrade(), ..Cause::new("load", name, error) })
    }

    fn of(cause: Cause) -> Self {
        Self { wanted_by: Arc::default(), elided: 0, cause: Arc::new(cause) }
    }

    /// The error of `parent`, which needs the resource that has this one.
    pub(crate) fn wanted_by_name(&self, parent: &str) -> Self {
        let skip = usize::from(self.wanted_by.len() == Self::LONGEST_PATH);
        let wanted_by =
            [parent.into()].into_iter().chain(self.wanted_by[skip..].iter().cloned()).collect();
        Self { wanted_by, elided: self.elided + skip, cause: self.cause.clone() }
    }

    /// Notes the names that the loader whose own error this is had asked for.
    pub(crate) fn blame_too<'a>(&mut self, asked: impl Iterator<Item = &'a str>) {
        if let Some(cause) = Arc::get_mut(&mut self.cause) {
            cause.asked.extend(asked.flat_map(keys_of));
        }
    }

    /// The keys of the names whose change could mend it, the culprit's first.
    pub(crate) fn blamed(&self) -> impl Iterator<Item = u64> {
        keys_of(self.culprit()).chain(self.cause.asked.iter().copied())
    }

    /// Whether a change to something else could too.
    pub(crate) fn may_lie_elsewhere(&self) -> bool {
        !self.cause.asked.is_empty() || matches!(self.kind(), ErrorKind::Cycle | ErrorKind::Budget)
    }

    /// The resource that was asked for.
    pub fn name(&self) -> &str {
        self.wanted_by.first().unwrap_or(&self.cause.name)
    }

    /// The resource where the trouble began: this one, or one that it needs.
    pub fn culprit(&self) -> &str {
        &self.cause.name
    }

    /// What sort of trouble the culprit has.
    pub fn kind(&self) -> ErrorKind {
        self.cause.error.kind
    }

    /// The culprit's trouble alone, without the names, the source and the hint that the message adds.
    pub fn reason(&self) -> &LoadError {
        &self.cause.error
    }

    /// What may have been meant by a name that is missing. The first call lists the sources.
    pub fn hint(&self) -> Option<String> {
        let Cause { name, search, nearest, .. } = &*self.cause;
        let nearest =
            nearest.get_or_init(|| search.as_ref()?.load_full().nearest(name)).as_ref()?;
        Some(format!("did you mean \"{nearest}\"?"))
    }

    /// The error that a loader, a cooker or a source returned, if it is an `E`.
    pub fn downcast_ref<E: error::Error + 'static>(&self) -> Option<&E> {
        self.cause.error.downcast()
    }
}

impl Cause {
    fn new(verb: &'static str, name: &str, error: LoadError) -> Self {
        Self {
            verb,
            name: name.into(),
            source: None,
            error,
            asked: Vec::new(),
            search: None,
            nearest: OnceLock::new(),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Cause { verb, name, source, error, .. } = &*self.cause;
        if let [first, rest @ ..] = &*self.wanted_by {
            write!(f, "cannot load \"{first}\": it needs ")?;
            if self.elided > 0 {
                write!(f, "(through {} others) ", self.elided)?;
            }
            rest.iter().try_for_each(|name| write!(f, "\"{name}\", which needs "))?;
            write!(f, "\"{name}\"\n  ")?;
        }
        write!(f, "cannot {verb} \"{name}\"")?;
        source.iter().try_for_each(|source| write!(f, " from {source}"))?;
        write!(f, ": {error}")?;
        self.hint().iter().try_for_each(|hint| write!(f, "\n  {hint}"))
    }
}

/// The same as `Display`, since this is what `unwrap` and a `main` that returns an error print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

impl error::Error for Error {}
