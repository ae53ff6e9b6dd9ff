//! A field that knows whether a handler has touched it.

use std::fmt;
use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use zonecast_protocol::Raw;

/// A large field of a [`State`](super::State), such as an inventory, that most handlers leave alone.
///
/// The server finds what a handler has changed by encoding the fields again. A `Tracked` one is encoded only if
/// it has been borrowed mutably. It is used, saved and sent as the value itself is, so wrapping a field needs no
/// migration.
///
/// ```
/// # use zonecast::{State, Tracked};
/// #[derive(State, Default)]
/// struct Chest {
///     items: Tracked<Vec<String>>,
/// }
/// let mut chest = Chest::default();
/// chest.items.push("lantern".into());
/// assert_eq!(chest.items.len(), 1);
/// ```
///
/// The value must not change through a shared borrow, as one in a `Mutex` could.
#[derive(Clone, Default)]
pub struct Tracked<T: Sync> {
    value: T,
    /// The value's encoding, until it is touched. A flag would be wrong once two fields had been swapped.
    encoding: Option<Raw>,
}

impl<T: Sync> From<T> for Tracked<T> {
    fn from(value: T) -> Tracked<T> {
        Tracked { value, encoding: None }
    }
}

impl<T: Sync> Deref for Tracked<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Sync> DerefMut for Tracked<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.encoding = None;
        &mut self.value
    }
}

impl<T: Sync + fmt::Debug> fmt::Debug for Tracked<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl<T: Sync + Serialize> Serialize for Tracked<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value.serialize(serializer)
    }
}

impl<'de, T: Sync + Deserialize<'de>> Deserialize<'de> for Tracked<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Tracked<T>, D::Error> {
        T::deserialize(deserializer).map(Tracked::from)
    }
}

/// One field, as `#[derive(State)]` asks it for its encoding. A [`Tracked`] one has an inherent method for that,
/// which goes before the one that [`Untracked`] gives every other.
#[derive(Debug)]
pub struct FieldRef<'a, T>(pub &'a mut T);

impl<'a, T: Sync> FieldRef<'a, Tracked<T>> {
    /// Where it keeps its encoding.
    pub fn known_encoding(self) -> Option<&'a mut Option<Raw>> {
        Some(&mut self.0.encoding)
    }
}

/// See [`FieldRef`].
pub trait Untracked<'a>: Sized {
    /// It keeps none.
    fn known_encoding(self) -> Option<&'a mut Option<Raw>> {
        None
    }
}

impl<'a, T> Untracked<'a> for FieldRef<'a, T> {}
