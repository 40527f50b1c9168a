//! A pack that is part of the executable.

use std::{io, sync::Arc};

use sutler_pack::index::BLOCK_ALIGN;
use sutler_runtime::{Mapping, Task};

use crate::{MemoryRanges, Ranges};

/// The bytes of a pack that last as long as the program. If they start at a multiple of 16, as those
/// of [`include_pack!`](crate::include_pack) do, fixed blocks are used in place.
pub struct Embedded(MemoryRanges<&'static [u8]>);

impl Embedded {
    /// The pack in `bytes`.
    pub const fn new(bytes: &'static [u8]) -> Self {
        Self(MemoryRanges(bytes))
    }
}

impl Ranges for Embedded {
    fn label(&self) -> &str {
        "the embedded pack"
    }

    fn size(&self) -> Task<'_, io::Result<u64>> {
        self.0.size()
    }

    fn read<'a>(&'a self, offset: u64, into: &'a mut [u8]) -> Task<'a, io::Result<()>> {
        self.0.read(offset, into)
    }

    fn map(&self) -> Option<Arc<dyn Mapping>> {
        let is_aligned = self.bytes().as_ptr().addr().is_multiple_of(BLOCK_ALIGN as usize);
        is_aligned.then(|| Arc::new(Self::new(self.0.0)) as _)
    }
}

impl Mapping for Embedded {
    fn bytes(&self) -> &[u8] {
        self.0.0
    }
}

/// Puts a pack into the executable, and gives a [`Pack`](crate::Pack) to mount. The path is as for
/// [`include_bytes!`]. Fixed blocks are used in place, with no copy.
#[macro_export]
macro_rules! include_pack {
    ($path:expr $(,)?) => {{
        #[repr(C, align(16))]
        struct Aligned<B: ?Sized>(B);
        static PACK: &Aligned<[u8]> = &Aligned(*::core::include_bytes!($path));
        $crate::Pack::lazy($crate::Embedded::new(&PACK.0))
    }};
}
