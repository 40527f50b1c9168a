//! Loads one image from a pack. Only the time to build it matters.

use sutler::{Assets, Texture};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let assets = Assets::open("game.pack")?;
    let hero = assets.load::<Texture>("hero.png").wait()?;
    println!("{}", hero.width());
    Ok(())
}
