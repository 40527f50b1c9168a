//! A toy format with all that an entry can have: a header, two blocks, both kinds of edge, and parts.

use crate::{Cooked, Cooker, Input, Job, Kind, Lazy, LoadError, Ref, Resource};

const KIND: Kind = Kind::new("suite-sheet");

/// Cooks `*.sheet`: a title, a footer, and then lines of `need`, `refer` or `part` with a name.
pub(super) struct SheetCooker;

impl Cooker for SheetCooker {
    const KIND: Kind = KIND;
    const EXTENSIONS: &[&str] = &["sheet"];

    fn cook(&self, job: &Job<'_>) -> Result<Cooked, LoadError> {
        let mut lines = job.text()?.lines();
        let (title, footer) = lines.next().zip(lines.next()).ok_or("it is too short")?;
        let sheet = |title: &str| {
            Cooked::new().header("sheet").block(Vec::from(title)).block(Vec::from(footer))
        };
        lines.try_fold(sheet(title), |cooked, line| match line.split_once(' ') {
            Some(("need", name)) => Ok(cooked.needs([name])),
            Some(("refer", name)) => Ok(cooked.refers([name])),
            Some(("part", name)) => Ok(cooked.part(name, sheet(name))),
            _ => Err(format!("it has the line {line:?}").into()),
        })
    }
}

pub(super) struct Sheet {
    text: String,
    needs: Vec<Ref<Sheet>>,
    pub(super) refers: Vec<Lazy<Sheet>>,
}

impl Resource for Sheet {
    const KIND: Kind = KIND;

    fn load(input: Input<'_>) -> Result<Self, LoadError> {
        let words = [input.header(), input.block(0)?, input.block(1)?].join(&b' ');
        Ok(Self { text: String::from_utf8(words)?, needs: input.needs()?, refers: input.refers() })
    }
}

impl Sheet {
    /// As `header title footer [need] [need]`.
    pub(super) fn show(&self) -> String {
        self.needs.iter().fold(self.text.clone(), |text, need| format!("{text} [{}]", need.show()))
    }
}
