//! Owned bytes that carry their share of the budget.

use std::{
    any::Any,
    fmt, io,
    ops::{Deref, DerefMut, Range},
    ptr::NonNull,
    slice,
    sync::Arc,
};

use super::{Heap, Ledger, rounded};

/// Bytes that a source lends in place, such as a mapped file.
pub trait Mapping: Send + Sync + 'static {
    /// All the bytes.
    fn bytes(&self) -> &[u8];

    /// Hears that a block at `range` was dropped under a budget, and may free the pages behind it.
    /// Other blocks can still be reading them.
    fn release(&self, range: Range<usize>) {
        let _ = range;
    }
}

/// What keeps a block's bytes alive.
pub(crate) enum Owner {
    Heap(Heap),
    Mapped(Arc<dyn Mapping>, Arc<Ledger>),
    /// A value that has paid for the bytes already, or that is outside the budget.
    Other(#[expect(dead_code, reason = "held only to be dropped")] Box<dyn Any + Send + Sync>),
}

/// Immutable bytes. One that comes from a source starts at a multiple of 16, and counts against the
/// budget until it is dropped.
pub struct Block {
    start: NonNull<u8>,
    len: usize,
    owner: Arc<Owner>,
}

// SAFETY: a block is a shared slice together with its `Send + Sync` owner, or the only pointer to
// its range of the heap.
unsafe impl Send for Block {}
// SAFETY: as above; a shared block only reads.
unsafe impl Sync for Block {}

impl Block {
    /// The block at `range` of the mapping in `owner`. The caller has paid for it.
    pub(super) fn mapped(owner: &Arc<Owner>, range: Range<usize>) -> Self {
        let Owner::Mapped(mapping, ledger) = &**owner else {
            unreachable!("the owner is a mapping")
        };
        let bytes = &mapping.bytes()[range];
        ledger.add_outside(rounded(bytes.len() as u64));
        Self { start: NonNull::from(bytes).cast(), len: bytes.len(), owner: owner.clone() }
    }

    /// A block of the bytes that `select` finds in `keeper`, which lives as long as the block does.
    pub(crate) fn lent<K: Send + Sync + 'static>(
        keeper: K,
        select: impl FnOnce(&K) -> &[u8],
    ) -> Self {
        let keeper = Arc::new(keeper);
        let bytes = select(&keeper);
        Self {
            start: NonNull::from(bytes).cast(),
            len: bytes.len(),
            owner: Arc::new(Owner::Other(Box::new(keeper))),
        }
    }

    /// Whether the block itself counts against a budget.
    pub fn is_counted(&self) -> bool {
        !matches!(*self.owner, Owner::Other(_))
    }

    /// Whether the bytes are mapped from their source instead of copied.
    pub fn is_mapped(&self) -> bool {
        matches!(*self.owner, Owner::Mapped(..))
    }
}

/// Wraps bytes made in code. They do not count against any budget.
impl From<Vec<u8>> for Block {
    fn from(bytes: Vec<u8>) -> Self {
        Self::lent(bytes, |bytes| bytes)
    }
}

impl Deref for Block {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: `owner` keeps these initialised bytes in place. They are written only through a
        // `Buffer`, which holds the block by value.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl AsRef<[u8]> for Block {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl fmt::Debug for Block {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Block({} bytes)", self.len)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let paid = rounded(self.len as u64);
        match &*self.owner {
            Owner::Heap(heap) if paid > 0 => {
                heap.give(self.start, paid as usize);
                heap.ledger.release(paid);
            }
            Owner::Mapped(mapping, ledger) => {
                if ledger.is_limited() {
                    let start =
                        self.start.addr().get().wrapping_sub(mapping.bytes().as_ptr().addr());
                    mapping.release(start..start.wrapping_add(self.len));
                }
                ledger.release_outside(paid);
            }
            Owner::Heap(_) | Owner::Other(_) => {}
        }
    }
}

/// A block that is still being written. It may start out with the bytes of an earlier one.
#[derive(Debug)]
pub struct Buffer(Block);

impl Buffer {
    /// `len` bytes from the heap in `owner`. The caller pays for them once this succeeds.
    pub(super) fn new(owner: &Arc<Owner>, len: usize) -> io::Result<Self> {
        let Owner::Heap(heap) = &**owner else { unreachable!("the owner is a heap") };
        let paid = usize::try_from(rounded(len as u64)).map_err(|_| io::ErrorKind::OutOfMemory)?;
        let start = if len == 0 { NonNull::<u128>::dangling().cast() } else { heap.take(paid)? };
        Ok(Self(Block { start, len, owner: owner.clone() }))
    }

    /// `len` zeros from the global allocator, outside any budget.
    pub fn uncounted(len: usize) -> Self {
        let mut bytes = vec![0; len];
        let start = NonNull::new(bytes.as_mut_ptr()).expect("a vector's pointer is never null");
        Self(Block { start, len, owner: Arc::new(Owner::Other(Box::new(bytes))) })
    }

    /// Turns the buffer into a piece that can be cut up and filled on several threads, and a
    /// function that returns the whole once all pieces are dropped.
    pub fn into_piece(self) -> (Piece, impl FnOnce() -> Option<Block> + Send) {
        let whole = Arc::new(self.0);
        (Piece { range: 0..whole.len, whole: whole.clone() }, || Arc::into_inner(whole))
    }
}

impl From<Buffer> for Block {
    fn from(buffer: Buffer) -> Self {
        buffer.0
    }
}

impl Deref for Buffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: a buffer is only made from writable memory that nothing else points into.
        unsafe { slice::from_raw_parts_mut(self.0.start.as_ptr(), self.0.len) }
    }
}

/// A range of a [`Buffer`] that one thread owns.
#[derive(Debug)]
pub struct Piece {
    whole: Arc<Block>,
    range: Range<usize>,
}

impl Piece {
    /// Cuts off the first `len` bytes, or all that are left.
    pub fn take_front(&mut self, len: usize) -> Self {
        let start = self.range.start;
        self.range.start += len.min(self.range.len());
        Self { whole: self.whole.clone(), range: start..self.range.start }
    }

    /// The bytes to fill.
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the whole came from a buffer and is not read while any piece is alive, and pieces
        // only ever split into ranges that do not overlap.
        unsafe {
            slice::from_raw_parts_mut(
                self.whole.start.as_ptr().add(self.range.start),
                self.range.len(),
            )
        }
    }
}
