//! A temporary copy of a file whose host sends only all of it. It grows as far as it is read.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
};

use sutler_pack::Size;

use super::{Http, client::Fault};

/// A reply's body, from the file's first byte.
pub(super) type Whole = Box<dyn Read + Send>;

pub(super) struct Copy {
    file: File,
    len: u64,
    /// The rest of the reply, unless that has failed or ended.
    rest: Option<Whole>,
    has_ended: bool,
    limit: u64,
}

fn on_disk(error: io::Error) -> Fault {
    Fault::lasting(format!("its host has no ranges, and a temporary copy failed: {error}"))
}

impl Copy {
    pub(super) fn new(reply: Option<Whole>, settings: &Http) -> Result<Self, Fault> {
        // The system's temporary folder is often in memory.
        let beside_cache = settings.cache.as_ref().and_then(|folder| {
            std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)).ok()
        });
        let file = beside_cache.map_or_else(tempfile::tempfile, Ok).map_err(on_disk)?;
        Ok(Self { file, len: 0, rest: reply, has_ended: false, limit: settings.largest_copy })
    }

    /// The bytes at `range`, as far as the file has them. `ask` is called if a new reply is needed.
    pub(super) fn read(
        &mut self,
        range: Range<u64>,
        ask: impl FnOnce() -> Result<Whole, Fault>,
    ) -> Result<Vec<u8>, Fault> {
        if range.end > self.limit {
            let limit = Size(self.limit);
            let why =
                format!("its host has no ranges, and it is over {limit}; see `Http::largest_copy`");
            return Err(Fault::lasting(why));
        } else if self.len < range.end && !self.has_ended {
            let rest = self.rest.take().map_or_else(|| self.skip_known(ask()?), Ok)?;
            self.extend(rest, range.end)?;
        }
        let mut bytes = vec![0; range.end.min(self.len).saturating_sub(range.start) as usize];
        self.file.seek(SeekFrom::Start(range.start)).map_err(on_disk)?;
        self.file.read_exact(&mut bytes).map_err(on_disk)?;
        Ok(bytes)
    }

    fn skip_known(&self, mut reply: Whole) -> Result<Whole, Fault> {
        io::copy(&mut reply.by_ref().take(self.len), &mut io::sink())?;
        Ok(reply)
    }

    fn extend(&mut self, mut rest: Whole, end: u64) -> Result<(), Fault> {
        self.file.seek(SeekFrom::Start(self.len)).map_err(on_disk)?;
        let mut buffer = [0; 32 << 10];
        while self.len < end {
            let count = rest.read(&mut buffer)?;
            if count == 0 {
                self.has_ended = true;
                return Ok(());
            }
            self.file.write_all(&buffer[..count]).map_err(on_disk)?;
            self.len += count as u64;
        }
        self.rest = Some(rest);
        Ok(())
    }
}
