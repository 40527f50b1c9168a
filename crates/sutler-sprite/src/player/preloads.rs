//! Keeps animations' pixels in memory ahead of any player.

use std::{collections::HashMap, time::Duration};

use sutler_runtime::{Error, Handle, Lazy, Manager, Prefetch, Ref};
use sutler_texture::Texture;

use crate::{Animation, Sheet};

/// Deadlines this far off put loads in order, and are never at risk.
const SOME_DAY: Duration = Duration::from_secs(10 * 365 * 24 * 3600);

/// Some animations whose sheets stay loaded until they are released, or this is dropped.
///
/// Animations may share sheets. One leaves only when no animation here, and no player, still wants it.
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
        for index in sheets {
            holds.entry(index).or_insert_with(|| {
                let Sheet { texture, .. } = &animation.sheets()[index];
                let wanted = texture.prefetch();
                self.count += 1;
                wanted.set_deadline(SOME_DAY + Duration::from_micros(self.count));
                Hold { texture: texture.clone(), wanted, pinned: None }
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
    /// it does not all fit the budget.
    pub fn wait(&mut self) -> Result<(), Error> {
        for hold in self.animations.values_mut().flat_map(HashMap::values_mut) {
            hold.pinned.get_or_insert_with(|| hold.texture.load());
        }
        let holds = self.animations.values().flat_map(HashMap::values);
        holds.flat_map(|hold| &hold.pinned).try_for_each(|sheet| sheet.wait().map(drop))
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
