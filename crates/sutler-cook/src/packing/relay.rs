//! Writes to a file on a second thread, while the first makes the bytes.

use std::{
    io::{self, Write},
    mem, panic,
    sync::mpsc::{self, Receiver, SyncSender},
    thread,
};

/// All writes but the last are this long. Linux then caches the file in huge pages, which are several
/// times quicker to map.
const HUGE_PAGE: usize = 2 << 20;

pub(super) struct Relay {
    page: Vec<u8>,
    full: SyncSender<Vec<u8>>,
    empty: Receiver<Vec<u8>>,
}

/// Writes to `file` all that `make` writes. An error of the file's wins over one of `make`'s.
pub(super) fn relay<E: From<io::Error>>(
    mut file: impl Write + Send,
    make: impl FnOnce(&mut Relay) -> Result<(), E>,
) -> Result<(), E> {
    let ((full, to_write), (written, empty)) = (mpsc::sync_channel::<Vec<u8>>(1), mpsc::channel());
    thread::scope(|scope| {
        let writer = scope.spawn(move || {
            to_write
                .into_iter()
                .try_for_each(|page| file.write_all(&page).map(|()| _ = written.send(page)))
        });
        let mut relay = Relay { page: Vec::new(), full, empty };
        let made = make(&mut relay).and_then(|()| Ok(relay.flush()?));
        drop(relay);
        writer.join().unwrap_or_else(|panic| panic::resume_unwind(panic))?;
        made
    })
}

impl Write for Relay {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = &bytes[..bytes.len().min(HUGE_PAGE - self.page.len())];
        self.page.extend_from_slice(taken);
        if self.page.len() == HUGE_PAGE {
            self.flush()?;
        }
        Ok(taken.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let full = mem::replace(&mut self.page, self.empty.try_recv().unwrap_or_default());
        self.page.clear();
        self.full.send(full).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}
