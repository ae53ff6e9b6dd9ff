//! `Kinds`: where a game lists its kinds of entity, services, rooms and migrations.

use std::any::TypeId;
use std::sync::Arc;

use zonecast_protocol::{KindId, pack};

use crate::entity::{DecodeState, KindHandlers, Typed, handle_character, handle_common};
use crate::game::{Character, Entity};
use crate::rules::{
    KindRules, MAX_TRIGGER_RADIUS, Migration, Migrations, NewCharacter, fields_of, state_from,
};
use crate::trade::{TradeHandler, Trader, handle_trade_message, saves_its_trade};

/// A game's kinds of entity, and the migrations that led to them, as it lists them.
#[derive(Clone, Debug, Default)]
pub struct Kinds {
    pub(super) all: Vec<KindRules>,
    pub(super) handlers: Vec<KindHandlers>,
    pub(super) character: Option<(KindId, NewCharacter)>,
    /// Each with whether it saves its side of a trade.
    pub(super) traders: Vec<(&'static str, TradeHandler, bool)>,
    pub(super) migrations: Migrations,
    pub(super) services: Vec<String>,
    /// Each with the types of the mail that it makes.
    pub(super) rooms: Vec<(String, Vec<TypeId>)>,
    pub(super) character_mail: Option<TypeId>,
}

impl Kinds {
    fn push<E: Entity>(&mut self, decode: DecodeState) {
        self.handlers.push(KindHandlers { decode, trade: None });
        self.all.push(KindRules {
            name: E::KIND.into(),
            fields: E::FIELDS,
            body: E::BODY,
            defaults: fields_of(E::default()),
            check_field: E::check_field,
            check_mail: |mail| pack::decode_whole::<E::Mail>(mail.bytes()).map(drop),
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
        self.character_mail = Some(TypeId::of::<C::Mail>());
        self.character = Some((self.all.len() as KindId, |name| fields_of(C::new(name))));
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
        self.traders.push((T::KIND, handle_trade_message::<T>, saves_its_trade::<T>()));
    }

    /// Adds the next migration.
    pub fn add_migration(&mut self, number: u32, migration: Migration) {
        self.migrations.0.push((number, Arc::new(migration)));
    }
}
