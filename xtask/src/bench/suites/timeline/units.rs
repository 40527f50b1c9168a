//! The memory that Wesnoth's units take as animations.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;

use crate::bench::cook::{Settings, pack};
use crate::bench::figure::{Figure, Target::Within};
use crate::bench::input::Input;
use crate::bench::make::{create_parent, make};
use crate::bench::names::Names;
use crate::bench::program::Program;
use crate::bench::trial::{Sample, Trial};
use crate::games::WESNOTH;
use crate::process::output;

const UNITS: Program = Program::new("ours", "units");
const FOLDER: &str = "core/images/units/";

pub(super) fn figures() -> Result<Vec<Figure>> {
    let in_folder = |(name, path): (String, _)| Some((name.split_once(FOLDER)?.1.to_owned(), path));
    let images: Vec<_> = Input::game(&WESNOTH)?.files().filter_map(in_folder).collect();
    let frames = Names::new("units-frames", images.iter().map(|image| image.0.clone()))?;
    let mut animations = BTreeMap::<_, Vec<_>>::new();
    for name in frames.list.iter() {
        let (animation, number) = animation_of(name);
        animations.entry(animation).or_default().push((number, format!("/{name}")));
    }
    animations.values_mut().for_each(|frames| frames.sort());

    let names = Names::new("units", animations.keys().cloned())?;
    let folder = Input::new("units", &names.clone(), move |folder| {
        make(folder, &[&names.file], || {
            for (name, original) in &images {
                create_parent(&folder.join(name))?;
                fs::copy(original, folder.join(name))?;
            }
            for (name, frames) in &animations {
                let frames: Vec<_> = frames.iter().map(|frame| &frame.1).collect();
                fs::write(folder.join(name), format!("frames = {frames:?}\n"))?;
            }
            Ok(())
        })
    });
    let pack = pack(&folder, Settings::Default);
    let ours = trial("sutler, pack", "animations", pack.clone());
    let untrimmed = trial("the untrimmed frames", "frames", pack.only(&frames));
    let figure = Figure::new("wesnoth: all units as animations", &ours, Within(0.47), &[untrimmed]);
    Ok(vec![figure.of("memory", "MiB")])
}

/// The images of a folder whose names differ only in a last number, and a `-` or `_` before it, are
/// one animation. An image that has no such fellows is an animation of its own.
fn animation_of(image: &str) -> (String, u32) {
    let stem = image.trim_end_matches(".png");
    let start = stem.trim_end_matches(|it: char| it.is_ascii_digit());
    let number = stem[start.len()..].parse().unwrap_or(0);
    (format!("{}.anim.toml", start.trim_end_matches(['-', '_'])), number)
}

fn trial(label: &str, job: &'static str, pack: Input) -> Trial {
    Trial::new(label, &format!("{job} of the units"), move |_| {
        Sample::parse(&output(&mut pack.names.job(UNITS, job, pack.ready()?)?)?)
    })
    .slow()
}
