//! A loaded value and its type, with the Rust type erased down to one word.

use std::{
    any::{self, TypeId},
    hash::BuildHasher,
    mem::ManuallyDrop,
    ptr::NonNull,
};

use foldhash::quality::FixedState;
use sutler_pack::{Entry, Kind};
use triomphe::Arc;

use crate::{Charge, Cost, Input, LoadError, Resource};

/// Memory that a value has declared beyond its blocks. Boxed, because most values have none.
pub(crate) type Charges = Option<Box<[Option<Charge>; 2]>>;

/// A value, and what it costs for as long as anyone can read it.
pub(crate) struct Version<T> {
    pub(crate) value: T,
    _charges: Charges,
}

/// What the manager can do with a [`Resource`] whose type it does not know.
pub(crate) struct Type {
    pub(crate) id: TypeId,
    pub(crate) name: fn() -> &'static str,
    pub(crate) kind: Kind,
    pub(crate) accepts: fn(Kind) -> bool,
    pub(crate) cost: fn(&Entry) -> Cost,
    pub(crate) load: fn(Input<'_>) -> Result<Value, LoadError>,
    retain: unsafe fn(NonNull<()>),
    release: unsafe fn(NonNull<()>),
}

impl Type {
    pub(crate) fn of<T: Resource>() -> &'static Self {
        /// # Safety
        /// `pointer` must come from a live `Value` of type `T`.
        unsafe fn arc<T>(pointer: NonNull<()>) -> ManuallyDrop<Arc<Version<T>>> {
            // SAFETY: `Value::new` made the pointer with `Arc::into_raw`.
            ManuallyDrop::new(unsafe { Arc::from_raw(pointer.cast().as_ptr()) })
        }
        &const {
            Self {
                id: TypeId::of::<T>(),
                name: any::type_name::<T>,
                kind: T::KIND,
                accepts: T::accepts,
                cost: T::cost,
                load: |mut input| Ok(Value::new(T::load(input.reborrow())?, input.charges())),
                // SAFETY: these are called only by `Value`, with its own pointer.
                retain: |pointer| std::mem::forget(Arc::clone(&*unsafe { arc::<T>(pointer) })),
                // SAFETY: as above, and once for each count.
                release: |pointer| drop(ManuallyDrop::into_inner(unsafe { arc::<T>(pointer) })),
            }
        }
    }

    /// A number that differs between types, to keep their values of equal content apart.
    pub(crate) fn salt(&self) -> u128 {
        FixedState::default().hash_one(self.id).into()
    }

    #[inline]
    pub(crate) fn is<T: 'static>(&self) -> bool {
        self.id == TypeId::of::<T>()
    }
}

/// One count on a [`Version`] of some type.
pub(crate) struct Value {
    pointer: NonNull<()>,
    pub(crate) of: &'static Type,
}

// SAFETY: it is an `Arc` of a resource, and resources are `Send + Sync`.
unsafe impl Send for Value {}
// SAFETY: as above.
unsafe impl Sync for Value {}

impl Value {
    pub(crate) fn new<T: Resource>(value: T, charges: Charges) -> Self {
        let pointer = Arc::into_raw(Arc::new(Version { value, _charges: charges }));
        Self {
            pointer: NonNull::new(pointer.cast_mut()).expect("an Arc is never null").cast(),
            of: Type::of::<T>(),
        }
    }

    pub(super) fn address(&self) -> NonNull<()> {
        self.pointer
    }

    pub(super) fn into_raw(self) -> NonNull<()> {
        ManuallyDrop::new(self).pointer
    }

    /// # Safety
    /// `pointer` must come from [`Value::into_raw`] of a value of type `of`, whose count this takes.
    pub(super) unsafe fn from_raw(pointer: NonNull<()>, of: &'static Type) -> Self {
        Self { pointer, of }
    }

    pub(crate) fn downcast<T: 'static>(self) -> Option<Arc<Version<T>>> {
        // SAFETY: the pointer came from `Arc::into_raw` of this type, and its count moves to the result.
        self.of.is::<T>().then(|| unsafe { Arc::from_raw(self.into_raw().cast().as_ptr()) })
    }
}

impl Clone for Value {
    fn clone(&self) -> Self {
        // SAFETY: the function and the pointer are of one type, and `self` keeps the version alive.
        unsafe { (self.of.retain)(self.pointer) };
        Self { pointer: self.pointer, of: self.of }
    }
}

impl Drop for Value {
    fn drop(&mut self) {
        // SAFETY: the function and the pointer are of one type, and `self` owns one count.
        unsafe { (self.of.release)(self.pointer) }
    }
}
