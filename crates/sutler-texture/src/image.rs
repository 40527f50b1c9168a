//! Tells an image file's format by its content, and checks the size that it declares.

use sutler_runtime::LoadError;

use crate::{header::Header, layout::Layout};

/// The largest area that a file may declare, unless a rule says otherwise.
pub(crate) const MAX_PIXELS: u64 = 16384 * 16384;

/// How files start that turn up under an image's extension.
const LOOKALIKES: [(&[u8], &str); 7] = [
    (b"version https://git-lfs", "a Git LFS pointer"),
    (b"\x89PNG", "a PNG whose signature is damaged"),
    (b"GIF8", "a GIF"),
    (b"BM", "a BMP"),
    (b"RIFF", "a RIFF file, such as WebP"),
    (b"DDS ", "a DDS"),
    (b"8BPS", "a Photoshop document"),
];

#[derive(Clone, Copy, Debug)]
pub(crate) enum Codec {
    Png,
    Jpeg,
}

/// Fills pixels, which are as long as the file's layout says.
type Decode = fn(file: &[u8], pixels: &mut [u8]) -> Result<(), LoadError>;

/// What the start of a file says about it.
pub(crate) struct Image {
    /// The header of the entry that it is cooked to.
    pub(crate) header: Header,
    /// No shorter file can hold this many pixels.
    pub(crate) least_len: u64,
    pub(crate) decode: Decode,
}

impl Codec {
    pub(crate) fn of(start: &[u8]) -> Result<Self, String> {
        match start {
            [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1A, b'\n', ..] => Ok(Self::Png),
            [0xFF, 0xD8, ..] => Ok(Self::Jpeg),
            [] => Err("it is empty, not a PNG or a JPEG".into()),
            _ => Err(match LOOKALIKES.iter().find(|(magic, _)| start.starts_with(magic)) {
                Some((_, name)) => format!("it is not a PNG or a JPEG, but looks like {name}"),
                None => "it is not a PNG or a JPEG".into(),
            }),
        }
    }

    /// Reads no more of the file than its headers.
    #[cfg_attr(not(any(feature = "png", feature = "jpeg")), expect(unused_variables))]
    pub(crate) fn scan(self, start: &[u8]) -> Result<Image, LoadError> {
        match self {
            #[cfg(feature = "png")]
            Self::Png => crate::png::scan(start),
            #[cfg(not(feature = "png"))]
            Self::Png => Err(lacks("it is a PNG", "png")),
            #[cfg(feature = "jpeg")]
            Self::Jpeg => crate::jpeg::scan(start),
            #[cfg(not(feature = "jpeg"))]
            Self::Jpeg => Err(lacks("it is a JPEG", "jpeg")),
        }
    }
}

impl Image {
    /// The layout, if it is safe to take memory for.
    pub(crate) fn checked(&self, file_len: u64, max_pixels: u64) -> Result<Layout, LoadError> {
        let layout = self.header.layout;
        if file_len < self.least_len {
            Err(format!("it declares {layout}, which its {file_len} bytes cannot hold").into())
        } else if layout.area() > max_pixels {
            let help = "a rule can raise that for a cooked texture with `max_pixels`";
            Err(format!("its {layout} are more than the limit of {max_pixels}; {help}").into())
        } else {
            Ok(layout)
        }
    }
}

#[cfg(not(all(feature = "png", feature = "jpeg")))]
pub(crate) fn lacks(why: &str, feature: &str) -> LoadError {
    format!("{why}, and this build of Sutler lacks the `{feature}` feature").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_format_that_is_compiled_out_names_its_feature() {
        let names = |codec: Codec, text| codec.scan(&[]).err().unwrap().to_string().contains(text);
        assert_eq!(names(Codec::Png, "`png` feature"), cfg!(not(feature = "png")));
        assert_eq!(names(Codec::Jpeg, "`jpeg` feature"), cfg!(not(feature = "jpeg")));
    }
}
