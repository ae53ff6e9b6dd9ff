//! `Rules`: a game's kinds and maps, checked against each other at start-up.

use std::any::TypeId;
use std::sync::Arc;

use zonecast_protocol::{KindId, TickRate};

use super::kinds::Kinds;
use super::maps::add_maps;
use crate::entity::KindHandlers;
use crate::game::Map;
use crate::rules::{RuleTables, RulesError, Tuning};

/// A game, checked and ready to run. Its data and its code are apart because handlers read the data.
#[derive(Debug)]
pub struct Rules {
    pub(crate) tables: Arc<RuleTables>,
    /// By kind.
    pub(crate) handlers: Arc<[KindHandlers]>,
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
        Rules::build(game, kinds, tuning, |rules| add_maps(rules, maps))
    }

    pub(crate) fn build(
        game: &str,
        mut kinds: Kinds,
        tuning: Tuning,
        add_maps: impl FnOnce(&mut RuleTables) -> Result<(), String>,
    ) -> Result<Rules, RulesError> {
        let no_character = || RulesError("the game has no kind for players: call `player`".into());
        let mut rules = RuleTables {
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
        for (name, handler, is_saved) in kinds.traders {
            let mistake = |what| RulesError(format!("the trader `{name}` {what}"));
            let kind = rules.kind_named(name).ok_or(mistake("is not one of the game's kinds"))?;
            if !is_saved {
                return Err(mistake("keeps its trade in a field that is not saved"));
            }
            rules.kinds[usize::from(kind)].is_trader = true;
            kinds.handlers[usize::from(kind)].trade = Some(handler);
        }
        add_maps(&mut rules).map_err(RulesError)?;
        Ok(Rules { tables: Arc::new(rules), handlers: kinds.handlers.into() })
    }
}
