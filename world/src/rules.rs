//! Everything about a game that does not change while its world runs.

use std::sync::Arc;
use std::time::Duration;

use glam::IVec2;
use serde::{Deserialize, Serialize};
use zonecast_protocol::controller::Movement;
use zonecast_protocol::link::{Briefing, Files, Netcode};
use zonecast_protocol::map::Layout;
use zonecast_protocol::pack::{self, Elements, PackError};
use zonecast_protocol::schema::{Kind, KindId};
use zonecast_protocol::terrain::Terrain;
use zonecast_protocol::{Random, Raw, Space, TickRate};

use crate::cell::{Behaviour, Npc, Player};
use crate::game::{
    Body, Character, Entity, Field, Map, Migration, Migrations, Trader, Visibility, fields_of,
    metres, state_from, trade,
};

/// The longest side of a map. It bounds the tables that are indexed by place.
const MAX_MAP_SIDE: i32 = metres(8_000);
/// The most zones in a map. Each tick's ids are shared out between them.
const MAX_ZONES: i32 = 16_384;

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

    /// All fields, with defaults for those that `saved` lacks. Refuses to drop or misread any.
    pub fn restore(&self, saved: &Raw) -> Result<Arc<[Raw]>, String> {
        let mut values = self.defaults.to_vec();
        let mut pairs = Elements::of_map(saved.bytes()).map_err(|error| error.to_string())?;
        while !pairs.is_empty() {
            let name: &str = pairs.take("field name").map_err(|error| error.to_string())?;
            let index = self.fields.iter().position(|field| field.name == name && field.saved);
            let index = index.ok_or_else(|| format!("the game no longer saves field `{name}`"))?;
            let value = pairs.raw().map_err(|error| error.to_string())?;
            (self.check_field)(index, value)
                .map_err(|error| format!("field `{name}` does not fit its type: {error}"))?;
            values[index] = Raw::new(value);
        }
        Ok(values.into())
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
}

impl Kinds {
    /// Adds a kind.
    pub fn add<E: Entity>(&mut self) {
        self.all.push(KindRules::of::<E>(|fields| Ok(Box::new(Npc(state_from::<E>(fields)?)))));
    }

    /// Adds the kind that new players get.
    pub fn add_character<C: Character>(&mut self) {
        self.character = Some((self.all.len() as KindId, |name| fields_of(C::new(name))));
        self.all.push(KindRules::of::<C>(|fields| Ok(Box::new(Player(state_from::<C>(fields)?)))));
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
}

impl Default for Tuning {
    fn default() -> Tuning {
        Tuning {
            zone_size: metres(64),
            linger: Duration::from_secs(5),
            max_rewind: Duration::from_millis(600),
        }
    }
}

/// A mistake in a game's kinds or map.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct RulesError(String);

/// An entity that a map starts with: its kind, fields and place.
pub(crate) type Placed = (KindId, Arc<[Raw]>, IVec2);

/// A map, ready to run.
#[derive(Debug)]
pub(crate) struct MapRules {
    pub name: Arc<str>,
    pub terrain: Terrain,
    pub starts: Vec<IVec2>,
    pub placements: Vec<Placed>,
}

impl MapRules {
    /// Where a player starts.
    pub fn start(&self, radius: i32, random: &mut Random) -> IVec2 {
        let Layout { min, max, .. } = *self.terrain.layout();
        let wanted = match self.starts.len() as i32 {
            0 => IVec2::new(random.range(min.x..=max.x), random.range(min.y..=max.y)),
            count => self.starts[random.range(0..=count - 1) as usize],
        };
        self.spot(wanted, radius)
    }

    /// The nearest place to `wanted` where a body can stand, or failing that, one on the map.
    pub fn spot(&self, wanted: IVec2, radius: i32) -> IVec2 {
        let Layout { min, max, .. } = *self.terrain.layout();
        self.terrain.free_spot(wanted, radius).unwrap_or(wanted.clamp(min, max))
    }
}

/// A game, checked and ready to run.
#[derive(Debug)]
pub struct Rules {
    pub(crate) game: Arc<str>,
    pub(crate) rate: TickRate,
    pub(crate) tuning: Tuning,
    pub(crate) kinds: Vec<KindRules>,
    pub(crate) migrations: Migrations,
    pub(crate) character: (KindId, NewCharacter),
    pub(crate) maps: Vec<MapRules>,
}

impl Rules {
    /// Checks a game's kinds and map.
    pub fn new(game: &str, kinds: Kinds, map: Map, tuning: Tuning) -> Result<Rules, RulesError> {
        let (mut rules, name) =
            (Rules::without_maps(game, kinds, tuning)?, map.layout.name.clone());
        let map = rules.prepare(map).map_err(|why| RulesError(format!("map `{name}`: {why}")))?;
        rules.maps.push(map);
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
            maps: Vec::new(),
        };
        for (index, kind) in rules.kinds.iter().enumerate() {
            if rules.kind_named(&kind.name) != Some(index as KindId) {
                return Err(RulesError(format!("the game has two kinds named `{}`", kind.name)));
            }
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

    fn prepare(&self, map: Map) -> Result<MapRules, String> {
        let layout = Layout { zone_size: self.tuning.zone_size, ..map.layout };
        let size = layout.max - layout.min;
        if size.min_element() < metres(1) || size.max_element() > MAX_MAP_SIDE {
            let (x, y, most) = (size.x / 1000, size.y / 1000, MAX_MAP_SIDE / 1000);
            return Err(format!("it is {x} by {y} m, but a side is 1 to {most} m"));
        }
        let zones = layout.zone_counts().element_product();
        if zones > MAX_ZONES {
            return Err(format!(
                "it has {zones} zones, over the limit of {MAX_ZONES}: use larger ones"
            ));
        }
        let (least, most) = (layout.min - MAX_MAP_SIDE, layout.max + MAX_MAP_SIDE);
        let far = |point: &IVec2| point.clamp(least, most) != *point;
        if let Some(wall) =
            layout.walls.iter().find(|w| w.points.len() < 2 || w.points.iter().any(far))
        {
            return Err(format!(
                "a `{}` wall has under 2 corners, or one far off the map",
                wall.tag
            ));
        }
        let placements = map.placements.into_iter().map(|placed| {
            let unlisted =
                || format!("it places a `{}`, which the game does not list", placed.kind);
            Ok((self.kind_named(placed.kind).ok_or_else(unlisted)?, placed.fields, placed.at))
        });
        Ok(MapRules {
            placements: placements.collect::<Result<_, String>>()?,
            name: layout.name.as_str().into(),
            terrain: Terrain::new(layout),
            starts: map.starts,
        })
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
    pub fn briefing(&self, epoch: u64, netcode: Netcode, files: Files) -> Briefing {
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
        Briefing {
            epoch,
            game: self.game.to_string(),
            rate: self.rate,
            kinds: self.kinds.iter().map(describe).collect(),
            maps: self.maps.iter().map(|map| map.terrain.layout().clone()).collect(),
            netcode,
            files,
        }
    }
}
