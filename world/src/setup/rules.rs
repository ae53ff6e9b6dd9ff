//! A game lists its kinds of entity, services, rooms and migrations in `Kinds`. At start-up they are checked
//! against each other and its maps, which makes `Rules`.

use std::any::TypeId;
use std::marker::PhantomData;
use std::sync::Arc;

use zonecast_maths::tiles::Tile;
use zonecast_protocol::link::Netcode;
use zonecast_protocol::schema::TILES_KIND;
use zonecast_protocol::{KindId, Raw, TickRate};
use zonecast_scripting::Script;
use zonecast_scripting::declaration::Shape;

use super::maps::add_maps;
use crate::entity::{DecodeState, Inert, KindHandlers, Typed, handle_character, handle_common};
use crate::game::{Character, Entity, Map};
use crate::rules::{
    Ability, KindRules, Login, LoginHook, MAX_TRIGGER_RADIUS, Migration, Migrations, NewCharacter,
    Outcome, RuleTables, RulesError, RustTypes, Tuning, check_abilities, fields_of, state_from,
    tiles_kind,
};
use crate::script;
use crate::trade::{TradeHandler, Trader, saves_its_trade, trade_handler};

/// A game's kinds of entity, and the migrations that led to them, as it lists them.
#[derive(Clone, Debug, Default)]
pub struct Kinds {
    all: Vec<KindRules>,
    handlers: Vec<KindHandlers>,
    character: Option<(KindId, NewCharacter)>,
    /// Each with whether it saves its side of a trade.
    traders: Vec<(&'static str, TradeHandler, bool)>,
    migrations: Migrations,
    services: Vec<String>,
    /// Each with the types of the mail that it makes.
    rooms: Vec<(String, Vec<TypeId>)>,
    character_mail: Option<TypeId>,
    abilities: Vec<Ability>,
    tiles: Vec<(String, Tile)>,
    rankings: Vec<String>,
    login_hook: Option<LoginHook>,
    /// The tags of the areas that pages are told of.
    pub shown_areas: Vec<String>,
    /// The game's choice of ticks a second, which [`Tuning`] can overrule.
    pub tick_rate: Option<u32>,
    /// What it declares is added to all the above when the rules are built.
    pub script: Option<Script>,
}

impl Kinds {
    fn push<E: Entity>(&mut self, decode: DecodeState) {
        self.handlers.push(KindHandlers { name: E::KIND, decode, trade: None });
        self.all.push(KindRules {
            name: E::KIND.into(),
            fields: E::FIELDS,
            body: E::BODY,
            defaults: fields_of(E::default()),
            types: Arc::new(RustTypes::<E, E::Mail>(PhantomData)),
            is_trader: false,
            trigger_radius: E::SENSES.clamp(0, MAX_TRIGGER_RADIUS),
            is_singleton: false,
            increment: E::increment,
        });
    }

    /// Adds a kind.
    pub fn add<E: Entity>(&mut self) {
        self.push::<E>(|fields| Ok(Box::new(Typed(state_from::<E>(fields)?, handle_common))));
    }

    /// Adds the kind that new players get.
    pub fn add_character<C: Character>(&mut self) {
        (self.character_mail, self.abilities) =
            (Some(TypeId::of::<C::Mail>()), C::ABILITIES.into());
        self.character = Some((self.all.len() as KindId, Some(|name| fields_of(C::new(name)))));
        self.push::<C>(|fields| Ok(Box::new(Typed(state_from::<C>(fields)?, handle_character))));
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

    /// Adds a kind of tile.
    pub fn add_tile(&mut self, name: &str, tile: Tile) {
        self.tiles.push((name.into(), tile));
    }

    /// The names of those.
    pub fn tile_names(&self) -> impl Iterator<Item = &str> {
        let scripted = self.shape().into_iter().flat_map(|it| &it.tiles).map(|it| &*it.name);
        self.tiles.iter().map(|(name, _)| &**name).chain(scripted)
    }

    /// Ranks all characters by a field.
    pub fn add_ranking(&mut self, field: &str) {
        self.rankings.push(field.into());
    }

    /// Has `hook` admit or refuse each login.
    pub fn set_login_hook(&mut self, hook: impl Fn(&Login<'_>) -> Outcome + Send + Sync + 'static) {
        self.login_hook = Some(LoginHook(Arc::new(hook)));
    }

    /// Lets handlers book rooms of this name.
    pub fn add_room(&mut self, name: &str, mail_types: &[TypeId]) {
        self.rooms.push((name.into(), mail_types.into()));
    }

    /// The names of the kinds, other than the players'.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let players = self.character.map(|(kind, _)| usize::from(kind));
        let others = self.all.iter().enumerate().filter(move |(index, _)| Some(*index) != players);
        let scripted =
            self.shape().into_iter().flat_map(|it| &it.kinds).filter(|it| !it.is_character);
        others.map(|(_, kind)| &*kind.name).chain(scripted.map(|it| &*it.name))
    }

    fn shape(&self) -> Option<&Shape> {
        Some(&self.script.as_ref()?.declaration().shape)
    }

    /// Adds what its script declares, if it has one.
    fn with_scripted(mut self) -> Result<Kinds, String> {
        let Some(script) = self.script.clone() else { return Ok(self) };
        let shape = &script.declaration().shape;
        for kind in &shape.kinds {
            let (rules, handlers) = script::kind_of(kind, shape)?;
            if kind.is_character {
                if self.character.replace((self.all.len() as KindId, None)).is_some() {
                    return Err("the players' kind is both in Rust and in the script".into());
                }
                self.abilities =
                    kind.abilities.iter().map(script::ability_of).collect::<Result<_, _>>()?;
            }
            self.all.push(rules);
            self.handlers.push(handlers);
        }
        if !shape.migrations.is_empty() {
            shape
                .migrations
                .iter()
                .for_each(|it| self.add_migration(it.number, script::migration_of(it, &script)));
            self.migrations.0.sort_by_key(|(number, _)| *number);
        }
        self.tiles.extend(shape.tiles.iter().map(|it| (it.name.clone(), script::tile_of(it))));
        self.shown_areas.extend(shape.show_areas.iter().cloned());
        self.rankings.extend(shape.rankings.iter().cloned());
        self.services.extend(shape.services.iter().map(|it| it.name.clone()));
        self.rooms.extend(shape.rooms.iter().map(|it| (it.name.clone(), Vec::new())));
        self.tick_rate = self.tick_rate.or(shape.tick_rate);
        Ok(self)
    }

    /// Lets a kind trade.
    pub fn add_trader<T: Trader>(&mut self) {
        self.traders.push((T::KIND, trade_handler::<T>(), saves_its_trade::<T>()));
    }

    /// Adds the next migration.
    pub fn add_migration(&mut self, number: u32, migration: Migration) {
        self.migrations.0.push((number, Arc::new(migration)));
    }
}

/// A game, checked and ready to run. Its data and its code are apart because handlers read the data.
#[derive(Debug)]
pub struct Rules {
    pub(crate) tables: Arc<RuleTables>,
    /// By kind.
    pub(crate) handlers: Arc<[KindHandlers]>,
    /// The script that a world starts with.
    pub script: Option<Script>,
}

impl std::ops::Deref for Rules {
    type Target = RuleTables;

    fn deref(&self) -> &RuleTables {
        &self.tables
    }
}

impl Rules {
    /// Checks a game's kinds and maps. Players start on the first.
    pub fn new(
        game: &str,
        kinds: Kinds,
        maps: Vec<Map>,
        tuning: Tuning,
    ) -> Result<Rules, RulesError> {
        Rules::build(game, kinds, tuning, |rules, tiles, shown_areas| {
            add_maps(rules, maps, tiles, shown_areas)
        })
        .map_err(RulesError)
    }

    pub(crate) fn build(
        game: &str,
        kinds: Kinds,
        tuning: Tuning,
        add_maps: impl FnOnce(&mut RuleTables, Vec<(String, Tile)>, &[String]) -> Result<(), String>,
    ) -> Result<Rules, String> {
        let mut kinds = kinds.with_scripted()?;
        let chosen =
            |ticks| TickRate::new(ticks).ok_or(format!("the tick rate is 10 to 60, not {ticks}"));
        let has_tiles = !kinds.tiles.is_empty();
        if has_tiles {
            kinds.all.push(tiles_kind());
            kinds.handlers.push(KindHandlers {
                name: TILES_KIND,
                decode: |_| Ok(Box::new(Inert)),
                trade: None,
            });
        }
        let mut rules = RuleTables {
            tiles_kind: has_tiles.then(|| kinds.all.len() as KindId - 1),
            rankings: Vec::new(),
            login_hook: kinds.login_hook,
            game: game.into(),
            rate: tuning.tick_rate.or(kinds.tick_rate).map_or(Ok(TickRate::default()), chosen)?,
            abilities: Vec::new(),
            tuning,
            character: kinds.character.ok_or("the game has no kind for players: call `player`")?,
            kinds: kinds.all,
            migrations: kinds.migrations,
            services: kinds.services,
            rooms: kinds.rooms.iter().map(|(name, _)| name.clone()).collect(),
            maps: Vec::new(),
        };
        for (index, kind) in rules.kinds.iter().enumerate() {
            if rules.kind_named(&kind.name) != Some(index as KindId) {
                return Err(format!("the game has two kinds named `{}`", kind.name));
            }
        }
        for (index, name) in rules.rooms.iter().enumerate() {
            if rules.rooms[index + 1..].contains(name) {
                return Err(format!("the game has two rooms named `{name}`"));
            }
        }
        let is_foreign = |mail: &TypeId| kinds.character_mail.is_some_and(|own| own != *mail);
        if let Some((name, _)) = kinds.rooms.iter().find(|(_, mail)| mail.iter().any(is_foreign)) {
            return Err(format!("room `{name}` makes mail that is not the players' `Mail`"));
        }
        if rules.rate.ticks(rules.tuning.max_rewind) > Netcode::MAX_REWIND_TICKS {
            let rate = u64::from(rules.rate.per_second());
            let most = Netcode::MAX_REWIND_TICKS * 1000 / rate;
            return Err(format!("at {rate} ticks a second, `rewind.max_ms` is at most {most}"));
        }
        if rules.kind(rules.character.0).body.flies {
            return Err("the players' kind cannot be `flying`".into());
        }
        if rules.kind(rules.character.0).body.is_solid {
            return Err("the players' kind cannot be `solid`; see `Body::keeping_apart`".into());
        }
        if !rules.kind(rules.character.0).body.is_on_map() {
            return Err("the players' kind needs a body".into());
        }
        if let Some(kind) = rules.kinds.iter().find(|it| it.is_singleton && it.body.is_on_map()) {
            return Err(format!(
                "the singleton `{}` needs `BODY = Body::NONE` or `Body::EVERYWHERE`",
                kind.name
            ));
        }
        rules.abilities =
            check_abilities(&kinds.abilities, rules.kind(rules.character.0), rules.rate)?;
        let ranked =
            kinds.rankings.iter().map(|field| ranked_field(rules.kind(rules.character.0), field));
        rules.rankings = ranked.collect::<Result<_, _>>()?;
        rules.migrations.check_order()?;
        rules.migrations.check_kinds(|kind| rules.kind_named(kind).is_some())?;
        for (name, handler, is_saved) in kinds.traders {
            let mistake = |what| format!("the trader `{name}` {what}");
            let kind = rules.kind_named(name).ok_or(mistake("is not one of the game's kinds"))?;
            if !is_saved {
                return Err(mistake("keeps its trade in a field that is not saved"));
            }
            rules.kinds[usize::from(kind)].is_trader = true;
            kinds.handlers[usize::from(kind)].trade = Some(handler);
        }
        add_maps(&mut rules, kinds.tiles, &kinds.shown_areas)?;
        Ok(Rules { tables: Arc::new(rules), handlers: kinds.handlers.into(), script: kinds.script })
    }
}

fn ranked_field(players: &KindRules, name: &str) -> Result<usize, String> {
    let index = players.fields.iter().position(|field| field.name == name && field.saved);
    let is_whole_number = |&index: &usize| {
        let reads = |value: Raw| players.types.read_field(index, value.bytes()).is_ok();
        reads(Raw::of(&1)) && !reads(Raw::of(&0.5)) && !reads(Raw::nil())
    };
    let mistake = || {
        format!(
            "the ranking `{name}` has to be a saved field of `{}` that is a whole number",
            players.name
        )
    };
    index.filter(is_whole_number).ok_or_else(mistake)
}
