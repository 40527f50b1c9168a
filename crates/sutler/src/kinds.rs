//! The only list of the built-in kinds.

use sutler_runtime::Manager;
use sutler_texture::Texture;

/// Has levels build the built-in types.
pub(crate) fn register(manager: &Manager) {
    manager.register::<Texture>();
    #[cfg(feature = "sprite")]
    manager.register::<sutler_sprite::Animation>();
}

/// A recipe with the built-in cookers.
#[cfg(feature = "cook")]
pub fn recipe() -> crate::Recipe {
    let mut recipe = crate::Recipe::default();
    #[cfg(feature = "sprite")]
    let cookers = recipe.cookers.with(crate::ImageCooker).with(crate::AnimationCooker);
    #[cfg(not(feature = "sprite"))]
    let cookers = recipe.cookers.with(crate::TextureCooker);
    recipe.cookers = cookers;
    recipe
}

/// A cook of a folder or a zip with the built-in cookers, as `sutler cook` does it.
///
/// ```no_run
/// sutler::cook("assets")?.write("assets.pack")?;
/// # Ok::<(), sutler::CookError>(())
/// ```
#[cfg(feature = "cook")]
pub fn cook(source: impl AsRef<std::path::Path>) -> Result<crate::Cook, crate::Error> {
    cook_with(source, recipe())
}

/// A cook of a folder or a zip by `recipe`.
#[cfg(feature = "cook")]
pub fn cook_with(
    source: impl AsRef<std::path::Path>,
    recipe: crate::Recipe,
) -> Result<crate::Cook, crate::Error> {
    let source = source.as_ref();
    crate::open::url::refuse("cook", source, "only a folder or a zip on disk can be cooked")?;
    if source.is_file() {
        return crate::open::zip::cook(source, recipe);
    }
    Ok(crate::Cook::new(sutler_sources::Folder::open(source)?, recipe))
}
