//! The entries of a zip, by name.

use std::ops::Range;

use rawzip::ZipArchive;
use sutler_pack::hash::name_key;

use super::{
    archive::Tail,
    member::{Fault, Member},
    names,
};

/// Holds any record of the directory, with its name, extra fields and comment.
const BUFFER_LEN: usize = 256 << 10;
/// The shortest record.
const RECORD_LEN: u64 = 46;
/// On average.
const KEYS_IN_SPAN: usize = 4;
/// The attribute by which DOS marks a folder.
const DOS_FOLDER: u32 = 0x10;

/// A few flat lists, so that a million entries take no more allocations than ten.
#[derive(Default)]
pub(super) struct Index {
    names: String,
    /// In the order of the directory, each with its part of `names`.
    members: Vec<(Range<u32>, Member)>,
    /// For each name, a hash of it without letter case above its place in `members`, sorted.
    keys: Vec<u64>,
    /// Where in `keys` each equal span of hashes starts, which spares a search most of its cache misses.
    spans: Vec<u32>,
}

fn hash_of(key: u64) -> u32 {
    (key >> 32) as u32
}

impl Index {
    pub(super) fn read(zip: &ZipArchive<Tail<'_>>) -> Result<Self, Box<dyn std::error::Error>> {
        let (start, mut buffer) = (zip.get_ref().start, vec![0; BUFFER_LEN]);
        let room = zip.eocd_offset().saturating_sub(zip.directory_offset()) / RECORD_LEN;
        let (mut index, mut records) = (Self::default(), zip.entries(&mut buffer));
        let expected = zip.entries_hint().min(room).try_into()?;
        index.members.try_reserve(expected).and(index.keys.try_reserve(expected))?;
        let mut count = 0;
        while let Some(record) = records.next_entry()? {
            count += 1;
            let (path, member) = (names::path(&record), Member::new(&record, start));
            let is_marked = member.size == 0 && record.external_attributes() & DOS_FOLDER != 0;
            if is_marked || path.ends_with(['/', '\\']) {
                continue;
            }
            match names::name(&path) {
                Ok(name) => index.push(&name, member),
                Err(_) => {
                    let member = Member { fault: Some(Fault::Name), ..member };
                    index.push(&names::stand_in(&path), member)
                }
            }?;
        }
        // There can be more: without zip64, the count wraps round.
        if count < zip.entries_hint() {
            return Err(format!("{count} of {} entries are there", zip.entries_hint()).into());
        }
        index.sort_keys();
        index.refuse_overlaps(start + zip.directory_offset());
        Ok(index)
    }

    fn push(&mut self, name: &str, member: Member) -> Result<(), &'static str> {
        let start = self.names.len() as u32;
        self.names.push_str(name);
        let end = self.names.len().try_into().or(Err("its names take more than 4 GiB"))?;
        self.keys.push(name_key(name) << 32 | self.members.len() as u64);
        self.members.push((start..end, member));
        Ok(())
    }

    /// Of entries with one name, this keeps the last, as appending to an archive means it to.
    fn sort_keys(&mut self) {
        let mut keys = std::mem::take(&mut self.keys);
        keys.sort_unstable();
        let is_alike = |a: &u64, b: &u64| hash_of(*a) == hash_of(*b);
        for alike in keys.chunk_by_mut(is_alike).filter(|alike| alike.len() > 1) {
            alike.sort_unstable_by_key(|key| (self.get(*key).0, !key));
        }
        keys.dedup_by(|a, b| is_alike(a, b) && self.get(*a).0 == self.get(*b).0);
        self.spans = vec![0; keys.len() / KEYS_IN_SPAN + 1];
        let mut at = 0;
        for span in 0..self.spans.len() {
            at += keys[at..].iter().take_while(|key| self.span(hash_of(**key)) < span).count();
            self.spans[span] = at as u32;
        }
        self.keys = keys;
    }

    fn span(&self, hash: u32) -> usize {
        hash_of(u64::from(hash) * self.spans.len() as u64) as usize
    }

    /// Entries that share their data would let a small archive expand without any bound.
    fn refuse_overlaps(&mut self, directory: u64) {
        let mut members: Vec<_> = self.members.iter_mut().map(|(_, member)| member).collect();
        members.sort_unstable_by_key(|member| member.offset);
        let mut next = directory;
        for member in members.into_iter().rev() {
            if member.least_end() <= next {
                next = member.offset;
            } else {
                member.fault.get_or_insert(Fault::Damaged);
            }
        }
    }

    fn get(&self, key: u64) -> (&str, &Member) {
        let (name, member) = &self.members[key as u32 as usize];
        (&self.names[name.start as usize..name.end as usize], member)
    }

    /// Every entry, even one that a later entry hides. This reads memory in order, as `iter` does not.
    pub(super) fn members(&self) -> impl Iterator<Item = &Member> {
        self.members.iter().map(|(_, member)| member)
    }

    /// Every entry with its name, in any order.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &Member)> {
        self.keys.iter().map(|key| self.get(*key))
    }

    /// The entries called `name` in any letter case, and rarely another.
    pub(super) fn alike(&self, name: &str) -> impl Iterator<Item = (&str, &Member)> {
        let hash = name_key(name) as u32;
        let span = self.span(hash);
        let end = self.spans.get(span + 1).map_or(self.keys.len(), |end| *end as usize);
        let near = &self.keys[self.spans[span] as usize..end];
        let rest = &near[near.partition_point(|key| hash_of(*key) < hash)..];
        rest.iter().take_while(move |key| hash_of(**key) == hash).map(|key| self.get(*key))
    }
}
