//! The programs that compete, and how each becomes a trial.

use super::input::Input;
use super::program::{OURS, Program};
use super::trial::{Sample, Trial};
use crate::process::output;

#[derive(Clone, Copy)]
pub(super) struct Contender {
    name: &'static str,
    program: Program,
    option: Option<&'static str>,
}

pub(super) const SUTLER: Contender = Contender { name: "sutler", program: OURS, option: None };
pub(super) const SUTLER_RAW: Contender =
    Contender { program: Program::new("ours", "raw"), ..SUTLER };
pub(super) const ASSETS_MANAGER: Contender = Contender::peer("assets_manager", "assets-manager");
pub(super) const BEVY: Contender = Contender::peer("bevy_asset", "bevy-asset");
pub(super) const BEVY_BLOCKING: Contender =
    Contender { name: "bevy_asset (blocking reader)", option: Some("blocking"), ..BEVY };
pub(super) const PHYSFS: Contender = {
    let mut physfs = Contender::peer("PhysFS", "physfs");
    physfs.program.library = Some("libphysfs-dev");
    physfs
};
pub(super) const STD_FS: Contender = Contender::peer("std::fs", "std-fs");
pub(super) const ZIP_CRATE: Contender = Contender::peer("zip crate", "zip-crate");
pub(super) const SUTLER_WATCHING: Contender =
    Contender { program: Program::new("ours", "reload"), ..SUTLER };
pub(super) const ASSETS_MANAGER_WATCHING: Contender = Contender {
    program: Program::new("watching-peers", "assets-manager-watching"),
    ..ASSETS_MANAGER
};
pub(super) const BEVY_WATCHING: Contender =
    Contender { program: Program::new("watching-peers", "bevy-asset-watching"), ..BEVY };
pub(super) const LIMIT: Contender = Contender::peer("limit", "limit");

/// The allocators that can replace the system's.
pub(super) const MIMALLOC: Option<&str> = Some("mimalloc");
pub(super) const COUNTING: Option<&str> = Some("counting");

impl Contender {
    const fn peer(name: &'static str, binary: &'static str) -> Self {
        Self { name, program: Program::new("peers", binary), option: None }
    }

    pub(super) fn on(mut self, allocator: Option<&'static str>) -> Self {
        self.program.allocator = allocator;
        self
    }

    /// The same program with an option, under another name.
    pub(super) const fn with(self, name: &'static str, option: &'static str) -> Self {
        Self { name, option: Some(option), ..self }
    }

    /// Sutler under a budget, which is written as people write sizes.
    pub(super) const fn budgeted(name: &'static str, budget: &'static str) -> Self {
        Self { name, option: Some(budget), ..SUTLER }
    }

    pub(super) fn trial(self, job: &'static str, input: &Input) -> Trial {
        let form = input.label.rsplit_once('.').map_or("folder", |(_, extension)| extension);
        let allocator = self.program.allocator.map_or(String::new(), |name| format!(", {name}"));
        let label = format!("{}, {form}{allocator}", self.name);
        let names = input.names.file.file_name().unwrap_or_default().display();
        let work = format!("{job} of {names} in {}", input.label);
        let input = input.clone();
        Trial::new(&label, &work, move |cache| {
            // Built first, since a build could push the input out of the page cache.
            self.program.built()?;
            let mut command = input.names.job(self.program, job, input.ready_in(cache)?)?;
            Sample::parse(&output(command.args(self.option))?)
        })
    }
}
