//! Decodes a cutscene's RGB PNGs to RGBA on every core, into buffers that each thread uses again.

use std::cell::RefCell;
use std::fs::File;
use std::hint::black_box;
use std::io::{Cursor, Read};

use anyhow::{Context, Result, ensure};
use harness::{Task, digest_bytes, report_checksum, report_time};
use image::{ColorType, ImageDecoder, codecs::png::PngDecoder};

#[derive(Default)]
struct Buffers {
    file: Vec<u8>,
    rgb: Vec<u8>,
    rgba: Vec<[u8; 4]>,
}

thread_local! {
    static BUFFERS: RefCell<Buffers> = RefCell::default();
}

fn main() -> Result<()> {
    let task = Task::from_args()?;
    let frames: Vec<_> = task.names.iter().enumerate().collect();
    let digest = |&(number, name): &(usize, &String)| {
        BUFFERS.with_borrow_mut(|Buffers { file, rgb, rgba }| {
            file.clear();
            File::open(task.path.join(name))?.read_to_end(file)?;
            let decoder = PngDecoder::new(Cursor::new(&*file))?;
            ensure!(decoder.color_type() == ColorType::Rgb8, "{name} is not RGB");
            let width = decoder.dimensions().0 as usize;
            rgb.resize(decoder.total_bytes() as usize, 0);
            decoder.read_image(rgb)?;
            rgba.clear();
            rgba.extend(rgb.as_chunks().0.iter().map(|&[r, g, b]| [r, g, b, 255]));
            let row = black_box(rgba).chunks(width).nth(number);
            Ok(digest_bytes(row.context("there are more frames than rows")?.as_flattened()))
        })
    };
    report_checksum(report_time(|| peers::in_parallel(&frames, digest))?);
    Ok(())
}
