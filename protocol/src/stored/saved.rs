//! What reaches a disk. Everything here but a [`TransformDelta`] is stored with its field names, and refers to
//! kinds, maps and state fields by name, so that a save does not depend on the order of a game's code.

use std::sync::Arc;
use std::time::Duration;

use glam::{IVec2, IVec3};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

pub use super::mail::{
    ComesBack, Envelope, EnvelopeId, MailDetails, MailStage, ReplyTo, Returned, ServiceRequest,
    Topic,
};
use crate::account::{AccountId, SavedAccount, TokenHash};
use crate::{EntityId, Group, Raw, Tick, TickRate, Verdict};
use zonecast_maths::controller::Movement;
use zonecast_maths::terrain::Membership;

/// The version of the stored forms in this module, in stores and snapshots alike.
pub const FORMAT: u32 = 2;

/// The facts about a whole world, as of one commit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meta {
    /// The game that made it.
    pub game: Arc<str>,
    /// Rises by one with each start, and by many when a snapshot is restored.
    pub epoch: u64,
    /// The tick at which the commit was cut. The next start goes on from here.
    pub tick: Tick,
    /// No entity has had this id or a higher one, even after the commit.
    pub id_limit: u64,
    /// The source of the game's randomness.
    pub seed: u64,
    /// The maps whose starting entities have been placed, each with a hash of which and where.
    pub populated: Arc<[(String, u64)]>,
    /// The private copies of maps that exist, by map and instance, each with the tick on which it was made.
    pub instances: Arc<[(Arc<str>, u64, Tick)]>,
    /// The last of the game's migrations that everything has been through.
    pub version: u32,
    /// Keeps [`Meta::account_base`] rising, and below 2^53, when a restore skips epochs.
    #[serde(default)]
    pub account_offset: u64,
    /// For each populated map whose entities have ids in its editor, which of those have been placed.
    #[serde(default)]
    pub objects: Arc<[PlacedObjects]>,
    /// The fields whose values characters have as their [`scores`](SavedCharacter::scores).
    #[serde(default)]
    pub rankings: Arc<[String]>,
    /// Since when characters have noted when they were [last seen](SavedCharacter::last_seen).
    #[serde(default)]
    pub seen_since: Option<Tick>,
    /// The rate that its ticks count at.
    #[serde(default, rename = "tick_ms", skip_serializing_if = "TickRate::is_default")]
    pub rate: TickRate,
}

/// The objects of a map that a world has made entities of. One whose entity has since been despawned is not placed
/// again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PlacedObjects {
    /// The map's name.
    pub map: String,
    /// A hash of the objects as they were then.
    pub hash: u64,
    /// Their ids, as the lengths of the runs of ids that are not among them and that are, in turn, from 0.
    pub runs: Vec<u32>,
}

impl Meta {
    /// A world that has never run.
    pub fn new(game: &str, seed: u64, version: u32) -> Meta {
        Meta { game: game.into(), id_limit: 1, seed, version, ..Meta::default() }
    }

    /// This epoch numbers its accounts, and their characters' keys, from here on.
    pub fn account_base(&self) -> u64 {
        (self.epoch << 32).wrapping_add(self.account_offset)
    }

    /// For a world that is put back to this commit. Moves its epoch, its entity ids and its account numbers
    /// past those that were used afterwards. No record of those is left, and the same commit may have been
    /// restored before, so the time of day chooses: it runs faster than a world uses any of them.
    #[must_use]
    pub fn restored(self, unix_time: Duration) -> Meta {
        /// 2025. From then, 2^41 milliseconds last until 2094, and leave half of 2^53 for use.
        const ORIGIN: Duration = Duration::from_secs(1_735_689_600);
        const IDS_PER_MS: u64 = 1 << 11;
        let now_ms = unix_time.saturating_sub(ORIGIN).as_millis() as u64 % (1 << 41);
        // A world can be ahead of the clock, if that is wrong or it has been started very often.
        let skip = |saved: u64, clock: u64, least_skip: u64| match saved.saturating_add(least_skip)
        {
            least if least <= clock => clock,
            least => least.saturating_add(clock % least_skip),
        };
        let epoch = skip(self.epoch, now_ms, 1 << 20);
        let [id_limit, account_base] =
            [self.id_limit, self.account_base()].map(|it| skip(it, now_ms * IDS_PER_MS, 1 << 40));
        Meta { epoch, id_limit, account_offset: account_base.wrapping_sub(epoch << 32), ..self }
    }
}

/// One saved entity.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// Its id.
    pub id: EntityId,
    /// The name of its kind.
    pub kind: Arc<str>,
    /// The last of the game's migrations that it has been through. It is ahead of the world's only
    /// while a migration is unfinished.
    pub version: u32,
    /// The name of its map.
    pub map: Arc<str>,
    /// Which copy of the map.
    pub instance: u64,
    /// Where it stands, in millimetres. Its zone follows from this.
    pub position: IVec3,
    /// Where it looks.
    pub facing: u8,
    /// The way the game has told it to walk; zero for a character.
    pub direction: IVec2,
    /// How it moves, if the game has changed that from its kind's.
    pub movement: Option<Movement>,
    /// Whether shots can hit it.
    pub hittable: bool,
    /// What else the engine keeps for it.
    #[serde(rename = "standing")]
    pub entity_meta: Arc<EntityMeta>,
    /// A map from the name of each saved field to its value.
    pub state: Raw,
    /// Its timers, soonest first.
    pub timers: Vec<Timer>,
    /// Present if it is a player's character.
    pub character: Option<SavedCharacter>,
}

/// The part of a [`Record`] that changes all the time, for an entity whose other parts have not. It is
/// stored without field names, timers and all, so add fields at the end, with defaults.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each is the record's field of that name")]
pub struct TransformDelta {
    pub position: IVec3,
    pub facing: u8,
    pub direction: IVec2,
    #[serde(with = "timer_list")]
    pub timers: Timers,
}

impl TransformDelta {
    /// Brings an entity's older record up to date.
    pub fn apply(&self, record: &mut Record) {
        (record.position, record.facing) = (self.position, self.facing);
        (record.direction, record.timers) = (self.direction, self.timers.to_vec());
    }
}

/// What the engine keeps for an entity that seldom changes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct EntityMeta {
    /// Where it was spawned.
    pub home: IVec2,
    /// When it last travelled, which tells its copy of a private map from a later one.
    pub arrived: Tick,
    /// The only groups that see it; `None` is everyone.
    pub visible_to: Option<Vec<Group>>,
    /// The groups that it has joined.
    pub groups: Vec<Group>,
    /// The group with which it shares private maps.
    pub party: Option<Group>,
    /// Where it is walking.
    pub goal: Option<Goal>,
    /// The tag and the name of each area that it has entered, and has yet to exit.
    pub areas: Vec<(String, String)>,
    /// The players who have come near it, and have yet to go, in order of id.
    pub near: Vec<EntityId>,
    /// Whether its map placed it, or it has respawned from one that was; `None` if that is not known.
    pub is_placed: Option<bool>,
    /// The parts of its body that the game has changed from its kind's, with a bit for each of speed,
    /// acceleration, radius, jump, gravity and being hittable; `None` if that is not known.
    pub own_body: Option<u8>,
    /// For a character, the walls among which it came to where it is.
    pub walls: Option<Walls>,
    /// For a character, its abilities' names, each with the first tick on which it can start again.
    pub cooldowns: Box<[(String, Tick)]>,
    /// How the game has changed its being solid from its kind's.
    pub own_solid: Option<Box<OwnSolid>>,
    /// The object of its map that it was placed from, or has respawned from.
    pub object: Option<Box<MapObject>>,
    /// The rate that its record's ticks count at. It differs from the world's only while a change of that is
    /// unfinished.
    #[serde(rename = "tick_ms")]
    pub rate: TickRate,
}

impl Membership for EntityMeta {
    fn is_in(&self, id: u64, group: u64) -> bool {
        id == group || self.groups.iter().chain(&self.party).any(|it| it.number() == group)
    }
}

/// The parts of being solid that a game can change for one entity. `None` is as its kind has it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct OwnSolid {
    /// Whether it is.
    pub is_solid: Option<bool>,
    /// Half its width and depth, or zero if it is round.
    pub half_size: Option<IVec2>,
    /// The group that walks through it.
    pub passable_for: Option<Group>,
}

/// An object of a map as it was when its entity was last brought in line with it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MapObject {
    /// Its id in the editor.
    pub id: u32,
    /// Its class.
    pub kind: Arc<str>,
    /// Where it was.
    pub at: IVec2,
    /// Its properties' names, each with a hash of its value.
    pub properties: Vec<(String, u64)>,
}

/// Tells a character whom an edit of the map has shut in from one whom the game has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Walls {
    /// A hash of all the map's walls.
    pub all: u64,
    /// Where it was last put without walking.
    pub landing: IVec2,
    /// A hash of the walls near there, as they were then.
    pub near: u64,
}

/// Where an entity has been told to walk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Goal {
    /// To a point.
    Point(IVec2),
    /// After an entity, to within a distance.
    Entity(EntityId, i32),
    /// The same, until it is farther away than the second distance.
    EntityWithin(EntityId, i32, i32),
}

/// Mail that an entity has asked to get later.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Timer {
    /// When.
    pub due: Tick,
    /// Who reads it.
    pub topic: Topic,
    /// What.
    pub mail: Raw,
    /// Present if it can be cancelled. It has to stay the last field, since it is left out when there is none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub named: Option<Box<NamedTimer>>,
}

impl Timer {
    /// One that rings once, and cannot be cancelled.
    pub fn new(due: Tick, topic: Topic, mail: Raw) -> Timer {
        Timer { due, topic, mail, named: None }
    }

    /// Its name, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.named.as_ref().map(|it| &*it.name)
    }
}

/// What a timer has that can be cancelled.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct NamedTimer {
    /// An entity has one timer of each name.
    pub name: String,
    /// How many milliseconds apart it rings, if it does so more than once.
    pub every_ms: Option<u64>,
}

/// An entity's timers, soonest first. Most have one, which then needs no allocation.
pub type Timers = SmallVec<[Timer; 1]>;

/// Has serde treat [`Timers`] as a list.
pub mod timer_list {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::{Timer, Timers};

    /// Writes the list.
    pub fn serialize<S: Serializer>(timers: &Timers, serializer: S) -> Result<S::Ok, S::Error> {
        timers[..].serialize(serializer)
    }

    /// Reads the list.
    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Timers, D::Error> {
        Ok(Vec::<Timer>::deserialize(deserializer)?.into_iter().collect())
    }
}

/// What makes an entity a player's: the login, and what is needed to run each call once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedCharacter {
    /// Its key. Unless an account lists that, whoever has a token with this hash may play it.
    pub token: TokenHash,
    /// What its player called it.
    pub name: Arc<str>,
    /// The number of fresh logins so far. Calls are numbered within one.
    pub stream: u64,
    /// The last call that ran.
    pub last_call: u64,
    /// The replies that the client may not have had, oldest first.
    pub replies: Vec<(u64, Verdict)>,
    /// When it was last in the world, or 0 if that is not known.
    #[serde(default)]
    pub last_seen: Tick,
    /// Its score in each ranking.
    #[serde(default)]
    pub scores: Box<[i64]>,
}

impl SavedCharacter {
    /// One that nobody has played yet.
    pub fn new(token: TokenHash, name: &str) -> SavedCharacter {
        let (stream, last_call, replies, last_seen, scores) = Default::default();
        SavedCharacter { token, name: name.into(), stream, last_call, replies, last_seen, scores }
    }
}

/// One item of a saved world. A whole world is its meta, then its messages, its entities and its
/// accounts, each in order of id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SavedEntry {
    /// The facts about the whole.
    Meta(Meta),
    /// A message.
    Envelope(EnvelopeId, Envelope),
    /// An entity, or a character who is offline.
    Entity(Record),
    /// An account.
    Account(AccountId, SavedAccount),
}
