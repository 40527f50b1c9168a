//! Reading a resource piece by piece, for one that is larger than the budget.

use std::{
    io::{self, BufRead, Read, Seek, SeekFrom},
    sync::Arc,
};

use sutler_pack::{Kind, codec::MAX_CHUNK};

use crate::{
    Block, Error, Found, Manager,
    engine::{slot_name, wrong_kind},
    mounts::Layer,
    wait::block_on_source,
};

/// A file with no cooker, read through [`Read`] and [`Seek`] on the calling thread.
///
/// It holds one piece of at most 256 KiB, which counts against the budget, and checks each piece
/// before any of it is returned.
pub struct Stream {
    manager: Manager,
    found: Found,
    layer: Arc<Layer>,
    position: u64,
    /// The piece that was read last, and where it starts.
    piece: Option<(u64, Block)>,
}

impl Manager {
    /// Opens `name` to be read in pieces. This looks the name up on the calling thread.
    pub fn stream(&self, name: impl AsRef<str>) -> Result<Stream, Error> {
        let (core, name) = (self.core(), slot_name(name.as_ref()));
        let (found, layer) = block_on_source(core, core.mounts.stack().find(&name))?;
        if found.kind() != Kind::BYTES {
            let error = wrong_kind(found.kind(), "a stream", Kind::BYTES);
            return Err(Error::load(&name, Some(layer.source.label()), error));
        }
        Ok(Stream { manager: self.clone(), found, layer, position: 0, piece: None })
    }
}

impl Stream {
    /// The length of the whole file.
    pub fn size(&self) -> u64 {
        self.found.size()
    }

    fn read_piece(&self) -> Result<(u64, Block), Error> {
        let (core, found) = (self.manager.core(), &self.found);
        let source = self.layer.ask();
        // The piece, its stored form and the decoder's scratch, each rounded up.
        let reservation =
            self.manager.pool("main").reserve(3 * (self.size().min(MAX_CHUNK as u64) + 16))?;
        block_on_source(
            core,
            source.read_piece(found, self.position, &mut core.memory.with(reservation)),
        )
        .map_err(|error| Error::load(found.name(), Some(source.label()), error))
    }
}

impl BufRead for Stream {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        let position = self.position;
        if position >= self.size() {
            return Ok(&[]);
        }
        self.piece
            .take_if(|(start, piece)| !(*start..*start + piece.len() as u64).contains(&position));
        let (start, piece) = match self.piece.take() {
            Some(piece) => self.piece.insert(piece),
            None => self.piece.insert(self.read_piece().map_err(io::Error::other)?),
        };
        Ok(piece.get(position.wrapping_sub(*start) as usize..).unwrap_or_default())
    }

    fn consume(&mut self, amount: usize) {
        self.position = self.position.saturating_add(amount as u64);
    }
}

impl Read for Stream {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}

impl Seek for Stream {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.size().checked_add_signed(step),
        };
        self.position = position
            .ok_or(io::Error::new(io::ErrorKind::InvalidInput, "cannot seek before the start"))?;
        Ok(self.position)
    }
}
