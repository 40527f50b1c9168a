//! Reads the pages of a pack's index as they are needed, and caches them.

use std::{
    ops::Range,
    sync::{Mutex, MutexGuard},
};

use foldhash::HashMap;
use sutler_pack::{
    Entry, FormatError,
    hash::{ContentId, name_key},
    index::{Directory, Header, Page},
    name,
};
use sutler_runtime::{ErrorKind, LoadError, lock};

use super::{failed, remote};
use crate::{
    Ranges,
    distant::{self, side_by_side},
};

/// An index up to this size, which is about 25,000 entries, is read whole when the pack is opened. That
/// is quicker than the seeks for even a few of its pages.
const READ_WHOLE: u64 = 4 << 20;
/// Of a larger one, about this many pages are kept while loads are running, and none after.
const CACHED_PAGES: usize = 2048;
/// How many pages that nobody asked for may be read to save a request.
const GAP: usize = 2;
/// How many pages one request has at most.
const PAGES_AT_ONCE: usize = 32;

type Pages = Vec<Result<Page, FormatError>>;
/// A page, and the entries in it that have some key.
type Place<'a> = (&'a Page, Range<usize>);

pub(super) struct Index {
    pub(super) directory: Directory,
    /// Of the header, whose checksums cover all the pages.
    id: ContentId,
    /// Every page, or none.
    whole: Pages,
    cache: Mutex<HashMap<usize, Page>>,
}

impl Index {
    pub(super) async fn read(ranges: &dyn Ranges) -> Result<Self, LoadError> {
        let size = ranges.size().await.map_err(failed)?;
        let front = read(ranges, 0..size.min(Header::LEN as u64)).await?;
        let header = Header::parse(&front, size).map_err(failed)?;
        let directory = Directory::parse(header, read(ranges, header.directory()).await?, size)
            .map_err(|error| remote::explain(ranges, error))?;
        let id = ContentId::of(&front);
        let mut index = Self { directory, id, whole: Vec::new(), cache: Mutex::default() };
        if index.directory.index_len() <= READ_WHOLE {
            for pages in index.read_runs(ranges, index.all_pages().collect()).await {
                index.whole.extend(pages?);
            }
        }
        Ok(index)
    }

    fn all_pages(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let count = self.directory.page_count();
        (0..count).step_by(PAGES_AT_ONCE).map(move |first| first..count.min(first + PAGES_AT_ONCE))
    }

    /// Reads each run of pages with one request.
    async fn read_runs(
        &self,
        ranges: &dyn Ranges,
        runs: Vec<Range<usize>>,
    ) -> Vec<Result<Pages, LoadError>> {
        let reads = runs.into_iter().map(|run| self.read_pages(ranges, run));
        side_by_side(ranges.queue_depth(), reads.collect()).await
    }

    async fn read_pages(
        &self,
        ranges: &dyn Ranges,
        pages: Range<usize>,
    ) -> Result<Pages, LoadError> {
        let key = |page: usize| distant::key(self.id, page, &[]);
        let kept = |page| {
            let bytes = ranges.cache()?.get(key(page))?;
            self.directory.parse_page(page, &bytes).ok().map(Ok)
        };
        if let Some(kept) = pages.clone().map(kept).collect() {
            return Ok(kept);
        }
        let start = self.directory.page_range(pages.start).start;
        let bytes = read(ranges, start..self.directory.page_range(pages.end - 1).end).await?;
        let within = |page| {
            let range = self.directory.page_range(page);
            (range.start - start) as usize..(range.end - start) as usize
        };
        let parse = |page| self.directory.parse_page(page, &bytes[within(page)]);
        let parsed: Pages = pages.clone().map(parse).collect();
        // A file's damage stays where it is, and fails only the names in it. A host may do better next time.
        if ranges.queue_depth() > 0
            && let Some(Err(error)) = parsed.iter().find(|page| page.is_err())
        {
            return Err(remote::explain(ranges, error.clone()));
        } else if let Some(cache) = ranges.cache() {
            cache.put(&bytes, &pages.map(|page| (key(page), within(page))).collect::<Vec<_>>());
        }
        Ok(parsed)
    }

    fn cache(&self) -> MutexGuard<'_, HashMap<usize, Page>> {
        lock(&self.cache)
    }

    /// The `wanted` pages of a large index, from the cache or else in as few reads as is sensible.
    async fn fetch(
        &self,
        ranges: &dyn Ranges,
        mut wanted: Vec<usize>,
    ) -> HashMap<usize, Result<Page, LoadError>> {
        let mut pages = HashMap::default();
        {
            let cache = self.cache();
            wanted.retain(|number| {
                cache.get(number).map(|page| pages.insert(*number, Ok(page.clone()))).is_none()
            });
        }
        wanted.sort_unstable();
        wanted.dedup();
        let is_near =
            |a: &usize, b: &usize| b - a <= GAP + 1 && a / PAGES_AT_ONCE == b / PAGES_AT_ONCE;
        let groups: Vec<_> = wanted.chunk_by(is_near).collect();
        let runs = groups.iter().map(|near| near[0]..near[near.len() - 1] + 1).collect();
        for (read, near) in self.read_runs(ranges, runs).await.into_iter().zip(groups) {
            let mut cache = self.cache();
            if cache.len() >= CACHED_PAGES {
                cache.clear();
            }
            for &number in near {
                let page = read.as_ref().map_err(LoadError::duplicate);
                let page = page.and_then(|read| read[number - near[0]].clone().map_err(failed));
                cache.extend(page.iter().map(|page| (number, page.clone())));
                pages.insert(number, page);
            }
        }
        pages
    }

    /// Looks up each name, and passes its entry through `then`.
    pub(super) async fn find<T>(
        &self,
        ranges: &dyn Ranges,
        names: &[&str],
        then: impl Fn(Entry) -> T,
    ) -> Vec<Result<Option<T>, LoadError>> {
        let keys = names.iter().map(|name| name_key(name));
        let keys: Vec<_> = keys.map(|key| Some((self.directory.page_of(key)?, key))).collect();
        let fetched = match self.whole.is_empty() {
            true => {
                self.fetch(ranges, keys.iter().flatten().map(|(page, _)| *page).collect()).await
            }
            false => HashMap::default(),
        };
        let search = |(number, key): (usize, u64)| {
            let page = match self.whole.get(number) {
                Some(page) => page.as_ref().map_err(|error| failed(error.clone()))?,
                None => fetched[&number].as_ref().map_err(LoadError::duplicate)?,
            };
            Ok::<_, LoadError>((page, page.with_key(key)))
        };
        let places: Vec<_> = keys.into_iter().map(|key| key.map(search)).collect();
        for (page, indexes) in places.iter().flatten().flatten() {
            indexes.clone().for_each(|index| page.touch(index));
        }
        let choose = |(name, place): (&&str, Option<Result<Place<'_>, _>>)| {
            let Some((page, indexes)) = place.transpose()? else { return Ok(None) };
            let mut damage = None;
            let entries = indexes
                .map_while(|index| page.entry(index).map_err(|error| damage = Some(error)).ok());
            let chosen = name::choose(name, entries, Entry::name);
            damage.map_or(Ok(()), |error| Err(failed(error)))?;
            Ok(chosen.map_err(|error| LoadError::new(ErrorKind::BadName, error))?.map(&then))
        };
        names.iter().zip(places).map(choose).collect()
    }

    /// Visits every entry, without filling the cache.
    pub(super) async fn for_each(
        &self,
        ranges: &dyn Ranges,
        mut visit: impl FnMut(Entry),
    ) -> Result<(), LoadError> {
        let mut visit_all = |pages: &[Result<Page, FormatError>]| {
            let mut each = |page: Page| page.entries().try_for_each(|entry| entry.map(&mut visit));
            pages.iter().try_for_each(|page| page.clone().and_then(&mut each)).map_err(failed)
        };
        if self.is_in_memory() {
            return visit_all(&self.whole);
        }
        let runs: Vec<_> = self.all_pages().collect();
        for runs in runs.chunks(ranges.queue_depth().max(1)) {
            for pages in self.read_runs(ranges, runs.into()).await {
                visit_all(&pages?)?;
            }
        }
        Ok(())
    }

    pub(super) fn is_in_memory(&self) -> bool {
        self.whole.len() == self.directory.page_count()
    }

    pub(super) fn rest(&self) {
        *self.cache() = HashMap::default();
    }
}

/// The caller has checked that the range is inside the file, which bounds the memory taken.
async fn read(ranges: &dyn Ranges, range: Range<u64>) -> Result<Vec<u8>, LoadError> {
    ranges.download(range).await.map_err(failed)
}
