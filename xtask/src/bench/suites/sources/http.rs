//! A level from nginx, over a network with long round trips.

mod network;

use std::fs;

use anyhow::Result;

use self::network::Network;
use crate::bench::cook::{self, Settings};
use crate::bench::figure::{Figure, Target};
use crate::bench::input::Input;
use crate::bench::make::{kept, remove, write_if_changed};
use crate::bench::names::Names;
use crate::bench::program::Program;
use crate::bench::trial::{Sample, Trial};
use crate::games::WESNOTH;
use crate::process::output;

const OURS: Program = Program::new("ours", "ours-http");
const PEER: Program = Program::new("peers", "six-connections");
const LEVEL: &str = "far.level.toml";
const MEMBERS: usize = 2000;
const SMALL: u64 = 16 << 10;

pub(super) fn figures() -> Result<Vec<Figure>> {
    let game = Input::game(&WESNOTH)?;
    let is_small = |path: &_| fs::metadata(path).is_ok_and(|file| file.len() <= SMALL);
    let small = game.files().filter(|(name, path)| name.ends_with(".png") && is_small(path));
    let small: Vec<_> = small.map(|(name, _)| name).collect();
    let members = (0..MEMBERS).map(|index| small[index * small.len() / MEMBERS].clone());
    let members = Names::new("far-level", members)?;

    let level = kept(LEVEL);
    write_if_changed(&level, &format!("assets = {:?}\n", members.list))?;
    let folder = Input::copies("wesnoth-far", game.files().chain([(LEVEL.into(), level)]), None)?;
    let pack = cook::pack(&folder, Settings::Default).only(&members);

    let ours = over_the_network("sutler", OURS, &pack);
    let peer = over_the_network("a request a file, six connections", PEER, &folder.only(&members));
    let allowance = Trial::new("1.1x the level's bytes, and the index", LEVEL, move |_| {
        Sample::parse(&output(&mut pack.names.job(OURS, "allowance", pack.ready()?)?)?)
    });
    let name = "http: a level of 2,000 images, 30 ms away";
    Ok(vec![
        Figure::new(name, &ours, Target::Faster(30.0), &[peer.slow()]),
        Figure::new(format!("{name}, downloaded"), &ours, Target::Within(1.0), &[allowance])
            .of("kib", "KiB"),
    ])
}

/// Each sample has a new server, new connections and an empty cache.
fn over_the_network(label: &str, program: Program, input: &Input) -> Trial {
    let input = input.clone();
    Trial::new(label, LEVEL, move |cache| {
        program.built()?;
        let (path, downloads) = (input.ready_in(cache)?, kept("downloads"));
        remove(&downloads)?;
        let network = Network::start(path.parent().unwrap_or(path))?;
        let url = format!("http://{}/{}", network.address, input.label);
        let mut command = input.names.job(program, "level", url.as_ref())?;
        let mut sample =
            Sample::parse(&output(command.arg(LEVEL).env("SUTLER_CACHE", downloads))?)?;
        sample.metrics.insert("kib".into(), network.downloaded() as f64 / 1024.0);
        Ok(sample)
    })
}
