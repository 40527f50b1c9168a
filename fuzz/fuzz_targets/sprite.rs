//! Reads any bytes as each of the sprite formats and as a cooked table, and composes every frame.

#![no_main]

use sutler_cook::{Cooked, Cooker, Cooking, Job, Recipe};
use sutler_pack::Kind;
use sutler_runtime::{Config, ErrorKind, LoadError, Manager, Resource};
use sutler_sources::MemoryFiles;
use sutler_sprite::{Animation, AnimationCooker, ImageCooker};

const SHEET: &[u8] = include_bytes!("../../examples/assets/units/slime.png");
const RULES: &[u8] = b"[[rule]]
match = '*'
show_layers = '*a*'
max_pixels = 70000
max_frames = 200
max_total_pixels = 500000
[[rule]]
match = '*.json'
kind = 'animation'";

/// Passes a file off as the table of an animation with one sheet.
struct Forger;

impl Cooker for Forger {
    const KIND: Kind = Kind::new("forged");
    const EXTENSIONS: &[&str] = &["table"];

    fn cook(&self, job: &Job<'_>) -> Result<Cooked, LoadError> {
        let table = Cooked::new().kind(Animation::KIND).refers(["sheet.png", "sheet.png"]);
        Ok(Cooked::new().part("forged", table.block(job.bytes().to_vec())))
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (file, name) = match bytes {
        [0x89, ..] => ("a.png", "a.png"),
        [b'{', ..] => ("sheet.json", "sheet.json"),
        [b'G', ..] | [_, _, _, _, 0xE0, ..] => ("a.gif", "a.gif"),
        [1, ..] => ("a.table", "a.table#forged"),
        _ => ("a.anim.toml", "a.anim.toml"),
    };
    let files: MemoryFiles =
        [("sutler.toml", RULES), ("sheet.png", SHEET), (file, bytes)].into_iter().collect();
    let (mut recipe, mut config) = (Recipe::default(), Config::default());
    recipe.cookers = recipe.cookers.with(ImageCooker).with(AnimationCooker).with(Forger);
    config.sources.push(Box::new(Cooking::new(files, recipe).unwrap()));
    config.threads = 0;
    let assets = Manager::new(config).unwrap();
    let animation = match assets.load::<Animation>(name).wait() {
        Ok(animation) => animation,
        Err(error) => {
            assert_ne!(error.kind(), ErrorKind::Panic, "{error}");
            // What the cooker makes, the loader takes.
            return assert!(file != name || !error.to_string().contains("table is damaged"));
        }
    };
    let area = u64::from(animation.width()) * u64::from(animation.height());
    let mut canvas = vec![0; area.min(70000) as usize * 4];
    for frame in animation.frames() {
        let sheet = |at: usize| animation.sheets()[at].texture.load().wait().ok();
        assert!(animation.compose(frame, sheet, &mut canvas).is_ok() || file != name);
    }
});
