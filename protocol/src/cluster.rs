//! What the worlds of a cluster and their store say to each other.
//!
//! Every saved entity belongs to one lease, and a lease to at most one world, which alone may write it.
//! An entity or a message passes to another world only through a commit, so it is in one place at every cut.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::account::TokenHash;
use crate::saved::{Envelope, EnvelopeId, MailStage, Meta, Record, Topic, TransformDelta};
use crate::{EntityId, Raw, Space, Tick, ZoneKey};

/// The most worlds in a cluster. Each has a slot below this, which its messages' ids end in.
pub const SLOTS: u64 = 1024;
/// How many leases the matches are divided between, and so the most worlds that run any.
pub const MATCH_HOSTS: u16 = 64;
/// How many leases the copies of private maps and the entities without a body are divided between.
pub const SHARDS: u16 = 64;
/// How many entity ids a world is given at a time.
pub const ID_BLOCK: u64 = 1 << 28;

/// One membership of one process in a cluster, and so its epoch. A process that joins again has a higher one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ClusterNodeId(pub u64);

impl fmt::Display for ClusterNodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A share of the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LeaseId(pub u64);

impl LeaseId {
    /// Accounts, offline characters, singletons, requests to services, and undelivered mail.
    pub const GLOBAL_SHARD: LeaseId = LeaseId(0);
    /// Matchmaking: who waits for a match, and who is in one on which host.
    pub const ROOMS: LeaseId = LeaseId(1);
    const FIRST_MATCH_HOST: u64 = 0x100;
    const FIRST_SHARD: u64 = 0x200;

    /// That of one of the [`SHARDS`].
    pub fn of_shard(shard: u16) -> LeaseId {
        LeaseId(LeaseId::FIRST_SHARD + u64::from(shard))
    }

    /// That of a copy of a private map.
    pub fn of_instance(instance: u64) -> LeaseId {
        LeaseId::of_shard(shard_of(instance))
    }

    /// Its shard, if it is one.
    pub fn shard(self) -> Option<u16> {
        let shard = self.0.checked_sub(LeaseId::FIRST_SHARD)?;
        u16::try_from(shard).ok().filter(|&shard| shard < SHARDS)
    }

    /// That of the matches on one of the [`MATCH_HOSTS`].
    pub fn of_match_host(host: u16) -> LeaseId {
        LeaseId(LeaseId::FIRST_MATCH_HOST + u64::from(host))
    }

    /// Its host of matches, if it is one.
    pub fn match_host(self) -> Option<u16> {
        let host = self.0.checked_sub(LeaseId::FIRST_MATCH_HOST)?;
        u16::try_from(host).ok().filter(|&host| host < MATCH_HOSTS)
    }

    /// That of a zone of a shared map.
    pub fn of_zone(ZoneKey { space, x, y }: ZoneKey) -> LeaseId {
        LeaseId((u64::from(space.map) + 1) << 32 | u64::from(x) << 16 | u64::from(y))
    }

    /// Its zone, if it is one.
    pub fn zone(self) -> Option<ZoneKey> {
        let space = Space { map: (self.0 >> 32).checked_sub(1)? as u16, instance: 0 };
        Some(ZoneKey { space, x: (self.0 >> 16) as u16, y: self.0 as u16 })
    }

    /// The lease that a message belongs to. With `None`, it goes wherever its recipient does.
    pub fn of_envelope(envelope: &Envelope) -> Option<LeaseId> {
        match (envelope.topic, envelope.stage) {
            (Topic::Room, _) => {
                Some(envelope.match_host().map_or(LeaseId::ROOMS, LeaseId::of_match_host))
            }
            (Topic::Service, _) | (_, MailStage::Undelivered) => Some(LeaseId::GLOBAL_SHARD),
            // That is where routes run.
            (Topic::Answer, _) if envelope.to == EntityId(0) => Some(LeaseId::GLOBAL_SHARD),
            _ => None,
        }
    }
}

/// The shard of a private map's copy, by its number, or of an entity without a body, by its id.
pub fn shard_of(number: u64) -> u16 {
    // Ids come in strides, which a plain remainder would put all in one shard.
    let mixed = (number ^ number >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    (mixed >> 48) as u16 % SHARDS
}

/// A copy of a private map, as the store keeps it for whoever has its shard.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedInstance {
    /// The map's name.
    pub map: Arc<str>,
    /// Which copy.
    pub instance: u64,
    /// The tick on which it was made.
    pub made: Tick,
    /// When a player who may come back to it last went offline there.
    pub kept_since: Option<Tick>,
}

impl SavedInstance {
    /// What each shard has when a cluster is set up. A meta does not say who is offline where, so all are kept.
    pub fn by_shard(meta: &Meta) -> BTreeMap<LeaseId, Vec<SavedInstance>> {
        let mut shards =
            BTreeMap::from_iter((0..SHARDS).map(|shard| (LeaseId::of_shard(shard), Vec::new())));
        for (map, instance, made) in meta.instances.iter().cloned() {
            let saved = SavedInstance { map, instance, made, kept_since: Some(meta.tick) };
            shards.entry(LeaseId::of_instance(instance)).or_default().push(saved);
        }
        shards
    }

    /// As [`Meta::instances`] lists it.
    pub fn listed(&self) -> (Arc<str>, u64, Tick) {
        (self.map.clone(), self.instance, self.made)
    }
}

/// What a process does in a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It takes leases.
    World,
    /// It serves clients, and is listed only for the operator.
    Gateway,
}

/// A process that asks to join.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    /// What it does.
    pub role: Role,
    /// Where others reach it.
    pub address: String,
    /// How long it stays a member after each heartbeat.
    pub lease: Duration,
    /// Its earlier membership, which ends now instead of running out.
    pub former: Option<ClusterNodeId>,
    /// The length of a tick. Only a world's counts, here and below.
    pub period: Duration,
    /// A tick that it has already run. A timeline that it starts begins no earlier.
    pub reached: Tick,
    /// What all worlds that run together agree on: the maps, the kinds and the engine.
    pub fingerprint: u64,
}

/// A process's place in a cluster. But for `node`, it means nothing to a gateway.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Membership {
    /// Its epoch.
    pub node: ClusterNodeId,
    /// No other world has this while it does.
    pub slot: u64,
    /// The world that started the timeline, which runs for as long as any world does.
    pub era: ClusterNodeId,
    /// The time since tick 0.
    pub clock: Duration,
    /// The world, with this node's epoch, the tick that `clock` is in, and as its `id_limit`, the end of
    /// this node's first [`ID_BLOCK`]. It has no instances: those come with their shards.
    pub meta: Meta,
    /// The highest id that any saved message has.
    pub last_envelope: Option<EnvelopeId>,
}

/// How many zones and shards each world is to have. All worlds derive the same owners from this.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shares {
    /// The worlds, in order of address. For any others, it means nothing.
    pub worlds: Vec<ClusterNodeId>,
    /// For each of them.
    pub zones: Vec<usize>,
    /// For each of them.
    pub shards: Vec<usize>,
}

/// A live setting that an operator has changed. Of two for one key, the greater holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ChangedSetting {
    /// One more than that of the change that it replaces.
    pub version: u64,
    /// As it was typed.
    pub value: String,
}

/// How a node is doing, and what it has to tell the others.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Load {
    /// Whether a world knows what handlers may ask of the other worlds. Until then, it should run none.
    pub is_ready: bool,
    /// The time since tick 0 at which a world said this.
    pub clock_ms: u64,
    /// Those who are logged in there.
    pub players: u64,
    /// The entities in its zones.
    pub entities: u64,
    /// Whether a match is running there, or about to.
    pub has_matches: bool,
    /// The work that its leases have lately taken in a second. A player who stands still is 100.
    pub cost: u64,
    /// The costliest of those leases.
    pub lease_costs: Arc<[(LeaseId, u64)]>,
    /// Only from the oldest world that takes leases.
    pub shares: Option<Shares>,
    /// By key.
    pub settings: BTreeMap<String, ChangedSetting>,
    /// How long after its time a recent tick ended.
    pub tick_us: u64,
    /// All that it has sent to other worlds.
    pub peer_bytes: u64,
    /// All that it has sent to gateways.
    pub gateway_bytes: u64,
    /// All that its commits have held.
    pub commit_bytes: u64,
    /// How many those were.
    pub commits: u64,
}

/// A node says that it is still there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Heartbeat {
    /// The time since tick 0, as a world has it.
    pub clock: Duration,
    /// Whether it wants no leases.
    pub is_draining: bool,
    /// For the operator and the other worlds.
    pub load: Load,
    /// The leases that it takes, if nobody has them.
    pub claims: Vec<LeaseId>,
}

/// One member.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterNode {
    /// Its epoch.
    pub id: ClusterNodeId,
    /// What it does.
    pub role: Role,
    /// Where others reach it.
    pub address: String,
    /// Whether it wants no leases.
    pub is_draining: bool,
    /// The tick of its last commit.
    pub tick: Tick,
    /// As of its last heartbeat.
    pub load: Load,
}

/// Who has a lease.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lease {
    /// `None` while it is vacant.
    pub owner: Option<ClusterNodeId>,
    /// Goes up whenever `owner` changes.
    pub epoch: u64,
}

/// A cluster's members and leases.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClusterState {
    /// In order of id.
    pub nodes: Vec<ClusterNode>,
    /// Every lease that there is.
    pub leases: Arc<BTreeMap<LeaseId, Lease>>,
    /// The oldest world's clock, plus the time since it gave that.
    pub clock: Option<Duration>,
}

impl ClusterState {
    /// The worlds, oldest first.
    pub fn worlds(&self) -> impl Iterator<Item = &ClusterNode> {
        self.nodes.iter().filter(|node| node.role == Role::World)
    }
}

/// What a record lacks of an entity that is passing to another world: its velocity, its unsaved fields,
/// its login. It is dropped if the game changes, so its form may too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HandoffState {
    /// The last tick that the entity has been through.
    pub tick: Tick,
    /// For the world that gets it. With nil, that loads the entity from its record.
    pub contents: Raw,
}

/// Where a commit leaves an entity.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placement {
    /// In a lease of the world that commits.
    Live(LeaseId),
    /// On its way to whoever has this lease.
    Sent(LeaseId, HandoffState),
    /// Offline, and the world that commits has the global shard.
    Offline,
    /// Offline, and whoever has the global shard is to be told.
    Retired,
}

/// The leases that gateways send things to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WorldRoles {
    /// [`LeaseId::GLOBAL_SHARD`], for logins and account requests.
    pub global_shard: bool,
    /// [`LeaseId::ROOMS`].
    pub rooms: bool,
}

/// One of the [`MATCH_HOSTS`] that a world has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MatchHost {
    /// Which.
    pub host: u16,
    /// The world.
    pub node: ClusterNodeId,
    /// Whether it is to stay there, and so may be given new matches.
    pub is_open: bool,
}

/// What the end of a tick has to say only in a cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClusterChanges {
    /// Entities that are new, or whose lease has changed, in order.
    pub placements: Vec<(EntityId, Placement)>,
    /// Those that are sent: their records, or where the saved one lacks no more, their deltas.
    pub records: Vec<Record>,
    /// See `records`.
    pub deltas: Vec<(EntityId, TransformDelta)>,
    /// Messages to save for another world.
    pub posted: Vec<(EnvelopeId, Envelope)>,
    /// Leases that the world gives up, each with who is to have it.
    pub releases: Vec<(LeaseId, ClusterNodeId)>,
    /// Whether the world has the global shard, and has changed what its meta says of maps.
    pub saves_meta: bool,
    /// The shards whose instances have changed, each with all that it now has.
    pub instances: Vec<(LeaseId, Vec<SavedInstance>)>,
    /// Whether it needs another [`ID_BLOCK`].
    pub wants_ids: bool,
    /// Which it has after this tick.
    pub roles: WorldRoles,
    /// Where matches run, in order.
    pub match_hosts: Arc<[MatchHost]>,
    /// Its players, entities and costs.
    pub load: Load,
    /// What goes straight to other worlds.
    pub peer_updates: Vec<(ClusterNodeId, Raw)>,
}

/// An entity that is now this world's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Arrival {
    /// The lease that it is saved in.
    pub lease: LeaseId,
    /// As it was last saved.
    pub record: Record,
    /// If it has not been saved since it was sent.
    pub handoff: Option<HandoffState>,
}

/// A character that is in a zone, or on its way to one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CharacterEntry {
    /// Its id.
    pub id: EntityId,
    /// Its key.
    pub key: TokenHash,
    /// What it is called.
    pub name: Arc<str>,
}

/// What comes with [`LeaseId::GLOBAL_SHARD`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GlobalShard {
    /// That of its [`Lease`], which is higher than any former owner's.
    pub lease_epoch: u64,
    /// As its last owner saved it, but with no instances.
    pub meta: Meta,
    /// Those that are online, in order of id.
    pub characters: Vec<CharacterEntry>,
}

/// What has become a world's since it last asked. Each list is in order of id.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoreDelivery {
    /// The tick of that world's last commit, all of which the store had when it made this.
    pub after: Tick,
    /// Its new leases.
    pub granted: Vec<LeaseId>,
    /// If one of those is the global shard.
    pub global_shard: Option<Box<GlobalShard>>,
    /// The copies of private maps that are in them, in order of shard.
    pub instances: Vec<SavedInstance>,
    /// All that is in those leases and not offline, and what has been sent to its others.
    pub arrivals: Vec<Arrival>,
    /// If it has the global shard, the characters who have gone offline elsewhere.
    pub retired: Vec<EntityId>,
    /// The messages for all of those, and the new ones for what it already had.
    pub envelopes: Vec<(EnvelopeId, Envelope)>,
    /// If it has the global shard, the messages whose recipients no world has.
    pub orphans: Vec<(EnvelopeId, Envelope)>,
    /// The highest id that any saved message has. Later messages need higher ones, to keep their order.
    pub last_envelope: Option<EnvelopeId>,
    /// The end of a new [`ID_BLOCK`]. The global shard comes with one, so that a younger character has a higher id.
    pub id_limit: Option<u64>,
}

impl StoreDelivery {
    /// Whether it brings nothing.
    pub fn is_empty(&self) -> bool {
        *self
            == StoreDelivery {
                after: self.after,
                last_envelope: self.last_envelope,
                ..StoreDelivery::default()
            }
    }
}
