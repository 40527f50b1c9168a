//! Answers the requests of a [`Served`](super::Served) from a manager. It knows nothing of sockets.

use std::{
    collections::{HashMap, VecDeque},
    hash::{BuildHasher, RandomState},
    sync::{Arc, Condvar, Mutex, PoisonError},
    time::{Duration, Instant},
};

use sutler_pack::{Chunk, Entry, Place, codec::Method, hash::ContentId};
use sutler_runtime::{Block, Error, ErrorKind, Manager, lock};

use super::protocol::{self, LONGEST_POLL, MAGIC, VERSION, put, rows, text};

/// How many bytes of described blocks wait to be read, beside those of the latest entry.
const HELD_BYTES: usize = 512 << 20;
/// The most that one request may read.
const LARGEST_READ: usize = 4 << 20;
/// A client that has missed more notices than this hears that anything may have changed.
const REMEMBERED: usize = 1024;
/// How many missing names get a hint in one period. Each takes a listing of all the sources, and a game
/// that mounts the server over a pack misses thousands.
const HINTS: u64 = 8;
const HINT_PERIOD: Duration = Duration::from_secs(10);

/// The heart of `sutler serve`, for any HTTP library to call from any number of threads.
///
/// It gives out all that its manager has mounted, and passes on changes once the manager is
/// [watched](Manager::watch). Who may ask is for the caller to decide.
pub struct Server {
    manager: Manager,
    held: Mutex<Held>,
    journal: Arc<Journal>,
    /// When this period began, and how many names were missing in it.
    hints: Mutex<(Instant, u64)>,
}

/// Blocks that were described lately, so that reading them cooks nothing again.
#[derive(Default)]
struct Held {
    blocks: HashMap<ContentId, Arc<Block>>,
    oldest_first: VecDeque<ContentId>,
    bytes: usize,
}

struct Journal {
    /// Tells this run of the server from any other.
    run: u64,
    /// How many notices there have been, and the last of them.
    notices: Mutex<(usize, VecDeque<Option<Vec<String>>>)>,
    grown: Condvar,
}

impl Server {
    /// No request of a client is longer than this.
    pub const LARGEST_REQUEST: usize = 16 << 20;

    /// A server of what `manager` has.
    pub fn new(manager: &Manager) -> Self {
        let run = RandomState::new().hash_one(());
        let journal = Arc::new(Journal { run, notices: Mutex::default(), grown: Condvar::new() });
        let listener = Arc::downgrade(&journal);
        manager.listen(move |files| listener.upgrade().into_iter().for_each(|it| it.note(files)));
        let hints = Mutex::new((Instant::now(), 0));
        Self { manager: manager.clone(), held: Mutex::default(), journal, hints }
    }

    /// The body of the reply to a request for `path`, or `None` if the protocol has no such request.
    /// This blocks while files are cooked, and for up to 20 seconds while it waits for a change.
    pub fn answer(&self, path: &str, body: &[u8]) -> Option<Vec<u8>> {
        match path {
            "/" => {
                let cursor = self.journal.cursor(lock(&self.journal.notices).0);
                Some(format!("{MAGIC}{VERSION} {cursor}\n").into())
            }
            "/describe" => self.describe(body),
            "/read" => self.read(body),
            "/list" => Some(self.list(text(body)?)),
            "/changes" => Some(self.journal.since(text(body)?)),
            _ => None,
        }
    }

    fn describe(&self, request: &[u8]) -> Option<Vec<u8>> {
        let mut reply = Vec::new();
        for [name] in rows(request)? {
            match self.fetch(text(name)?) {
                Ok((entry, blocks)) => put(&mut reply, [b"", as_sent(&entry, &blocks).record()]),
                Err(error) => self.put_error(&mut reply, &error),
            }
        }
        Some(reply)
    }

    fn fetch(&self, name: &str) -> Result<(Entry, Vec<Arc<Block>>), Error> {
        let (entry, blocks) = self.manager.fetch(name)?;
        let blocks: Vec<_> = blocks.into_iter().map(Arc::new).collect();
        let mut held = lock(&self.held);
        while held.bytes > HELD_BYTES
            && let Some(oldest) = held.oldest_first.pop_front()
        {
            held.bytes -= held.blocks.remove(&oldest).map_or(0, |block| block.len());
        }
        for (info, block) in entry.blocks().zip(&blocks) {
            if held.blocks.insert(info.id, block.clone()).is_none() {
                held.oldest_first.push_back(info.id);
                held.bytes += block.len();
            }
        }
        drop(held);
        Ok((entry, blocks))
    }

    /// What is gone is sent as zeros, which fail the client's check of that one chunk.
    fn read(&self, request: &[u8]) -> Option<Vec<u8>> {
        let mut reply = Vec::new();
        for [name, id, offset, len] in rows(request)? {
            let number = |field| text(field)?.parse::<usize>().ok();
            let (id, offset, len) = (ContentId(id.try_into().ok()?), number(offset)?, number(len)?);
            let end = reply.len().checked_add(len).filter(|end| *end <= LARGEST_READ)?;
            let block = self.block(text(name)?, id);
            reply.extend(
                block.as_ref().and_then(|it| it.get(offset..)?.get(..len)).unwrap_or_default(),
            );
            reply.resize(end, 0);
        }
        Some(reply)
    }

    fn block(&self, name: &str, id: ContentId) -> Option<Arc<Block>> {
        let held = lock(&self.held).blocks.get(&id).cloned();
        held.or_else(|| {
            let (entry, mut blocks) = self.fetch(name).ok()?;
            let index = entry.blocks().position(|block| block.id == id)?;
            Some(blocks.swap_remove(index))
        })
    }

    fn list(&self, pattern: &str) -> Vec<u8> {
        let mut reply = Vec::new();
        match self.manager.list(pattern) {
            Ok(listed) => {
                put(&mut reply, [b"", b""]);
                for listing in listed {
                    put(&mut reply, [listing.name.as_bytes(), listing.kind.as_str().as_bytes()]);
                }
            }
            Err(error) => self.put_error(&mut reply, &error),
        }
        reply
    }

    /// Only the cause is sent. The client names the resource and the source itself.
    fn put_error(&self, reply: &mut Vec<u8>, error: &Error) {
        let mut cause = error.reason().to_string();
        if error.kind() == ErrorKind::Missing && self.may_hint() {
            cause.extend(error.hint().map(|hint| format!("\n  {hint}")));
        }
        put(reply, [protocol::name_of(error.kind()).as_bytes(), cause.as_bytes()]);
    }

    fn may_hint(&self) -> bool {
        let (since, count) = &mut *lock(&self.hints);
        if since.elapsed() > HINT_PERIOD {
            (*since, *count) = (Instant::now(), 0);
        }
        *count += 1;
        *count <= HINTS
    }
}

/// The entry with raw chunks, whose checksums let the client check each piece that it reads.
fn as_sent(entry: &Entry, blocks: &[Arc<Block>]) -> Entry {
    let mut draft = entry.to_draft();
    for (block, bytes) in draft.blocks.iter_mut().zip(blocks) {
        let chunks = bytes.chunks(block.shape.chunk_len());
        block.chunks = chunks.map(|chunk| Chunk::new(Method::RAW, chunk)).collect();
        block.place = Place::default();
    }
    draft.finish().expect("its names are those of an entry")
}

impl Journal {
    fn cursor(&self, count: usize) -> String {
        format!("{:016x}-{count}", self.run)
    }

    fn note(&self, files: Option<&[String]>) {
        let (count, last) = &mut *lock(&self.notices);
        *count += 1;
        last.push_back(files.map(Into::into));
        last.drain(..last.len().saturating_sub(REMEMBERED));
        self.grown.notify_all();
    }

    /// Waits for changes after `cursor`, and gives the next cursor and the files. An empty name is any.
    fn since(&self, cursor: &str) -> Vec<u8> {
        let is_news = |count| self.cursor(count) != cursor;
        let waited =
            self.grown.wait_timeout_while(lock(&self.notices), LONGEST_POLL, |it| !is_news(it.0));
        let (count, last) = &*waited.unwrap_or_else(PoisonError::into_inner).0;
        let mut reply = Vec::new();
        put(&mut reply, [self.cursor(*count).as_bytes()]);
        let missed = (0..=last.len()).find(|missed| !is_news(count - missed));
        let notices = missed.map(|missed| last.range(last.len() - missed..).map(Option::as_ref));
        match notices.and_then(Iterator::collect::<Option<Vec<_>>>) {
            Some(files) => {
                files.into_iter().flatten().for_each(|file| put(&mut reply, [file.as_bytes()]))
            }
            None => put(&mut reply, [b""]),
        }
        reply
    }
}
