//! Where a game's assets are, during development and once shipped.

use std::{
    env,
    path::{Path, PathBuf},
};

use sutler_runtime::{Error, ErrorKind, LoadError};

/// `caller` is the source file that asks, as the compiler named it.
pub(crate) fn locate(name: &str, caller: &str) -> Result<PathBuf, Error> {
    crate::open::url::refuse("find", name.as_ref(), "`Assets::open` takes those")?;
    let cannot = |error| Error::new("find", name, LoadError::new(ErrorKind::Missing, error));
    let program = env::current_exe()
        .map_err(|error| cannot(format!("the executable's path is unknown: {error}")))?;
    let beside = program.parent().unwrap_or(&program);

    let mut folders = Vec::new();
    if cfg!(feature = "cook") {
        let is_project = |folder: &&Path| folder.join("Cargo.toml").is_file();
        folders.push(beside.to_owned());
        // Cargo sets this for what it runs.
        folders.extend(env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from));
        // With its target folder elsewhere, only the working directory leads to the project.
        let current = env::current_dir().unwrap_or_default();
        let has_caller = |project: &&Path| project.join(caller).is_file();
        for project in
            beside.ancestors().chain(current.ancestors().filter(has_caller)).filter(is_project)
        {
            // The compiler names a file from the root of its workspace.
            let source = project.join(caller);
            folders.extend(
                source
                    .ancestors()
                    .find(is_project)
                    .filter(|_| source.is_file())
                    .map(Path::to_owned),
            );
            folders.push(project.to_owned());
        }
    }
    let bundle = beside
        .parent()
        .filter(|_| cfg!(target_os = "macos"))
        .map(|contents| contents.join("Resources"));
    let packs = [beside.to_owned()]
        .into_iter()
        .chain(bundle)
        .map(|place| place.join(format!("{name}.pack")));

    let mut tried = String::from("it is in none of these places:");
    for (path, is_folder) in
        folders.iter().map(|place| (place.join(name), true)).chain(packs.map(|pack| (pack, false)))
    {
        let line = format!("\n  {}{}", path.display(), if is_folder { "/" } else { "" });
        let has_files = || path.read_dir().is_ok_and(|mut children| children.next().is_some());
        if is_folder && has_files() || !is_folder && path.is_file() {
            return Ok(path);
        } else if !tried.contains(&line) {
            tried += &line;
        }
    }
    Err(cannot(tried))
}
