//! Checks the edges between all the entries of a pack.

use foldhash::{HashMap, HashSet};
use sutler_pack::{hash::name_key, name};
use sutler_runtime::{Error, ErrorKind, LoadError};

use super::work::Stored;
use crate::project::Project;

/// How many missing names get a suggestion. Each takes a look at every name.
const SUGGESTIONS: usize = 100;

/// The entries that go into the pack, sorted by name. Their needs form no cycle.
pub(super) struct Graph {
    pub(super) entries: Vec<Stored>,
    pub(super) names: Vec<String>,
    /// For each entry, the entries that it needs.
    pub(super) needs: Vec<Vec<usize>>,
    /// Each name's key, and its entry, sorted.
    by_key: Vec<(u64, usize)>,
}

impl Graph {
    /// Drops every file with an entry whose edges are wrong. `errors` becomes their errors and those
    /// that are `broken` already, sorted by name.
    pub(super) fn new(
        project: &Project,
        entries: Vec<Stored>,
        broken: Vec<Error>,
        errors: &mut Vec<Error>,
    ) -> Self {
        let graph = Self::index(entries);
        let faults = graph.faults(project, &broken);
        let dropped: HashSet<_> =
            faults.iter().map(|(entry, _)| graph.entries[*entry].draft.file.clone()).collect();
        *errors = broken;
        errors.extend(
            faults.into_iter().map(|(entry, error)| Error::new("cook", &graph.names[entry], error)),
        );
        errors.sort_by(|a, b| a.name().cmp(b.name()));
        if dropped.is_empty() {
            return graph;
        }
        Self::index(
            graph
                .entries
                .into_iter()
                .filter(|entry| !dropped.contains(&entry.draft.file))
                .collect(),
        )
    }

    fn index(entries: Vec<Stored>) -> Self {
        let mut named: Vec<_> =
            entries.into_iter().map(|entry| (entry.draft.name(), entry)).collect();
        named.sort_by(|a, b| {
            a.0.cmp(&b.0).then_with(|| a.1.draft.part.len().cmp(&b.1.draft.part.len()))
        });
        // A real file wins over a part of the same name.
        named.dedup_by(|later, first| {
            later.0 == first.0 && later.1.draft.file != first.1.draft.file
        });
        let (names, entries): (Vec<_>, Vec<_>) = named.into_iter().unzip();
        let mut by_key: Vec<_> = names.iter().map(|name| name_key(name)).zip(0..).collect();
        by_key.sort_unstable();
        let mut graph = Self { entries, names, needs: Vec::new(), by_key };
        let needs = |entry: &Stored| {
            entry.draft.needs.iter().filter_map(|need| graph.find(need).ok()?).collect()
        };
        graph.needs = graph.entries.iter().map(needs).collect();
        graph
    }

    /// The entry that a game would get for `wanted`.
    pub(super) fn find(&self, wanted: &str) -> Result<Option<usize>, name::NameError> {
        let key = name_key(wanted);
        let alike = self.by_key[self.by_key.partition_point(|other| other.0 < key)..].iter();
        let candidates = alike
            .take_while(|other| other.0 == key)
            .map(|(_, entry)| (*entry, &self.names[*entry]));
        Ok(name::choose(wanted, candidates, |(_, name)| name)?.map(|(entry, _)| entry))
    }

    fn faults(&self, project: &Project, broken: &[Error]) -> Vec<(usize, LoadError)> {
        let broken: HashSet<_> = broken.iter().map(|error| name::fold(error.name())).collect();
        // Such an edge is right, and the error of the file that it leads to says all there is to say.
        let leads_to_broken = |edge: &str| {
            let ends = edge.match_indices('#').map(|(at, _)| at).chain([edge.len()]);
            ends.into_iter().any(|end| broken.contains(&name::fold(&edge[..end])))
        };
        let mut faults = Vec::new();
        for (at, Stored { draft, .. }) in self.entries.iter().enumerate() {
            if at > 0 && self.names[at - 1] == self.names[at] {
                faults.push((
                    at,
                    "two files have this name, with their accents written in different ways".into(),
                ));
            }
            let edges = draft
                .needs
                .iter()
                .map(|name| ("needs", name))
                .chain(draft.refers.iter().map(|name| ("refers to", name)));
            for (verb, edge) in edges {
                let error = match self.find(edge) {
                    Ok(Some(_)) => continue,
                    Ok(None) if leads_to_broken(edge) => continue,
                    Ok(None) => self.missing(project, edge, faults.len() < SUGGESTIONS),
                    Err(error) => LoadError::new(ErrorKind::BadName, error),
                };
                faults.push((at, error.context(format!("it {verb} \"{edge}\""))));
            }
        }
        self.post_order(0..self.entries.len(), |cycle| {
            let path: Vec<_> = cycle
                .iter()
                .chain(&cycle[..1])
                .map(|entry| format!("\"{}\"", self.names[*entry]))
                .collect();
            faults.push((
                cycle[0],
                LoadError::new(ErrorKind::Cycle, format!("it needs itself: {}", path.join(" -> "))),
            ));
        });
        faults
    }

    fn missing(&self, project: &Project, name: &str, suggest: bool) -> LoadError {
        project.find(name).err().unwrap_or_else(|| {
            let nearest = suggest
                .then(|| name::nearest(name, self.names.iter().map(String::as_str)))
                .flatten();
            let advice =
                nearest.map_or(String::new(), |nearest| format!("\n  did you mean \"{nearest}\"?"));
            LoadError::new(
                ErrorKind::Missing,
                format!("it is not in {}{advice}", project.files.label()),
            )
        })
    }

    /// `roots` and all that they need, each once and after its needs. `on_cycle` hears of cycles, at most
    /// once for the entry that each starts at.
    pub(super) fn post_order(
        &self,
        roots: impl IntoIterator<Item = usize>,
        mut on_cycle: impl FnMut(&[usize]),
    ) -> Vec<usize> {
        /// An entry is on the path at this depth, or else is finished or reported.
        type Depth = Option<usize>;
        let (mut order, mut seen) = (Vec::new(), HashMap::<usize, Depth>::default());
        let (mut path, mut cursors) = (Vec::new(), Vec::new());
        let mut roots = roots.into_iter();
        loop {
            let next = match cursors
                .last_mut()
                .map(|needs: &mut std::slice::Iter<'_, usize>| needs.next())
            {
                Some(Some(need)) => *need,
                Some(None) => {
                    cursors.pop();
                    order.extend(path.pop().inspect(|done| _ = seen.insert(*done, None)));
                    continue;
                }
                None => match roots.next() {
                    Some(root) => root,
                    None => return order,
                },
            };
            match seen.get_mut(&next) {
                Some(depth) => depth.take().into_iter().for_each(|depth| on_cycle(&path[depth..])),
                None => {
                    seen.insert(next, Some(path.len()));
                    path.push(next);
                    cursors.push(self.needs[next].iter());
                }
            }
        }
    }
}
