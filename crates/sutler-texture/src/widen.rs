//! Turns pixels of fewer channels into RGBA, in place.

/// Spreads the pixels of `channels` samples at the start of `samples` over all of it.
pub(crate) fn to_rgba<T: Copy + Default>(samples: &mut [T], channels: usize, opaque: T) {
    match channels {
        1 => widen(samples, |[grey]| [grey, grey, grey, opaque]),
        2 => widen(samples, |[grey, alpha]| [grey, grey, grey, alpha]),
        3 => widen(samples, |[red, green, blue]| [red, green, blue, opaque]),
        _ => {}
    }
}

fn widen<T: Copy + Default, const N: usize>(samples: &mut [T], convert: impl Fn([T; N]) -> [T; 4]) {
    // Going backwards overwrites only what has been read. Copying a run aside lets the loop vectorise.
    const RUN: usize = 256;
    let (count, mut run) = (samples.len() / 4, [[T::default(); N]; RUN]);
    for start in (0..count).step_by(RUN).rev() {
        let pixels = start..count.min(start + RUN);
        run[..pixels.len()].copy_from_slice(&samples.as_chunks().0[pixels.clone()]);
        for (wide, narrow) in samples.as_chunks_mut().0[pixels].iter_mut().zip(&run) {
            *wide = convert(*narrow);
        }
    }
}
