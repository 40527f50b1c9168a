//! One file on a static host, read by ranges. Its methods block, and each is one attempt.

use std::{
    io::{Cursor, Read},
    ops::Range,
    sync::{Mutex, OnceLock},
};

use sutler_runtime::lock;
use ureq::{
    Body,
    http::{Response, header},
};

use super::{
    client::{Ask, Fault, Session},
    copy::{Copy, Whole},
    url::Url,
};

pub(super) struct Hosted {
    /// Where it may be. A later one is tried if an earlier one is refused.
    urls: Vec<Url>,
    /// Where it was last found, which saves the round trips of redirects.
    found_at: Mutex<Option<Url>>,
    /// Its length, once a reply has told it.
    pub(super) size: OnceLock<u64>,
    /// Set once the host has shown that it has no ranges.
    copy: Mutex<Option<Copy>>,
}

impl Hosted {
    pub(super) fn new(urls: Vec<Url>) -> Self {
        Self { urls, found_at: Mutex::default(), size: OnceLock::new(), copy: Mutex::default() }
    }

    /// The URL that was given.
    pub(super) fn url(&self) -> &Url {
        &self.urls[0]
    }

    /// The URL that last answered.
    pub(super) fn found_at(&self) -> Url {
        lock(&self.found_at).clone().unwrap_or_else(|| self.url().clone())
    }

    /// Adds the rest of `range` to `bytes`, which is what earlier attempts have brought of it. It stops
    /// early where the file ends.
    pub(super) fn read(
        &self,
        session: &Session,
        range: &Range<u64>,
        bytes: &mut Vec<u8>,
    ) -> Result<(), Fault> {
        loop {
            let start = range.start + bytes.len() as u64;
            if start >= range.end.min(self.size.get().copied().unwrap_or(u64::MAX)) {
                return Ok(());
            } else if let Some(copy) = &mut *lock(&self.copy) {
                let ask = || self.whole(self.send(session, Ask::Whole)?);
                // All of it, since two buffers would take twice the memory.
                *bytes = Vec::new();
                *bytes = copy.read(range.clone(), ask)?;
                return Ok(());
            }
            let reply = self.send(session, Ask::Range(start, range.end))?;
            let whole = match reply.status().as_u16() {
                416 => return self.note_size(content_range(&reply).and_then(|(_, size)| size)),
                206 => match self.read_part(reply, start..range.end, bytes)? {
                    true => continue,
                    false => None,
                },
                // A short file takes no copy, and so no disk.
                _ if start == 0
                    && reply.body().content_length().is_some_and(|len| len <= range.end) =>
                {
                    return Ok(self.whole(reply)?.read_to_end(bytes).map(drop)?);
                }
                _ => Some(self.whole(reply)?),
            };
            if let unset @ None = &mut *lock(&self.copy) {
                *unset = Some(Copy::new(whole, &session.settings)?);
            }
        }
    }

    fn send(&self, session: &Session, ask: Ask<'_>) -> Result<Response<Body>, Fault> {
        // A redirect may have led to a signed URL that has expired since.
        let known = lock(&self.found_at).clone().filter(|known| known.uri != self.url().uri);
        let mut sent = match known.map(|known| session.send(&known, ask)) {
            None | Some(Err(Fault::Refused(_))) => session.send(self.url(), ask),
            Some(sent) => sent,
        };
        for url in &self.urls[1..] {
            if let Err(Fault::Refused(_)) = sent {
                sent = session.send(url, ask).or(sent);
            }
        }
        let (reply, target) = sent.inspect_err(|_| *lock(&self.found_at) = None)?;
        *lock(&self.found_at) = Some(target);
        // The client decodes gzip, and then removes this header.
        match reply.headers().get(header::CONTENT_ENCODING).filter(|name| *name != "identity") {
            Some(name) => Err(Fault::lasting(format!("its host insists on the encoding {name:?}"))),
            None => Ok(reply),
        }
    }

    /// Adds a reply of status 206 to `bytes`. Says whether the host's ranges are of any use.
    fn read_part(
        &self,
        reply: Response<Body>,
        asked: Range<u64>,
        bytes: &mut Vec<u8>,
    ) -> Result<bool, Fault> {
        let Some((Some(sent), size)) = content_range(&reply) else { return Ok(false) };
        if sent.start != asked.start || sent.end > asked.end || sent.is_empty() {
            return Ok(false);
        }
        let (len, before) = (sent.end - sent.start, bytes.len());
        // The range of a file that is stored in gzip counts compressed bytes, and does not decode.
        let may_be_gzip = reply.body().content_length().is_none() && self.size.get().is_none();
        if !may_be_gzip {
            self.note_size(size)?;
        }
        let read = reply.into_body().into_reader().take(len + 1).read_to_end(bytes);
        let count = (bytes.len() - before) as u64;
        if count > len || may_be_gzip && (read.is_err() || count < len) {
            bytes.truncate(before);
            return Ok(false);
        }
        read?;
        if count < len { Err(Fault::cut()) } else { self.note_size(size).map(|()| true) }
    }

    /// The body of a reply that has all of the file.
    fn whole(&self, reply: Response<Body>) -> Result<Whole, Fault> {
        let body = reply.into_body();
        let is_html = body.mime_type().is_some_and(|name| name.eq_ignore_ascii_case("text/html"));
        let (size, mut reader, mut front) = (body.content_length(), body.into_reader(), Vec::new());
        // Some hosts give that type to every file that they do not know.
        reader.by_ref().take(if is_html { 64 } else { 0 }).read_to_end(&mut front)?;
        if String::from_utf8_lossy(&front)
            .trim_start_matches('\u{feff}')
            .trim_start()
            .starts_with('<')
        {
            let page = lock(&self.found_at).take().unwrap_or_else(|| self.url().clone());
            return Err(Fault::lasting(format!("{page} answered with an HTML page, not a pack")));
        }
        self.note_size(size)?;
        Ok(Box::new(Cursor::new(front).chain(reader)))
    }

    fn note_size(&self, size: Option<u64>) -> Result<(), Fault> {
        match size.map(|size| (*self.size.get_or_init(|| size), size)) {
            Some((was, is)) if was != is => Err(Fault::lasting(format!(
                "{} was replaced while it was open: it had {was} bytes, and now has {is}",
                self.url()
            ))),
            _ => Ok(()),
        }
    }
}

/// The range that a reply has, and the length of the file.
fn content_range(reply: &Response<Body>) -> Option<(Option<Range<u64>>, Option<u64>)> {
    let text = reply.headers().get(header::CONTENT_RANGE)?.to_str().ok()?;
    let (range, size) = text.strip_prefix("bytes ")?.split_once('/')?;
    let range = range.split_once('-').and_then(|(first, last)| {
        Some(first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?)
    });
    Some((range, size.parse().ok()))
}
