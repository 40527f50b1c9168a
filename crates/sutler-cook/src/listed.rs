//! The files under one folder, which answer globs until one reaches outside it.

use std::iter;

use sutler_pack::{Glob, name};
use sutler_sources::FileInfo;

use crate::{
    LeftOut,
    names::Names,
    project::{Survey, is_loadable},
};

pub(crate) struct Listed {
    /// Without letter case. It ends in `/`, or is empty for the root.
    folder: String,
    shipped: Names,
    /// Those that a rule skips, and that a cooker may still read.
    skipped: Names,
}

/// What a glob picks, sorted.
pub(crate) struct Picked {
    pub(crate) shipped: Vec<String>,
    pub(crate) skipped: Vec<String>,
}

impl Picked {
    /// All of it as one text, in which a skipped name has a `/` before it.
    pub(crate) fn join(&self, separator: &str) -> String {
        let skipped = self.skipped.iter().map(|name| format!("/{name}"));
        self.shipped.iter().cloned().chain(skipped).collect::<Vec<_>>().join(separator)
    }
}

/// The deepest folder that has all that `glob` could pick, and all that is `listed`.
///
/// Listing only ever moves towards the root, so any number of globs costs a few surveys.
pub(crate) fn folder_for<'a>(glob: &'a Glob, listed: Option<&Listed>) -> &'a str {
    let pattern = glob.as_str();
    let folders = pattern.rmatch_indices('/').map(|(at, _)| &pattern[..=at]);
    let mut plain = folders.filter(|folder| !Glob::is_pattern(folder));
    plain.find(|folder| listed.is_none_or(|it| it.folder.starts_with(folder))).unwrap_or_default()
}

impl Listed {
    /// `survey` must cover `folder`.
    pub(crate) fn new(folder: &str, survey: &Survey) -> Self {
        let [shipped, skipped] = [(); 2].map(|()| Names::new(iter::empty()));
        let mut listed = Self { folder: folder.into(), shipped, skipped };
        listed.add(survey, |_| true);
        listed
    }

    /// Takes in a `folder` that its own is in. What it knew stays, even if `survey` is newer, since a
    /// watch tells by the difference which globs a change bears on.
    pub(crate) fn widen(&mut self, folder: &str, survey: &Survey) {
        let known = std::mem::replace(&mut self.folder, folder.into());
        self.add(survey, |name| !name::fold(name).starts_with(&known));
    }

    fn add(&mut self, survey: &Survey, is_new: impl Fn(&str) -> bool) {
        let shipped = survey.shipped.iter().map(|file| (file, None));
        let left_out = survey.left_out.iter().map(|(file, why)| (file, Some(*why)));
        for (file, why) in shipped.chain(left_out).filter(|(file, _)| is_new(&file.name)) {
            self.set(&file.name, Some((file, why)));
        }
    }

    /// Notes the file called `name` and why it is left out, or that there is none. Says whether that
    /// made a difference.
    pub(crate) fn set(&mut self, name: &str, file: Option<(&FileInfo, Option<LeftOut>)>) -> bool {
        let (ships, is_skipped) = match file.filter(|(file, _)| is_loadable(file)) {
            Some((_, None)) => (true, false),
            Some((file, Some(why @ LeftOut::Skipped))) => {
                (false, why.bars_including(file).is_none())
            }
            _ => (false, false),
        };
        name::fold(name).starts_with(&self.folder)
            && self.shipped.set(name, ships) | self.skipped.set(name, is_skipped)
    }

    /// What `glob` picks, unless it could pick something outside the folder.
    pub(crate) fn picked_by(&self, glob: &Glob) -> Option<Picked> {
        glob.as_str().starts_with(&self.folder).then(|| Picked {
            shipped: self.shipped.picked_by(glob),
            skipped: self.skipped.picked_by(glob),
        })
    }
}
