//! Remembers which files' cooks looked at what, so that a change costs only as much as it bears on.

use std::{collections::BTreeSet, sync::Arc};

use foldhash::HashMap;
use sutler_pack::{Glob, name};

use crate::observation::Observation;

/// What must change for an observation to stop holding.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    /// A file with this name, but for letter case.
    File(Box<str>),
    /// Which files there are.
    Names,
    Rules,
}

/// One observation that a cook of `file` made.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Read {
    subject: Subject,
    pub(super) observation: Observation,
    pub(super) file: Arc<str>,
}

#[derive(Default)]
pub(super) struct Readers {
    by_subject: BTreeSet<Arc<Read>>,
    by_file: HashMap<Arc<str>, Vec<Arc<Read>>>,
}

impl Readers {
    /// Adds to what earlier cooks of `file` saw, since their results may still be in use.
    pub(super) fn record(&mut self, file: &str, seen: &BTreeSet<Observation>) {
        let file: Arc<str> = file.into();
        let reads = self.by_file.entry(file.clone()).or_insert_with(|| Vec::with_capacity(1));
        for observation in seen {
            let subject = match observation {
                Observation::Name(_) => continue,
                Observation::Lookup(name, _)
                | Observation::Content(name, _)
                | Observation::Unclear(name)
                | Observation::Unreadable(name) => Subject::File(name::fold(name).into()),
                Observation::Glob(..) => Subject::Names,
                Observation::Recipe(..) => Subject::Rules,
            };
            let read =
                Arc::new(Read { subject, observation: observation.clone(), file: file.clone() });
            if self.by_subject.insert(read.clone()) {
                reads.push(read);
            }
        }
    }

    pub(super) fn has(&self, file: &str) -> bool {
        self.by_file.contains_key(file)
    }

    pub(super) fn forget(&mut self, file: &str) {
        for read in self.by_file.remove(file).into_iter().flatten() {
            self.by_subject.remove(&read);
        }
    }

    /// The reads of the file called `name`, in any letter case.
    pub(super) fn of_file(&self, name: &str) -> impl Iterator<Item = &Arc<Read>> + use<'_> {
        self.of(Subject::File(name::fold(name).into()))
    }

    /// The globs that pick any of `names`.
    pub(super) fn of_names(&self, names: &[&str]) -> Vec<&Arc<Read>> {
        let picks_any = |read: &&Arc<Read>| {
            matches!(&read.observation, Observation::Glob(pattern, _)
                if Glob::new(pattern).is_ok_and(|glob| names.iter().any(|name| glob.matches(name))))
        };
        if names.is_empty() {
            Vec::new()
        } else {
            self.of(Subject::Names).filter(picks_any).collect()
        }
    }

    /// The reads that new rules could bear on without bearing on any file that was read.
    pub(super) fn of_rules(&self) -> impl Iterator<Item = &Arc<Read>> {
        self.of(Subject::Names).chain(self.of(Subject::Rules))
    }

    /// Equal observations are next to each other.
    fn of(&self, subject: Subject) -> impl Iterator<Item = &Arc<Read>> {
        let observation = Observation::Name(String::new());
        let first = Read { subject: subject.clone(), observation, file: "".into() };
        self.by_subject.range(first..).take_while(move |read| read.subject == subject)
    }
}
