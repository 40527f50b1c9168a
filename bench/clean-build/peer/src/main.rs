//! Loads one image from a zip. Only the time to build it matters.

use assets_manager::{AssetCache, asset::Png, source::Zip};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let cache = AssetCache::with_source(Zip::open("game.zip")?);
    let hero = cache.load::<Png>("hero")?.read();
    println!("{}", hero.0.width());
    Ok(())
}
