//! The change feed that a world publishes to its observers: gateways, persistence and the lobby.
//! For each tick they get the zones' batches, in any order, and then one [`TickEnd`]. Everything up
//! to a `TickEnd` is one consistent snapshot of the whole world.

use std::sync::Arc;
use std::time::Duration;

use glam::IVec2;
use serde::{Deserialize, Serialize};

use zonecast_maths::terrain::Solid;

use crate::account::{AccountId, Profile, SavedAccount};
use crate::cluster::ClusterChanges;
use crate::downstream::Own;
use crate::motion::Motion;
use crate::saved::{Envelope, EnvelopeId, Meta, Record, TransformDelta};
use crate::{Close, EntityId, Group, KindId, Named, Raw, SessionKey, Tick, Verdict, ZoneKey};

/// One item of what an observer is told.
#[derive(Clone, Debug)]
pub enum Feed {
    /// What changed in one zone.
    Zone(Arc<Batch>),
    /// The tick is over.
    End(Arc<TickEnd>),
    /// Everything up to the end of this tick is on disk.
    Durable(Tick),
}

/// What changed in one zone on one tick.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Batch {
    /// The zone.
    pub zone: ZoneKey,
    /// The tick.
    pub tick: Tick,
    /// What anyone nearby may see, in order.
    pub changes: Vec<Change>,
    /// What is for one login only, in order.
    pub private: Vec<(SessionKey, Private)>,
    /// Entities to save, or with `None`, to delete.
    pub saves: Vec<(EntityId, Option<Record>)>,
    /// Entities that have been saved before, and have only moved, steered or set timers since.
    pub deltas: Vec<(EntityId, TransformDelta)>,
    /// Whether a player is waiting for this tick to reach the disk.
    pub urgent: bool,
}

impl Batch {
    /// A batch in which nothing has changed.
    pub fn new(zone: ZoneKey, tick: Tick) -> Batch {
        let (changes, private, saves, deltas) = Default::default();
        Batch { zone, tick, changes, private, saves, deltas, urgent: false }
    }

    /// Whether there is nothing to publish.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty()
            && self.private.is_empty()
            && self.saves.is_empty()
            && self.deltas.is_empty()
    }
}

/// A change that is public.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Change {
    /// An entity is in this zone: it is new, has crossed the border, or the observer is new.
    Present {
        /// Who.
        id: EntityId,
        /// Its kind.
        kind: KindId,
        /// Its motion.
        motion: Motion,
        /// All its public fields.
        fields: Vec<Raw>,
    },
    /// An entity is not where its last motion would have taken it, or has turned.
    Moved(EntityId, Motion),
    /// The public field with this number has a new value.
    Field(EntityId, u8, Raw),
    /// From now on only these groups may see an entity, or with `None`, everyone. If it is not for
    /// everyone, this also follows each `Present`.
    VisibleTo(EntityId, Option<Vec<Group>>),
    /// An entity's body has this radius, or with `None`, its kind's. If it is not its kind's, this also
    /// follows each `Present`.
    Radius(EntityId, Option<i32>),
    /// What an entity does to the terrain has changed. If it has ever done anything, this also follows each
    /// `Present`.
    Footprint(EntityId, Footprint),
    /// An entity was despawned, or a character went offline.
    Gone(EntityId),
    /// One of the game's events.
    Event(PublishedEvent),
    /// In a cluster, an entity is on its way to this zone, where it will be `Present`. That is the one
    /// that it is in, if the zone is passing to another world.
    Left(EntityId, ZoneKey),
}

/// What an entity does to the terrain, and since when.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Footprint {
    /// The first tick on which bodies meet it as it is now.
    pub since: Tick,
    /// `None` for a square of tiles, and for a body that is no longer solid.
    pub solid: Option<Solid>,
}

/// Who gets an event.
///
/// ```
/// # use zonecast_protocol::{EntityId, changes::Audience};
/// /// Who hears that `finder` has found an item.
/// fn audience(rarity: u8, finder: EntityId, guild: &str) -> Audience {
///     match rarity {
///         0 => Audience::Player(finder),
///         1 => Audience::Viewers,
///         2 => Audience::Group(guild.into()),
///         _ => Audience::Everyone,
///     }
/// }
/// assert_eq!(audience(9, EntityId(7), "smiths"), Audience::Everyone);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Audience {
    /// The player of this character, if online.
    Player(EntityId),
    /// The players who are shown the entity that emits it, and its own.
    Viewers,
    /// The players whose view reaches this point.
    Near(IVec2),
    /// The players who are in a group, wherever they are.
    Group(Group),
    /// Every player.
    Everyone,
}

/// A game's event.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PublishedEvent {
    /// The entity that emitted it.
    pub from: EntityId,
    /// Who gets it.
    pub audience: Audience,
    /// Whether it must arrive. If not, it is dropped once it is too old to matter.
    pub reliable: bool,
    /// The game's event.
    pub event: Named,
}

/// Why a command is refused whose sender has used its share of the world's time.
pub const THROTTLED: &str = "too many commands for a busy server; send fewer";

/// A private update, for one session.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Private {
    /// The login has its character.
    Attached {
        /// The character.
        id: EntityId,
        /// The stream that its calls are numbered in.
        stream: u64,
        /// All its owner fields.
        fields: Vec<Raw>,
    },
    /// The authoritative state of its body.
    Own(Box<Own>),
    /// An owner field has a new value.
    Field {
        /// The field's number.
        field: u8,
        /// Its value.
        value: Raw,
        /// Whether the field is saved.
        saved: bool,
    },
    /// The entities that the game wants shown first and most accurately.
    Marks(Vec<EntityId>),
    /// The groups that it is in.
    Groups(Vec<Group>),
    /// The reply to the call with this number.
    Reply(u64, Verdict),
    /// The answer to the volatile command with this reference.
    Answer(u32, Verdict),
    /// Its commands are waiting for their share of an overloaded world. Until this tick, its gateway
    /// answers the volatile ones with [`THROTTLED`].
    Throttled(Tick),
    /// The answer to an account request.
    Profile {
        /// The account as it now is.
        profile: Profile,
        /// Whether the token that the gateway made is now one of its own.
        took_token: bool,
    },
    /// The login is refused, or over.
    Closed(Close),
    /// In a cluster: from the next tick at the latest, its character is in this zone, which is this world's.
    /// It is said on each change of zone or world, and at the end of the tick that has `Attached`.
    Located {
        /// Where.
        zone: ZoneKey,
        /// How many times the character has changed worlds during this login.
        hop: u64,
        /// How many of its numbered requests have been taken. On a new hop, the rest are to be sent again.
        taken: u64,
    },
    /// In a cluster: this is the last that this world has to say on this hop. The character is on its way
    /// to this zone, in another world.
    HandedOff(ZoneKey),
    /// In a cluster, from a gateway's router to its workers, and never from a world: this login's updates
    /// up to the end of this tick are on disk. Each world commits at its own pace, so no one tick holds for all logins.
    Saved(Tick),
}

impl Private {
    /// Whether the player may be sent this only once its tick is on disk.
    pub fn waits_for_disk(&self) -> bool {
        matches!(
            self,
            Private::Attached { .. }
                | Private::Field { saved: true, .. }
                | Private::Reply(..)
                | Private::Profile { .. }
        )
    }
}

/// How late a tick was, from which a gateway works out the world's clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timing {
    /// How long after its proper time the tick ended.
    pub late: Duration,
    /// All the time that the world has given up since it started, by falling too far behind.
    pub slipped: Duration,
}

/// The end of a tick.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TickEnd {
    /// The world as of this tick.
    pub meta: Meta,
    /// How late the tick was.
    pub timing: Timing,
    /// What is for one login, and comes from no zone: refusals, and answers about accounts.
    pub private: Vec<(SessionKey, Private)>,
    /// Accounts to save, or with `None`, to delete.
    pub accounts: Vec<(AccountId, Option<SavedAccount>)>,
    /// Messages to save, or with `None`, to delete, in order.
    pub envelopes: Vec<(EnvelopeId, Option<Envelope>)>,
    /// The answers to what routes have asked, by number. They hold once this tick is on disk.
    pub answers: Vec<(u64, Verdict)>,
    /// Offline characters whose records the world wants, as of this tick.
    pub loads: Vec<EntityId>,
    /// Whether to commit even if no player is waiting.
    pub checkpoint: bool,
    /// `None` unless the world is one of a cluster.
    pub cluster_changes: Option<Box<ClusterChanges>>,
}
