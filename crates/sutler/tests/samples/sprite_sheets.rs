//! Cuts real sheets into frames, and compares those with the pictures that they came from.

use std::fs;

use sutler::{Rect, Region};

use crate::{
    reference,
    sprite::{Pixels, composed, millis, played, visible},
    suite::Suite,
};

const SHEETS: &str = "[[rule]]\nmatch = \"**/*.json\"\nkind = \"animation\"\n";

fn part(pixels: &[u8], stride: u32, [x, y, width, height]: [u32; 4]) -> Pixels {
    let region = Region::new(stride, pixels).crop(Rect { x, y, width, height }).unwrap();
    region.rows().flat_map(|row| visible(row.as_flattened())).collect()
}

#[test]
fn json_is_bytes_unless_a_rule_claims_it() {
    let suite = Suite::samples("spritesheet");
    assert_eq!(suite.pack.entry("pixijs/monsters.json").unwrap().kind(), sutler::Kind::BYTES);
}

#[test]
fn a_sheet_that_aseprite_exported_equals_its_source() {
    let suite = Suite::with_rules("spritesheet", "**", SHEETS);
    for source in ["aseprite-ggez/boonga.ase", "aseprite-goaseprite/16x16Deliveryman.aseprite"] {
        let sheet = format!("{}.json", source.split_once('.').unwrap().0);
        let (source, sheet) = (played(&suite, source).unwrap(), played(&suite, &sheet).unwrap());
        assert!(source.1 == sheet.1);
        assert_eq!((millis(&source.0), source.0.clips()), (millis(&sheet.0), sheet.0.clips()));
    }
    assert!(suite.names("**/*.json").iter().all(|name| played(&suite, name).is_ok()));
}

#[test]
fn a_trimmed_and_rotated_sprite_comes_back_upright_and_in_its_place() {
    let suite = Suite::with_rules("spritesheet/pixijs", "**", SHEETS);
    let (animation, frames) = played(&suite, "building1.json").unwrap();
    let star = animation.clip("star").unwrap().frames[0] as usize;
    assert_eq!(*animation.clip("star1.png").unwrap().frames, [star as u32]);
    assert_eq!(animation.frames()[star].pivot, [16.0, 16.0]);
    // The same star is upright and twice as large in another sheet.
    let large = reference::png(&suite.file("multi-pack-0.png"));
    let large = part(large.pixels(), large.width(), [0, 0, 64, 64]);
    let small = part(frames[star].as_flattened(), animation.width(), [0, 0, 32, 32]);
    let error = |at: usize| {
        let corner = at / 32 * 128 + at % 32 * 2;
        let alpha: u32 = [0, 1, 64, 65].map(|step| u32::from(large[corner + step][3])).iter().sum();
        (alpha / 4).abs_diff(small[at][3].into())
    };
    let mean = (0..small.len()).map(error).sum::<u32>() / small.len() as u32;
    assert!(mean < 4, "{mean}");
}

#[test]
fn either_file_of_a_multi_pack_has_all_its_sprites() {
    let suite = Suite::with_rules("spritesheet/pixijs", "**", SHEETS);
    let [first, second] =
        ["multi-pack-0.json", "multi-pack-1.json"].map(|it| played(&suite, it).unwrap());
    assert_eq!((first.1.len(), &*second.0.clip("star").unwrap().frames), (5, &[1, 2, 3, 4][..]));
    assert!(first.1 == second.1);
    assert!(first.1[0] == visible(reference::png(&suite.file("multi-pack-1.png")).pixels()));
}

#[test]
fn trimming_a_grid_changes_no_visible_pixel() {
    let suite = Suite::with_rules("sprites/ninja-adventure", "**", "");
    assert!(suite.names("**/*.gif").iter().all(|name| played(&suite, name).is_ok()));
    let sheets = suite.names("{characters,monsters,fx}/*.png");
    assert!(sheets.len() > 50);
    for name in &sheets {
        let text = format!("frames = \"/{name}\"\ngrid.cell = [16, 16]");
        fs::write(suite.root.join(format!("{name}.anim.toml")), text).unwrap();
    }
    let assets = sutler::Assets::open(&suite.root).unwrap();
    for name in sheets {
        let sheet = reference::png(&suite.file(&name));
        let (columns, rows) = (sheet.width() / 16, sheet.height() / 16);
        let cell = |at| {
            part(sheet.pixels(), sheet.width(), [at % columns * 16, at / columns * 16, 16, 16])
        };
        let (_, frames) = composed(&assets, &format!("{name}.anim.toml"));
        assert!(frames.into_iter().eq((0..columns * rows).map(cell)), "{name}");
    }
}
