//! Where values live, and how they are read without a lock.
//!
//! A name and a type own a *slot*, which points to an immutable *value*. Readers find slots through a
//! table and follow that pointer while they hold a *generation*; a value that leaves its slot is kept
//! until every generation that could have seen it is gone. Only the holder of the manager's
//! lock changes a slot's value. Slots that *switch* together do so for a reader when its generation ends.
//!
//! All of the runtime's unsafe code that is not about block memory is in this module.

mod generation;
mod names;
mod pin;
#[cfg(all(test, shuttle))]
mod races;
mod slot;
mod switch;
mod table;
mod value;

pub(crate) use generation::{Generation, Litter, dispose};
pub(crate) use names::Names;
pub(crate) use pin::{Identity, Pin, Reader};
pub(crate) use slot::{Slot, Slots};
pub(crate) use value::{Charges, Type, Value, Version};

/// Pushes with at most a thirty-second of spare capacity, for vectors with an element for each resource.
pub(crate) fn push_tightly<T>(vector: &mut Vec<T>, element: T) {
    if vector.len() == vector.capacity() {
        vector.reserve_exact((vector.len() / 32).max(256));
    }
    vector.push(element);
}
