//! How a command's result reaches a person or a script.

use std::{
    fmt::{self, Display, Write as _},
    io::{self, BufWriter, Write},
    process::ExitCode,
};

use serde::{Serialize, Serializer};
use sutler::Error;

/// What a command found: text for a person, and JSON for a script.
pub(crate) trait Report: Display + Serialize {
    /// What went wrong without stopping the command. Any error makes the exit status 1.
    fn errors(&self) -> &[Problem] {
        &[]
    }

    /// What deserves a look.
    fn warnings(&self) -> &[String] {
        &[]
    }
}

/// An error, as it is shown.
#[derive(Serialize)]
pub(crate) struct Problem {
    pub(crate) name: String,
    pub(crate) message: String,
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        Self { name: error.name().into(), message: error.to_string() }
    }
}

/// The errors that stopped a command.
#[derive(Serialize)]
pub(crate) struct Stopped {
    errors: Vec<Problem>,
}

impl From<Vec<Error>> for Stopped {
    fn from(errors: Vec<Error>) -> Self {
        Self { errors: errors.into_iter().map(Problem::from).collect() }
    }
}

impl From<Error> for Stopped {
    fn from(error: Error) -> Self {
        vec![error].into()
    }
}

impl Display for Stopped {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

impl Report for Stopped {
    fn errors(&self) -> &[Problem] {
        &self.errors
    }
}

/// Prints a command's result, and gives its exit status.
pub(crate) fn show(result: Result<impl Report, Stopped>, json: bool) -> ExitCode {
    let succeeded = match result {
        Ok(report) => print(&report, json),
        Err(stopped) => print(&stopped, json),
    };
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn print(report: &impl Report, json: bool) -> bool {
    report.warnings().iter().for_each(|warning| complain("warning", warning));
    report.errors().iter().for_each(|problem| complain("error", &problem.message));
    match write(report, json, BufWriter::new(io::stdout().lock())) {
        // A reader that has seen enough, such as `head`, is no failure.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            complain("error", &format!("cannot write to standard output: {error}"));
            false
        }
        _ => report.errors().is_empty(),
    }
}

fn write(report: &impl Report, json: bool, mut out: impl Write) -> io::Result<()> {
    if json {
        serde_json::to_writer(&mut out, report)?;
        writeln!(out)?;
    } else {
        write!(out, "{report}")?;
    }
    out.flush()
}

/// Writes to stderr. Later lines are indented, so a line break in a name cannot start a message.
fn complain(label: &str, message: &str) {
    let is_indented = message.lines().skip(1).all(|line| line.starts_with("  "));
    let lines: Vec<_> = message.lines().map(|line| Escaped(line).to_string()).collect();
    let text = format!("{label}: {}\n", lines.join(if is_indented { "\n" } else { "\n  " }));
    // There is nowhere left to say that this failed.
    let _ = io::stderr().write_all(text.as_bytes());
}

/// Shows text from a file or a pack without letting it control the terminal.
pub(crate) struct Escaped<'a>(pub(crate) &'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c.is_control() {
            true => c.escape_default().fmt(f),
            false => f.write_char(c),
        })
    }
}

/// A number with its noun: `1 file`, `2 files`.
pub(crate) fn count(number: impl TryInto<u8> + Display + Copy, noun: &str) -> String {
    match (number.try_into(), noun.strip_suffix('y')) {
        (Ok(1), _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{number} {stem}ies"),
        (_, None) => format!("{number} {noun}s"),
    }
}

/// Serialises a value as the text that it prints as.
pub(crate) fn as_text<S: Serializer>(value: &impl Display, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(value)
}
