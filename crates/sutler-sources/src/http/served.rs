//! The client of `sutler serve`.

use std::{
    io::{self, Read},
    iter, thread,
    time::Duration,
};

use sutler_pack::{BlockInfo, Entry, FormatError, Glob, Kind, Place, codec::Method, name};
use sutler_runtime::{
    Block, Crew, Error, Fetched, Found, Listing, LoadError, Memory, Notice, Notify, Source, Task,
    Watching,
};

use super::{
    client::{Ask, Client, Fault, Session},
    protocol::{self, LONGEST_POLL, MAGIC, VERSION, put, rows, text},
    ranges::HttpRanges,
    url::Url,
};
use crate::{
    DiskCache, Pack, Ranges,
    distant::{self, Host, Want, side_by_side},
    pack::{all_failed, by_entry, entry_of, failed},
};

/// The server cooks the names of one request in turn, and those of several side by side.
const NAMES_AT_ONCE: usize = 32;
const LARGEST_REPLY: u64 = 256 << 20;
/// The server is silent while it cooks, so it gets this many times the patience of a static host.
const PATIENCE: u32 = 12;
/// How long a watcher waits before it looks for a server that has gone.
const RECONNECT: Duration = Duration::from_millis(250);
const GARBLED: &str = "the server's reply is garbled";

/// What a `sutler serve` has mounted. It takes no cookers: the server cooks.
pub struct Served {
    client: Client,
    url: Url,
    label: String,
    /// Where the server's changes stood when it was opened.
    cursor: String,
}

impl Served {
    pub(super) fn new(probed: HttpRanges) -> Result<Self, Error> {
        let cannot = |why: String| Error::new("open", probed.label(), failed(why));
        let greeting =
            text(&probed.front).and_then(|it| it.strip_prefix(MAGIC)?.trim().split_once(' '));
        let (version, cursor) =
            greeting.ok_or_else(|| cannot("it is not `sutler serve`".into()))?;
        if version != VERSION {
            return Err(cannot(format!(
                "it speaks version {version} of the protocol, and this program {VERSION}"
            )));
        }
        let settings = &probed.client.session().settings;
        let client = Client::new(settings, settings.timeout.saturating_mul(PATIENCE));
        Ok(Self {
            client: client.map_err(|error| cannot(error.to_string()))?,
            url: probed.file.found_at(),
            label: probed.label().into(),
            cursor: cursor.into(),
        })
    }

    async fn ask(
        &self,
        what: &'static str,
        request: Vec<u8>,
        limit: u64,
    ) -> Result<Vec<u8>, LoadError> {
        let url = self.url.clone();
        self.client
            .run(move |session| post(session, &url, what, &request, limit))
            .await
            .map_err(failed)
    }

    async fn describe_some(&self, names: &[&str]) -> Vec<Result<Option<Found>, LoadError>> {
        let mut request = Vec::new();
        names.iter().for_each(|name| put(&mut request, [name.as_bytes()]));
        let answers = self.ask("describe", request, LARGEST_REPLY).await.and_then(|reply| {
            let rows = rows(&reply).filter(|rows| rows.len() == names.len());
            Ok(rows.ok_or_else(|| failed(GARBLED))?.into_iter().map(found).collect())
        });
        answers.unwrap_or_else(|error| all_failed(names.len(), &error))
    }
}

fn post(
    session: &Session,
    url: &Url,
    what: &str,
    request: &[u8],
    limit: u64,
) -> Result<Vec<u8>, Fault> {
    let slash = if url.uri.path().ends_with('/') { "" } else { "/" };
    let url = url.followed_by(&[slash, what].concat()).map_err(Fault::lasting)?;
    let body = session.send(&url, Ask::Post(request))?.0.into_body();
    let mut reply =
        Vec::with_capacity(body.content_length().unwrap_or(0).min(1 << 20) as usize + 1);
    body.into_reader().take(limit + 1).read_to_end(&mut reply)?;
    if reply.len() as u64 > limit { Err(Fault::lasting(GARBLED)) } else { Ok(reply) }
}

/// The second field of a row, unless the first names an error.
fn outcome([kind, rest]: [&[u8]; 2]) -> Result<&[u8], LoadError> {
    match protocol::kind_called(kind) {
        Some(kind) => Err(LoadError::new(kind, String::from_utf8_lossy(rest))),
        None if kind.is_empty() => Ok(rest),
        None => Err(failed(GARBLED)),
    }
}

fn found(row: [&[u8]; 2]) -> Result<Option<Found>, LoadError> {
    let entry = Entry::parse(outcome(row)?).map_err(failed)?;
    let is_raw_and_whole = |block: BlockInfo<'_>| {
        let step = block.shape.chunk_len();
        let lens = (0..block.len).step_by(step).map(|start| (block.len - start).min(step as u64));
        let chunks = block.chunks().map(|chunk| (chunk.method, chunk.stored_len as u64));
        block.len <= Pack::LARGEST_BLOCK && chunks.eq(lens.map(|len| (Method::RAW, len)))
    };
    let is_valid = entry.blocks().all(is_raw_and_whole);
    is_valid.then(|| Some(distant::found(entry))).ok_or_else(|| failed(GARBLED))
}

/// The blocks of some entries, each with its entry's name.
struct Batch<'a> {
    served: &'a Served,
    names: Vec<&'a str>,
    blocks: Vec<BlockInfo<'a>>,
}

impl<'a> Batch<'a> {
    fn new(served: &'a Served, entries: &[&'a Found]) -> Self {
        let named = |found: &&'a Found| iter::repeat(found.name()).zip(entry_of(found).blocks());
        let (names, blocks) = entries.iter().flat_map(named).unzip();
        Self { served, names, blocks }
    }
}

impl Host for Batch<'_> {
    /// Work in progress changes too often to be worth keeping.
    fn cache(&self) -> Option<&DiskCache> {
        None
    }

    fn download<'a>(
        &'a self,
        span: &'a [Want<'_>],
        len: usize,
    ) -> Task<'a, Result<Vec<u8>, LoadError>> {
        let mut request = Vec::new();
        for Want { block, place, chunk, .. } in span {
            let (name, block) = (self.names[*block], &self.blocks[*block]);
            let (offset, len) =
                ((place.offset - block.place.offset).to_string(), chunk.stored_len.to_string());
            put(&mut request, [name.as_bytes(), &block.id.0, offset.as_bytes(), len.as_bytes()]);
        }
        Box::pin(self.served.ask("read", request, len as u64))
    }

    fn explain(&self, _: FormatError) -> LoadError {
        failed("it changed on the server while it was loading, or was damaged on the way")
    }
}

impl Source for Served {
    fn label(&self) -> &str {
        &self.label
    }

    fn describe<'a>(
        &'a self,
        names: &'a [&'a str],
    ) -> Task<'a, Vec<Result<Option<Found>, LoadError>>> {
        let requests = names.chunks(NAMES_AT_ONCE).map(|names| self.describe_some(names)).collect();
        Box::pin(async {
            side_by_side(self.queue_depth(), requests).await.into_iter().flatten().collect()
        })
    }

    fn read<'a>(
        &'a self,
        entries: &'a [&'a Found],
        memory: &'a mut Memory,
        _: &'a Crew,
    ) -> Task<'a, Vec<Result<Fetched, LoadError>>> {
        Box::pin(async move {
            let mut batch = Batch::new(self, entries);
            let buffer =
                |block: &BlockInfo<'_>| memory.buffer(usize::try_from(block.len).map_err(failed)?);
            let buffers: Vec<_> = batch.blocks.iter().map(buffer).collect();
            // The server sends what is asked for with no gaps, as if it were stored that way.
            let mut offset = 0;
            for (block, _) in batch.blocks.iter_mut().zip(&buffers).filter(|(_, it)| it.is_ok()) {
                block.place = Place { segment: 0, offset };
                offset += block.len;
            }
            by_entry(entries, distant::read_blocks(&batch, &batch.blocks, buffers, memory).await)
        })
    }

    fn read_piece<'a>(
        &'a self,
        found: &'a Found,
        offset: u64,
        memory: &'a mut Memory,
    ) -> Task<'a, Result<(u64, Block), LoadError>> {
        Box::pin(async move {
            let batch = Batch::new(self, &[found]);
            let block = batch.blocks.first().ok_or_else(|| failed("it has no block"))?;
            distant::read_piece(&batch, block, offset, memory).await
        })
    }

    fn list<'a>(&'a self, glob: &'a Glob) -> Task<'a, Result<Vec<Listing>, LoadError>> {
        Box::pin(async move {
            let reply = self.ask("list", glob.as_str().into(), LARGEST_REPLY).await?;
            let rows =
                rows(&reply).filter(|rows| !rows.is_empty()).ok_or_else(|| failed(GARBLED))?;
            outcome(rows[0])?;
            let listing = |[name, kind]: &[&[u8]; 2]| {
                let name =
                    text(name).filter(|it| name::normalize(it).is_ok_and(|name| name == *it))?;
                Some(Listing::new(name, Kind::from_bytes(kind)?))
            };
            rows[1..].iter().map(listing).collect::<Option<_>>().ok_or_else(|| failed(GARBLED))
        })
    }

    fn queue_depth(&self) -> usize {
        self.client.session().settings.connections
    }

    fn watch(&self, notify: Notify) -> Result<Watching, LoadError> {
        let start = || {
            let settings = &self.client.session().settings;
            let client = Client::new(settings, settings.timeout.saturating_add(LONGEST_POLL))?;
            let (session, url, cursor) =
                (client.session().clone(), self.url.clone(), self.cursor.clone());
            let follower = thread::Builder::new().name("sutler-changes".into());
            follower.spawn(move || follow(&session, &url, cursor, &notify))?;
            Ok::<_, io::Error>(client)
        };
        Ok(Box::new(start().map_err(failed)?))
    }
}

/// Passes on the server's changes until the session is closed. A server that has been started again
/// does not know the cursor, and so says that anything may have changed.
fn follow(session: &Session, url: &Url, mut cursor: String, notify: &Notify) {
    while !session.is_closed() {
        let reply =
            post(session, url, "changes", cursor.as_bytes(), LARGEST_REPLY).unwrap_or_default();
        let field = |[field]: [&[u8]; 1]| text(field).map(String::from);
        let fields =
            rows(&reply).and_then(|rows| rows.into_iter().map(field).collect::<Option<Vec<_>>>());
        let Some([next, files @ ..]) = fields.as_deref() else {
            thread::sleep(RECONNECT);
            continue;
        };
        cursor.clone_from(next);
        if files.iter().any(String::is_empty) {
            notify(Notice::ChangedAll);
        } else if !files.is_empty() {
            notify(Notice::Changed(files.into()));
        }
    }
}
