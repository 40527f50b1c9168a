//! Some files with their rules and cookers: which of them ship, and how each is treated.

use std::{
    fs, io,
    io::Read,
    path::PathBuf,
    sync::{Arc, PoisonError, RwLock, RwLockWriteGuard},
};

use sutler_pack::{Glob, name};
use sutler_runtime::{Error, ErrorKind, LoadError, Watching};
use sutler_sources::{FileChange, FileInfo, Files, Oddity, OpenFile, Watch, Watcher, watch_file};

use crate::{
    Cookers, LeftOut,
    cooker::AnyCooker,
    job::{Digest, digest},
    listed::{self, Listed, Picked},
    rules::{CONFIG, Rules, Settings},
};

/// All that decides what files become, beside the files themselves.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Recipe {
    /// The cookers.
    pub cookers: Cookers,
    /// Stores every file as bytes.
    pub raw: bool,
    /// The platform, for cookers that ask.
    pub target: Option<String>,
    /// A file to read the rules from instead of `sutler.toml` in the root.
    pub config: Option<PathBuf>,
}

pub(crate) struct Project {
    pub(crate) files: Arc<dyn Files>,
    pub(crate) recipe: Recipe,
    pub(crate) rules: Arc<Rules>,
    /// Names that the cook writes to, with all that continues them after a `.` or a `/`.
    pub(crate) outputs: Vec<String>,
    /// What globs are answered from, while a cook, a burst of loads or a watch goes on.
    listed: RwLock<Option<Listed>>,
}

/// What is in a project, sorted by name.
#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) shipped: Vec<FileInfo>,
    pub(crate) left_out: Vec<(FileInfo, LeftOut)>,
}

/// Whether a file that is not left out can be asked for. A cook reports any other as broken.
pub(crate) fn is_loadable(file: &FileInfo) -> bool {
    file.oddity != Some(Oddity::BadName) && !file.name.ends_with('/')
}

fn unreadable(error: io::Error) -> LoadError {
    LoadError::new(ErrorKind::Source, error)
}

impl Project {
    pub(crate) fn new(files: Arc<dyn Files>, recipe: Recipe) -> Result<Self, Error> {
        recipe.cookers.check()?;
        let project = Self::without_rules(files, recipe);
        let label = match &project.recipe.config {
            Some(path) => path.display().to_string(),
            None => format!("{}/{CONFIG}", project.files.label().trim_end_matches('/')),
        };
        let rules = project.read_rules().map_err(|error| Error::new("read", &label, error))?;
        Ok(Self { rules: Arc::new(rules), ..project })
    }

    pub(crate) fn without_rules(files: Arc<dyn Files>, recipe: Recipe) -> Self {
        let (rules, outputs, listed) = Default::default();
        Self { files, recipe, rules, outputs, listed }
    }

    /// The same files under the same rules, with no names remembered.
    pub(crate) fn afresh(&self) -> Self {
        Self {
            rules: self.rules.clone(),
            ..Self::without_rules(self.files.clone(), self.recipe.clone())
        }
    }

    /// Watches the files, and rules that are elsewhere. `watcher` hears of those as of `sutler.toml`.
    pub(crate) fn watch(
        &self,
        watcher: Arc<dyn Watcher>,
    ) -> Result<(Box<dyn Watch>, Watching), LoadError> {
        let files = self.files.watch(watcher.clone())?;
        let Some(path) = &self.recipe.config else { return Ok((files, Box::new(()))) };
        let named = |()| FileChange::Named(vec![CONFIG.into()]);
        let look = move |outcome: Result<_, _>| {
            watcher.hear(outcome.map_or_else(FileChange::Failed, named))
        };
        Ok((files, watch_file(path, look)?))
    }

    fn read_rules(&self) -> Result<Rules, LoadError> {
        let mut bytes = Vec::new();
        if let Some(path) = &self.recipe.config {
            bytes = fs::read(path)?;
        } else if let Some(file) = self.lookup(CONFIG)? {
            self.open(&file.name)?.reader.read_to_end(&mut bytes)?;
        }
        Rules::parse(sutler_runtime::text(&bytes)?, &self.recipe.cookers)
    }

    pub(crate) fn open(&self, name: &str) -> Result<OpenFile, LoadError> {
        self.files.open(name).map_err(unreadable)
    }

    fn left_out(&self, file: &FileInfo) -> Option<LeftOut> {
        let is_output = |output: &String| match file.name.strip_prefix(output) {
            Some(rest) => {
                rest.is_empty() || rest.starts_with('/') || crate::packing::is_segment_suffix(rest)
            }
            None => false,
        };
        if self.outputs.iter().any(is_output) {
            return Some(LeftOut::Output);
        }
        LeftOut::of(file, self.rules.settings(file.name.trim_end_matches('/')).skip())
    }

    /// Whether an ordinary file called `name` would ship.
    pub(crate) fn would_ship(&self, name: &str) -> bool {
        self.left_out(&FileInfo::new(name, 0)).is_none()
    }

    /// Whether a cook could depend on `file` or, if it is a folder, on something in it.
    pub(crate) fn may_read(&self, file: &FileInfo) -> bool {
        match self.left_out(file) {
            Some(why) if why.bars_including(file).is_none() => true,
            Some(why) if file.name.ends_with('/') => {
                why.can_ship() && self.rules.may_unskip_under(&file.name)
            }
            Some(_) => file.name.eq_ignore_ascii_case(CONFIG),
            None => true,
        }
    }

    /// The file that `wanted` means. One that ships wins over one that does not, as in a pack.
    fn lookup(&self, wanted: &str) -> Result<Option<FileInfo>, LoadError> {
        let candidates = self.files.candidates(wanted).map_err(unreadable)?;
        let choose = |files| name::choose(wanted, files, |file: &FileInfo| &file.name);
        let chosen = if candidates.len() > 1 {
            let (shipped, others): (Vec<_>, _) =
                candidates.into_iter().partition(|file| self.left_out(file).is_none());
            choose(shipped).map(|chosen| chosen.or_else(|| choose(others).ok()?))
        } else {
            choose(candidates)
        };
        chosen.map_err(|error| LoadError::new(ErrorKind::BadName, error))
    }

    /// The file that `wanted` means. One that is left out is an error of the kind `Missing`.
    pub(crate) fn find(&self, wanted: &str) -> Result<Option<FileInfo>, LoadError> {
        let Some(file) = self.lookup(wanted)? else { return Ok(None) };
        self.left_out(&file).map_or(Ok(Some(file)), |why| Err(left_out_error(why)))
    }

    pub(crate) fn shipped_name(&self, wanted: &str) -> Result<Option<String>, LoadError> {
        Ok(self.lookup(wanted)?.filter(|file| self.left_out(file).is_none()).map(|file| file.name))
    }

    /// The name of a file that a cooker may read: one that ships, or is only skipped or an art source.
    pub(crate) fn includable_name(&self, wanted: &str) -> Result<String, LoadError> {
        let file =
            self.lookup(wanted)?.ok_or_else(|| format!("it is not in {}", self.files.label()))?;
        match self.left_out(&file).and_then(|why| why.bars_including(&file)) {
            None => Ok(file.name),
            Some(why) => Err(left_out_error(why).to_string().into()),
        }
    }

    pub(crate) fn survey(&self) -> Result<Survey, LoadError> {
        self.survey_where(|_| true)
    }

    /// A survey of only the folders that are `wanted`.
    pub(crate) fn survey_where(&self, wanted: impl Fn(&str) -> bool) -> Result<Survey, LoadError> {
        let enter = |folder: &FileInfo| wanted(&folder.name) && self.may_read(folder);
        let mut files = self.files.list(&enter).map_err(unreadable)?;
        files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        // Two spellings of one name open the same file, so neither stamp says what was read.
        for twins in files.chunk_by_mut(|a, b| a.name == b.name).filter(|twins| twins.len() > 1) {
            twins.iter_mut().for_each(|twin| twin.stamp = None);
        }
        let mut survey = Survey::default();
        for file in files {
            match self.left_out(&file) {
                Some(why) => survey.left_out.push((file, why)),
                None => survey.shipped.push(file),
            }
        }
        Ok(survey)
    }

    /// Answers globs from `survey` until [`Project::forget_names`].
    pub(crate) fn remember_names(&self, survey: &Survey) {
        *self.listed() = Some(Listed::new("", survey));
    }

    pub(crate) fn forget_names(&self) {
        *self.listed() = None;
    }

    /// Looks again at each of `names`, and gives those that were remembered wrongly.
    pub(crate) fn update_names<'a>(&self, names: &'a [String]) -> Vec<&'a str> {
        let Some(listed) = &mut *self.listed() else { return Vec::new() };
        let is_news = |name: &&str| {
            let candidates = self.files.candidates(name).unwrap_or_default();
            let file = candidates.iter().find(|file| file.name == *name);
            listed.set(name, file.map(|file| (file, self.left_out(file))))
        };
        names.iter().map(String::as_str).filter(is_news).collect()
    }

    fn listed(&self) -> RwLockWriteGuard<'_, Option<Listed>> {
        self.listed.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// What `glob` picks of the names that ship, and of those that would but for a rule.
    pub(crate) fn picked(&self, glob: &Glob) -> Result<Picked, LoadError> {
        let pick = |listed: &Option<Listed>| listed.as_ref()?.picked_by(glob);
        if let Some(picked) = pick(&self.listed.read().unwrap_or_else(PoisonError::into_inner)) {
            return Ok(picked);
        }
        // The survey is under the lock, or it could undo an update.
        let mut listed = self.listed();
        if let Some(picked) = pick(&listed) {
            return Ok(picked);
        }
        let folder = listed::folder_for(glob, listed.as_ref());
        let survey = self.survey_where(|other| {
            let other = name::fold(other);
            other.starts_with(folder) || folder.starts_with(&*other)
        })?;
        match &mut *listed {
            Some(listed) => listed.widen(folder, &survey),
            none => *none = Some(Listed::new(folder, &survey)),
        }
        Ok(pick(&listed).expect("its folder is listed"))
    }

    /// The settings of the file or emitted source called `name`, and its cooker if it has one.
    pub(crate) fn treatment(&self, name: &str) -> (Settings<'_>, Option<&AnyCooker>) {
        let settings = self.rules.settings(name);
        let cooker = settings.cooker(name, &self.recipe.cookers).filter(|_| !self.recipe.raw);
        (settings, cooker)
    }

    /// Identifies how `name` is cooked.
    pub(crate) fn treatment_digest(&self, name: &str) -> Digest {
        let (settings, cooker) = self.treatment(name);
        let cooker = cooker.map(|cooker| (cooker.kind, cooker.version, &self.recipe.target));
        digest(format!("{cooker:?} {}", settings.fingerprint()))
    }

    /// The variant that `part` of `file` is or belongs to, if any. `part` starts with `#`.
    pub(crate) fn variant(&self, file: &str, part: &str) -> Option<&'static str> {
        let first = part.split('#').nth(1)?;
        self.treatment(file)
            .1?
            .variants
            .iter()
            .find(|variant| variant.eq_ignore_ascii_case(first))
            .copied()
    }
}

fn left_out_error(why: LeftOut) -> LoadError {
    let advice = if why.can_ship() {
        format!("; a rule in {CONFIG} with `skip = false` brings it back")
    } else {
        String::new()
    };
    LoadError::new(ErrorKind::Missing, format!("it is left out, because it is {why}{advice}"))
}
