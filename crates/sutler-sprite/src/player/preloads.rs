//! Keeps animations' pixels in memory ahead of any player.

use std::{collections::HashMap, time::Duration};

use sutler_runtime::{Error, Handle, Lazy, Manager, Prefetch, Ref};
use sutler_texture::Texture;

use crate::Animation;

/// Deadlines this far off put loads in order, and are never at risk.
const SOME_DAY: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

/// Some animations whose sheets stay loaded until they are released, or this is dropped.
///
/// Animations may share sheets. One leaves only when no animation here, and no player, still wants it.
/// A reload may give an animation other sheets, so add it again after one.
#[derive(Debug, Default)]
pub struct Preloads {
    /// With their sheets, by index.
    animations: HashMap<Handle<Animation>, HashMap<usize, Hold>>,
    /// How many sheets have been asked for.
    count: u64,
}

#[derive(Debug)]
struct Hold {
    texture: Lazy<Texture>,
    /// Its place among all that were asked for.
    turn: u64,
    wanted: Prefetch,
    pinned: Option<Handle<Texture>>,
}

impl Preloads {
    /// Loads all the animation's sheets in the background, in the order of their first use. At the budget,
    /// this pauses until something is released.
    pub fn add(&mut self, animation: &Ref<Animation>) {
        self.want(animation, 0..animation.sheets().len());
    }

    /// As [`Preloads::add`], for the sheets of one frame.
    ///
    /// # Panics
    /// If the animation has no such frame.
    pub fn add_frame(&mut self, animation: &Ref<Animation>, frame: usize) {
        self.want(animation, animation.frames()[frame].images.iter().map(|image| image.sheet));
    }

    fn want(&mut self, animation: &Ref<Animation>, sheets: impl Iterator<Item = usize>) {
        let holds = self.animations.entry(Ref::handle(animation)).or_default();
        let is_current = |index: usize, hold: &Hold| {
            animation.sheets().get(index).is_some_and(|sheet| sheet.texture == hold.texture)
        };
        // Dropped last, since a sheet may only have moved to another index.
        let _outdated: Vec<_> = holds.extract_if(|index, hold| !is_current(*index, hold)).collect();
        for index in sheets {
            holds.entry(index).or_insert_with(|| {
                let texture = animation.sheets()[index].texture.clone();
                let wanted = texture.prefetch();
                self.count += 1;
                wanted.set_deadline(SOME_DAY + Duration::from_micros(self.count));
                Hold { texture, turn: self.count, wanted, pinned: None }
            });
        }
    }

    /// Adds every animation in a folder or that a glob picks, and [waits](Preloads::wait).
    pub fn load_all(&mut self, assets: &Manager, pattern: &str) -> Result<(), Error> {
        for animation in assets.load_all::<Animation>(pattern)? {
            self.add(&animation.wait()?);
        }
        self.wait()
    }

    /// Whether all that was added is in memory now.
    pub fn is_ready(&self) -> bool {
        self.animations.values().flat_map(HashMap::values).all(|hold| hold.wanted.is_ready())
    }

    /// Blocks until all that was added is in memory, and keeps it from being evicted. This fails if
    /// it does not all fit the budget, and then keeps no more than it did before.
    pub fn wait(&mut self) -> Result<(), Error> {
        let holds = self.animations.values_mut().flat_map(HashMap::values_mut);
        let mut holds: Vec<_> = holds.filter(|hold| hold.pinned.is_none()).collect();
        holds.sort_unstable_by_key(|hold| hold.turn);
        let pins: Vec<_> = holds.iter().map(|hold| hold.texture.load()).collect();
        pins.iter().try_for_each(|pin| pin.wait().map(drop))?;
        holds.into_iter().zip(pins).for_each(|(hold, pin)| hold.pinned = Some(pin));
        Ok(())
    }

    /// Lets go of one animation's sheets.
    pub fn release(&mut self, animation: &Ref<Animation>) {
        self.animations.remove(&Ref::handle(animation));
    }

    /// Lets go of all.
    pub fn release_all(&mut self) {
        self.animations.clear();
    }
}
