//! Lossless textures, built on Sutler's public API exactly as a game's own type would be.
//!
//! A PNG is cooked to pixels. A JPEG stays a JPEG, since its pixels would swell the pack, and its
//! loader decodes it. An image that a rule stores raw is decoded by its loader too.

#[cfg(feature = "cook")]
mod cooker;
#[cfg(feature = "cook")]
mod encoded;
mod header;
mod image;
mod image_file;
#[cfg(feature = "jpeg")]
mod jpeg;
mod layout;
#[cfg(feature = "png")]
mod png;
mod region;
mod texture;
#[cfg(any(feature = "png", feature = "jpeg"))]
mod widen;

#[cfg(feature = "cook")]
pub use cooker::TextureCooker;
#[cfg(feature = "cook")]
pub use encoded::EncodedImage;
pub use image_file::ImageFile;
pub use layout::Format;
pub use region::{Rect, Region};
pub use texture::Texture;
