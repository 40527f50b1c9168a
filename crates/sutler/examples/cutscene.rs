//! Streams a long cutscene under a cap, and draws a filmstrip of it and a plot of the memory.
//!
//! `cargo run --release --example cutscene` paints and cooks one of its own. To play another, add
//! `-- FOLDER_OR_PACK ANIMATION CAP`, as in `-- game.pack intro.anim.toml 64MiB`.

use std::{
    env,
    f32::consts::PI,
    fs,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use sutler::{Animation, Assets, Late, Player, Size};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const MIB: f64 = (1 << 20) as f64;
/// The filmstrip's columns and rows, and the longer side of each still in it.
const STRIP: [usize; 2] = [5, 3];
const STILL: usize = 240;

fn main() -> Result {
    let (out, scratch) = (Path::new("target/cutscene"), tempfile::tempdir()?);
    let own = scratch.path().join("own.pack");
    let args: Vec<_> = env::args().skip(1).collect();
    let (source, name, cap) = match &args[..] {
        [source, name, cap] => (source.as_ref(), &**name, cap.parse::<Size>()?.0),
        [] => (&*own, make_cutscene(&own, [960, 540], 300)?, 40 << 20),
        _ => return Err("usage: cutscene [FOLDER_OR_PACK ANIMATION CAP]".into()),
    };
    let assets = Assets::builder().mount(source).budget(cap).build()?;
    let record = play(&assets, name, thread::sleep)?;
    fs::create_dir_all(out)?;
    filmstrip(&record.stills).save(&out.join("filmstrip.png"))?;
    fs::write(out.join("memory.svg"), plot(&record, cap))?;
    println!("{}\nsee filmstrip.png and memory.svg in {}", record.summary(), out.display());
    Ok(())
}

/// What one showing was like.
#[derive(Default)]
struct Record {
    stills: Vec<Picture>,
    /// For each frame, the second at which it ends and the bytes in memory then.
    memory: Vec<(f64, u64)>,
    /// The bytes of all the sheets.
    whole: u64,
    peak: u64,
    /// For any frame but the first.
    longest_wait: Duration,
}

impl Record {
    fn summary(&self) -> String {
        let (frames, wait) = (self.memory.len(), self.longest_wait.as_secs_f64() * 1e3);
        let (whole, peak) = (Size(self.whole), Size(self.peak));
        format!("{frames} frames, {whole} in all; peak {peak}; longest wait {wait:.1} ms")
    }
}

/// Shows each frame once, at its time. A game's loop is the same, with an upload in place of `compose`.
fn play(assets: &Assets, name: &str, sleep: impl Fn(Duration)) -> Result<Record> {
    let animation = assets.load::<Animation>(name).wait()?;
    let mut canvas = Picture::new(animation.width() as usize, animation.height() as usize, [0; 4]);
    let mut player = Player::new(animation.clone());
    player.set_late(Late::Wait);
    player.draw()?;

    let (mut record, began, mut time) = (Record::default(), Instant::now(), Duration::ZERO);
    let (frames, stills) = (animation.frames().len(), STRIP[0] * STRIP[1]);
    for number in 0..frames {
        let asked = Instant::now();
        let shown = player.draw()?.expect("it waits for a late frame");
        record.longest_wait = record.longest_wait.max(asked.elapsed());
        let composed = shown.compose(&assets.view(), canvas.pixels.as_flattened_mut());
        composed.map_err(|error| error.to_string())?;
        if (2 * number + 1) * stills >= (2 * record.stills.len() + 1) * frames {
            record.stills.push(canvas.scaled(STILL));
        }
        let duration = shown.frame.duration;
        time += duration;
        sleep(time.saturating_sub(began.elapsed()));
        record.memory.push((time.as_secs_f64(), assets.pool("main").used()));
        player.advance(duration);
    }
    let whole = animation.sheets().iter().map(|sheet| sheet.bytes()).sum();
    Ok(Record { whole, peak: assets.stats().pools[0].peak, ..record })
}

struct Picture {
    width: usize,
    height: usize,
    pixels: Vec<[u8; 4]>,
}

impl Picture {
    fn new(width: usize, height: usize, colour: [u8; 4]) -> Self {
        Self { width, height, pixels: vec![colour; width * height] }
    }

    fn painted(width: usize, height: usize, paint: impl Fn(usize, usize) -> [u8; 4]) -> Self {
        let pixels = (0..width * height).map(|at| paint(at % width, at / width)).collect();
        Self { width, height, pixels }
    }

    /// Over black, with this longer side. Each pixel is the mean of 4 x 4 samples.
    fn scaled(&self, side: usize) -> Self {
        let longer = self.width.max(self.height);
        let [width, height] = [self.width, self.height].map(|len| (len * side).div_ceil(longer));
        Self::painted(width, height, |x, y| {
            let mut sum = [0; 3];
            for sample in 0..16 {
                let x = (4 * x + sample % 4) * self.width / (4 * width);
                let y = (4 * y + sample / 4) * self.height / (4 * height);
                let pixel = self.pixels[y * self.width + x].map(u32::from);
                sum = [0, 1, 2].map(|channel| sum[channel] + pixel[channel] * pixel[3]);
            }
            let [red, green, blue] = sum.map(|sum| (sum / (16 * 255)) as u8);
            [red, green, blue, 255]
        })
    }

    fn put(&mut self, other: &Self, x: usize, y: usize) {
        for (row, pixels) in (y..).zip(other.pixels.chunks(other.width)) {
            self.pixels[row * self.width + x..][..other.width].copy_from_slice(pixels);
        }
    }

    fn save(&self, path: &Path) -> Result {
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, self.width as u32, self.height as u32);
        encoder.set_color(png::ColorType::Rgba);
        encoder.set_compression(png::Compression::Fast);
        encoder.write_header()?.write_image_data(self.pixels.as_flattened())?;
        Ok(fs::write(path, file)?)
    }
}

/// The stills in rows, on film with sprocket holes.
fn filmstrip(stills: &[Picture]) -> Picture {
    const GAP: usize = 8;
    const EDGE: usize = 22;
    const PAPER: [u8; 4] = [245, 245, 240, 255];
    let (across, down) = (stills[0].width + GAP, stills[0].height + 2 * EDGE + GAP);
    let rows = stills.len().div_ceil(STRIP[0]);
    let mut strip = Picture::painted(STRIP[0] * across + GAP, rows * down - GAP, |x, y| {
        let (y, bottom) = (y % down, down - GAP - 1);
        let is_hole = y <= bottom && (6..16).contains(&y.min(bottom - y)) && x % 20 >= 12;
        if y > bottom || is_hole { PAPER } else { [46, 38, 34, 255] }
    });
    for (at, still) in stills.iter().enumerate() {
        strip.put(still, GAP + at % STRIP[0] * across, EDGE + at / STRIP[0] * down);
    }
    strip
}

/// Round values from zero to `most`.
fn ticks(most: f64) -> impl Iterator<Item = f64> {
    let unit = 10f64.powf((most / 10.0).log10().floor());
    let step = [1.0, 2.0, 5.0].into_iter().find(|it| most / (it * unit) <= 10.5).unwrap_or(10.0);
    // Rounded, so that 3 x 0.1 prints as 0.3.
    let tick = move |at: u32| (f64::from(at) * step * unit * 1e6).round() / 1e6;
    (0..).map(tick).take_while(move |tick| *tick <= most * 1.001)
}

/// Memory over time, as SVG.
fn plot(record: &Record, cap: u64) -> String {
    let (left, right, top, bottom) = (64.0, 700.0, 64.0, 290.0);
    let (end, most) = (record.memory[record.memory.len() - 1].0, cap as f64 / MIB * 1.15);
    let x = |second: f64| (left + (right - left) * second / end).round();
    let y = |mib: f64| (bottom - (bottom - top) * mib / most).round();
    let text = |x: f64, y: f64, style: &str, text: &str| {
        format!("<text x='{x}' y='{y}' {style}>{text}</text>\n")
    };
    let (middle, after) = ("text-anchor='middle'", "text-anchor='end'");

    let mut svg = "<svg xmlns='http://www.w3.org/2000/svg' width='720' height='340' \
                   font-family='sans-serif' font-size='13' fill='#333'>\n\
                   <rect width='720' height='340' fill='#fff'/>\n"
        .to_owned();
    svg += &text(left, 26.0, "font-size='16' font-weight='bold'", "Memory while a cutscene plays");
    svg += &text(left, 46.0, "", &record.summary());
    for mib in ticks(most) {
        svg += &format!("<path d='M{left} {}H{right}' stroke='#e2e2e2'/>\n", y(mib));
        svg += &text(left - 8.0, y(mib) + 4.0, after, &mib.to_string());
    }
    for second in ticks(end) {
        svg += &format!("<path d='M{} {bottom}v5' stroke='#333'/>\n", x(second));
        svg += &text(x(second), bottom + 20.0, middle, &second.to_string());
    }
    let point =
        |(second, bytes): &(f64, u64)| format!(" {},{}", x(*second), y(*bytes as f64 / MIB));
    let (points, cap_y) =
        (record.memory.iter().map(point).collect::<String>(), y(cap as f64 / MIB));
    svg += &format!(
        "<polygon points='{left},{bottom}{points} {right},{bottom}' fill='#2b6cb0' \
         fill-opacity='.25' stroke='#2b6cb0' stroke-width='1.5'/>\n\
         <path d='M{left} {cap_y}H{right}' stroke='#c53030' stroke-width='1.5' \
         stroke-dasharray='6 4'/>\n\
         <path d='M{left} {top}V{bottom}H{right}' fill='none' stroke='#333'/>\n"
    );
    svg += &text(
        right,
        cap_y - 7.0,
        &format!("{after} fill='#c53030'"),
        &format!("cap: {}", Size(cap)),
    );
    svg += &text((left + right) / 2.0, bottom + 40.0, middle, "time (seconds)");
    let upright = format!("{middle} transform='rotate(-90)'");
    svg + &text(-(top + bottom) / 2.0, 22.0, &upright, "in memory (MiB)") + "</svg>\n"
}

/// Paints numbered frames, cooks them into `pack`, and gives the animation's name.
fn make_cutscene(pack: &Path, [width, height]: [usize; 2], frames: usize) -> Result<&'static str> {
    let (folder, name) = (tempfile::tempdir()?, "cutscene.anim.toml");
    for number in 0..frames {
        let frame = landscape(width, height, (number as f32 + 0.5) / frames as f32);
        frame.save(&folder.path().join(format!("frame-{number}.png")))?;
    }
    fs::write(folder.path().join(name), "frames = ['frame-*.png']\nfps = 30\nmode = 'once'\n")?;
    sutler::cook(folder.path())?.no_cache().write(pack)?;
    Ok(name)
}

/// Hills that pass by in a day and a night, as `time` goes from 0 to 1. An iris opens and closes on
/// each, and the cook trims what is outside it, so frames differ in size.
fn landscape(width: usize, height: usize, time: f32) -> Picture {
    let (is_day, hour) = (time < 0.6, if time < 0.6 { time / 0.6 } else { (time - 0.6) / 0.4 });
    let (unit, aspect, noon) = (height as f32, width as f32 / height as f32, (hour * PI).sin());
    let mix = |a: [f32; 3], b: [f32; 3], by: f32| {
        [0, 1, 2].map(|channel| a[channel] + (b[channel] - a[channel]) * by.clamp(0.0, 1.0))
    };
    let (zenith, horizon, light, ground) = if is_day {
        let zenith = mix([70.0, 50.0, 120.0], [50.0, 130.0, 225.0], noon * noon);
        let horizon = mix([255.0, 120.0, 50.0], [205.0, 232.0, 250.0], noon.powi(4));
        (zenith, horizon, [255.0, 240.0, 180.0], [18.0, 72.0, 48.0])
    } else {
        ([8.0, 12.0, 44.0], [72.0, 88.0, 156.0], [228.0, 234.0, 250.0], [6.0, 10.0, 26.0])
    };
    let ridge = |x: usize, near: f32| {
        let along = (x as f32 / unit + time * near * 3.0) * (4.5 - near) + near * 7.0;
        0.46 + 0.13 * near + 0.05 * along.sin() + 0.018 * (along * 2.7).sin()
    };
    let ridges: Vec<_> = (0..width).map(|x| [1.0, 2.0, 3.0].map(|near| ridge(x, near))).collect();

    Picture::painted(width, height, |column, row| {
        let (x, y) = (column as f32 / unit, row as f32 / unit);
        let distance = |to_x: f32, to_y: f32| ((x - to_x).powi(2) + (y - to_y).powi(2)).sqrt();
        if distance(aspect / 2.0, 0.5) > noon * if is_day { 1.4 } else { 1.05 } {
            return [0; 4];
        }
        let glare = 0.07 / distance(aspect * (0.15 + 0.7 * hour), 0.75 - 0.55 * noon).max(0.01);
        let colour = match ridges[column].iter().rposition(|ridge| y > *ridge) {
            Some(near) => mix(horizon, ground, 0.45 + 0.26 * near as f32),
            None => mix(mix(zenith, horizon, y * 1.6), light, glare.powi(3)),
        };
        [colour[0] as u8, colour[1] as u8, colour[2] as u8, 255]
    })
}

#[test]
fn a_cutscene_plays_whole_under_a_cap_and_is_drawn() {
    const CAP: u64 = 2 << 20;
    let folder = tempfile::tempdir().unwrap();
    let pack = folder.path().join("small.pack");
    let name = make_cutscene(&pack, [368, 207], 30).unwrap();
    let assets = Assets::builder().mount(&pack).budget(CAP).build().unwrap();
    let record = play(&assets, name, drop).unwrap();
    assert!(record.memory.len() == 30 && record.peak <= CAP && record.whole > 2 * CAP);
    assert!(record.stills[4].pixels == landscape(368, 207, 9.5 / 30.0).scaled(STILL).pixels);
    filmstrip(&record.stills).save(&folder.path().join("strip.png")).unwrap();
    let svg = plot(&record, CAP);
    let svg = roxmltree::Document::parse(&svg).unwrap();
    assert!(svg.descendants().any(|node| node.text().is_some_and(|it| it.starts_with("cap: 2"))));
}
