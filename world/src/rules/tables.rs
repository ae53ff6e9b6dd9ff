//! The data of a game that does not change while its world runs: kinds, maps and the operator's settings.

use std::sync::Arc;
use std::time::Duration;

use glam::IVec2;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;
use zonecast_maths::controller::Movement;

use zonecast_maths::tiles::TileGrid;
use zonecast_protocol::cluster::{LeaseId, shard_of};
use zonecast_protocol::link::{Files, Netcode, WorldInfo};
use zonecast_protocol::saved::{PlacedObjects, Record};
use zonecast_protocol::schema::{AbilitySchema, KindId, KindSchema};
use zonecast_protocol::{EntityId, Raw, Space, TickRate, ZoneKey, name_key, pack};

use super::field::Visibility;
use super::kind::{KindRules, MAX_TRIGGER_RADIUS};
use super::login::LoginHook;
use super::migration::Migrations;
use crate::space::{BodyState, MapRules, Placed, Presence, metres, solid_shape};

/// The map on which entities without a body are kept. No player goes there.
pub(crate) const NOWHERE: &str = "nowhere";

/// Makes a new character's fields from its name. Without it, they start with their defaults.
pub(crate) type NewCharacter = Option<fn(&str) -> Arc<[Raw]>>;

/// The operator's settings that the simulation obeys.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Tuning {
    /// The ticks in a second, in place of the game's choice.
    pub tick_rate: Option<u32>,
    /// The side of a zone, in millimetres.
    pub zone_size: i32,
    /// How long a character stays in the world after its connection ends.
    pub linger: Duration,
    /// How far back a shot may be judged.
    pub max_rewind: Duration,
    /// How long a private copy of a map outlasts the last player to walk out of it.
    pub instance_linger: Duration,
    /// How long one is kept for a player who has gone offline in it.
    pub instance_outage: Duration,
    /// How far `find` and `follow` reach, in millimetres. In a cluster, a world sees at least that far past its
    /// own zones.
    pub reach: i32,
    /// The most solid entities, and the most changed tiles, give or take one tick's.
    pub max_solids: usize,
    /// See `max_solids`.
    pub max_changed_tiles: usize,
}

impl Default for Tuning {
    fn default() -> Tuning {
        Tuning {
            tick_rate: None,
            zone_size: metres(64),
            linger: Duration::from_secs(5),
            max_rewind: Duration::from_millis(600),
            instance_linger: Duration::from_secs(60),
            instance_outage: Duration::from_secs(3_600),
            reach: Tuning::LEAST_REACH,
            max_solids: 500_000,
            max_changed_tiles: 1_000_000,
        }
    }
}

impl Tuning {
    const LEAST_REACH: i32 = metres(64);

    /// Lets queries find whatever a player with this view radius can have on screen.
    pub fn reach_for(&mut self, view_radius: i32) {
        const _: () = assert!(Tuning::LEAST_REACH >= MAX_TRIGGER_RADIUS);
        // An entity leaves a view farther out than it entered, and a viewer is drawn ahead of itself.
        self.reach = Tuning::LEAST_REACH.max(view_radius + metres(10));
    }
}

/// A mistake in a game's kinds or map.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct RulesError(pub(crate) String);

/// The data in a game's [`Rules`](crate::Rules).
#[derive(Debug)]
pub struct RuleTables {
    pub(crate) game: Arc<str>,
    pub(crate) rate: TickRate,
    pub(crate) tuning: Tuning,
    pub(crate) kinds: Vec<KindRules>,
    pub(crate) abilities: Vec<AbilitySchema>,
    pub(crate) migrations: Migrations,
    pub(crate) services: Vec<String>,
    pub(crate) rooms: Vec<String>,
    pub(crate) character: (KindId, NewCharacter),
    pub(crate) maps: Vec<MapRules>,
    /// The kind that keeps changed tiles, if the game has any kind of tile.
    pub(crate) tiles_kind: Option<KindId>,
    /// The fields of the players' kind by which characters are ranked.
    pub(crate) rankings: Vec<usize>,
    pub(crate) login_hook: Option<LoginHook>,
}

impl RuleTables {
    pub(crate) fn new_character(&self, name: &str) -> Arc<[Raw]> {
        let (kind, make) = self.character;
        make.map_or_else(|| self.kind(kind).defaults.clone(), |make| make(name))
    }

    /// All the fields of a kind, for a test: those in the map `changes`, and else those of `base` or the defaults.
    pub fn fields_with(
        &self,
        kind: &str,
        base: Option<&[Raw]>,
        changes: &Raw,
    ) -> Result<Arc<[Raw]>, String> {
        let kind = self.kind(self.listed_kind(kind)?);
        kind.with_map(base.unwrap_or(&kind.defaults), changes)
    }

    pub(crate) fn listed_kind(&self, name: &str) -> Result<KindId, String> {
        let kind = self.kind_named(name).filter(|&kind| Some(kind) != self.tiles_kind);
        kind.ok_or_else(|| format!("the game does not list the kind `{name}`"))
    }

    /// The map of this name and the point of this entrance, which is `None` for any of its starts.
    pub(crate) fn destination(
        &self,
        name: &str,
        entrance: &str,
    ) -> Result<(u16, Option<IVec2>), String> {
        let map = self.map_named(name).filter(|_| name != NOWHERE);
        let map = map.ok_or_else(|| format!("there is no map `{name}`"))?;
        match self.maps[usize::from(map)].entrances.get(entrance).copied() {
            None if !entrance.is_empty() => {
                Err(format!("map `{name}` has no entrance `{entrance}`"))
            }
            point => Ok((map, point)),
        }
    }

    /// The one space of a map that is not private.
    pub(crate) fn shared_map(&self, name: &str) -> Result<Space, String> {
        let space = Space { map: self.destination(name, "")?.0, instance: 0 };
        if self.map(space).features.is_private {
            Err(format!("map `{name}` is private"))
        } else {
            Ok(space)
        }
    }

    /// Where a saved entity belongs, if the game still has that map, and has it shared or private as it was.
    pub(crate) fn space_of(&self, record: &Record) -> Option<Space> {
        let space = Space { map: self.map_named(&record.map)?, instance: record.instance };
        (self.map(space).features.is_private == (space.instance != 0)).then_some(space)
    }

    /// Refuses a build in which a sum that is too large wraps around, and would be saved like that.
    /// It changes the process's panic hook for a moment.
    pub fn check_overflow(&self) -> Result<(), RulesError> {
        let hook = std::panic::take_hook();
        std::panic::set_hook(Box::new(|_| {}));
        let wraps =
            |increment: fn(u8) -> u8| std::panic::catch_unwind(|| increment(u8::MAX)).is_ok();
        let kind = self.kinds.iter().find(|kind| wraps(kind.increment));
        std::panic::set_hook(hook);
        kind.map_or(Ok(()), |KindRules { name, .. }| {
            Err(RulesError(format!(
                "the rules of `{name}` were built without overflow checks, so a sum of gold could wrap \
                 around to 0 and be saved. Put `overflow-checks = true` under `[profile.release]` in the \
                 game's Cargo.toml"
            )))
        })
    }

    /// Tells whether a map's entities have been edited since they were placed.
    pub(crate) fn placements_hash(&self, map: &MapRules) -> u64 {
        let described = map.placements.iter().map(|Placed { kind, fields: values, at, .. }| {
            let kind = self.kind(*kind);
            let fields = kind.fields.iter().zip(values.iter().zip(&*kind.defaults));
            // Only those that the map sets, so that a new field changes nothing.
            let set = fields.filter(|(_, (value, default))| value != default);
            let set = set
                .map(|(field, (value, _))| xxh3_64_with_seed(value.bytes(), name_key(field.name)));
            set.fold(name_key(&format!("{} {at}", kind.name)), u64::wrapping_add)
        });
        described.fold(0, u64::wrapping_add)
    }

    /// Whether `hash` is that of a map's present entities. A store may have one that covers only their
    /// kinds and places.
    pub(crate) fn has_placements(&self, map: &MapRules, hash: u64) -> bool {
        let placed =
            map.placements.iter().map(|it| format!("{} {}", self.kind(it.kind).name, it.at));
        hash == self.placements_hash(map)
            || hash == placed.map(|described| name_key(&described)).fold(0, u64::wrapping_add)
    }

    /// What a world notes of a map's objects once it has placed them, if they have ids.
    pub(crate) fn placed_objects(&self, map: &MapRules) -> Option<PlacedObjects> {
        let mut objects = Vec::from_iter(map.placements.iter().filter_map(|it| it.object.as_ref()));
        objects.sort_unstable_by_key(|object| object.id);
        let (mut runs, mut next) = (Vec::new(), 0);
        for run in objects.chunk_by(|a, b| a.id + 1 == b.id) {
            runs.extend([run[0].id - next, run.len() as u32]);
            next = run[0].id + run.len() as u32;
        }
        let hash = xxh3_64_with_seed(&pack::encode_compact(&objects), 0);
        map.features.has_object_ids.then(|| PlacedObjects { map: map.name.to_string(), hash, runs })
    }

    /// A character's score in each ranking.
    pub(crate) fn scores(&self, fields: &[Raw]) -> Box<[i64]> {
        // Start-up has checked that each is a whole number, so one that does not decode is too large.
        self.rankings.iter().map(|&index| fields[index].decode().unwrap_or(i64::MAX)).collect()
    }

    /// The fields that those are the values of.
    pub(crate) fn ranked_fields(&self) -> Arc<[String]> {
        self.rankings
            .iter()
            .map(|&index| self.kind(self.character.0).fields[index].name.into())
            .collect()
    }

    pub(crate) fn ranking_named(&self, field: &str) -> Option<usize> {
        let fields = self.kind(self.character.0).fields;
        self.rankings.iter().position(|&index| fields[index].name == field)
    }

    /// Whether a saved entity was placed by its map. One that does not say is known by its home.
    pub(crate) fn is_placed(&self, record: &Record) -> bool {
        let by_home = || {
            let map = &self.maps[usize::from(self.map_named(&record.map)?)];
            let homes = map.homes.get_or_init(|| {
                let home = |&Placed { kind, at, .. }: &Placed| {
                    (kind, map.spot(at, self.movement(kind).radius))
                };
                map.placements.iter().map(home).collect()
            });
            Some(homes.contains(&(self.kind_named(&record.kind)?, record.entity_meta.home)))
        };
        record.entity_meta.is_placed.or_else(by_home).unwrap_or(false)
    }

    pub(crate) fn zone_at(&self, space: Space, point: IVec2) -> ZoneKey {
        ZoneKey::at(self.map(space).terrain.layout(), space, point)
    }

    /// In a cluster, the lease that a zone is in.
    pub(crate) fn lease_of(&self, zone: ZoneKey) -> LeaseId {
        match zone.space {
            space if space == self.nowhere() => {
                zone.x.checked_sub(1).map_or(LeaseId::GLOBAL_SHARD, LeaseId::of_shard)
            }
            Space { instance: 0, .. } => LeaseId::of_zone(zone),
            Space { instance, .. } => LeaseId::of_instance(instance),
        }
    }

    /// Where entities without a body are.
    pub(crate) fn nowhere(&self) -> Space {
        Space { map: self.maps.len() as u16 - 1, instance: 0 }
    }

    /// The zone of the singletons, and in a world that runs alone, of all that has no body.
    pub(crate) fn nowhere_zone(&self) -> ZoneKey {
        ZoneKey { space: self.nowhere(), x: 0, y: 0 }
    }

    /// In a cluster, the zone of an entity that has no body and is not a singleton.
    pub(crate) fn shard_zone(&self, id: EntityId) -> ZoneKey {
        ZoneKey { x: 1 + shard_of(id.0), ..self.nowhere_zone() }
    }

    /// The zone in which a lease has entities without a body, if it has one.
    pub(crate) fn nowhere_zone_of(&self, lease: LeaseId) -> Option<ZoneKey> {
        let x = if lease == LeaseId::GLOBAL_SHARD { 0 } else { 1 + lease.shard()? };
        Some(ZoneKey { x, ..self.nowhere_zone() })
    }

    pub(crate) fn grid(&self, space: Space) -> Option<&TileGrid> {
        self.map(space).terrain.layout().tiles.as_ref()
    }

    /// Whether the entities of a kind never move.
    pub(crate) fn is_fixed(&self, kind: KindId) -> bool {
        self.kind(kind).body.is_solid || Some(kind) == self.tiles_kind
    }

    pub(crate) fn kind(&self, kind: KindId) -> &KindRules {
        &self.kinds[usize::from(kind)]
    }

    pub(crate) fn kind_named(&self, name: &str) -> Option<KindId> {
        self.kinds.iter().position(|kind| *kind.name == *name).map(|index| index as KindId)
    }

    pub(crate) fn ability_named(&self, name: &str) -> Option<u8> {
        self.abilities.iter().position(|ability| ability.name == name).map(|index| index as u8)
    }

    pub(crate) fn movement(&self, kind: KindId) -> Movement {
        self.kind(kind).body.movement(self.rate)
    }

    /// The body that an entity of this kind starts with.
    pub(crate) fn body(&self, kind: KindId, at: IVec2) -> BodyState {
        let body = self.kind(kind).body;
        BodyState {
            flies: body.flies,
            is_fixed: self.is_fixed(kind),
            ..BodyState::standing(at, self.movement(kind), body.hittable)
        }
    }

    pub(crate) fn map(&self, space: Space) -> &MapRules {
        &self.maps[usize::from(space.map)]
    }

    pub(crate) fn map_named(&self, name: &str) -> Option<u16> {
        self.maps.iter().position(|map| *map.name == *name).map(|index| index as u16)
    }

    /// The length of a tick.
    pub fn rate(&self) -> TickRate {
        self.rate
    }

    /// What a gateway needs to know of this game. Server-only fields are not even named.
    pub fn world_info(&self, epoch: u64, netcode: Netcode, files: Files) -> WorldInfo {
        let describe = |(kind, id): (&KindRules, KindId)| {
            let names = |visibility| {
                let fields = kind.fields.iter().filter(|field| field.visibility == visibility);
                fields.map(|field| field.name.to_owned()).collect()
            };
            let radius = kind.body.movement(self.rate).radius;
            KindSchema {
                name: kind.name.to_string(),
                radius,
                solid: self.is_fixed(id).then(|| solid_shape(kind.body.half_size, radius)),
                shared: kind.body.presence == Presence::Everywhere,
                height: kind.body.height,
                public: names(Visibility::Public),
                owner: names(Visibility::Owner),
            }
        };
        WorldInfo {
            epoch,
            world: 0,
            game: self.game.to_string(),
            oldest_client: 0,
            has_rooms: !self.rooms.is_empty(),
            is_cluster: false,
            rate: self.rate,
            kinds: self.kinds.iter().zip(0..).map(describe).collect(),
            abilities: self.abilities.clone(),
            maps: self.maps.iter().map(|map| map.terrain.layout().clone()).collect(),
            netcode,
            files,
            routes: Vec::new(),
        }
    }
}
