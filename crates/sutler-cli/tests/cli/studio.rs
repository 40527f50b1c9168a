//! The library, with a cooker and a type of a studio's own.

use std::process::ExitCode;

use sutler::{Cooked, Cooker, Input, Job, Kind, LoadError, Resource};
use sutler_cli::Cli;

use crate::sandbox::Sandbox;

struct Shouter;

impl Cooker for Shouter {
    const KIND: Kind = Kind::new("shout");
    const EXTENSIONS: &[&str] = &["say"];

    fn cook(&self, job: &Job<'_>) -> Result<Cooked, LoadError> {
        Ok(Cooked::new().header("loud").block(job.text()?.to_uppercase().into_bytes()))
    }
}

struct Refuser;

impl Resource for Refuser {
    const KIND: Kind = Shouter::KIND;

    fn load(_: Input<'_>) -> Result<Self, LoadError> {
        Err("it is too loud".into())
    }
}

fn cooked_by_a_studio() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("assets/a.say", "hello");
    let [assets, pack] = ["assets", "game.pack"].map(|name| sandbox.path(name));
    let (assets, pack) = (assets.to_str().unwrap(), pack.to_str().unwrap());
    let call = ["studio", "cook", assets, "-o", pack, "--no-cache"];
    assert_eq!(Cli::new().cooker(Shouter).run_with(call), ExitCode::SUCCESS);
    sandbox
}

#[test]
fn load_runs_the_loader_of_a_type_that_was_added() {
    let sandbox = cooked_by_a_studio();
    let pack = sandbox.path("game.pack");
    let call = ["studio", "load", pack.to_str().unwrap()];
    assert_eq!(Cli::new().run_with(call), ExitCode::SUCCESS);
    assert_eq!(Cli::new().resource::<Refuser>().run_with(call), ExitCode::FAILURE);
}

#[test]
fn an_unknown_kind_unpacks_as_its_blocks_with_a_note() {
    let sandbox = cooked_by_a_studio();
    let ran = sandbox.run("unpack game.pack -o out").succeeds();
    assert!(ran.err.starts_with("warning: the kind \"shout\""), "{ran:?}");
    assert_eq!(sandbox.read("out/a.say.header"), b"loud");
    assert_eq!(sandbox.read("out/a.say.block0"), b"HELLO");
}
