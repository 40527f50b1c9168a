//! The size and format of a texture's pixels.

use std::fmt;

use sutler_runtime::LoadError;

/// How a pixel is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Red, green, blue and straight alpha, a byte each.
    Rgba8 = 0,
    /// The same with two bytes each, little-endian.
    Rgba16 = 1,
}

impl Format {
    /// How many bytes a pixel takes.
    pub fn pixel_len(self) -> usize {
        match self {
            Self::Rgba8 => 4,
            Self::Rgba16 => 8,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub(crate) width: u32,
    pub(crate) height: u32,
    pub(crate) format: Format,
}

impl Layout {
    pub(crate) fn area(self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    /// The length of the pixels. One too large to address saturates, and no allocation grants that.
    pub(crate) fn len(self) -> usize {
        usize::try_from(self.area()).unwrap_or(usize::MAX).saturating_mul(self.format.pixel_len())
    }

    pub(crate) fn check(self, pixels: &[u8]) -> Result<(), LoadError> {
        if self.area() == 0 {
            Err(format!("a texture cannot be {self}").into())
        } else if pixels.len() != self.len() {
            let (format, wanted, given) = (self.format, self.len(), pixels.len());
            Err(format!("{self} of {format:?} take {wanted} bytes, not {given}").into())
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} x {} pixels", self.width, self.height)
    }
}
