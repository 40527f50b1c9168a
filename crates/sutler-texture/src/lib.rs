//! Lossless textures, built on Sutler's public API exactly as a game's own type would be.

#[cfg(feature = "cook")]
mod cooker;
mod header;
#[cfg(feature = "png")]
mod png;
mod texture;

#[cfg(feature = "cook")]
pub use cooker::TextureCooker;
pub use texture::{Format, Texture};
