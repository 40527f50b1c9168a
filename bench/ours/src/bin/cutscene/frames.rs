//! Makes the frames and their pack.

use std::fs::{self, File};
use std::io::BufWriter;

use anyhow::{Context, Result, anyhow};
use harness::Task;
use sutler::{EncodedImage, Rect, Region};

/// The animation of the frames in one folder.
pub(crate) fn animation_of(frame: &str) -> Result<String> {
    Ok(format!("{}.anim.toml", size_of_frame(frame)?.0))
}

/// A frame's folder is named for its size, as in `1920x1080/7.png`.
fn size_of_frame(frame: &str) -> Result<(&str, u32, u32)> {
    let (folder, _) = frame.split_once('/').context("a frame has no folder")?;
    let (width, height) = folder.split_once('x').context("a folder is no size")?;
    Ok((folder, width.parse()?, height.parse()?))
}

/// Writes crops that pan from corner to corner of the picture that the option names.
pub(crate) fn crop(task: &Task) -> Result<()> {
    let file = fs::read(task.option.as_ref().context("no picture is named")?)?;
    let picture = EncodedImage::new(&file, u64::MAX).map_err(|error| anyhow!("{error}"))?;
    let (whole, pixels) = (picture.rect(), picture.to_rgba8().map_err(|error| anyhow!("{error}"))?);
    let (folder, width, height) = size_of_frame(&task.names[0])?;
    fs::create_dir_all(task.path.join(folder))?;
    let animation = format!("frames = [\"{folder}\"]\nfps = 120\n");
    fs::write(task.path.join(animation_of(&task.names[0])?), animation)?;

    for (number, name) in (0..).zip(&task.names) {
        let along = |room: u32| room * number / task.names.len() as u32;
        let (x, y) = (along(whole.width - width), along(whole.height - height));
        let crop = Region::new(whole.width, &pixels).crop(Rect { x, y, width, height });
        let rows = crop.context("the picture is too small")?.rows();
        let rgb: Vec<_> = rows.flatten().map(|&[red, green, blue, _]| [red, green, blue]).collect();
        let file = BufWriter::new(File::create(task.path.join(name))?);
        let mut encoder = png::Encoder::new(file, width, height);
        encoder.set_color(png::ColorType::Rgb);
        // The peer's decoder is tuned for what this setting writes.
        encoder.set_compression(png::Compression::Fast);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(rgb.as_flattened())?;
        writer.finish()?;
    }
    Ok(())
}

/// Cooks the folder that the option names, with default settings. A cache would be a third copy.
pub(crate) fn cook(task: &Task) -> Result<()> {
    let folder = task.option.as_ref().context("no folder is named")?;
    sutler::cook(folder)?.no_cache().write(&task.path)?;
    Ok(())
}
