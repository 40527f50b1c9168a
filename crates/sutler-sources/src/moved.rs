//! Shows one folder of a source, under a prefix.

use std::sync::Arc;

use sutler_pack::{
    Entry, Glob,
    name::{self, NameError},
};
use sutler_runtime::{
    Block, Crew, Description, ErrorKind, Fetched, Found, Listing, LoadError, Memory, Notice,
    Notify, Source, Task, Watching,
};

/// A source whose names have moved. What its resources need and refer to moves with them.
pub struct Moved {
    source: Box<dyn Source>,
    label: String,
    way: Arc<Way>,
}

/// Both are empty, or end in `/`.
struct Way {
    folder: String,
    prefix: String,
}

impl Moved {
    /// Shows what `source` has in `folder` as being in `prefix`. An empty one is the root.
    pub fn new(source: Box<dyn Source>, folder: &str, prefix: &str) -> Result<Self, NameError> {
        let spelt = |text| match name::normalize(text) {
            Err(NameError::Empty) => Ok(String::new()),
            other => other.map(|name| format!("{name}/")),
        };
        Ok(Self::along(source, Arc::new(Way { folder: spelt(folder)?, prefix: spelt(prefix)? })))
    }

    fn along(source: Box<dyn Source>, way: Arc<Way>) -> Self {
        let mut label = source.label().to_owned();
        if !way.folder.is_empty() {
            label = format!("{} in {label}", way.folder);
        }
        if !way.prefix.is_empty() {
            label = format!("{label} (as {})", way.prefix);
        }
        Self { source, label, way }
    }

    /// Each of `batch` as the source itself describes it.
    async fn unmoved(&self, batch: &[&Found]) -> Vec<Result<Found, LoadError>> {
        let names = batch.iter().map(|found| self.way.inward(found.name()).unwrap_or_default());
        let names: Vec<_> = names.collect();
        let described =
            self.source.describe(&names.iter().map(|it| &**it).collect::<Vec<_>>()).await;
        let check = |(found, own): (&&Found, Result<Option<Found>, LoadError>)| {
            let moved =
                |own: &Found| self.way.entry(own.entry()?).ok().map(|entry| entry.content());
            own?.filter(|own| moved(own) == found.entry().map(Entry::content))
                .ok_or_else(|| LoadError::new(ErrorKind::Source, "it changed while it was loading"))
        };
        batch.iter().zip(described).map(check).collect()
    }
}

/// The rest of `name`, if it is in `folder` in any letter case.
fn inside<'a>(name: &'a str, folder: &str) -> Option<&'a str> {
    let Some(depth) = folder.matches('/').count().checked_sub(1) else { return Some(name) };
    let (start, rest) = name.split_at(name.match_indices('/').nth(depth)?.0 + 1);
    (name::fold(start) == name::fold(folder)).then_some(rest)
}

impl Way {
    fn inward(&self, name: &str) -> Option<String> {
        inside(name, &self.prefix).map(|rest| [&self.folder, rest].concat())
    }

    fn outward(&self, name: &str) -> Option<String> {
        inside(name, &self.folder).map(|rest| [&self.prefix, rest].concat())
    }

    /// A reference that leaves the folder only gains the prefix, and is left to the other mounts.
    fn entry(&self, entry: &Entry) -> Result<Entry, LoadError> {
        let mut draft = entry.to_draft();
        for name in draft.needs.iter_mut().chain(&mut draft.refers).chain([&mut draft.file]) {
            *name = self.outward(name).unwrap_or_else(|| [&*self.prefix, name].concat());
        }
        Ok(draft.finish()?)
    }

    fn found(&self, found: Found) -> Result<Found, LoadError> {
        let description = match &found.description {
            Description::Exact(entry) => Description::Exact(self.entry(entry)?),
            &Description::Estimated { ref name, kind, size } => {
                Description::Estimated { name: self.outward(name).unwrap_or_default(), kind, size }
            }
        };
        Ok(Found { description, ..found })
    }
}

impl Source for Moved {
    fn label(&self) -> &str {
        &self.label
    }

    fn describe<'a>(
        &'a self,
        names: &'a [&'a str],
    ) -> Task<'a, Vec<Result<Option<Found>, LoadError>>> {
        Box::pin(async move {
            let inner: Vec<_> = names.iter().map(|name| self.way.inward(name)).collect();
            let asked: Vec<_> = inner.iter().flatten().map(String::as_str).collect();
            let mut answers = self.source.describe(&asked).await.into_iter();
            let answer = |name: &Option<String>| {
                let found = name.as_ref().and_then(|_| answers.next()).transpose()?.flatten();
                found.map(|found| self.way.found(found)).transpose()
            };
            inner.iter().map(answer).collect()
        })
    }

    fn read<'a>(
        &'a self,
        batch: &'a [&'a Found],
        memory: &'a mut Memory,
        crew: &'a Crew,
    ) -> Task<'a, Vec<Result<Fetched, LoadError>>> {
        Box::pin(async move {
            let unmoved = self.unmoved(batch).await;
            let readable: Vec<_> = unmoved.iter().flatten().collect();
            let mut read = self.source.read(&readable, memory, crew).await.into_iter();
            let moved = |found: Result<Found, LoadError>| {
                let Fetched { entry, blocks } =
                    found.and_then(|_| read.next().expect("a source answers for every entry"))?;
                Ok(Fetched {
                    entry: entry.map(|entry| self.way.entry(&entry)).transpose()?,
                    blocks,
                })
            };
            unmoved.into_iter().map(moved).collect()
        })
    }

    fn read_piece<'a>(
        &'a self,
        found: &'a Found,
        offset: u64,
        memory: &'a mut Memory,
    ) -> Task<'a, Result<(u64, Block), LoadError>> {
        Box::pin(async move {
            let found = self.unmoved(&[found]).await.remove(0)?;
            self.source.read_piece(&found, offset, memory).await
        })
    }

    fn list<'a>(&'a self, glob: &'a Glob) -> Task<'a, Result<Vec<Listing>, LoadError>> {
        Box::pin(async move {
            // A pattern cannot be moved, so all is listed, with the parts if it may want any.
            let all = format!("{}**", Glob::escape(&self.way.folder));
            let mut listed = self.source.list(&Glob::new(&all)?).await?;
            let moved = |files: &mut Vec<Listing>| {
                files.retain_mut(|file| {
                    self.way.outward(&file.name).map(|name| file.name = name).is_some()
                });
            };
            moved(&mut listed);
            let mut parts = Vec::new();
            for file in listed.iter().filter(|file| glob.looks_inside(&file.name)) {
                let inner = self.way.inward(&file.name).unwrap_or_default();
                let pattern = format!("{}#{{*,*/**}}", Glob::escape(&inner));
                parts.extend(self.source.list(&Glob::new(&pattern)?).await?);
            }
            moved(&mut parts);
            listed.extend(parts);
            listed.retain(|listing| glob.matches(&listing.name));
            listed.sort_by(|a, b| a.name.cmp(&b.name));
            listed.dedup();
            Ok(listed)
        })
    }

    fn queue_depth(&self) -> usize {
        self.source.queue_depth()
    }

    fn rest(&self) {
        self.source.rest();
    }

    fn is_quick_to_list(&self) -> bool {
        self.source.is_quick_to_list()
    }

    fn root(&self) -> &str {
        &self.way.prefix
    }

    fn watch(&self, notify: Notify) -> Result<Watching, LoadError> {
        let way = self.way.clone();
        self.source.watch(Arc::new(move |notice| {
            notify(match notice {
                Notice::Changed(files) => {
                    Notice::Changed(files.iter().filter_map(|file| way.outward(file)).collect())
                }
                Notice::Replaced(new) => Notice::Replaced(Box::new(Self::along(new, way.clone()))),
                other => other,
            });
        }))
    }
}
