//! Aseprite's blend modes, with its rounding, so that frames equal its own exports.

use aseprite_loader::binary::blend_mode::BlendMode;

pub(super) type Color = [u8; 4];
type Rgb = [f64; 3];

/// The product of two fractions of 255.
pub(super) fn times(a: i32, b: i32) -> i32 {
    let product = a * b + 128;
    ((product >> 8) + product) >> 8
}

pub(super) fn blend(mode: BlendMode, back: Color, front: Color, opacity: i32) -> Color {
    if front[3] == 0 {
        return back;
    }
    let plain = over(back, front, opacity);
    if back[3] == 0 || mode == BlendMode::Normal {
        return plain;
    }
    // A mode acts only as far as there is something behind the layer.
    let [red, green, blue] = mix(mode, back, front);
    let mixed = over(back, [red, green, blue, front[3]], opacity);
    let both = times(back[3].into(), times(front[3].into(), opacity));
    towards(towards(plain, mixed, back[3].into()), mixed, both)
}

fn over(back: Color, front: Color, opacity: i32) -> Color {
    let (back, front) = (back.map(i32::from), front.map(i32::from));
    let share = times(front[3], opacity);
    let alpha = share + back[3] - times(back[3], share);
    if alpha == 0 {
        return [0; 4];
    }
    let channel = |at: usize| back[at] + (front[at] - back[at]) * share / alpha;
    [channel(0), channel(1), channel(2), alpha].map(|it| it as u8)
}

fn towards(from: Color, to: Color, share: i32) -> Color {
    let (from, to) = (from.map(i32::from), to.map(i32::from));
    [0, 1, 2, 3].map(|at| (from[at] + times(to[at] - from[at], share)) as u8)
}

fn mix(mode: BlendMode, back: Color, front: Color) -> [u8; 3] {
    let unit = |color: Color| [0, 1, 2].map(|at| f64::from(color[at]) / 255.0);
    let (tint, light) = match mode {
        BlendMode::Hue => (with_saturation(unit(front), unit(back)), back),
        BlendMode::Saturation => (with_saturation(unit(back), unit(front)), back),
        BlendMode::Color => (unit(front), back),
        BlendMode::Luminosity => (unit(back), front),
        _ => return [0, 1, 2].map(|at| mix_channel(mode, back[at].into(), front[at].into()) as u8),
    };
    with_luminosity(tint, unit(light)).map(|channel| (channel * 255.0) as u8)
}

fn mix_channel(mode: BlendMode, back: i32, front: i32) -> i32 {
    let screen = |a, b| a + b - times(a, b);
    let hard_light = |a, b| if b < 128 { times(a, 2 * b) } else { screen(a, 2 * b - 255) };
    let divide = |a, b| match a {
        0 => 0,
        _ if a >= b => 255,
        _ => (a * 255 + b / 2) / b,
    };
    match mode {
        BlendMode::Multiply => times(back, front),
        BlendMode::Screen => screen(back, front),
        BlendMode::Overlay => hard_light(front, back),
        BlendMode::Darken => back.min(front),
        BlendMode::Lighten => back.max(front),
        BlendMode::ColorDodge => divide(back, 255 - front),
        BlendMode::ColorBurn => 255 - divide(255 - back, front),
        BlendMode::HardLight => hard_light(back, front),
        BlendMode::SoftLight => soft_light(f64::from(back) / 255.0, f64::from(front) / 255.0),
        BlendMode::Difference => (back - front).abs(),
        BlendMode::Exclusion => back + front - 2 * times(back, front),
        BlendMode::Addition => (back + front).min(255),
        BlendMode::Subtract => (back - front).max(0),
        BlendMode::Divide => divide(back, front),
        _ => front,
    }
}

fn soft_light(back: f64, front: f64) -> i32 {
    let lit = if back <= 0.25 { ((16.0 * back - 12.0) * back + 4.0) * back } else { back.sqrt() };
    let mixed = match front <= 0.5 {
        true => back - (1.0 - 2.0 * front) * back * (1.0 - back),
        false => back + (2.0 * front - 1.0) * (lit - back),
    };
    (mixed * 255.0 + 0.5) as i32
}

fn extremes([red, green, blue]: Rgb) -> (f64, f64) {
    (red.min(green).min(blue), red.max(green).max(blue))
}

fn luminosity([red, green, blue]: Rgb) -> f64 {
    0.3 * red + 0.59 * green + 0.11 * blue
}

fn with_luminosity(color: Rgb, of: Rgb) -> Rgb {
    let lift = luminosity(of) - luminosity(color);
    let color = color.map(|channel| channel + lift);
    let (grey, (least, most)) = (luminosity(color), extremes(color));
    color
        .map(|it| if least < 0.0 { grey + (it - grey) * grey / (grey - least) } else { it })
        .map(|it| if most > 1.0 { grey + (it - grey) * (1.0 - grey) / (most - grey) } else { it })
}

/// Where two channels are equal, Aseprite takes one of them for two ranks and leaves the other alone.
fn with_saturation(mut color: Rgb, of: Rgb) -> Rgb {
    let ([red, green, blue], (least, most)) = (color, extremes(of));
    let low = if red < green.min(blue) { 0 } else { 2 - usize::from(green < blue) };
    let high = if red > green.max(blue) { 0 } else { 2 - usize::from(green > blue) };
    let middle = match (red > green, green > blue) {
        (true, true) | (false, false) => 1,
        (true, false) if red > blue => 2,
        (false, true) if blue > red => 2,
        _ => 0,
    };
    let (saturation, range) = (most - least, color[high] - color[low]);
    color[middle] =
        if range > 0.0 { (color[middle] - color[low]) * saturation / range } else { 0.0 };
    color[high] = if range > 0.0 { saturation } else { 0.0 };
    color[low] = 0.0;
    color
}
