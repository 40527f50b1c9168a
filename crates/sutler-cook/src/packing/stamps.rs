//! Saves reading files, and cooking at all, when the file system vouches that nothing has changed.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use sutler_sources::{FileInfo, stamp};

use super::{atomic, cache::Cache, report::Totals};
use crate::{job::Digest, project::Project};

/// The digest of each file's bytes, by the stamp that it had before they were read.
#[derive(Default)]
pub(super) struct Stamps {
    path: Option<PathBuf>,
    known: HashMap<[u8; 16], Digest>,
}

impl Stamps {
    pub(super) fn load(cache: &Cache, project: &Project) -> Self {
        let path = project.files.root().and_then(|root| cache.note(root, "stamps"));
        Self { known: path.as_ref().and_then(|path| atomic::load(path)).unwrap_or_default(), path }
    }

    pub(super) fn digest(&self, file: &FileInfo) -> Option<Digest> {
        self.known.get(&file.stamp?.0).copied()
    }

    /// Replaces what is known. Failing to costs the next cook only time.
    pub(super) fn save<'a>(&self, digests: impl Iterator<Item = (&'a FileInfo, Digest)>) {
        if let Some(path) = &self.path {
            let known: HashMap<_, _> =
                digests.filter_map(|(file, digest)| Some((file.stamp?.0, digest))).collect();
            let _ = atomic::save(path, &known);
        }
    }
}

/// Says what a pack was last cooked from.
pub(super) struct Receipt {
    path: Option<PathBuf>,
    fingerprint: Digest,
}

/// A file that a cook wrote, with its stamp just after.
pub(super) type Written = (PathBuf, Option<[u8; 16]>);

#[derive(Serialize, Deserialize)]
struct Saved {
    fingerprint: Digest,
    totals: Totals,
    written: Vec<Written>,
}

impl Receipt {
    pub(super) fn new(cache: &Cache, pack: &Path, fingerprint: Digest) -> Self {
        Self { path: cache.note(pack, "receipt"), fingerprint }
    }

    /// The pack's totals, if it was cooked from the same inputs and has not been touched since.
    pub(super) fn if_current(&self) -> Option<Totals> {
        let saved: Saved = atomic::load(self.path.as_ref()?)?;
        let stamp_now = |path: &Path| Some(stamp(&path.metadata().ok()?)?.0);
        let is_untouched = |(path, then): &Written| then.is_some() && *then == stamp_now(path);
        (saved.fingerprint == self.fingerprint && saved.written.iter().all(is_untouched))
            .then_some(saved.totals)
    }

    pub(super) fn save(self, totals: Totals, written: &[Written]) {
        // Serde cannot write a path that is not Unicode.
        if let Some(path) =
            self.path.filter(|_| written.iter().all(|(path, _)| path.to_str().is_some()))
        {
            let _ = atomic::save(
                &path,
                &Saved { fingerprint: self.fingerprint, totals, written: written.into() },
            );
        }
    }
}
