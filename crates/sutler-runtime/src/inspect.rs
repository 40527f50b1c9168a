//! Looking at an entry without loading it.

use sutler_pack::Entry;

use crate::{Crew, Error, Manager, engine::slot_name, wait::block_on_source};

impl Manager {
    /// The kind, edges and sizes of `name`, without loading it or what it needs.
    ///
    /// This works on the calling thread. A pack answers from its index; a folder cooks the file,
    /// inside the budget, and keeps none of it.
    pub fn entry(&self, name: impl AsRef<str>) -> Result<Entry, Error> {
        let (core, name) = (self.core(), slot_name(name.as_ref()));
        let located = block_on_source(core, core.mounts.describe_one(&name))?;
        if let Some(entry) = located.found.entry() {
            return Ok(entry.clone());
        }
        let (source, batch) = (core.mounts.source(located.mount), [&located.found]);
        let crew = Crew(core.clone());
        let mut room = located.found.size().saturating_add(located.found.scratch);
        loop {
            let mut memory = core.memory.with(self.pool("main").reserve(room)?);
            let mut read = block_on_source(core, source.read(&batch, &mut memory, &crew));
            let entry = read.pop().expect("a source answers for every entry").and_then(|fetched| {
                fetched.entry.ok_or_else(|| "its source gave only an estimate".into())
            });
            match (entry, memory.take_shortage()) {
                (Ok(entry), _) => return Ok(entry),
                (Err(error), 0) => return Err(Error::load(&name, Some(source.label()), error)),
                (Err(_), shortage) => room = room.saturating_add(shortage),
            }
        }
    }
}
