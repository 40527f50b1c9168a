//! The bytes of a pack on a static host.

use std::{
    future::ready,
    io, mem,
    ops::Range,
    sync::{Arc, Mutex},
};

use foldhash::HashMap;
use sutler_pack::Size;
use sutler_runtime::{Task, block_on, lock};

use super::{client::Client, hosted::Hosted, url::Url};
use crate::{DiskCache, Ranges};

/// The first request asks for this much: the header, and the directory of an index that is read whole.
const FRONT: u64 = 12 << 10;
/// No part of an index is near this, which bounds what a host can make the reader hold.
const LARGEST_READ: u64 = 512 << 20;
/// Beyond this, memory is taken only for bytes that have arrived.
const LARGEST_RESERVED: u64 = 1 << 20;

pub(super) struct HttpRanges {
    pub(super) client: Arc<Client>,
    pub(super) file: Arc<Hosted>,
    /// The first bytes.
    pub(super) front: Vec<u8>,
    pub(super) cache: Option<DiskCache>,
    label: String,
    /// Kept for what they know, and for their copies if the host has no ranges.
    segments: Mutex<HashMap<String, Arc<Hosted>>>,
}

impl HttpRanges {
    /// Blocks until the front of the file is there.
    pub(super) fn open(client: Client, url: Url) -> io::Result<Self> {
        let mut ranges = Self::new(Arc::new(client), Arc::new(Hosted::new(vec![url])));
        ranges.front = block_on(ranges.up_to(0..FRONT))?;
        if (ranges.front.len() as u64) < FRONT {
            ranges.file.size.get_or_init(|| ranges.front.len() as u64);
        }
        Ok(ranges)
    }

    fn new(client: Arc<Client>, file: Arc<Hosted>) -> Self {
        let label = file.url().to_string();
        Self { client, file, front: Vec::new(), cache: None, label, segments: Mutex::default() }
    }

    /// The bytes at `range`, as far as the file has them.
    fn up_to(&self, range: Range<u64>) -> Task<'static, io::Result<Vec<u8>>> {
        let in_front = |offset: u64| offset.min(self.front.len() as u64) as usize;
        let len = range.end - range.start;
        // One more byte, which finds the end of a reply without growing the vector.
        let mut bytes = Vec::with_capacity(len.min(LARGEST_RESERVED) as usize + 1);
        bytes.extend(&self.front[in_front(range.start)..in_front(range.end)]);
        if bytes.len() as u64 == len {
            return Box::pin(ready(Ok(bytes)));
        } else if len > LARGEST_READ {
            let why = format!(
                "it takes a read of {}, and the limit is {}",
                Size(len),
                Size(LARGEST_READ)
            );
            return Box::pin(ready(Err(io::Error::other(why))));
        }
        let file = self.file.clone();
        self.client.run(move |session| {
            file.read(session, &range, &mut bytes).map(|()| mem::take(&mut bytes))
        })
    }
}

impl Ranges for HttpRanges {
    fn label(&self) -> &str {
        &self.label
    }

    /// A host that compresses does not tell. A pack that is cut short then shows when it is read.
    fn size(&self) -> Task<'_, io::Result<u64>> {
        Box::pin(ready(Ok(self.file.size.get().copied().unwrap_or(u64::MAX))))
    }

    fn read<'a>(&'a self, offset: u64, into: &'a mut [u8]) -> Task<'a, io::Result<()>> {
        Box::pin(async move {
            into.copy_from_slice(&self.download(offset..offset + into.len() as u64).await?);
            Ok(())
        })
    }

    fn download(&self, range: Range<u64>) -> Task<'_, io::Result<Vec<u8>>> {
        Box::pin(async move {
            let bytes = self.up_to(range.clone()).await?;
            let cut = || io::Error::new(io::ErrorKind::UnexpectedEof, "it is cut short");
            (bytes.len() as u64 == range.end - range.start).then_some(bytes).ok_or_else(cut)
        })
    }

    fn queue_depth(&self) -> usize {
        self.client.session().settings.connections
    }

    fn cache(&self) -> Option<&DiskCache> {
        self.cache.as_ref()
    }

    /// A segment is beside the URL that was given, or else beside the one that this redirects to.
    fn segment(&self, suffix: &str) -> io::Result<Box<dyn Ranges>> {
        let beside = |url: &Url| url.followed_by(suffix).map_err(io::Error::other);
        let mut urls = vec![beside(self.file.url())?, beside(&self.file.found_at())?];
        urls.dedup_by(|a, b| a.uri == b.uri);
        let mut segments = lock(&self.segments);
        let file = segments.entry(suffix.into()).or_insert_with(|| Arc::new(Hosted::new(urls)));
        Ok(Box::new(Self::new(self.client.clone(), file.clone())))
    }
}
