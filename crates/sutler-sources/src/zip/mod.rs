//! The files in a zip archive.

mod archive;
mod index;
mod member;
mod names;
mod reader;
mod window;

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use sutler_pack::{Size, hash::ContentId};
use sutler_runtime::{Error, LoadError};

use self::{
    archive::Archive,
    index::Index,
    member::{Fault, Member},
    reader::{Reader, Shared},
    window::Window,
};
use crate::{
    FileChange, FileInfo, FileRanges, Files, LentFile, Oddity, OpenFile, Ranges, Watch, Watcher,
    folder::has_settled, pack::cannot_open, stamp, without_secrets,
};

/// A zip archive. Opening it reads only its directory, and an entry that is damaged or refused does
/// no harm to the others.
pub struct Zip {
    shared: Arc<Shared>,
    index: Index,
    expansion_limit: u64,
    /// An entry with a greater [excess](Member::excess) is refused.
    greatest_excess: u64,
    path: Option<PathBuf>,
    /// That of the archive's file. A CRC is too short to stand for an entry's bytes in a cache.
    stamp: Option<ContentId>,
}

impl Zip {
    /// The default of [`Zip::with_expansion_limit`].
    pub const EXPANSION_LIMIT: u64 = 512 << 20;

    /// Whether the file at `path` is a zip, whole or not, under any extension. A pack never is.
    pub fn is_at(path: impl AsRef<Path>) -> bool {
        let path = path.as_ref();
        let is_named = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("zip"));
        let is_zip = || {
            let archive = Archive::new(Box::new(FileRanges::open(path)?))?;
            io::Result::Ok(!archive.is_pack() && (is_named || archive.is_zip()))
        };
        path.is_file() && is_zip().unwrap_or(false)
    }

    /// Opens the zip in a file. Replacing the file by a rename later does not affect what is read.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let stamp_now = || stamp(&path.metadata().ok().filter(has_settled)?);
        let before = stamp_now();
        let file = FileRanges::open(path);
        let zip = Self::new(
            file.map_err(|error| cannot_open(&without_secrets(&path.to_string_lossy()), error))?,
        )?;
        let stamp = before.filter(|_| before == stamp_now());
        Ok(Self { path: path.canonicalize().ok(), stamp, ..zip })
    }

    /// Opens the zip in `ranges`, such as bytes in memory. Every read blocks on them.
    pub fn new(ranges: impl Ranges) -> Result<Self, Error> {
        Self::boxed(Box::new(ranges))
    }

    fn boxed(ranges: Box<dyn Ranges>) -> Result<Self, Error> {
        let label = ranges.label().to_owned();
        let archive = Archive::new(ranges).map_err(|error| cannot_open(&label, error))?;
        let index = archive.index().map_err(|error| cannot_open(&label, error))?;
        let shared = Arc::new(Shared::new(archive));
        let zip =
            Self { shared, index, expansion_limit: 0, greatest_excess: 0, path: None, stamp: None };
        Ok(zip.with_expansion_limit(Self::EXPANSION_LIMIT))
    }

    /// Limits by how many bytes the entries, all together, may outgrow 100 times their stored sizes.
    /// Those that outgrow it most are refused, before any memory is taken, until the others fit.
    pub fn with_expansion_limit(self, bytes: u64) -> Self {
        let excesses = self.index.members().map(Member::excess);
        let mut excesses: Vec<_> = excesses.filter(|excess| *excess > 0).collect();
        excesses.sort_unstable();
        let mut total = 0u64;
        let first_refused = excesses.into_iter().find(|excess| {
            total = total.saturating_add(*excess);
            total > bytes
        });
        let greatest_excess = first_refused.map_or(u64::MAX, |excess| excess - 1);
        Self { expansion_limit: bytes, greatest_excess, ..self }
    }

    fn fault(&self, member: &Member) -> Option<Fault> {
        member.fault.or((member.excess() > self.greatest_excess).then_some(Fault::Expands))
    }

    fn info(&self, (name, member): (&str, &Member)) -> FileInfo {
        let oddity = match self.fault(member) {
            Some(Fault::Link) => Oddity::ArchivedLink,
            Some(_) => Oddity::Refused,
            None => {
                let own = ContentId(u128::from(member.offset).to_le_bytes());
                return FileInfo {
                    stamp: self.stamp.map(|stamp| ContentId::of_chunks([stamp, own])),
                    position: member.offset,
                    ..FileInfo::new(name, member.size)
                };
            }
        };
        FileInfo { oddity: Some(oddity), ..FileInfo::new(name, 0) }
    }

    /// The entry with exactly this name, if it may be read.
    fn member(&self, name: &str) -> io::Result<Member> {
        let found = self.index.alike(name).find(|(own, _)| *own == name);
        let (_, member) = found.ok_or(io::ErrorKind::NotFound)?;
        self.fault(member).map_or(Ok(*member), |fault| Err(self.refusal(name, member, fault)))
    }

    fn refusal(&self, name: &str, member: &Member, fault: Fault) -> io::Error {
        io::Error::other(match fault {
            Fault::Damaged => return damaged("the directory gives it an impossible size or place"),
            Fault::Link => "it is a symbolic link".into(),
            Fault::Encrypted => "it is encrypted, which is not supported".into(),
            Fault::Method => {
                let method = member.method;
                let known = method.name().map_or(String::new(), |name| format!(" ({name})"));
                format!(
                    "its compression method, {}{known}, is not supported; only stored and deflated \
                     entries are",
                    method.as_u16()
                )
            }
            Fault::Name => names::why_refused(name),
            Fault::Expands => format!(
                "it would expand from {} to {}, past the zip's expansion limit of {}; see \
                 SUTLER_ZIP_EXPANSION or `Zip::with_expansion_limit`",
                Size(member.stored_size),
                Size(member.size),
                Size(self.expansion_limit)
            ),
        })
    }
}

/// The error of one entry.
fn damaged(how: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("it is damaged: {how}"))
}

impl Files for Zip {
    fn label(&self) -> &str {
        self.shared.archive.label()
    }

    fn list(&self, _: &dyn Fn(&FileInfo) -> bool) -> io::Result<Vec<FileInfo>> {
        Ok(self.index.iter().map(|named| self.info(named)).collect())
    }

    fn open(&self, name: &str) -> io::Result<OpenFile> {
        let member = self.member(name)?;
        let reader = Reader::new(self.shared.clone(), Window::default(), member)?;
        Ok(OpenFile { size: member.size, reader: Box::new(reader) })
    }

    fn open_each(&self, names: &[&str], take: &mut dyn FnMut(io::Result<LentFile<'_>>)) {
        let mut members =
            names.iter().map(|name| self.member(name)).collect::<Vec<_>>().into_iter();
        let (mut buffer, mut window) = ([0; Window::LONGEST], Window::default());
        while let Some(member) = members.next() {
            if let Ok(first) = &member
                && !window.has(first)
            {
                let next = members.as_slice().iter().flatten();
                window = Window::read(&self.shared.archive, first, next, &mut buffer);
            }
            match member.and_then(|it| Ok((it.size, Reader::new(&*self.shared, window, it)?))) {
                Ok((size, mut reader)) => take(Ok((size, &mut reader))),
                Err(error) => take(Err(error)),
            }
        }
    }

    fn candidates(&self, wanted: &str) -> io::Result<Vec<FileInfo>> {
        Ok(self.index.alike(wanted).map(|named| self.info(named)).collect())
    }

    fn root(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    fn watch(&self, watcher: Arc<dyn Watcher>) -> Result<Box<dyn Watch>, LoadError> {
        let (path, limit) = (self.path.clone(), self.expansion_limit);
        let watching = self.shared.archive.ranges.watch(Box::new(move |ranges| {
            let zip = ranges.and_then(|ranges| Ok(Self::boxed(ranges)?));
            let is_whole = zip.is_ok();
            watcher.hear(zip.map_or_else(FileChange::Failed, |zip| {
                let zip = Self { path: path.clone(), ..zip.with_expansion_limit(limit) };
                FileChange::Replaced(Box::new(zip))
            }));
            is_whole
        }))?;
        Ok(Box::new(watching))
    }
}
