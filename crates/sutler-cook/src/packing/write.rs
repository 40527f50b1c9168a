//! Writes a pack and its segments, so that the old ones stay whole until the new ones are.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use sutler_pack::{
    BlockDraft,
    codec::MAX_CHUNK,
    hash::checksum,
    index::{self, BLOCK_ALIGN, Directory, Header, Segment},
};
use sutler_sources::stamp;

use super::{
    CookProgress, Options, Stage, atomic,
    cache::{BundleId, Cache},
    layout::{Copy, Layout},
    relay::relay,
    report::Totals,
    stamps::Written,
};

pub(super) enum WriteError {
    /// A block in this bundle of the cache cannot be read, or fails its checksum.
    Damaged(BundleId),
    Io(io::Error),
}

impl From<io::Error> for WriteError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<WriteError> for io::Error {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::Damaged(_) => {
                Self::other("what was just written to the cache does not read back")
            }
            WriteError::Io(error) => error,
        }
    }
}

/// Whether `text` is what follows a pack's name in that of one of its segments.
pub(crate) fn is_segment_suffix(text: &str) -> bool {
    let id = text.strip_prefix('.').and_then(|digits| u64::from_str_radix(digits, 16).ok());
    id.is_some_and(|id| Segment { id, len: 0 }.suffix() == text)
}

/// The absolute path to write to, whose folder exists once this succeeds.
pub(super) fn destination(path: &Path, root: Option<&Path>) -> io::Result<PathBuf> {
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) || path.file_name().is_none() {
        return Err(io::Error::other("it is not a regular file; name the pack, such as game.pack"));
    }
    fs::create_dir_all(folder(&path))?;
    // Only now can a path through a new folder, such as `new/../notes.txt`, be followed.
    if let (Ok(real), Some(root)) = (fs::canonicalize(&path), root)
        && real.starts_with(root)
        && !is_pack_or_empty(&real)?
    {
        return Err(io::Error::other("it is one of the files to cook; give the pack another name"));
    }
    Ok(path)
}

fn is_pack_or_empty(path: &Path) -> io::Result<bool> {
    const MAGIC: &[u8] = b"SUTLPACK";
    let mut start = Vec::new();
    File::open(path)?.take(MAGIC.len() as u64).read_to_end(&mut start)?;
    Ok(start.is_empty() || start == MAGIC)
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub(super) fn pack(
    layout: &Layout,
    cache: &Cache,
    path: &Path,
    options: &Options,
) -> Result<(Totals, Vec<Written>), WriteError> {
    if layout.segments.len() > usize::from(u16::MAX) {
        return Err(io::Error::other(format!(
            "it would have more than {} segments; make them larger",
            u16::MAX
        ))
        .into());
    }
    let segments: Vec<_> = (layout.segments.iter().zip(&layout.groups))
        .map(|(copies, group)| describe(layout, copies, group))
        .collect();
    let entries: Result<Vec<_>, _> = layout.entries.iter().map(|entry| entry.finish()).collect();
    let index = index::write(&entries.map_err(io::Error::other)?, &segments);
    let total = segments.iter().map(|segment| segment.len).sum::<u64>() + index.len() as u64;

    // A running game opens the segments of the pack that it mounted only as it needs them.
    let mut kept = segments_of(path).unwrap_or_default();
    kept.extend(segments.iter().skip(1).map(Segment::suffix));

    atomic::sweep(folder(path));
    let (mut written, mut done) = (Vec::new(), 0);
    // Segments are named by their content, so no new one replaces a different old one. The pack
    // itself goes last, and its rename is the moment at which all changes.
    for (number, (copies, segment)) in layout.segments.iter().zip(&segments).enumerate().rev() {
        let mut target = path.as_os_str().to_owned();
        if number > 0 {
            target.push(segment.suffix());
        }
        let file = atomic::partial(folder(path))?;
        relay(file.as_file(), |out| {
            if number == 0 {
                out.write_all(&index)?;
            }
            let mut chunk = vec![0; MAX_CHUNK];
            copies.iter().try_for_each(|copy| {
                done += copy_block(copy, layout.block(copy), cache, &mut chunk, out)?;
                (options.on_progress)(CookProgress { stage: Stage::Writing, done, total });
                Ok::<_, WriteError>(())
            })
        })?;
        file.as_file().sync_all()?;
        let file = atomic::publish(file, target.as_ref())?;
        written.push((target.into(), stamp(&file.metadata()?).map(|stamp| stamp.0)));
        // Not every system can sync a folder, and the files themselves are safe by now.
        if number <= 1 {
            let _ = File::open(folder(path)).and_then(|folder| folder.sync_all());
        }
    }
    remove_old_segments(path, &kept);
    Ok((
        Totals {
            entries: layout.entries.len() as u64,
            pack_bytes: total,
            shared_bytes: layout.shared_bytes,
        },
        written,
    ))
}

impl Layout {
    fn block(&self, Copy { block: (entry, index), .. }: &Copy) -> &BlockDraft {
        &self.entries[*entry].blocks[*index]
    }
}

fn describe(layout: &Layout, copies: &[Copy], group: &str) -> Segment {
    let blocks = || copies.iter().map(|copy| layout.block(copy));
    let mut chunks: Vec<_> =
        blocks().flat_map(|block| &block.chunks).flat_map(|chunk| chunk.to_bytes()).collect();
    // Two groups with the same content still get a file each.
    chunks.extend(group.as_bytes());
    Segment {
        id: checksum(&chunks),
        len: blocks().map(|block| block.stored_len().next_multiple_of(BLOCK_ALIGN)).sum(),
    }
}

/// Copies a block and its padding, and says how many bytes that was.
fn copy_block(
    copy: &Copy,
    block: &BlockDraft,
    cache: &Cache,
    buffer: &mut [u8],
    out: &mut impl Write,
) -> Result<u64, WriteError> {
    let mut len = 0;
    for chunk in &block.chunks {
        let stored = buffer.get_mut(..chunk.stored_len).ok_or(WriteError::Damaged(copy.bundle))?;
        if cache.read(copy.bundle, copy.from + len, stored).is_err() || chunk.check(stored).is_err()
        {
            return Err(WriteError::Damaged(copy.bundle));
        }
        out.write_all(stored)?;
        len += stored.len() as u64;
    }
    let padded = len.next_multiple_of(BLOCK_ALIGN);
    out.write_all(&[0; BLOCK_ALIGN as usize][..(padded - len) as usize])?;
    Ok(padded)
}

/// The suffixes of the segments of the pack at `path`, if there is one that can be read.
fn segments_of(path: &Path) -> Option<BTreeSet<String>> {
    let mut file = File::open(path).ok()?;
    let (len, mut start) = (file.metadata().ok()?.len(), [0; Header::LEN]);
    file.read_exact(&mut start).ok()?;
    let header = Header::parse(&start, len).ok()?;
    let (range, mut bytes) = (header.directory(), Vec::new());
    file.seek(SeekFrom::Start(range.start)).ok()?;
    file.take(range.end - range.start).read_to_end(&mut bytes).ok()?;
    let directory = Directory::parse(header, bytes, len).ok()?;
    Some((1..=u16::MAX).map_while(|number| Some(directory.segment(number)?.suffix())).collect())
}

fn remove_old_segments(pack: &Path, kept: &BTreeSet<String>) {
    let Some(name) = pack.file_name().and_then(|name| name.to_str()) else { return };
    for child in fs::read_dir(folder(pack)).into_iter().flatten().flatten() {
        let is_old = child
            .file_name()
            .to_str()
            .and_then(|other| other.strip_prefix(name))
            .is_some_and(|suffix| is_segment_suffix(suffix) && !kept.contains(suffix));
        if is_old {
            let _ = fs::remove_file(child.path());
        }
    }
}
