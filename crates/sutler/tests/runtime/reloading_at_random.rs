//! Random edits, mounts, loads and frames, checked against assets that are opened afresh.
//!
//! `SUTLER_SEEDS=0..100000` plays more games.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, ptr,
    time::Duration,
};

use fastrand::Rng;
use sutler::{Assets, Handle, Mount, Overlay, Prefetch, Ref};

use crate::fixture::*;

const NAMES: usize = 7;

fn name(number: usize) -> String {
    format!("{number}.node")
}

/// Few labels, so that there are twins. A file that is not broken needs only higher numbers.
fn content(rng: &mut Rng, number: usize, may_break: bool) -> Option<String> {
    let label = rng.choice(["x", "y"]).unwrap();
    let needs = (number + 1..NAMES).filter(|_| rng.u8(..4) == 0).map(name);
    let good = [label.into()].into_iter().chain(needs).collect::<Vec<_>>().join("\n");
    match rng.u8(..20) {
        0 if may_break => None,
        1 if may_break => Some("bad".into()),
        2 if may_break => Some(format!("{good}\n{}", name(rng.usize(..NAMES)))),
        _ => Some(good),
    }
}

struct Game {
    seed: u64,
    rng: Rng,
    files: Editable,
    assets: Assets,
    mods: Vec<(Mount, Editable)>,
    held: BTreeMap<usize, Handle<Node>>,
    wanted: Option<Prefetch>,
    /// A value may be left of these, which holds nothing back.
    deleted: BTreeSet<usize>,
}

impl Game {
    fn new(seed: u64) -> Self {
        let (mut rng, files) = (Rng::with_seed(seed), Editable::default());
        let builder = files.builder().idle_cache(if rng.bool() { 0 } else { 1 << 20 });
        let assets = builder.threads(if seed.is_multiple_of(10) { 2 } else { 0 }).build().unwrap();
        let (mods, held, wanted, deleted) = Default::default();
        let mut game = Self { seed, rng, files, assets, mods, held, wanted, deleted };
        (0..NAMES).for_each(|number| game.edit(number, false));
        game
    }

    fn edit(&mut self, number: usize, may_break: bool) {
        let content = content(&mut self.rng, number, may_break);
        self.deleted.extend(content.is_none().then_some(number));
        self.files.edit(&self.assets, &name(number), content.as_deref());
    }

    fn step(&mut self, may_break: bool) {
        let (number, assets) = (self.rng.usize(..NAMES), self.assets.clone());
        match self.rng.u8(..20) {
            0..3 => _ = self.held.insert(number, assets.load(name(number))),
            3..5 => _ = self.held.remove(&number),
            5 => _ = assets.load::<Node>(name(number)).wait(),
            6 => self.wanted = self.rng.bool().then(|| assets.prefetch::<Node>(name(number))),
            7..10 => self.edit(number, may_break),
            10 => {
                let content = content(&mut self.rng, number, false).unwrap();
                let files = Editable::of(&[(&name(number), &content)]);
                self.mods.push((assets.mount(Overlay::files(files.clone())).unwrap(), files));
            }
            11 if !self.mods.is_empty() => {
                assets.unmount(&self.mods.remove(number % self.mods.len()).0);
            }
            12 => assets.finish_reloads(),
            13 if may_break => assets.set_budget(self.rng.u64(..1000)),
            _ => assets.update_for(Duration::ZERO),
        }
        self.check_whole();
    }

    /// Each value was made from the values that its needs have now.
    fn check_whole(&self) {
        let view = self.assets.view();
        let numbers = (0..NAMES).filter(|number| !self.deleted.contains(number));
        for parent in numbers.filter_map(|number| view.find::<Node>(&name(number))) {
            for child in &parent.children {
                let now = view.get(&Ref::handle(child));
                let is_same =
                    now.is_some_and(|now| ptr::eq(now, &**child) || now.tree() == child.tree());
                assert!(is_same, "seed {}: {} has an old child", self.seed, parent.tree());
            }
        }
    }

    fn check_fresh(&self) {
        let mount = |builder: sutler::Builder, (_, files): &(_, Editable)| {
            builder.mount_files(files.clone())
        };
        let fresh = self.mods.iter().fold(self.files.builder(), mount).build().unwrap();
        self.assets.finish_reloads();
        for name in (0..NAMES).map(name) {
            let tree = |assets: &Assets| assets.load::<Node>(&name).wait().map(|it| it.tree()).ok();
            assert_eq!(
                tree(&self.assets),
                tree(&fresh),
                "seed {}: {name}: {:?}",
                self.seed,
                self.assets.changes()
            );
        }
    }

    fn play(mut self) {
        for may_break in [false, true, true] {
            (0..60).for_each(|_| self.step(may_break));
            self.assets.set_budget(None);
            (0..NAMES).filter(|_| may_break).for_each(|number| self.edit(number, false));
            self.check_fresh();
            self.deleted.clear();
        }
        (self.held, self.wanted) = Default::default();
        if !self.seed.is_multiple_of(10) {
            self.assets.finish_reloads();
            run(&self.assets);
            self.assets.unload_unused();
            let holders: Vec<_> =
                (0..NAMES).map(|number| self.assets.holders(name(number))).collect();

            assert_eq!(
                (self.assets.stats().ready, used(&self.assets)),
                (0, 0),
                "seed {}: {holders:?}",
                self.seed
            );
        }
    }
}

#[test]
fn random_games_stay_whole_and_end_as_a_fresh_start_would() {
    let seeds = env::var("SUTLER_SEEDS").unwrap_or_else(|_| "0..300".into());
    let (first, end) = seeds.split_once("..").expect("SUTLER_SEEDS is a range, such as 0..100");
    (first.parse().unwrap()..end.parse().unwrap()).for_each(|seed| Game::new(seed).play());
}
