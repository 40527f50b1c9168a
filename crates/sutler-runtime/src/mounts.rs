//! The sources of a manager, stacked so that the later one wins.

use std::{
    pin::pin,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use sutler_pack::{Glob, name};

use crate::{Error, ErrorKind, Found, Listing, LoadError, Source};

#[derive(Clone)]
pub(crate) struct Mounts(Arc<[Box<dyn Source>]>);

/// An entry and the source that has it.
pub(crate) struct Located {
    pub(crate) found: Found,
    pub(crate) mount: usize,
}

impl Mounts {
    pub(crate) fn new(sources: Vec<Box<dyn Source>>) -> Self {
        Self(sources.into())
    }

    pub(crate) fn source(&self, mount: usize) -> &dyn Source {
        &*self.0[mount]
    }

    pub(crate) fn label(&self) -> String {
        let labels: Vec<_> = self.0.iter().rev().map(|source| source.label()).collect();
        if labels.is_empty() { "any source: none is mounted".into() } else { labels.join(" or ") }
    }

    /// Finds each name in the last source that has it.
    pub(crate) async fn describe(&self, names: &[&str]) -> Vec<Result<Located, Error>> {
        let refused = |name: &&str| {
            let error = LoadError::new(ErrorKind::BadName, name::normalize(name).err()?);
            Some(Err(Error::load(name, None, error)))
        };
        let mut answers: Vec<_> = names.iter().map(refused).collect();
        let mut open: Vec<_> = (0..names.len()).filter(|at| answers[*at].is_none()).collect();
        for (mount, source) in self.0.iter().enumerate().rev() {
            if open.is_empty() {
                break;
            }
            let asked: Vec<_> = open.iter().map(|at| names[*at]).collect();
            let mut replies = source.describe(&asked).await.into_iter();
            open.retain(|&at| match replies.next().expect("a source answers for every name") {
                Ok(None) => true,
                Ok(Some(found)) => {
                    answers[at] = Some(Ok(Located { found, mount }));
                    false
                }
                Err(error) => {
                    let pass_on = error.kind() == ErrorKind::Missing;
                    answers[at] = Some(Err(Error::load(names[at], Some(source.label()), error)));
                    pass_on
                }
            });
        }
        let or_missing = |(answer, name): (Option<_>, &&str)| {
            answer.unwrap_or_else(|| Err(Error::missing(name, self)))
        };
        answers.into_iter().zip(names).map(or_missing).collect()
    }

    pub(crate) async fn describe_one(&self, name: &str) -> Result<Located, Error> {
        self.describe(&[name]).await.pop().expect("there is one answer for one name")
    }

    /// The entries that `glob` picks, without those that a later source hides, in any order.
    pub(crate) async fn list(&self, glob: &Glob) -> Result<Vec<Listing>, Error> {
        let mut all = Vec::<Listing>::new();
        for source in self.0.iter() {
            let listed = source
                .list(glob)
                .await
                .map_err(|error| Error::new("list", source.label(), error))?;
            if !all.is_empty() {
                let later: foldhash::HashSet<_> =
                    listed.iter().map(|listing| name::fold(&listing.name)).collect();
                all.retain(|earlier| !later.contains(&name::fold(&earlier.name)));
            }
            all.extend(listed);
        }
        Ok(all)
    }

    /// The name that is most like `wanted`, if the sources can say so without waiting.
    pub(crate) fn nearest(&self, wanted: &str) -> Option<String> {
        let parts = wanted.split_once('#').map(|(file, _)| format!("{file}#{{*,*/**}}"));
        let mut all = Vec::new();
        for pattern in parts.as_deref().into_iter().chain(["**"]) {
            let glob = Glob::new(pattern).ok()?;
            if let Poll::Ready(Ok(listed)) =
                pin!(self.list(&glob)).poll(&mut Context::from_waker(Waker::noop()))
            {
                all.extend(listed);
            }
        }
        name::nearest(wanted, all.iter().map(|listing| &*listing.name)).map(Into::into)
    }

    pub(crate) fn queue_depth(&self) -> usize {
        self.0.iter().map(|source| source.queue_depth()).max().unwrap_or(0)
    }

    pub(crate) fn rest(&self) {
        self.0.iter().for_each(|source| source.rest());
    }
}
