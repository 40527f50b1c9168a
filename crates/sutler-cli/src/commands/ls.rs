//! `sutler ls`: lists entries.

use std::{
    collections::{BTreeMap, HashSet},
    fmt,
};

use serde::Serialize;
use sutler::{Entry, Kind, Size, name, source::without_secrets};

use crate::{
    Cli,
    catalog::{Form, Inspected},
    report::{Escaped, Problem, Report, Stopped, as_text},
    sources::Sources,
};

/// List resources or the blocks of a savegame, with their kinds and sizes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sutler ls game.pack --only 'units/**'")]
pub(crate) struct Ls {
    #[command(flatten)]
    pub(super) sources: Sources,
}

impl Ls {
    pub(crate) fn run(self, cli: &Cli) -> Result<impl Report, Stopped> {
        let (mut rows, mut errors) = (BTreeMap::<String, Row>::new(), Vec::new());
        for path in &self.sources.paths {
            let source = Inspected::open(cli, path)?;
            let catalog = source.pick(self.sources.pattern())?;
            let shown = without_secrets(&path.to_string_lossy());
            let in_pack = !matches!(source.form, Form::Uncooked);
            // As in the runtime, a later source hides a name in any letter case.
            let later: HashSet<_> =
                catalog.entries.iter().map(|it| name::fold(it.name())).collect();
            rows.retain(|name, _| !later.contains(&name::fold(name)));
            rows.extend(
                catalog.entries.iter().map(|it| (it.name().into(), Row::new(it, &shown, in_pack))),
            );
            errors.extend(catalog.errors.into_iter().map(Problem::from));
        }
        self.sources.check_picked(rows.len() + errors.len())?;
        Ok(Listed { rows: rows.into_values().collect(), errors })
    }
}

#[derive(Serialize)]
#[serde(transparent)]
struct Listed {
    rows: Vec<Row>,
    #[serde(skip)]
    errors: Vec<Problem>,
}

#[derive(Serialize)]
struct Row {
    name: String,
    #[serde(serialize_with = "as_text")]
    kind: Kind,
    size: u64,
    /// Its bytes in a pack. A folder or a zip has none.
    stored: Option<u64>,
    needs: Vec<String>,
    refers: Vec<String>,
    source: String,
}

impl Row {
    fn new(entry: &Entry, source: &str, in_pack: bool) -> Self {
        Self {
            name: entry.name().into(),
            kind: entry.kind(),
            size: entry.size(),
            stored: in_pack.then(|| entry.blocks().map(|block| block.stored_len()).sum()),
            needs: entry.needs().map(Into::into).collect(),
            refers: entry.refers().map(Into::into).collect(),
            source: source.into(),
        }
    }
}

impl fmt::Display for Listed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.rows.iter().map(|row| row.kind.as_str().len()).max().unwrap_or(0);
        self.rows.iter().try_for_each(|Row { name, kind, size, .. }| {
            writeln!(f, "{kind:width$} {:>10}  {}", Size(*size), Escaped(name))
        })
    }
}

impl Report for Listed {
    fn errors(&self) -> &[Problem] {
        &self.errors
    }
}
