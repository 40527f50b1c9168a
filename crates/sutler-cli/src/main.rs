//! The `sutler` command, with the built-in kinds.

fn main() -> std::process::ExitCode {
    sutler_cli::Cli::new().run()
}
