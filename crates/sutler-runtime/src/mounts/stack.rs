//! The sources of a manager at one moment, stacked so that the later one wins.

use std::{
    cmp::Reverse,
    pin::pin,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll, Waker},
};

use arc_swap::ArcSwap;
use foldhash::HashSet;
use sutler_pack::{Glob, name};

use super::keys::{Keys, keys_of};
use crate::{Error, ErrorKind, Found, Listing, LoadError, Source};

/// A message names the sources if there are no more than this.
const LABELS_SHOWN: usize = 5;

/// Names one source for good.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct LayerId {
    /// Counts up with each mount.
    pub(crate) mount: u32,
    /// Counts the sources that have replaced each other in that mount.
    pub(super) edition: u32,
}

/// A mounted source.
pub(crate) struct Layer {
    pub(super) id: LayerId,
    pub(crate) source: Box<dyn Source>,
    /// Its names are in the [`Keys`].
    pub(super) is_indexed: AtomicBool,
    /// It has been asked for something since it last rested.
    is_busy: AtomicBool,
    /// The keys of the names that it has answered for. The lowest layer keeps none: it answers for most.
    pub(super) served: Option<std::sync::Mutex<HashSet<u64>>>,
}

impl Layer {
    pub(super) fn new(id: LayerId, source: Box<dyn Source>, is_lowest: bool) -> Arc<Self> {
        let (is_indexed, is_busy) = Default::default();
        Arc::new(Self {
            id,
            source,
            is_indexed,
            is_busy,
            served: (!is_lowest).then(Default::default),
        })
    }

    /// The source, which will hear when the loads have run out.
    pub(crate) fn ask(&self) -> &dyn Source {
        if !self.is_busy.load(Relaxed) {
            self.is_busy.store(true, Relaxed);
        }
        &*self.source
    }
}

/// An entry and the source that has it.
pub(crate) struct Located {
    pub(crate) found: Found,
    pub(crate) layer: LayerId,
}

type Answer = Option<Result<Located, Error>>;

/// It keeps its sources open.
pub(crate) struct Stack {
    /// The lowest first.
    pub(super) layers: Box<[Arc<Layer>]>,
    /// The places of the layers that are asked for every name, the highest first.
    unindexed: Box<[usize]>,
    pub(super) keys: Arc<Keys>,
    /// Where it and those that follow it are published.
    pub(crate) latest: Weak<ArcSwap<Stack>>,
}

impl Stack {
    pub(super) fn empty(latest: Weak<ArcSwap<Self>>) -> Self {
        Self { layers: [].into(), unindexed: [].into(), keys: Arc::default(), latest }
    }

    pub(super) fn with_layers(&self, layers: Vec<Arc<Layer>>) -> Self {
        let (keys, latest) = (self.keys.clone(), self.latest.clone());
        let unindexed = (0..layers.len()).rev().filter(|at| !layers[*at].is_indexed.load(Relaxed));
        Self { unindexed: unindexed.collect(), layers: layers.into(), keys, latest }
    }

    pub(super) fn place_of(&self, mount: u32) -> Option<usize> {
        self.layers.binary_search_by_key(&mount, |layer| layer.id.mount).ok()
    }

    /// The layer, unless it has been unmounted or replaced.
    pub(crate) fn layer(&self, id: LayerId) -> Option<&Arc<Layer>> {
        self.place_of(id.mount).map(|at| &self.layers[at]).filter(|layer| layer.id == id)
    }

    /// Whether any of its layers is not in `other`.
    pub(crate) fn has_more_than(&self, other: &Self) -> bool {
        !std::ptr::eq(self, other)
            && self.layers.iter().any(|layer| other.layer(layer.id).is_none())
    }

    /// The error of `name`, which is from the layer `id`.
    pub(crate) fn error(&self, name: &str, id: LayerId, error: LoadError) -> Error {
        Error::load(name, self.layer(id).map(|layer| layer.source.label()), error)
    }

    pub(crate) fn label(&self) -> String {
        let labels: Vec<_> = self.layers.iter().rev().map(|layer| layer.source.label()).collect();
        match labels[..] {
            [] => "any source: none is mounted".into(),
            [.., lowest] if labels.len() > LABELS_SHOWN => {
                format!("{lowest} or any of the {} sources over it", labels.len() - 1)
            }
            _ => labels.join(" or "),
        }
    }

    /// Finds each name in the last source that has it.
    pub(crate) async fn describe(&self, names: &[&str]) -> Vec<Result<Located, Error>> {
        let refused = |name: &&str| {
            let error = LoadError::new(ErrorKind::BadName, name::normalize(name).err()?);
            Some(Err(Error::load(name, None, error)))
        };
        let mut answers: Vec<_> = names.iter().map(refused).collect();
        let mut open: Vec<_> = (0..names.len()).filter(|at| answers[*at].is_none()).collect();

        let listed = self.listed(names, &open);
        let mut listed = listed.chunk_by(|a, b| a.0 == b.0).peekable();
        for below in self.unindexed.iter().map(Some).chain([None]) {
            while let Some(run) = listed.next_if(|run| Some(&run[0].0.0) > below) {
                let mut asked = run.iter().map(|(_, at)| *at).collect();
                self.ask(run[0].0.0, names, &mut asked, &mut answers).await;
            }
            if let Some(&place) = below {
                self.ask(place, names, &mut open, &mut answers).await;
            }
        }
        // A folder may have gained the name since it was listed, or know why it is left out.
        open.retain(|at| is_open(&answers[*at]));
        if !open.is_empty() {
            for place in (0..self.layers.len()).rev().filter(|at| !self.unindexed.contains(at)) {
                self.ask(place, names, &mut open, &mut answers).await;
            }
        }

        let or_missing = |(answer, name): (Option<_>, &&str)| {
            answer.unwrap_or_else(|| Err(Error::missing(name, self)))
        };
        answers.into_iter().zip(names).map(or_missing).collect()
    }

    /// The places of the indexed layers that have each of the `open` names, the highest first.
    fn listed(&self, names: &[&str], open: &[usize]) -> Vec<(Reverse<usize>, usize)> {
        let mut listed = Vec::new();
        if self.unindexed.len() < self.layers.len() {
            let keys = self.keys.read();
            for &at in open {
                let mounts = keys_of(names[at]).flat_map(|key| keys.get(key));
                listed
                    .extend(mounts.filter_map(|mount| Some((Reverse(self.place_of(mount)?), at))));
            }
        }
        listed.sort_unstable();
        listed.dedup();
        listed
    }

    /// Asks one layer for those of the `open` names that have no answer yet.
    async fn ask(
        &self,
        place: usize,
        names: &[&str],
        open: &mut Vec<usize>,
        answers: &mut [Answer],
    ) {
        open.retain(|at| is_open(&answers[*at]));
        if open.is_empty() {
            return;
        }
        let (layer, asked) = (&self.layers[place], open.iter().map(|at| names[*at]));
        let replies = layer.ask().describe(&asked.collect::<Vec<_>>()).await;
        assert_eq!(replies.len(), open.len(), "a source answers for every name");
        let mut served = layer.served.as_ref().map(crate::lock);
        for (&at, reply) in open.iter().zip(replies) {
            let Some(reply) = reply.transpose() else { continue };
            if let Some(served) = &mut served {
                served.extend(keys_of(names[at]).next());
            }
            let failed = |error| Error::load(names[at], Some(layer.source.label()), error);
            answers[at] =
                Some(reply.map(|found| Located { found, layer: layer.id }).map_err(failed));
        }
    }

    pub(crate) async fn describe_one(&self, name: &str) -> Result<Located, Error> {
        self.describe(&[name]).await.pop().expect("there is one answer for one name")
    }

    /// As [`Stack::describe_one`], for a caller that reads the entry itself.
    pub(crate) async fn find(&self, name: &str) -> Result<(Found, Arc<Layer>), Error> {
        let Located { found, layer } = self.describe_one(name).await?;
        Ok((found, self.layer(layer).expect("a stack does not change").clone()))
    }

    /// The entries that `glob` picks, without those that a later source hides, in any order.
    pub(crate) async fn list(&self, glob: &Glob) -> Result<Vec<Listing>, Error> {
        let (mut all, mut hidden) = (Vec::new(), HashSet::<String>::default());
        for (place, layer) in self.layers.iter().enumerate().rev() {
            let listed = layer.ask().list(glob).await;
            let mut listed =
                listed.map_err(|error| Error::new("list", layer.source.label(), error))?;
            listed.retain(|own| hidden.is_empty() || !hidden.contains(&*name::fold(&own.name)));
            if place > 0 {
                hidden.extend(listed.iter().map(|listing| name::fold(&listing.name).into_owned()));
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
        name::nearest(
            wanted,
            all.iter().map(|listing| &*listing.name).filter(|name| *name != wanted),
        )
        .map(Into::into)
    }

    /// Tells the sources that were asked for something that nothing is loading.
    pub(crate) fn rest(&self) {
        for layer in self.layers.iter().filter(|layer| layer.is_busy.load(Relaxed)) {
            layer.is_busy.store(false, Relaxed);
            layer.source.rest();
        }
    }
}

/// Whether a lower source is to be asked.
fn is_open(answer: &Answer) -> bool {
    answer
        .as_ref()
        .is_none_or(|answer| answer.as_ref().is_err_and(|it| it.kind() == ErrorKind::Missing))
}
