//! Opens the pack that replaces a watched one, once all of it is there.

use std::sync::OnceLock;

use sutler_runtime::{Error, LoadError, Notice, Notify, Source, Watching, block_on};

use super::{Pack, failed, segments::Segments};
use crate::Ranges;

pub(super) fn watch(pack: &Pack, notify: Notify) -> Result<Watching, LoadError> {
    let (label, largest_block) = (pack.label().to_owned(), pack.largest_block);
    pack.segments.pack().watch(Box::new(move |ranges| {
        let opened = ranges.and_then(|ranges| block_on(open(ranges, largest_block)));
        let is_whole = opened.is_ok();
        notify(match opened {
            Ok(pack) => Notice::Replaced(Box::new(pack)),
            Err(error) => Notice::Failed(Error::new("reload", &label, error)),
        });
        is_whole
    }))
}

async fn open(ranges: Box<dyn Ranges>, largest_block: u64) -> Result<Pack, LoadError> {
    let pack = Pack { segments: Segments::new(ranges), index: OnceLock::new(), largest_block };
    let (directory, ranges) = (&pack.index().await?.directory, pack.segments.pack());
    for (number, row) in (0..=u16::MAX).map_while(|at| Some((at, directory.segment(at)?))) {
        let (suffix, len) = if number == 0 {
            let len = ranges.size().await;
            (String::new(), len.map(|len| len.saturating_sub(directory.index_len())))
        } else {
            (row.suffix(), async { ranges.segment(&row.suffix())?.size().await }.await)
        };
        let file = [ranges.label(), &suffix].concat();
        if len.map_err(|error| failed(format!("cannot open {file}: {error}")))? < row.len {
            return Err(failed(format!("{file} is cut short")));
        }
    }
    Ok(pack)
}
