//! Composes the frames of Aseprite, GIF and APNG files, and compares them with their references.

use std::{collections::HashMap, num::NonZeroU32, time::Duration};

use sutler::{Animation, Area, Assets, Ref};

use crate::{reference, suite::Suite};

pub(crate) type Pixels = Vec<[u8; 4]>;

/// The pixels, without the colours of those that are fully transparent.
pub(crate) fn visible(pixels: &[u8]) -> Pixels {
    pixels.as_chunks().0.iter().map(|pixel| if pixel[3] == 0 { [0; 4] } else { *pixel }).collect()
}

pub(crate) fn composed(assets: &Assets, name: &str) -> (Ref<Animation>, Vec<Pixels>) {
    let animation = assets.load::<Animation>(name).wait().unwrap();
    let sheets = animation.sheets().iter().map(|sheet| sheet.texture.load().wait().unwrap());
    let sheets: Vec<_> = sheets.collect();
    let mut canvas = vec![7; (animation.width() * animation.height() * 4) as usize];
    let frames = animation.frames().iter().map(|frame| {
        animation.compose(frame, |at| Some(&*sheets[at]), &mut canvas).unwrap();
        visible(&canvas)
    });
    let frames = frames.collect();
    (animation, frames)
}

/// The frames, which the folder and the pack must agree on, and whose first is the file's texture.
pub(crate) fn played(suite: &Suite, name: &str) -> Result<(Ref<Animation>, Vec<Pixels>), String> {
    let still = suite.load(name)?;
    let (loose, packed) = (composed(&suite.folder, name), composed(&suite.pack, name));
    assert!(loose.0.frames() == packed.0.frames() && loose.1 == packed.1, "{name}");
    assert_eq!((still.width(), still.height()), (packed.0.width(), packed.0.height()), "{name}");
    assert!(
        still.format() != sutler::Format::Rgba8 || visible(still.pixels()) == packed.1[0],
        "{name}"
    );
    Ok(packed)
}

fn picture(suite: &Suite, name: &str) -> Pixels {
    visible(reference::png(&suite.file(name)).pixels())
}

pub(crate) fn millis(animation: &Animation) -> Vec<u128> {
    animation.frames().iter().map(|frame| frame.duration.as_millis()).collect()
}

fn passes(animation: &Animation) -> Option<u32> {
    animation.clips()[0].passes.map(NonZeroU32::get)
}

#[test]
fn aseprite_frames_equal_what_aseprite_exports() {
    let suite = Suite::samples("aseprite");
    let (pictures, mut compared) = (suite.names("**/*.png"), 0);
    for name in suite.names("**/*.aseprite") {
        let (stem, (_, frames)) =
            (name.trim_end_matches(".aseprite"), played(&suite, &name).unwrap());
        let numbered = (0..frames.len()).map(|at| (at, format!("{stem}_{:02}.png", at + 1)));
        let first = (!stem.ends_with("layers_and_tags") && !stem.ends_with("tileset"))
            .then(|| (0, format!("{stem}.png")));
        for (at, reference) in numbered.chain(first).filter(|it| pictures.contains(&it.1)) {
            assert!(frames[at] == picture(&suite, &reference), "{reference}");
            compared += 1;
        }
    }
    assert_eq!(compared, 39);
}

#[test]
fn a_rule_picks_a_single_layer() {
    let suite = Suite::with_rules(
        "aseprite/asefile",
        "*layer*",
        r#"
        [[rule]]
        match = "*.aseprite"
        hide_layers = "*"
        show_layers = ["Layer 1"]
    "#,
    );
    let (_, frames) = played(&suite, "layers_and_tags.aseprite").unwrap();
    assert!(frames[2] == picture(&suite, "single_layer.png"));
}

#[test]
fn aseprite_tags_are_clips_and_its_slices_give_pivots() {
    let suite = Suite::with_rules("aseprite/asefile", "{layers,slice}*", "");
    let (tagged, _) = played(&suite, "layers_and_tags.aseprite").unwrap();
    let names: Vec<_> = tagged.clips().iter().map(|clip| &*clip.name).collect();
    assert_eq!(names, ["", "T1", "T3", "T2"]);

    let (sliced, _) = played(&suite, "slice_advanced.aseprite").unwrap();
    let keys = sliced.slices().iter().filter(|slice| &*slice.name == "Slice 1");
    let corners: Vec<_> = keys.map(|key| (key.frame, key.bounds.x, key.bounds.y)).collect();
    assert_eq!(corners, [(0, 12, 11), (1, 18, 5), (2, 24, 11), (3, 15, 21)]);
    assert_eq!(sliced.frames()[1].pivot, [18.0 + 4.0, 5.0 + 10.0]);
    let center = sliced.slice("Slice 2", 3).unwrap().center;
    assert_eq!(center, Some(Area { x: 3, y: 3, width: 2, height: 2 }));
}

/// The values of an INI file, by `section.key`.
fn settings(text: &[u8]) -> HashMap<String, String> {
    let (mut section, mut values) = (String::new(), HashMap::new());
    for line in String::from_utf8_lossy(text).lines() {
        if let Some(name) = line.strip_prefix('[') {
            section = name.trim_end_matches(']').into();
        } else if let Some((key, value)) = line.split_once('=') {
            values.insert(format!("{section}.{}", key.trim()), value.trim().into());
        }
    }
    values
}

#[test]
fn gif_frames_delays_and_loop_counts_equal_their_references() {
    let suite = Suite::samples("gif/pygif");
    let tests = suite.names("*.conf");
    assert_eq!(tests.len(), 84);
    for name in tests {
        let expected = settings(&suite.file(&name));
        let outcome = played(&suite, &expected["config.input"]);
        let wanted: Vec<_> = expected["config.frames"].split_terminator(',').collect();
        if wanted.is_empty() {
            assert!(outcome.is_err() || name == "plain-text.conf", "{name}");
            continue;
        }
        let (animation, frames) = outcome.unwrap_or_else(|why| panic!("{name}: {why}"));
        assert_eq!(frames.len(), wanted.len(), "{name}");
        for (at, frame) in wanted.iter().enumerate() {
            let pixels = suite.file(&expected[&format!("{frame}.pixels")]);
            assert!(frames[at] == visible(&pixels), "{name}, {frame}");
            let delay =
                expected.get(&format!("{frame}.delay")).map_or(10, |it| it.parse().unwrap());
            assert_eq!(millis(&animation)[at], 10 * delay, "{name}, {frame}");
        }
        let repeats = expected["config.loop-count"].parse::<u32>().ok();
        assert_eq!(passes(&animation), repeats.map(|count| count + 1), "{name}");
    }
}

#[test]
fn animated_pngs_end_as_their_references_say() {
    const GREEN: [&str; 9] = [
        "single_frame",
        "split_fdat",
        "fctl_actl",
        "blend_op_over.",
        "blend_op_source_solid",
        "dispose_op_none",
        "dispose_op_background_final",
        "dispose_op_previous.",
        "dispose_op_previous_region",
    ];
    const CLEAR: [&str; 4] = [
        "dispose_op_background.",
        "dispose_op_background_before_region",
        "dispose_op_previous_first",
        "blend_op_source_transparent",
    ];
    let suite = Suite::samples("apng/pillow");
    for name in suite.names("*.png") {
        let is = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        if is(&["sequence_", "syntax_", "chunk_"]) {
            match suite.pack.load::<Animation>(&name).wait() {
                Ok(_) => {
                    assert!(played(&suite, &name).unwrap().1 == [picture(&suite, &name)], "{name}")
                }
                Err(error) => assert!(
                    error.to_string().contains("animation is damaged")
                        || suite.load(&name).is_err()
                ),
            }
            continue;
        }
        let (animation, frames) = played(&suite, &name).unwrap();
        let spots =
            || [0, 32 * animation.width() as usize + 64].map(|at| frames[frames.len() - 1][at]);
        if is(&GREEN) || is(&["dispose_op_previous_final"]) {
            assert_eq!(spots(), [[0, 255, 0, 255]; 2], "{name}");
        } else if is(&CLEAR) {
            assert_eq!(spots(), [[0; 4]; 2], "{name}");
        }
    }
    let load = |name| played(&suite, name).unwrap().0;
    assert_eq!(millis(&load("delay.png")), [500, 1000, 500, 1000]);
    assert_eq!(load("delay_zero_denom.png").frames()[0].duration, Duration::from_millis(500));
    assert_eq!((passes(&load("num_plays.png")), passes(&load("num_plays_1.png"))), (None, Some(1)));
    assert_eq!(load("chunk_no_actl.png").frames().len(), 1);
}
