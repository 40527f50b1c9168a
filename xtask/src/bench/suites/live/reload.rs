//! The figures of hot reloading: how soon a save is seen, and what watching costs.

use std::fs;

use anyhow::Result;

use crate::bench::contender::{ASSETS_MANAGER_WATCHING, BEVY_WATCHING, COUNTING, SUTLER_WATCHING};
use crate::bench::figure::Figure;
use crate::bench::figure::Target::{Faster, Within};
use crate::bench::input::Input;
use crate::bench::make::{create_parent, make};
use crate::bench::names::Names;
use crate::games::WESNOTH;

/// How many pictures the game holds, and how many more are saved over the first of them.
const PICTURES: usize = 1000 + 8;

pub(super) fn figures() -> Result<Vec<Figure>> {
    let game = Input::game(&WESNOTH)?;
    // assets_manager cannot name a file that has a second dot.
    let is_plain = |name: &String| name.ends_with(".png") && name.matches('.').count() == 1;
    let mut pngs: Vec<_> = game.files().filter(|(name, _)| is_plain(name)).collect();
    pngs.sort_by_cached_key(|(_, path)| fs::metadata(path).map_or(0, |file| file.len()));
    // One of each length, so that no two have the same bytes.
    let mut middle = pngs.split_off(pngs.len() / 2);
    middle.dedup_by_key(|(_, path)| fs::metadata(path).map_or(0, |file| file.len()));
    middle.truncate(PICTURES);
    middle[1..].reverse();

    let pictures = Names::new("wesnoth-pictures", middle.iter().map(|(name, _)| name.clone()))?;
    let copy = Input::copies("wesnoth-watched", game.files(), None)?;
    let few = Input::copies("wesnoth-watched-few", middle, None)?;
    Ok([delays(&copy, &pictures), reads()?, vec![memory(&few)]].into_iter().flatten().collect())
}

fn delays(copy: &Input, pictures: &Names) -> Vec<Figure> {
    let [ours, bevy, manager] = [SUTLER_WATCHING, BEVY_WATCHING, ASSETS_MANAGER_WATCHING]
        .map(|contender| contender.trial("delay", &copy.only(pictures)));
    let larger = SUTLER_WATCHING.trial("delay", &tenfold(copy).only(pictures));
    let name = |against| format!("reload: a saved PNG, {against}");
    vec![
        Figure::new(name("against bevy_asset"), &ours, Faster(5.0), &[bevy]),
        Figure::new(name("against assets_manager"), &ours, Faster(1.0), &[manager]),
        Figure::new(
            name("in a folder ten times as large"),
            &larger,
            Within(1.1),
            &[ours.labelled("sutler, Wesnoth's folder")],
        ),
    ]
}

/// The files of `folder`, and the same again in each of nine folders beside them, as hard links.
fn tenfold(folder: &Input) -> Input {
    let original = folder.clone();
    Input::new(&format!("{}-tenfold", folder.label), &folder.names, move |root| {
        make(root, &[original.ready()?], || {
            let copies = (1..10).map(|number| root.join(format!("copy-{number}")));
            for copy in copies.chain([root.into()]) {
                for (name, path) in original.files() {
                    create_parent(&copy.join(&name))?;
                    fs::hard_link(path, copy.join(name))?;
                }
            }
            Ok(())
        })
    })
}

fn reads() -> Result<Vec<Figure>> {
    let folder = Input::generated_folder("watched", &Names::generated("watched", 20_000)?);
    let on = SUTLER_WATCHING.trial("reads", &folder);
    let off = [SUTLER_WATCHING.with("sutler, reloading off", "off").trial("reads", &folder)];
    let ways = [("through a view", "view-hot"), ("by name", "find-hot"), ("by get", "get-hot")];
    let figure = |(way, metric)| {
        Figure::new(format!("reload: reading {way}"), &on, Within(1.2), &off).of(metric, "ns")
    };
    Ok(ways.map(figure).into())
}

fn memory(folder: &Input) -> Figure {
    let [after, before] =
        [("sutler", "10000"), ("sutler, before any", "0")].map(|(name, count)| {
            SUTLER_WATCHING.with(name, count).on(COUNTING).trial("memory", folder)
        });
    Figure::new("reload: memory after 10,000", &after.slow(), Within(1.05), &[before])
        .of("kB", "kB")
}
