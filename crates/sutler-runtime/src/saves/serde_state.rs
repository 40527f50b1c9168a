//! Saving a serde type, with postcard.

use serde::{Serialize, de::DeserializeOwned};
pub use sutler_pack::Kind;

use crate::LoadError;

/// Implements [`SavedState`](crate::saves::SavedState) for a type that has `Clone`, `Serialize` and
/// `Deserialize`. It needs the Cargo feature `postcard`.
///
/// `serde_state!(Chest, "chest")` gives version 1 of the kind `chest`. The encoding has no field names,
/// so any change to the fields needs a new version. Keep each old type, give the new one a `From` for
/// it, and write `serde_state!(Chest, "chest", version 3, from 1 => ChestV1, from 2 => ChestV2)`.
#[macro_export]
macro_rules! serde_state {
    ($type:ty, $kind:expr $(, version $version:expr $(, from $older:pat => $old:ty)*)? $(,)?) => {
        impl $crate::saves::SavedState for $type {
            const KIND: $crate::saves::serde_state::Kind =
                $crate::saves::serde_state::Kind::new($kind);

            fn encode(&self) -> ::core::result::Result<::std::vec::Vec<u8>, $crate::LoadError> {
                $crate::saves::serde_state::encode(self)
            }

            fn decode(bytes: &[u8]) -> ::core::result::Result<Self, $crate::LoadError> {
                $crate::saves::serde_state::decode(bytes)
            }

            $(
                const VERSION: u32 = $version;

                fn migrate(
                    version: u32,
                    bytes: &[u8],
                ) -> ::core::result::Result<::core::option::Option<Self>, $crate::LoadError> {
                    ::core::result::Result::Ok(match (version, bytes) {
                        $(($older, _) => ::core::option::Option::Some(
                            $crate::saves::serde_state::decode::<$old>(bytes)?.into(),
                        ),)*
                        _ => ::core::option::Option::None,
                    })
                }
            )?
        }
    };
}

/// Postcard writes some types that it cannot read, and a savegame with one could never be restored.
pub fn encode<S: Serialize + DeserializeOwned>(state: &S) -> Result<Vec<u8>, LoadError> {
    const HINT: &str = "the encoding has no field names, so serde's `tag`, `untagged`, `flatten` \
                        and `skip_serializing_if` do not work in it";
    let bytes = postcard::to_stdvec(state).map_err(|error| format!("{error}; {HINT}"))?;
    match decode::<S>(&bytes) {
        Ok(_) => Ok(bytes),
        Err(_) => Err(format!("it could not be read back; {HINT}").into()),
    }
}

pub fn decode<S: DeserializeOwned>(bytes: &[u8]) -> Result<S, LoadError> {
    const HINT: &str = "if the type has changed, it needs a new version";
    match postcard::take_from_bytes(bytes) {
        Ok((state, [])) => Ok(state),
        Ok(_) => Err(format!("it has bytes left over; {HINT}").into()),
        Err(error) => Err(format!("{error}; {HINT}").into()),
    }
}
