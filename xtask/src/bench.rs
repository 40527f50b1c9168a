//! Compares Sutler with its peers. A suite lists figures, a figure compares trials, and a trial
//! runs one program on one input. Only what the chosen figures need is built.

mod contender;
mod cook;
mod figure;
mod input;
mod make;
mod names;
mod program;
mod row;
mod sampling;
mod suites;
mod trial;

use anyhow::{Context, Result, bail, ensure};

use row::Row;
use sampling::Samples;
use suites::SUITES;

#[derive(Default)]
pub(crate) struct Options {
    suite: Option<String>,
    only: String,
    samples: usize,
    warm: bool,
    json: bool,
    list: bool,
}

impl Options {
    pub(crate) fn parse(args: &[&str]) -> Result<Self> {
        let suites = SUITES.map(|suite| suite.name);
        let mut options = Self { samples: 5, ..Self::default() };
        let mut args = args.iter().copied();
        while let Some(arg) = args.next() {
            match arg {
                "--json" => options.json = true,
                "--list" => options.list = true,
                "--warm" => options.warm = true,
                "--only" => options.only = args.next().context("--only needs a substring")?.into(),
                "--samples" => {
                    let count = args.next().and_then(|count| count.parse().ok());
                    options.samples =
                        count.filter(|&n| n > 0).context("--samples needs a count")?;
                }
                name if suites.contains(&name) && options.suite.is_none() => {
                    options.suite = Some(name.into());
                }
                _ => bail!("unexpected {arg:?}; the suites are {}", suites.join(", ")),
            }
        }
        Ok(options)
    }
}

pub(crate) fn run(options: &Options) -> Result<()> {
    ensure!(cfg!(target_os = "linux"), "the benchmarks run only on Linux");
    let mut figures = Vec::new();
    for suite in SUITES {
        if options.suite.as_ref().is_none_or(|name| name == suite.name) {
            figures.extend((suite.figures)()?);
        }
    }
    figures.retain(|figure| figure.name.contains(&options.only));
    ensure!(!figures.is_empty(), "no figure's name contains {:?}; see --list", options.only);
    if options.list {
        figures.iter().for_each(|figure| println!("{}", figure.name));
        return Ok(());
    }
    figures.iter_mut().for_each(|figure| figure.cold &= !options.warm);

    let samples = Samples::take(&figures, options.samples)?;
    let rows: Vec<Row> = figures.iter().map(|f| Row::new(f, &samples)).collect::<Result<_>>()?;
    if options.json {
        println!("{:#}", serde_json::Value::from_iter(rows.iter().map(Row::to_json)));
    } else {
        print!("{}", row::table(&rows));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrong_calls_are_refused() {
        for args in [&["laod"][..], &["load", "stream"], &["--only"], &["--samples", "0"]] {
            assert!(Options::parse(args).is_err(), "{args:?}");
        }
        assert!(Options::parse(&["--only", "cook", "load", "--samples", "1", "--json"]).is_ok());
    }
}
