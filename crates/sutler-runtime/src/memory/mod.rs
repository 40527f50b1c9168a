//! Where bytes land and who pays for them.

mod block;
mod heap;
mod holes;
mod ledger;
mod reserve;
mod system;

pub use block::{Block, Buffer, Mapping, Piece};
pub(crate) use heap::{Heap, rounded};
pub use ledger::Charge;
pub(crate) use ledger::{Budget, Leaving, Ledger, MAIN, PoolId, Reservation};
pub use reserve::Memory;
pub(crate) use reserve::Shortage;
pub(crate) use system::release_scratch;
