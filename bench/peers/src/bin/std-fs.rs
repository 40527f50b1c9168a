//! `std::fs::read` on every core: a folder with no library at all.

fn main() -> anyhow::Result<()> {
    let task = harness::Task::from_args()?;
    peers::load_with(&task, || Ok(|name: &str| Ok(std::fs::read(task.path.join(name))?)))
}
