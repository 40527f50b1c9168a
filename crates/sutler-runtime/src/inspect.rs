//! Looking at an entry without building a value from it.

use sutler_pack::Entry;

use crate::{
    Block, Crew, Error, Fetched, Found, Manager, Source, engine::slot_name, wait::block_on_source,
};

impl Manager {
    /// The kind, edges and sizes of `name`, without loading it or what it needs.
    ///
    /// This works on the calling thread. A pack answers from its index; a folder cooks the file,
    /// inside the budget, and keeps none of it.
    pub fn entry(&self, name: impl AsRef<str>) -> Result<Entry, Error> {
        let (core, name) = (self.core(), slot_name(name.as_ref()));
        let (found, layer) = block_on_source(core, core.mounts.stack().find(&name))?;
        found.entry().cloned().map_or_else(|| Ok(self.read(&name, &found, layer.ask())?.0), Ok)
    }

    /// The entry of `name` and its blocks, of any kind, without what it needs. This reads them on the
    /// calling thread, inside the budget, and caches nothing.
    pub fn fetch(&self, name: impl AsRef<str>) -> Result<(Entry, Vec<Block>), Error> {
        let (core, name) = (self.core(), slot_name(name.as_ref()));
        let (found, layer) = block_on_source(core, core.mounts.stack().find(&name))?;
        self.read(&name, &found, layer.ask())
    }

    fn read(
        &self,
        name: &str,
        found: &Found,
        source: &dyn Source,
    ) -> Result<(Entry, Vec<Block>), Error> {
        let (core, batch, crew) = (self.core(), [found], Crew(self.core().clone()));
        let mut room = found.size().saturating_add(found.scratch);
        loop {
            let mut memory = core.memory.with(self.pool("main").reserve(room)?);
            let mut read = block_on_source(core, source.read(&batch, &mut memory, &crew));
            let read = read.pop().expect("a source answers for every entry");
            let read = read.and_then(|Fetched { entry, blocks }| {
                let entry = entry.or_else(|| found.entry().cloned());
                Ok((entry.ok_or("its source gave only an estimate")?, blocks))
            });
            match (read, memory.take_shortage()) {
                (Ok(read), _) => return Ok(read),
                (Err(error), 0) => return Err(Error::load(name, Some(source.label()), error)),
                (Err(_), shortage) => room = room.saturating_add(shortage),
            }
        }
    }
}
