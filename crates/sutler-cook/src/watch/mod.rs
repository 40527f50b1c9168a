//! Turns changes to files into the names whose cook could now differ.

mod readers;

use std::{
    collections::{BTreeMap, BTreeSet},
    ptr,
    sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError, Weak},
    time::{Duration, Instant},
};

use sutler_runtime::{Crew, Error, LoadError, Notice, Notify, Watching, lock};
use sutler_sources::{FileChange, FileInfo, Watch, Watcher};

use self::readers::Readers;
use crate::{
    Cooking, LeftOut, cooking::Current, job::Digest, observation::Observation, on_demand::Kitchen,
    project::Project, rules::CONFIG,
};

/// For how long after a change a cook that fails waits for the rest of the save. Some programs close a
/// file between its pieces.
const PATIENCE: Duration = Duration::from_millis(500);
/// How many pieces it waits for.
const MOST_PIECES: usize = 64;

/// The watch of one [`Cooking`].
pub(crate) struct Watched {
    current: Arc<Current>,
    listeners: Mutex<Vec<Weak<Notify>>>,
    /// Of the files, and of rules that are not among them.
    watches: OnceLock<(Box<dyn Watch>, Watching)>,
    /// Held while a change is followed.
    turn: Mutex<()>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    readers: Readers,
    /// Counts the changes, so that a cook can tell whether one came while it ran.
    epoch: u64,
    patient_until: Option<Instant>,
}

/// How a cook ended, and what it looked at. One that ran out of memory says nothing of its file.
pub(crate) type Attempt<T> = (Result<T, LoadError>, Option<BTreeSet<Observation>>);

/// The files' watch keeps this, so it must not keep that watch.
struct Ear(Arc<Current>, Weak<Watched>);

impl Watcher for Ear {
    fn wants(&self, file: &FileInfo) -> bool {
        self.0.get().project.may_read(file)
    }

    fn hear(&self, change: FileChange) {
        self.1.upgrade().inspect(|watched| watched.hear(change));
    }
}

impl Watched {
    pub(crate) fn start(current: &Arc<Current>, notify: Notify) -> Result<Watching, LoadError> {
        let notify = Arc::new(notify);
        let kitchen = current.get();
        if let Some(watched) = kitchen.watched.upgrade() {
            lock(&watched.listeners).push(Arc::downgrade(&notify));
            return Ok(Box::new((watched, notify)));
        }
        let watched = Arc::new(Self {
            current: current.clone(),
            listeners: Mutex::new(vec![Arc::downgrade(&notify)]),
            watches: OnceLock::new(),
            turn: Mutex::default(),
            state: Mutex::default(),
            changed: Condvar::new(),
        });
        let turn = lock(&watched.turn);
        let ear = Arc::new(Ear(current.clone(), Arc::downgrade(&watched)));
        let _ = watched.watches.set(kitchen.project.watch(ear)?);
        // Nothing says what has changed so far, so all that was kept is dropped.
        watched.start_over();
        drop(turn);
        Ok(Box::new((watched, notify)))
    }

    /// Cooks `file` in `kitchen` by calling `attempt`, and watches what that looked at.
    pub(crate) fn cook<T>(
        &self,
        kitchen: &Kitchen,
        file: &str,
        attempt: impl Fn() -> Attempt<T>,
    ) -> Result<T, LoadError> {
        let holds = |seen: &BTreeSet<Observation>| {
            let now = self.current.get();
            seen.iter().all(|observation| observation.holds(&now.project, file))
        };
        let mut pieces = 1;
        loop {
            let began = lock(&self.state).epoch;
            let (result, seen) = attempt();
            let Some(seen) = seen else { return result };
            if result.is_err()
                && pieces < MOST_PIECES
                && !Crew::is_games_thread()
                && self.waits_for(began, || !holds(&seen))
            {
                pieces += 1;
                continue;
            }
            let mut state = lock(&self.state);
            state.readers.record(file, &seen);
            // A change that came before the record could not find it.
            let has_raced = state.epoch != began || !ptr::eq(kitchen, &*self.current.get());
            drop(state);
            if has_raced && !holds(&seen) {
                self.report([file.to_owned()].into());
            }
            return result;
        }
    }

    /// Whether a change after `epoch` makes `has_come` true, while the patience lasts.
    fn waits_for(&self, mut epoch: u64, has_come: impl Fn() -> bool) -> bool {
        let Some(deadline) = lock(&self.state).patient_until else { return false };
        while let Some(rest) = deadline.checked_duration_since(Instant::now()) {
            let is_same = |state: &mut State| state.epoch == epoch;
            let waited = self.changed.wait_timeout_while(lock(&self.state), rest, is_same);
            epoch = waited.unwrap_or_else(PoisonError::into_inner).0.epoch;
            if has_come() {
                return true;
            }
        }
        false
    }

    fn hear(self: &Arc<Self>, change: FileChange) {
        let _turn = lock(&self.turn);
        let kitchen = self.current.get();
        match change {
            FileChange::Named(names) if self.follow(&kitchen, &names).is_ok() => {}
            FileChange::Named(_) | FileChange::All => {
                self.start_over();
                self.notify(|| Notice::ChangedAll);
            }
            FileChange::Replaced(files) => {
                let (files, recipe) = (Arc::from(files), &kitchen.project.recipe);
                self.notify(|| match Project::new(Arc::clone(&files), recipe.clone()) {
                    Ok(project) => Notice::Replaced(Box::new(Cooking::of(project))),
                    Err(error) => Notice::Failed(error),
                });
            }
            FileChange::Failed(error) => {
                let error = Error::new("watch", kitchen.project.files.label(), error);
                self.notify(|| Notice::Failed(error.clone()));
            }
        }
    }

    fn start_over(self: &Arc<Self>) {
        let old = &self.current.get().project;
        self.adopt(self.with_new_rules(old).unwrap_or_else(|| old.afresh()));
        self.begin_epoch().readers = Readers::default();
    }

    /// `project` under its rules as they are now, if they have changed and are not broken.
    fn with_new_rules(&self, project: &Project) -> Option<Project> {
        let new = Project::new(project.files.clone(), project.recipe.clone());
        let new = new.inspect_err(|error| self.notify(|| Notice::Failed(error.clone())));
        new.ok().filter(|new| new.rules.text != project.rules.text)
    }

    fn adopt(self: &Arc<Self>, project: Project) {
        self.current.set(Kitchen::new(project, Arc::downgrade(self)));
        self.watches.get().inspect(|(files, _)| files.widen());
    }

    /// Reports what a change to the files called `names` bears on.
    fn follow(self: &Arc<Self>, old: &Kitchen, names: &[String]) -> Result<(), LoadError> {
        let is_config = |name: &String| name.eq_ignore_ascii_case(CONFIG);
        let mut retreated = None;
        if names.iter().any(is_config)
            && let Some(project) = self.with_new_rules(&old.project)
        {
            self.adopt(project);
            retreated = Some(differences(&old.project, &self.current.get().project)?);
        }
        let project = &self.current.get().project;
        let came_or_went = project.update_names(names);

        let state = self.begin_epoch();
        let is_unread = |name: &&String| !state.readers.has(name) && project.would_ship(name);
        let mut changed: BTreeSet<_> = names.iter().filter(is_unread).cloned().collect();
        let mut reads: Vec<_> = state.readers.of_names(&came_or_went);
        reads.extend(names.iter().flat_map(|name| state.readers.of_file(name)));
        if let Some(retreated) = retreated {
            reads.extend(state.readers.of_rules());
            reads.extend(retreated.iter().flat_map(|(name, _)| state.readers.of_file(name)));
            changed.extend(retreated.into_iter().filter_map(|(name, ships)| ships.then_some(name)));
        }
        let reads: Vec<_> = reads.into_iter().cloned().collect();
        drop(state);

        for alike in reads.chunk_by(|a, b| a.observation == b.observation) {
            if !alike[0].observation.holds(project, &alike[0].file) {
                changed.extend(alike.iter().map(|read| read.file.to_string()));
            }
        }
        self.report(changed);
        Ok(())
    }

    fn begin_epoch(&self) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        state.epoch += 1;
        self.changed.notify_all();
        state
    }

    fn report(&self, files: BTreeSet<String>) {
        if files.is_empty() {
            return;
        }
        let mut state = lock(&self.state);
        files.iter().for_each(|file| state.readers.forget(file));
        state.patient_until = Some(Instant::now() + PATIENCE);
        drop(state);
        // After the records, or a cook could be kept whose record is gone.
        self.current.get().purge(&files);
        self.notify(|| Notice::Changed(files.iter().cloned().collect()));
    }

    fn notify(&self, notice: impl Fn() -> Notice) {
        let listeners: Vec<_> = {
            let mut listeners = lock(&self.listeners);
            listeners.retain(|listener| listener.strong_count() > 0);
            listeners.iter().filter_map(Weak::upgrade).collect()
        };
        listeners.iter().for_each(|listener| listener(notice()));
    }
}

/// The files that two sets of rules treat differently, each with whether it ships under either.
fn differences(old: &Project, new: &Project) -> Result<Vec<(String, bool)>, LoadError> {
    let mut fates = BTreeMap::<String, [Option<Result<Digest, LeftOut>>; 2]>::new();
    for (side, project) in [old, new].into_iter().enumerate() {
        let survey = project.survey()?;
        let shipped =
            survey.shipped.into_iter().map(|file| (Ok(project.treatment_digest(&file.name)), file));
        let left_out = survey.left_out.into_iter().map(|(file, why)| (Err(why), file));
        for (fate, file) in shipped.chain(left_out) {
            fates.entry(file.name).or_default()[side] = Some(fate);
        }
    }
    fates.retain(|_, [old, new]| old != new);
    Ok(fates
        .into_iter()
        .map(|(name, both)| (name, both.iter().flatten().any(Result::is_ok)))
        .collect())
}
