//! Reads what a JPEG says before its first scan, and names the variants that are not supported.

use sutler_runtime::LoadError;

use super::{
    CUT_SHORT, damaged,
    orientation::Orientation,
    segments::{END_OF_IMAGE, EXIF, START_OF_SCAN, Segment, segments},
};

const PROGRESSIVE: u8 = 0xC2;

pub(super) struct Frame {
    /// As stored, before the orientation is applied.
    pub(super) width: u16,
    pub(super) height: u16,
    pub(super) orientation: Orientation,
    /// How many blocks of 8 x 8 samples all the components have.
    pub(super) blocks: u64,
    /// How many bytes the decoder holds for each block until the last scan.
    pub(super) held_per_block: u64,
}

impl Frame {
    pub(super) fn read(file: &[u8]) -> Result<Self, LoadError> {
        let (mut frame, mut orientation) = (None, None);
        for segment in segments(file) {
            match segment.marker {
                0xC0..=PROGRESSIVE => frame = frame.or(Some(segment)),
                0xC3 | 0xCB => return Err(unsupported("lossless coding")),
                0xC9 | 0xCA => return Err(unsupported("arithmetic coding")),
                0xC5..=0xC7 | 0xCD..=0xCF | 0xDE => return Err(unsupported("hierarchical coding")),
                0xF7 => return Err(unsupported("JPEG-LS coding")),
                EXIF => orientation = orientation.or(Orientation::from_exif(segment.body)),
                START_OF_SCAN => {
                    let frame = frame.ok_or_else(|| damaged("it has no frame header"))?;
                    return Self::new(&frame, &segment, orientation);
                }
                END_OF_IMAGE => return Err(damaged("it has no scan")),
                _ => {}
            }
        }
        Err(CUT_SHORT.into())
    }

    fn new(
        frame: &Segment<'_>,
        first_scan: &Segment<'_>,
        orientation: Option<Orientation>,
    ) -> Result<Self, LoadError> {
        let &[depth, h0, h1, w0, w1, count, ref components @ ..] = frame.body else {
            return Err(damaged("its frame header is too short"));
        };
        let (width, height) = (u16::from_be_bytes([w0, w1]), u16::from_be_bytes([h0, h1]));
        if width == 0 {
            return Err(damaged("its width is 0"));
        } else if height == 0 {
            return Err(unsupported("its height in a DNL marker"));
        } else if depth != 8 {
            return Err(unsupported(&format!("{depth}-bit samples")));
        } else if !matches!(count, 1 | 3 | 4) {
            return Err(unsupported(&format!("{count} components")));
        }
        let held_per_block = if frame.marker == PROGRESSIVE {
            64 * 2 + 8
        } else if first_scan.body.first() != Some(&count) {
            64 * 4
        } else {
            0
        };
        let blocks = count_blocks(width, height, components.as_chunks().0);
        let orientation = orientation.unwrap_or(Orientation::UPRIGHT);
        Ok(Self { width, height, orientation, blocks, held_per_block })
    }
}

fn count_blocks(width: u16, height: u16, components: &[[u8; 3]]) -> u64 {
    let sampling = components.iter().map(|&[_, both, _]| [both >> 4, both & 15].map(u64::from));
    let [across, down] = sampling.clone().fold([1, 1], |[a, d], [x, y]| [a.max(x), d.max(y)]);
    let along = |len: u16, factor: u64, most: u64| (u64::from(len) * factor).div_ceil(8 * most);
    sampling.map(|[x, y]| along(width, x, across) * along(height, y, down)).sum()
}

fn unsupported(variant: &str) -> LoadError {
    format!("it is a JPEG with {variant}, which is not supported; save it as a baseline JPEG")
        .into()
}
