//! The thread that reads a stream, and the claims through which loads get its chunks.

use std::{
    collections::VecDeque,
    future::poll_fn,
    io::{self, BufReader, Read},
    mem,
    sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError},
    task::{Poll, Waker},
    time::{Duration, Instant},
};

use sutler_pack::{Entry, Size};
use sutler_runtime::{LoadError, Memory, lock};

use super::{
    flow::{AHEAD, Flow, Step},
    shelf::{Span, Worth, spans_of},
};
use crate::pack::failed;

/// Small chunks share a system call, and large ones go around the buffer.
const BUFFER: usize = 32 << 10;

/// What the thread and the loads share. No waker is called or dropped under its lock, since either
/// can drop a load, and with it a claim.
pub(super) struct Pump {
    state: Mutex<State>,
    changed: Condvar,
}

pub(super) struct State {
    pub(super) flow: Flow,
    /// Why nothing more will arrive.
    end: Option<String>,
    is_resting: bool,
    tickets: u64,
}

impl Pump {
    pub(super) fn new(flow: Flow) -> Self {
        let state = State { flow, end: None, is_resting: false, tickets: 0 };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn rouse(&self, state: &mut State) {
        if mem::take(&mut state.is_resting) {
            self.changed.notify_one();
        }
    }

    fn rest<'a>(&self, mut state: MutexGuard<'a, State>, time: Duration) -> MutexGuard<'a, State> {
        state.is_resting = true;
        self.changed.wait_timeout(state, time).unwrap_or_else(PoisonError::into_inner).0
    }

    /// Fails all that has yet to arrive, and has the thread stop as soon as it is not blocked.
    pub(super) fn end(&self, why: String) {
        let mut state = self.lock();
        state.end.get_or_insert(why);
        self.rouse(&mut state);
        let waiting = mem::take(&mut state.flow.waiting);
        drop(state);
        waiting.into_values().for_each(Waker::wake);
    }

    /// The thread's work. `reader` is at the first of `data_len` bytes of blocks.
    pub(super) fn run(&self, reader: impl Read, data_len: u64) -> io::Result<()> {
        let mut reader = BufReader::with_capacity(BUFFER, Patient(reader.take(data_len), self));
        let mut at = 0;
        while let Some(span) = self.next() {
            let mut bytes = vec![0; (span.end - span.start) as usize];
            let read =
                skip(&mut reader, span.start - at).and_then(|()| reader.read_exact(&mut bytes));
            read.map_err(|error| match (error.kind(), reader.get_ref().0.limit()) {
                (io::ErrorKind::UnexpectedEof, missing) => io::Error::other(format!(
                    "the stream is cut short: it ended {} early",
                    Size(missing)
                )),
                _ => error,
            })?;
            at = span.end;
            self.deliver(bytes);
        }
        if self.lock().end.is_none() {
            // The last padding, so that the writer does not find the pipe broken.
            skip(&mut reader, data_len - at)?;
        }
        Ok(())
    }

    /// Blocks until the next chunk is to be read.
    fn next(&self) -> Option<Span> {
        let mut state = self.lock();
        loop {
            let next = state.flow.shelf.next().filter(|_| state.end.is_none())?;
            match state.flow.next(next) {
                Step::Read(span) => return Some(span),
                Step::Rest(time) => state = self.rest(state, time),
            }
        }
    }

    fn deliver(&self, bytes: Vec<u8>) {
        let mut state = self.lock();
        let number = state.flow.shelf.arrive(bytes);
        let woken: Vec<_> = state.flow.waiting.extract_if(..(number + 1, 0), |_, _| true).collect();
        drop(state);
        woken.into_iter().for_each(|(_, waker)| waker.wake());
    }

    /// Hears that these entries are asked for.
    pub(super) fn ask<'a>(&self, entries: impl Iterator<Item = &'a Entry>) {
        let flow = &mut self.lock().flow;
        if entries.filter(|entry| flow.shelf.ask(entry)).count() > 0 {
            flow.last_progress = Instant::now();
        }
    }

    /// Starts a read, all of whose claims `make` takes at one moment.
    pub(super) fn read<'a, T>(
        &'a self,
        memory: &Memory,
        make: impl FnOnce(&mut Claimer<'a, '_>) -> T,
    ) -> (Reading<'a>, T) {
        let mut state = self.lock();
        let claims = make(&mut Claimer { pump: self, state: &mut state });
        state.flow.begin_read(memory);
        self.rouse(&mut state);
        (Reading(self), claims)
    }
}

fn skip(reader: &mut impl Read, bytes: u64) -> io::Result<()> {
    let skipped = io::copy(&mut reader.take(bytes), &mut io::sink())?;
    if skipped == bytes { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

/// Takes a time-out as a failure only if a load is waiting: a sender may be silent until it is needed.
struct Patient<'a, R>(R, &'a Pump);

impl<R: Read> Read for Patient<'_, R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let result = self.0.read(into);
        if !result.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::TimedOut) {
            return result;
        }
        let mut state = self.1.lock();
        if !state.flow.waiting.is_empty() {
            return result;
        }
        while state.flow.waiting.is_empty() && state.end.is_none() {
            state = self.1.rest(state, Duration::MAX);
        }
        if state.end.is_some() { result } else { Err(io::ErrorKind::Interrupted.into()) }
    }
}

/// Counts a read as running.
pub(super) struct Reading<'a>(&'a Pump);

impl Drop for Reading<'_> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.flow.end_read();
        self.0.rouse(&mut state);
    }
}

/// Takes the claims of a read.
pub(super) struct Claimer<'a, 'b> {
    pump: &'a Pump,
    state: &'b mut State,
}

impl<'a> Claimer<'a, '_> {
    /// All the chunks of `entry`.
    pub(super) fn entry(&mut self, entry: &Entry) -> Result<Claim<'a>, LoadError> {
        let claim = self.claim(spans_of(entry))?;
        self.state.flow.shelf.read(entry);
        Ok(claim)
    }

    /// One chunk of an entry that is read in pieces.
    pub(super) fn piece(&mut self, span: Span) -> Result<Claim<'a>, LoadError> {
        let claim = self.claim([span].into_iter())?;
        self.state.flow.shelf.spend(claim.chunks[0]);
        Ok(claim)
    }

    fn claim(&mut self, spans: impl Iterator<Item = Span>) -> Result<Claim<'a>, LoadError> {
        let (flow, mut end) = (&mut self.state.flow, 0u64);
        let spans = spans.inspect(|span| end = span.end.max(end));
        let chunks: VecDeque<_> = spans.map(|span| flow.shelf.number(span)).collect();
        if let Some(worth) = chunks.iter().find_map(|number| flow.shelf.lost(*number)) {
            return Err(gone(worth));
        }
        chunks.iter().for_each(|number| flow.shelf.claim(*number));
        flow.horizon = flow.horizon.max(end.saturating_add(AHEAD));
        self.state.tickets += 1;
        Ok(Claim { pump: self.pump, chunks, ticket: self.state.tickets })
    }
}

fn gone(worth: Worth) -> LoadError {
    let advice = match worth {
        Worth::Spent => "it was read once already; hold on to it, or see `Pipe::keep_read`",
        _ => "ask in stored order, raise the budget, or see `Pipe::keep_unread`",
    };
    failed(format!("it has gone by in the stream, and was not kept\n  {advice}"))
}

/// Some chunks that stay in memory, once they have arrived, until they are taken.
pub(super) struct Claim<'a> {
    pump: &'a Pump,
    chunks: VecDeque<usize>,
    ticket: u64,
}

impl Claim<'_> {
    /// The stored bytes of the next chunk.
    pub(super) async fn take(&mut self) -> Result<Arc<Vec<u8>>, LoadError> {
        poll_fn(|context| {
            let (number, waker) = (self.chunks[0], context.waker().clone());
            let mut state = self.pump.lock();
            let Some(bytes) = state.flow.shelf.get(number) else {
                if let Some(why) = &state.end {
                    return Poll::Ready(Err(failed(&**why)));
                }
                let old = state.flow.waiting.insert((number, self.ticket), waker);
                self.pump.rouse(&mut state);
                drop((state, old));
                return Poll::Pending;
            };
            self.chunks.pop_front();
            state.flow.shelf.release(number);
            state.flow.last_progress = Instant::now();
            let backlog = state.flow.shelf.bytes(Worth::Claimed);
            if backlog <= AHEAD / 2 && backlog + bytes.len() as u64 > AHEAD / 2 {
                self.pump.rouse(&mut state);
            }
            Poll::Ready(Ok(bytes))
        })
        .await
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let Some(&first) = self.chunks.front() else { return };
        let mut state = self.pump.lock();
        self.chunks.iter().for_each(|number| state.flow.shelf.release(*number));
        let waker = state.flow.waiting.remove(&(first, self.ticket));
        drop((state, waker));
    }
}
