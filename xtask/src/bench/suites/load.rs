//! Suite `load`: cooking whole games, loading them and reading what is loaded.

use std::fs;

use anyhow::Result;

use crate::bench::contender::{
    ASSETS_MANAGER, BEVY, BEVY_BLOCKING, COUNTING, LIMIT, MIMALLOC, PHYSFS, STD_FS, SUTLER,
    ZIP_CRATE,
};
use crate::bench::cook::{self, RAW_RULES, Settings, pack};
use crate::bench::figure::Figure;
use crate::bench::figure::Target::{Faster, Within};
use crate::bench::input::Input;
use crate::bench::make::{kept, remove};
use crate::bench::names::Names;
use crate::bench::trial::{Sample, Trial};
use crate::games::{SUPERTUXKART, WESNOTH};
use crate::process::{cargo, output};
use crate::repository;

pub(super) fn figures() -> Result<Vec<Figure>> {
    let games = [Input::game(&WESNOTH)?, Input::game(&SUPERTUXKART)?];
    let mut figures = Vec::new();
    for game in &games {
        let pngs = Names::new(&format!("{}-png", game.label), game.names.ending_in("png"))?;
        let own = [pixels(game, &pngs), bytes(game)?, sizes(game, &pngs)?, cooks(game, &pngs)?];
        for figure in own.into_iter().flatten() {
            figures.push(Figure { name: format!("{}: {}", game.label, figure.name), ..figure });
        }
    }
    figures.extend([jpeg_game(&games)?, million_entries()?]);
    figures.extend(handles()?);
    figures.push(clean_build());
    Ok(figures)
}

fn folder_peers(job: &'static str, folder: &Input, allocator: Option<&'static str>) -> Vec<Trial> {
    // On mimalloc, Bevy's stock reader is far behind the blocking one and takes many seconds.
    let stock = allocator.is_none().then_some(BEVY);
    let peers = [ASSETS_MANAGER, BEVY_BLOCKING, PHYSFS, STD_FS].into_iter().chain(stock);
    peers.map(|peer| peer.on(allocator).trial(job, folder)).collect()
}

fn all_peers(
    job: &'static str,
    folder: &Input,
    zip: &Input,
    allocator: Option<&'static str>,
) -> Vec<Trial> {
    let zip = zip.only(&folder.names);
    let on_zip = [ASSETS_MANAGER, PHYSFS].map(|peer| peer.on(allocator).trial(job, &zip));
    [&on_zip[..], &folder_peers(job, folder, allocator)].concat()
}

fn from_folder(job: &'static str, folder: &Input) -> Figure {
    let (ours, peers) = (SUTLER.trial(job, folder), folder_peers(job, folder, None));
    Figure::new(format!("{job} from the folder"), &ours, Faster(1.0), &peers)
        .beside(&folder_peers(job, folder, MIMALLOC))
}

fn pixels(game: &Input, pngs: &Names) -> Vec<Figure> {
    let folder = game.only(pngs);
    let [system, mimalloc] =
        [None, MIMALLOC].map(|on| all_peers("pixels", &folder, &game.zip(), on));
    let [default, small] = [Settings::Default, Settings::Small]
        .map(|settings| SUTLER.trial("pixels", &pack(game, settings).only(pngs)));
    let figures = [
        Figure::new("pixels from a pack", &default, Faster(5.0), &system),
        Figure::new("pixels from a pack, against mimalloc", &default, Faster(4.0), &mimalloc),
        Figure::new("pixels from a small pack, against mimalloc", &small, Faster(2.5), &mimalloc),
        from_folder("pixels", &folder),
    ];
    figures.map(Figure::and_cold).into()
}

fn bytes(game: &Input) -> Result<Vec<Figure>> {
    // Sutler gives the bytes of an image only under a rule, so every side reads a copy that has one.
    let folder = Input::copies(&format!("{}-raw", game.label), game.files(), Some(RAW_RULES))?;
    let zip = game.zip();
    let [system, mimalloc] = [None, MIMALLOC].map(|on| all_peers("bytes", &folder, &zip, on));
    let [raw, fixed] = [Settings::Raw, Settings::Fixed]
        .map(|settings| SUTLER.trial("bytes", &pack(game, settings)));
    let figures = [
        Figure::new("bytes from a pack", &raw, Faster(2.5), &system)
            .beside(&[LIMIT.trial("read", &zip).labelled("limit: positional reads and xxh3")]),
        Figure::new("bytes marked fixed", &fixed, Faster(5.0), &system)
            .beside(&[LIMIT.trial("map", &zip).labelled("limit: mapped and xxh3")]),
        Figure::new("bytes marked fixed, against mimalloc", &fixed, Faster(2.0), &mimalloc),
        from_folder("bytes", &folder),
    ];
    Ok(figures.map(Figure::and_cold).into())
}

fn sizes(game: &Input, pngs: &Names) -> Result<Vec<Figure>> {
    let pngs = Input::copies(&format!("{}-png", game.label), game.only(pngs).files(), None)?;
    Ok(vec![
        pack_size("size of the pack", game, Settings::Default, 1.2),
        pack_size("size of the PNGs in a small pack", &pngs, Settings::Small, 0.92),
    ])
}

fn jpeg_game(games: &[Input]) -> Result<Figure> {
    let mut files = Vec::new();
    for game in games {
        let jpegs = Names::new(&format!("{}-jpg", game.label), game.names.ending_in("jpg"))?;
        let in_own_folder = |(name, path)| (format!("{}/{name}", game.label), path);
        files.extend(game.only(&jpegs).files().map(in_own_folder));
    }
    let folder = Input::copies("jpegs", files, None)?;
    Ok(pack_size("JPEGs of both games: size of the pack", &folder, Settings::Default, 1.2))
}

fn pack_size(name: &str, folder: &Input, settings: Settings, most: f64) -> Figure {
    let size = |label, input: Input| {
        let work = format!("size of {}", input.label);
        Trial::new(label, &work, move |_| Ok(Sample::of("MB", input.bytes()? as f64 / 1e6)))
    };
    let ours = size("the pack", pack(folder, settings));
    Figure::new(name, &ours, Within(most), &[size("the files", folder.clone())]).of("MB", "MB")
}

fn cooks(game: &Input, pngs: &Names) -> Result<Vec<Figure>> {
    let load = all_peers("pixels", &game.only(pngs), &game.zip(), None);
    let walk = LIMIT.trial("stat", game).labelled("a walk that stats every file");

    let mut by_size: Vec<_> = game.only(pngs).files().collect();
    by_size.sort_by_cached_key(|(_, path)| fs::metadata(path).map_or(0, |file| file.len()));
    let median_png = by_size.swap_remove(by_size.len() / 2);
    let copy = Input::copies(&format!("{}-edited", game.label), game.files(), None)?;
    let edit = cook::again(&copy, Some(median_png.0.clone()));
    let alone = Input::copies(&format!("{}-one-file", game.label), [median_png], None)?;
    let parts = [
        (3.0, LIMIT.trial("stat", &copy)),
        (1.0, cook::first(&alone)),
        (2.0, LIMIT.trial("copy", &pack(&copy, Settings::Default))),
    ];
    let allowance = Trial::new("3 walks, the file's cook, 2 copies", &game.label, move |cache| {
        let times = parts.iter().map(|(count, part)| Ok(count * (part.sample)(cache)?.get("ms")?));
        Ok(Sample::of("ms", times.sum::<Result<_>>()?))
    });

    Ok(vec![
        Figure::new("first cook", &cook::first(game), Within(20.0), &load),
        Figure::new("cook with nothing changed", &cook::again(game, None), Within(3.0), &[walk]),
        Figure::new("cook with one file changed", &edit, Within(1.0), &[allowance]),
    ])
}

fn million_entries() -> Result<Figure> {
    let names = Names::generated("million", 1_000_000)?;
    let one = Names::new("one-in-a-million", [names.list[500_000].clone()])?;
    let ours = SUTLER.trial("bytes", &Input::generated_pack("million", &names).only(&one));
    let zip = Input::generated_zip("million", &names).only(&one);
    let peer = ZIP_CRATE.trial("bytes", &zip);
    Ok(Figure::new("a million entries: open and read one", &ours, Faster(100.0), &[peer])
        .beside(&[ASSETS_MANAGER.trial("bytes", &zip)])
        .and_cold())
}

fn handles() -> Result<Vec<Figure>> {
    // The peers read a folder, so that no index counts against their memory.
    let folder = Input::generated_folder("handles", &Names::generated("handles", 100_000)?);
    let pack = pack(&folder, Settings::Raw);
    let sides = [(SUTLER, &pack), (ASSETS_MANAGER, &folder), (BEVY_BLOCKING, &folder)];
    let trials = |allocator| sides.map(|(side, input)| side.on(allocator).trial("handles", input));
    let name = |what| format!("100,000 resources: {what}");

    let [ours, manager, bevy] = trials(None);
    let [manager, bevy] = [[manager], [bevy]];
    let by_name = |what, metric| {
        Figure::new(name(what), &ours, Faster(2.0), &manager).of(metric, "ns").beside(&bevy)
    };
    let by_handle = |what, metric, most| {
        Figure::new(name(what), &ours, Within(most), &bevy).of(metric, "ns").beside(&manager)
    };

    let [counted, counted_peers @ ..] = trials(COUNTING);
    let allowed = Trial::bound("the target", "overhead", 167.0);
    Ok(vec![
        by_name("by name, 1,000 hot", "find-hot"),
        by_name("by name, all", "find-all"),
        by_handle("through a view, 1,000 hot", "get-hot", 2.0),
        by_handle("through a view, all", "get-all", 1.0),
        Figure::new(name("overhead of each"), &counted, Within(1.0), &[allowed])
            .of("overhead", "B")
            .beside(&counted_peers),
    ])
}

fn clean_build() -> Figure {
    let build = |label, package: &'static str| {
        Trial::new(label, "clean build", move |_| {
            let (workspace, target) = (repository().join("bench"), kept("clean-build"));
            output(cargo(&workspace).arg("fetch"))?;
            remove(&target)?;
            let mut command = cargo(&workspace);
            command.args(["build", "--release", "--offline", "--package", package]);
            // A compiler cache, or a shared folder for intermediate files, would make it not clean.
            command.env("RUSTC_WRAPPER", "").env("CARGO_BUILD_BUILD_DIR", &target);
            Sample::time(command.arg("--target-dir").arg(&target))
        })
        .slow()
    };
    let peer = build("assets_manager with zip and PNG", "clean-build-peer");
    let ours = build("sutler", "clean-build-ours");
    Figure::new("clean build of the reading side", &ours, Within(1.0), &[peer])
}
