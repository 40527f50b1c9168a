//! `sutler why`: shows what needs a resource or refers to it.

use std::{
    collections::{HashMap, HashSet},
    fmt,
    path::PathBuf,
};

use serde::Serialize;
use sutler::{Entry, Error, Kind, name};

use crate::{
    Cli,
    catalog::{Catalog, Inspected},
    report::{Escaped, Report, Stopped},
};

/// How many users of one name the tree shows, and how many names a list does.
const WIDEST: usize = 12;
const DEEPEST: usize = 16;
/// How many names have their users shown.
const MOST_BRANCHES: usize = 64;

/// Show what needs a resource or refers to it, up to the levels
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sutler why game.pack props/crate.png")]
pub(crate) struct Why {
    /// A folder, a zip, a pack, a URL, or - for a pack on standard input
    source: PathBuf,
    /// The resource
    name: String,
}

impl Why {
    pub(crate) fn run(self, cli: &Cli) -> Result<impl Report, Stopped> {
        let source = Inspected::open(cli, &self.source)?;
        // The runtime's own lookup, for its spellings and its advice on a missing name.
        let start = source.assets.entry(&self.name)?;
        let Catalog { entries, errors } = source.all()?;
        let warnings = errors.iter().map(Error::to_string).collect();
        Ok(Reasons { warnings, ..Reasons::find(&start, &entries) })
    }
}

#[derive(Default, Serialize)]
struct Reasons {
    name: String,
    /// The levels that load it.
    levels: Vec<String>,
    /// The names that lead to it, and that nothing leads to.
    roots: Vec<String>,
    /// Every edge on a way to it. Those that end at one name are together.
    edges: Vec<Edge>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Edge {
    from: String,
    edge: Link,
    to: String,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Link {
    Needs,
    Refers,
}

/// For each name, the entries that have an edge to it.
struct Users<'a>(HashMap<&'a str, Vec<(&'a Entry, Link)>>);

impl<'a> Users<'a> {
    fn new(entries: &'a [Entry]) -> Self {
        let exact: HashSet<_> = entries.iter().map(Entry::name).collect();
        let loose: HashMap<_, _> = exact.iter().map(|&name| (name::fold(name), name)).collect();
        let mut users = HashMap::<_, Vec<_>>::new();
        for entry in entries {
            let needs = entry.needs().map(|to| (to, Link::Needs));
            for (to, link) in needs.chain(entry.refers().map(|to| (to, Link::Refers))) {
                if let Some(&to) = exact.get(to).or_else(|| loose.get(&name::fold(to))) {
                    users.entry(to).or_default().push((entry, link));
                }
            }
        }
        Self(users)
    }

    fn of(&self, entry: &Entry) -> &[(&'a Entry, Link)] {
        self.0.get(entry.name()).map_or(&[], Vec::as_slice)
    }

    /// `start`, and all that leads to it through the links to `follow`, nearest first.
    fn above(&self, start: &'a Entry, follow: &[Link]) -> Vec<&'a Entry> {
        let (mut found, mut seen, mut next) = (vec![start], HashSet::from([start.name()]), 0);
        while let Some(entry) = found.get(next) {
            let users = self.of(entry).iter().filter(|(_, link)| follow.contains(link));
            found.extend(users.map(|(user, _)| *user).filter(|user| seen.insert(user.name())));
            next += 1;
        }
        found
    }
}

impl Reasons {
    fn find(start: &Entry, entries: &[Entry]) -> Self {
        let users = Users::new(entries);
        let mut reasons = Self { name: start.name().into(), ..Self::default() };
        for to in users.above(start, &[Link::Needs, Link::Refers]) {
            if users.of(to).is_empty() {
                reasons.roots.push(to.name().into());
            }
            for &(from, edge) in users.of(to) {
                reasons.edges.push(Edge { from: from.name().into(), edge, to: to.name().into() });
            }
        }
        let holders = users.above(start, &[Link::Needs]).into_iter().skip(1);
        let levels = holders.filter(|holder| holder.kind() == Kind::LEVEL);
        Self { levels: levels.map(|level| level.name().into()).collect(), ..reasons }
    }
}

/// Draws edges as a tree of bounded size, in which each name has its users shown once.
struct Tree<'a> {
    users: HashMap<&'a str, &'a [Edge]>,
    shown: HashSet<&'a str>,
}

impl<'a> Tree<'a> {
    /// Ends the line of `name`, and draws its users under it, each after `margin`.
    fn draw(&mut self, f: &mut fmt::Formatter<'_>, name: &'a str, margin: &str) -> fmt::Result {
        let Some(&edges) = self.users.get(name) else { return writeln!(f, "{}", Escaped(name)) };
        if self.shown.contains(name) {
            return writeln!(f, "{} (see above)", Escaped(name));
        } else if margin.chars().count() >= 3 * DEEPEST || self.shown.len() >= MOST_BRANCHES {
            return writeln!(f, "{} (--json has its users)", Escaped(name));
        }
        writeln!(f, "{}", Escaped(name))?;
        self.shown.insert(name);
        for (at, Edge { from, edge, .. }) in edges.iter().enumerate().take(WIDEST) {
            let (fork, stem) =
                if at + 1 == edges.len() { ("└─", "   ") } else { ("├─", "│  ") };
            let verb = if *edge == Link::Needs { "needed" } else { "referred to" };
            write!(f, "{margin}{fork} {verb} by ")?;
            self.draw(f, from, &format!("{margin}{stem}"))?;
        }
        if edges.len() > WIDEST {
            writeln!(f, "{margin}└─ and {} more", edges.len() - WIDEST)?;
        }
        Ok(())
    }
}

impl fmt::Display for Reasons {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.edges.is_empty() {
            return writeln!(f, "nothing needs {} or refers to it", Escaped(&self.name));
        }
        let users = self.edges.chunk_by(|a, b| a.to == b.to).map(|edges| (&*edges[0].to, edges));
        Tree { users: users.collect(), shown: HashSet::new() }.draw(f, &self.name, "")?;
        let levels = &self.levels[..self.levels.len().min(WIDEST)];
        match (Escaped(&levels.join(", ")), self.levels.len() - levels.len()) {
            (Escaped(""), _) => writeln!(f, "no level loads it"),
            (levels, 0) => writeln!(f, "loaded by {levels}"),
            (levels, more) => writeln!(f, "loaded by {levels} and {more} more"),
        }
    }
}

impl Report for Reasons {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
