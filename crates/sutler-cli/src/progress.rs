//! Progress bars, which are drawn on stderr if it is a terminal and vanish when dropped.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// A bar that counts bytes.
pub(crate) fn of_bytes(verb: &'static str, total: u64) -> ProgressBar {
    bar(verb, total, "{bytes} of {total_bytes}")
}

/// A bar that counts names.
pub(crate) fn of_names(verb: &'static str, total: usize) -> ProgressBar {
    bar(verb, total as u64, "{human_pos} of {human_len}")
}

fn bar(verb: &'static str, total: u64, amount: &str) -> ProgressBar {
    let template = format!("{{msg:>9.bold}} [{{bar:30}}] {amount}, {{elapsed}}");
    let style = ProgressStyle::with_template(&template).expect("the template is well formed");
    ProgressBar::new(total)
        .with_style(style.progress_chars("=> "))
        .with_message(verb)
        .with_finish(ProgressFinish::AndClear)
}
