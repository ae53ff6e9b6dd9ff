//! `Address`: an entity's id, together with its kind.

use std::cmp::Ordering;
use std::fmt;
use std::marker::PhantomData;

use serde::{Deserialize, Serialize};
use zonecast_protocol::{EntityId, Group};

/// The id of an entity of the kind `E`. Only `E`'s own mail can be sent to it, so sending any other does not
/// compile. It is saved and sent as a plain id.
///
/// ```
/// # use zonecast::*;
/// # #[zonecast::data] enum DoorMail { Knock }
/// # #[derive(State, Default)] struct Door {}
/// # impl Entity for Door { type Mail = DoorMail; }
/// # fn handler(ctx: &mut Context<()>, other: Other) -> Outcome {
/// let door: Address<Door> = other.address().ok_or("that is no door")?;
/// ctx.signal_to(door, DoorMail::Knock);
/// # Ok(()) }
/// ```
///
/// ```compile_fail,E0308
/// # use zonecast::*;
/// # #[zonecast::data] enum DoorMail { Knock }
/// # #[zonecast::data] enum WolfMail { Howl }
/// # #[derive(State, Default)] struct Door {}
/// # impl Entity for Door { type Mail = DoorMail; }
/// # fn handler(ctx: &mut Context<WolfMail>, door: Address<Door>) {
/// ctx.signal_to(door, WolfMail::Howl);
/// # }
/// ```
#[derive(Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub struct Address<E> {
    id: EntityId,
    #[serde(skip)]
    kind: PhantomData<fn() -> E>,
}

impl<E> Address<E> {
    /// For an id whose kind you know, such as the one that `spawn` returned. If it is of another kind, mail that it
    /// cannot read comes back.
    pub const fn new(id: EntityId) -> Address<E> {
        Address { id, kind: PhantomData }
    }

    /// The plain id.
    pub const fn id(self) -> EntityId {
        self.id
    }
}

impl<E> From<Address<E>> for EntityId {
    fn from(address: Address<E>) -> EntityId {
        address.id
    }
}

impl<E> From<Address<E>> for Group {
    fn from(address: Address<E>) -> Group {
        address.id.into()
    }
}

// Deriving these would ask the same of `E`.
impl<E> Copy for Address<E> {}

impl<E> Clone for Address<E> {
    fn clone(&self) -> Address<E> {
        *self
    }
}

impl<E> Eq for Address<E> {}

impl<E> PartialEq for Address<E> {
    fn eq(&self, other: &Address<E>) -> bool {
        self.id == other.id
    }
}

impl<E> Ord for Address<E> {
    fn cmp(&self, other: &Address<E>) -> Ordering {
        self.id.cmp(&other.id)
    }
}

impl<E> PartialOrd for Address<E> {
    fn partial_cmp(&self, other: &Address<E>) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<E> fmt::Debug for Address<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Address").field(&self.id.0).finish()
    }
}
