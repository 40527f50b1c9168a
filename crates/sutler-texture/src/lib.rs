//! Lossless textures, built on Sutler's public API exactly as a game's own type would be.

#[cfg(feature = "cook")]
mod cooker;
mod header;
#[cfg(feature = "png")]
mod image_file;
#[cfg(feature = "png")]
mod png;
mod texture;

#[cfg(feature = "cook")]
pub use cooker::TextureCooker;
#[cfg(feature = "png")]
pub use image_file::ImageFile;
pub use texture::{Format, Texture};
