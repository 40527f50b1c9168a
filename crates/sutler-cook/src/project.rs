//! Some files with their rules and cookers: which of them ship, and how each is treated.

use std::{
    fs, io,
    io::Read,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use sutler_pack::{Glob, name};
use sutler_runtime::{Error, ErrorKind, LoadError};
use sutler_sources::{FileInfo, Files, Oddity, OpenFile};

use crate::{
    Cookers, LeftOut,
    cooker::AnyCooker,
    job::{Digest, digest},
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
    pub(crate) files: Box<dyn Files>,
    pub(crate) recipe: Recipe,
    pub(crate) rules: Rules,
    /// Names that the cook writes to, with all that continues them after a `.` or a `/`.
    pub(crate) outputs: Vec<String>,
    /// The names that ship, while a cook or a burst of loads goes on.
    listed: Mutex<Option<Arc<[String]>>>,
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
    pub(crate) fn new(files: Box<dyn Files>, recipe: Recipe) -> Result<Self, Error> {
        recipe.cookers.check()?;
        let mut project = Self {
            files,
            recipe,
            rules: Rules::default(),
            outputs: Vec::new(),
            listed: Mutex::default(),
        };
        let label = match &project.recipe.config {
            Some(path) => path.display().to_string(),
            None => format!("{}/{CONFIG}", project.files.label().trim_end_matches('/')),
        };
        project.rules = project.read_rules().map_err(|error| Error::new("read", &label, error))?;
        Ok(project)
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
        let enter = |folder: &FileInfo| match self.left_out(folder) {
            _ if !wanted(&folder.name) => false,
            None => true,
            // Cookers may include what is skipped, so a cook must know if it has changed.
            Some(LeftOut::Skipped) if LeftOut::of(folder, None).is_none() => true,
            Some(why) => why.can_ship() && self.rules.may_unskip_under(&folder.name),
        };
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
    pub(crate) fn remember_names(&self, survey: &Survey) -> Arc<[String]> {
        let good = survey.shipped.iter().filter(|file| is_loadable(file));
        let names: Arc<[String]> = good.map(|file| file.name.clone()).collect();
        *self.listed.lock().unwrap_or_else(PoisonError::into_inner) = Some(names.clone());
        names
    }

    pub(crate) fn forget_names(&self) {
        *self.listed.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    pub(crate) fn shipped_names(&self, glob: &Glob) -> Result<Vec<String>, LoadError> {
        let known = self.listed.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let names =
            known.map_or_else(|| self.survey().map(|survey| self.remember_names(&survey)), Ok)?;
        Ok(names.iter().filter(|name| glob.matches(name)).cloned().collect())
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
