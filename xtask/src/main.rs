//! The project's own commands, run as `cargo xtask`.

mod bench;
mod check;
mod games;
mod process;

use std::path::Path;
use std::process::ExitCode;

const USAGE: &str = "\
usage: cargo xtask COMMAND

  check          checks the repository's layering, file lengths and paths
  games          fetches the games into $SUTLER_GAMES and prints their folders
  bench [NAME]   compares Sutler with its peers in the suite NAME, or in all suites
    --json             prints the rows as a JSON array
    --only SUBSTRING   takes only the figures whose name contains SUBSTRING
    --samples N        takes the median of N samples (default 5)
    --warm             leaves out the cold samples
    --list             prints the names of the figures and measures nothing

example: cargo xtask bench load --only 'wesnoth: pixels' --samples 1 --warm";

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    if args.iter().any(|arg| matches!(*arg, "--help" | "-h")) {
        println!("{USAGE}");
        return ExitCode::SUCCESS;
    }
    let result = match args[..] {
        ["check"] => check::run(),
        ["games"] => games::run(),
        ["bench", ref args @ ..] => match bench::Options::parse(args) {
            Ok(options) => bench::run(&options),
            Err(error) => return wrong_call(&error.to_string()),
        },
        _ => return wrong_call("expected `check`, `games` or `bench`"),
    };
    if let Err(error) = result {
        eprintln!("error: {error:#}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn wrong_call(reason: &str) -> ExitCode {
    eprintln!("error: {reason}\n\n{USAGE}");
    ExitCode::from(2)
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the repository")
}
