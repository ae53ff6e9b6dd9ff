//! Everything about a game that does not change while its world runs.

use std::any::TypeId;
use std::sync::Arc;
use std::time::Duration;

use glam::IVec2;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;
use zonecast_maths::controller::Movement;
use zonecast_protocol::link::{Files, Netcode, WorldInfo};
use zonecast_protocol::pack::{self, Elements, PackError};
use zonecast_protocol::saved::Record;
use zonecast_protocol::schema::{Kind, KindId};
use zonecast_protocol::{Raw, Space, TickRate, name_key};

use crate::atlas::{MapRules, NOWHERE, Placed, add_maps};
use crate::body::BodyState;
use crate::cell::{Behaviour, Npc, Player};
use crate::game::{
    Body, Character, Entity, Field, Map, Migration, Migrations, Trader, Visibility, fields_of,
    metres, state_from, trade,
};

use crate::misfits::Mismatch;

/// Each zone looks this far past its borders for entities that might notice its players.
pub(crate) const MAX_SENSES: i32 = metres(64);

/// Rebuilds an entity's state from its fields.
type Revive = fn(&[Raw]) -> Result<Box<dyn Behaviour>, String>;
/// Makes a new character's fields from its name.
type NewCharacter = fn(&str) -> Arc<[Raw]>;

/// One kind of entity, with its type erased.
#[derive(Clone, Debug)]
pub(crate) struct KindRules {
    pub name: Arc<str>,
    pub fields: &'static [Field],
    pub body: Body,
    pub defaults: Arc<[Raw]>,
    pub revive: Revive,
    check_field: fn(usize, &[u8]) -> Result<(), PackError>,
    /// Whether it reads this mail without leaving any part out.
    pub check_mail: fn(&Raw) -> Result<(), PackError>,
    /// Present if it trades.
    pub trade: Option<trade::Hear>,
    /// How near a player has to come for it to notice; 0 if it never does.
    pub senses: i32,
    /// Whether the world always has exactly one.
    pub is_singleton: bool,
    increment: fn(u8) -> u8,
}

impl KindRules {
    fn of<E: Entity>(revive: Revive) -> KindRules {
        KindRules {
            name: E::KIND.into(),
            fields: E::FIELDS,
            body: E::BODY,
            defaults: fields_of(E::default()),
            revive,
            check_field: E::check_field,
            check_mail: |mail| pack::decode_whole::<E::Mail>(mail.bytes()).map(drop),
            trade: None,
            senses: E::SENSES.clamp(0, MAX_SENSES),
            is_singleton: false,
            increment: E::increment,
        }
    }

    /// The values, out of all of an entity's, that have this visibility.
    pub fn visible(&self, values: &[Raw], visibility: Visibility) -> Vec<Raw> {
        let pairs = self.fields.iter().zip(values);
        pairs.filter(|(field, _)| field.visibility == visibility).map(|(_, v)| v.clone()).collect()
    }

    /// The saved fields, as a map by name.
    pub fn to_saved(&self, values: &[Raw]) -> Raw {
        let saved = self.fields.iter().zip(values).filter(|(field, _)| field.saved);
        Raw::of_map(saved.map(|(field, value)| (field.name, value)))
    }

    pub fn check_field(&self, index: usize, value: &[u8]) -> Result<(), String> {
        let name = self.fields[index].name;
        (self.check_field)(index, value)
            .map_err(|error| format!("field `{name}` does not fit its type: {error}"))
    }

    /// All fields, with defaults for those that `saved` lacks. Refuses to drop or misread any.
    pub fn restore(&self, saved: &Raw) -> Result<Arc<[Raw]>, Vec<Mismatch>> {
        let damaged = |error: PackError| vec![Mismatch::other(error.to_string())];
        let (mut values, mut misfits) = (self.defaults.to_vec(), Vec::new());
        let mut pairs = Elements::of_map(saved.bytes()).map_err(damaged)?;
        while !pairs.is_empty() {
            let name: &str = pairs.take("field name").map_err(damaged)?;
            let value = pairs.raw().map_err(damaged)?;
            let index = self.fields.iter().position(|field| field.name == name && field.saved);
            match index.map(|index| (index, (self.check_field)(index, value))) {
                Some((index, Ok(()))) => values[index] = Raw::new(value),
                Some((_, Err(error))) => {
                    misfits.push(Mismatch::changed_field(&self.name, name, &error))
                }
                None => misfits.push(Mismatch::lost_field(&self.name, name)),
            }
        }
        if misfits.is_empty() { Ok(values.into()) } else { Err(misfits) }
    }
}

/// A game's kinds of entity, and the migrations that led to them, as it lists them.
#[derive(Clone, Debug, Default)]
pub struct Kinds {
    all: Vec<KindRules>,
    character: Option<(KindId, NewCharacter)>,
    /// Each with whether it saves its side of a trade.
    traders: Vec<(&'static str, trade::Hear, bool)>,
    migrations: Migrations,
    services: Vec<String>,
    /// Each with the types of the mail that it makes.
    rooms: Vec<(String, Vec<TypeId>)>,
    character_mail: Option<TypeId>,
}

impl Kinds {
    /// Adds a kind.
    pub fn add<E: Entity>(&mut self) {
        self.all.push(KindRules::of::<E>(|fields| Ok(Box::new(Npc(state_from::<E>(fields)?)))));
    }

    /// Adds the kind that new players get.
    pub fn add_character<C: Character>(&mut self) {
        self.character_mail = Some(TypeId::of::<C::Mail>());
        self.character = Some((self.all.len() as KindId, |name| fields_of(C::new(name))));
        self.all.push(KindRules::of::<C>(|fields| Ok(Box::new(Player(state_from::<C>(fields)?)))));
    }

    /// Adds a kind of which the world always has exactly one.
    pub fn add_singleton<E: Entity>(&mut self) {
        self.add::<E>();
        self.all.last_mut().expect("it was just added").is_singleton = true;
    }

    /// Lets handlers ask an outside service of this name.
    pub fn add_service(&mut self, name: &str) {
        self.services.push(name.into());
    }

    /// Lets handlers book rooms of this name.
    pub fn add_room(&mut self, name: &str, mail_types: &[TypeId]) {
        self.rooms.push((name.into(), mail_types.into()));
    }

    /// The names of the kinds, other than the players'.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let players = self.character.map(|(kind, _)| usize::from(kind));
        let others = self.all.iter().enumerate().filter(move |(index, _)| Some(*index) != players);
        others.map(|(_, kind)| &*kind.name)
    }

    /// Lets a kind trade.
    pub fn add_trader<T: Trader>(&mut self) {
        self.traders.push((T::KIND, trade::hear::<T>, trade::is_saved::<T>()));
    }

    /// Adds the next migration.
    pub fn add_migration(&mut self, number: u32, migration: Migration) {
        self.migrations.0.push((number, Arc::new(migration)));
    }
}

/// The operator's settings that the simulation obeys.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Tuning {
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
    /// In a cluster, how far past its own zones a world sees at the least, in millimetres.
    pub reach: i32,
}

impl Default for Tuning {
    fn default() -> Tuning {
        Tuning {
            zone_size: metres(64),
            linger: Duration::from_secs(5),
            max_rewind: Duration::from_millis(600),
            instance_linger: Duration::from_secs(60),
            instance_outage: Duration::from_secs(3_600),
            reach: Tuning::LEAST_REACH,
        }
    }
}

impl Tuning {
    const LEAST_REACH: i32 = metres(64);

    /// Lets queries find whatever a player with this view radius can have on screen.
    pub fn reach_for(&mut self, view_radius: i32) {
        const _: () = assert!(Tuning::LEAST_REACH >= MAX_SENSES);
        // An entity leaves a view farther out than it entered, and a viewer is drawn ahead of itself.
        self.reach = Tuning::LEAST_REACH.max(view_radius + metres(10));
    }
}

/// A mistake in a game's kinds or map.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct RulesError(String);

/// A game, checked and ready to run.
#[derive(Debug)]
pub struct Rules {
    pub(crate) game: Arc<str>,
    pub(crate) rate: TickRate,
    pub(crate) tuning: Tuning,
    pub(crate) kinds: Vec<KindRules>,
    pub(crate) migrations: Migrations,
    pub(crate) services: Vec<String>,
    pub(crate) rooms: Vec<String>,
    pub(crate) character: (KindId, NewCharacter),
    pub(crate) maps: Vec<MapRules>,
}

impl Rules {
    /// Checks a game's kinds and maps. Players start on the first.
    pub fn new(
        game: &str,
        kinds: Kinds,
        maps: Vec<Map>,
        tuning: Tuning,
    ) -> Result<Rules, RulesError> {
        let mut rules = Rules::without_maps(game, kinds, tuning)?;
        add_maps(&mut rules, maps).map_err(RulesError)?;
        Ok(rules)
    }

    pub(crate) fn without_maps(
        game: &str,
        kinds: Kinds,
        tuning: Tuning,
    ) -> Result<Rules, RulesError> {
        let no_character = || RulesError("the game has no kind for players: call `player`".into());
        let mut rules = Rules {
            game: game.into(),
            rate: TickRate::default(),
            tuning,
            character: kinds.character.ok_or_else(no_character)?,
            kinds: kinds.all,
            migrations: kinds.migrations,
            services: kinds.services,
            rooms: kinds.rooms.iter().map(|(name, _)| name.clone()).collect(),
            maps: Vec::new(),
        };
        for (index, kind) in rules.kinds.iter().enumerate() {
            if rules.kind_named(&kind.name) != Some(index as KindId) {
                return Err(RulesError(format!("the game has two kinds named `{}`", kind.name)));
            }
        }
        if let Some(name) =
            rules.rooms.iter().find(|name| rules.rooms.iter().filter(|it| it == name).count() > 1)
        {
            return Err(RulesError(format!("the game has two rooms named `{name}`")));
        }
        let is_foreign = |mail: &TypeId| Some(*mail) != kinds.character_mail;
        if let Some((name, _)) = kinds.rooms.iter().find(|(_, mail)| mail.iter().any(is_foreign)) {
            return Err(RulesError(format!(
                "room `{name}` makes mail that is not the players' `Mail`"
            )));
        }
        if !rules.kind(rules.character.0).body.is_solid {
            return Err(RulesError("the players' kind needs a body".into()));
        }
        if let Some(kind) = rules.kinds.iter().find(|kind| kind.is_singleton && kind.body.is_solid)
        {
            let name = &kind.name;
            return Err(RulesError(format!("the singleton `{name}` needs `BODY = Body::NONE`")));
        }
        rules.migrations.check_order().map_err(RulesError)?;
        rules
            .migrations
            .check_kinds(|kind| rules.kind_named(kind).is_some())
            .map_err(RulesError)?;
        for (name, hear, is_saved) in kinds.traders {
            let mistake = |what| RulesError(format!("the trader `{name}` {what}"));
            let kind = rules.kind_named(name).ok_or(mistake("is not one of the game's kinds"))?;
            is_saved
                .then_some(())
                .ok_or(mistake("keeps its trade in a field that is not saved"))?;
            rules.kinds[usize::from(kind)].trade = Some(hear);
        }
        Ok(rules)
    }

    /// The map of this name and the point of this entrance, which is `None` for any of its starts.
    pub(crate) fn destination(
        &self,
        name: &str,
        entrance: &str,
    ) -> Result<(u16, Option<IVec2>), String> {
        let map = self.map_named(name).filter(|_| name != NOWHERE);
        let map = map.ok_or_else(|| format!("there is no map `{name}`"))?;
        match self.maps[usize::from(map)].entrance(entrance) {
            None if !entrance.is_empty() => {
                Err(format!("map `{name}` has no entrance `{entrance}`"))
            }
            point => Ok((map, point)),
        }
    }

    /// Where a saved entity belongs, if the game still has that map, and has it shared or private as it was.
    pub(crate) fn space_of(&self, record: &Record) -> Option<Space> {
        let space = Space { map: self.map_named(&record.map)?, instance: record.instance };
        (self.map(space).sites.is_private == (space.instance != 0)).then_some(space)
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
        let described = map.placements.iter().map(|(kind, values, at)| {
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
            map.placements.iter().map(|(kind, _, at)| format!("{} {at}", self.kind(*kind).name));
        hash == self.placements_hash(map)
            || hash == placed.map(|described| name_key(&described)).fold(0, u64::wrapping_add)
    }

    /// Whether a saved entity was placed by its map. One that does not say is known by its home.
    pub(crate) fn is_placed(&self, record: &Record) -> bool {
        let by_home = || {
            let map = &self.maps[usize::from(self.map_named(&record.map)?)];
            let homes = map.homes.get_or_init(|| {
                let home =
                    |&(kind, _, at): &Placed| (kind, map.spot(at, self.movement(kind).radius));
                map.placements.iter().map(home).collect()
            });
            Some(homes.contains(&(self.kind_named(&record.kind)?, record.entity_meta.home)))
        };
        record.entity_meta.is_placed.or_else(by_home).unwrap_or(false)
    }

    /// Where entities without a body are.
    pub(crate) fn nowhere(&self) -> Space {
        Space { map: self.maps.len() as u16 - 1, instance: 0 }
    }

    pub(crate) fn kind(&self, kind: KindId) -> &KindRules {
        &self.kinds[usize::from(kind)]
    }

    pub(crate) fn kind_named(&self, name: &str) -> Option<KindId> {
        self.kinds.iter().position(|kind| *kind.name == *name).map(|index| index as KindId)
    }

    pub(crate) fn movement(&self, kind: KindId) -> Movement {
        self.kind(kind).body.movement(self.rate)
    }

    /// The body that an entity of this kind starts with.
    pub(crate) fn body(&self, kind: KindId, at: IVec2) -> BodyState {
        BodyState::standing(at, self.movement(kind), self.kind(kind).body.hittable)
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
        let describe = |kind: &KindRules| {
            let names = |visibility| {
                let fields = kind.fields.iter().filter(|field| field.visibility == visibility);
                fields.map(|field| field.name.to_owned()).collect()
            };
            Kind {
                name: kind.name.to_string(),
                radius: kind.body.movement(self.rate).radius,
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
            rate: self.rate,
            kinds: self.kinds.iter().map(describe).collect(),
            maps: self.maps.iter().map(|map| map.terrain.layout().clone()).collect(),
            netcode,
            files,
        }
    }
}
