//! Loading a serde type, whose handles become its needs.

use std::{cell::RefCell, mem, sync::Arc};

use serde::{Deserialize, Deserializer, de};

use crate::{Error, Handle, Input, Lazy, LoadError, Resource, engine::Core, input::Asked};

/// Implements [`Resource`] for a type that serde can read from `json`, `ron` or `toml`, each behind the
/// Cargo feature of that name.
///
/// A field that is a [`Handle`] is written as a name, relative to the file or to the root after a
/// leading `/`, and is ready whenever the value is. A [`Lazy`] field is written alike and is not loaded.
#[macro_export]
macro_rules! serde_resource {
    ($type:ty, $format:ident) => {
        impl $crate::Resource for $type {
            fn load(
                mut input: $crate::Input<'_>,
            ) -> ::core::result::Result<Self, $crate::LoadError> {
                input.$format()
            }
        }
    };
}

/// The load that this thread is deserialising. Serde passes no context of its own.
struct Scope {
    core: Arc<Core>,
    file: String,
    asked: Asked,
    /// The first need that failed, which serde would flatten into text.
    failed: Option<Error>,
}

thread_local! {
    static SCOPE: RefCell<Option<Scope>> = const { RefCell::new(None) };
}

impl Input<'_> {
    /// Runs a serde format's `parse` on the text, with [`Handle`] and [`Lazy`] fields working as
    /// [`Input::load`] and [`Input::lazy`] do. The value is counted as being as large as the text.
    pub fn deserialize<T, E: Into<LoadError>>(
        &mut self,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<T, LoadError> {
        /// Ends the scope even if `parse` panics.
        struct Restore(Option<Scope>);

        impl Drop for Restore {
            fn drop(&mut self) {
                SCOPE.set(self.0.take());
            }
        }

        self.charge(self.bytes()?.len() as u64)?;
        let text = self.text()?;
        let asked = self.build.asked.take();
        let scope =
            Scope { core: self.core.clone(), file: self.entry.file().into(), asked, failed: None };
        let _restore = Restore(SCOPE.replace(Some(scope)));
        let result = parse(text);
        let mut scope = SCOPE.take().expect("the scope was set above");
        self.build.asked.replace(mem::take(&mut scope.asked));
        result.map_err(|error| scope.failed.map_or_else(|| error.into(), Into::into))
    }

    /// Reads the text as JSON. See [`Input::deserialize`].
    #[cfg(feature = "json")]
    pub fn json<T: de::DeserializeOwned>(&mut self) -> Result<T, LoadError> {
        self.deserialize(|text| serde_json::from_str(text))
    }

    /// Reads the text as RON. See [`Input::deserialize`].
    #[cfg(feature = "ron")]
    pub fn ron<T: de::DeserializeOwned>(&mut self) -> Result<T, LoadError> {
        self.deserialize(|text| ron::from_str(text))
    }

    /// Reads the text as TOML. See [`Input::deserialize`].
    #[cfg(feature = "toml")]
    pub fn toml<T: de::DeserializeOwned>(&mut self) -> Result<T, LoadError> {
        self.deserialize(|text| toml::from_str(text))
    }
}

/// Reads a reference, and makes something of the name that it means.
fn reference<'de, D: Deserializer<'de>, R>(
    deserializer: D,
    make: impl FnOnce(&mut Scope, &str) -> Result<R, Error>,
) -> Result<R, D::Error> {
    let reference = String::deserialize(deserializer)?;
    // Taken out, because pinning may drop values, and so run any code.
    let mut scope = SCOPE
        .take()
        .ok_or_else(|| de::Error::custom("a handle can be read only inside a loader"))?;
    let name = scope.asked.resolve(&scope.core, &scope.file, &reference).map_err(de::Error::custom);
    let result = name.and_then(|name| {
        make(&mut scope, &name).map_err(|error| de::Error::custom(scope.failed.insert(error)))
    });
    SCOPE.set(Some(scope));
    result
}

impl<'de, T: Resource> Deserialize<'de> for Handle<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        reference(deserializer, |scope, name| scope.asked.need(&scope.core, name))
    }
}

impl<'de, T: Resource> Deserialize<'de> for Lazy<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        reference(deserializer, |scope, name| Ok(Lazy::new(&scope.core, name)))
    }
}
