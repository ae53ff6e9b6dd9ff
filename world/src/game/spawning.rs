//! What a handler can do to make and remove entities.

use std::time::Duration;

use glam::IVec2;
use serde::Serialize;
use zonecast_protocol::EntityId;

use super::context::Context;
use super::entity::Entity;
use crate::handler::HandlerEffect;
use crate::rules::fields_of;

impl<M: Serialize> Context<'_, M> {
    /// Makes a new entity at `at`, or at the nearest place where it can stand.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Wolf { hp: u8 }
    /// # impl Entity for Wolf { type Mail = (); }
    /// # fn handler(ctx: &mut Context<()>, cubs: &mut Vec<EntityId>) -> Outcome {
    /// cubs.push(ctx.spawn(Wolf { hp: 10 }, ctx.position()));
    /// # Ok(()) }
    /// ```
    ///
    /// A handler can spawn 1,024, and the fourth of a chain of spawn hooks none.
    ///
    /// # Panics
    /// If the game does not list its kind.
    pub fn spawn<E: Entity>(&mut self, entity: E, at: IVec2) -> EntityId {
        self.spawn_after(Duration::ZERO, entity, at)
    }

    /// Like [`Context::spawn`], but until `delay` has passed nobody sees or finds the entity, mail
    /// to it goes back, and its spawn hook has not run.
    ///
    /// ```
    /// # use zonecast::*;
    /// # use std::time::Duration;
    /// # #[derive(State, Default)] struct Pumpkin {}
    /// # impl Entity for Pumpkin { type Mail = (); }
    /// # fn handler(ctx: &mut Context<()>) -> Outcome {
    /// ctx.spawn_after(Duration::from_secs(600), Pumpkin {}, ctx.position());
    /// # Ok(()) }
    /// ```
    pub fn spawn_after<E: Entity>(&mut self, delay: Duration, entity: E, at: IVec2) -> EntityId {
        let rules = &self.run.view.rules;
        let kind = rules.kind_named(E::KIND).filter(|&kind| !rules.kind(kind).is_singleton);
        let kind = kind.unwrap_or_else(|| panic!("the game does not list the kind `{}`", E::KIND));
        let is_placed = self.run.space != rules.nowhere() || !rules.kind(kind).body.is_solid;
        assert!(is_placed, "an entity without a body has no map to spawn a `{}` on", E::KIND);
        let (id, due) = (self.run.quota.take_id(), self.tick_after(delay));
        let (fields, is_successor) =
            (fields_of(entity), kind == self.run.kind && at == self.home());
        self.run.effects.push(HandlerEffect::Spawn { id, kind, fields, at, due, is_successor });
        id
    }

    /// Removes this entity for good, with its timers.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, hp: u8) -> Outcome {
    /// if hp == 0 {
    ///     ctx.despawn();
    /// }
    /// # Ok(()) }
    /// ```
    ///
    /// # Panics
    /// If it is a player's character or a singleton.
    pub fn despawn(&mut self) {
        assert!(self.run.player_info.is_none(), "a player's character cannot be despawned");
        let kind = self.run.view.rules.kind(self.run.kind);
        assert!(!kind.is_singleton, "a singleton cannot be despawned");
        self.run.effects.push(HandlerEffect::Despawn);
    }

    /// Despawns this entity, and has `successor` appear at its [home](Context::home) after `delay`.
    ///
    /// ```
    /// # use zonecast::{Context, Entity, State};
    /// # #[derive(State, Default)] struct Wolf { hp: u8 }
    /// # impl Entity for Wolf { type Mail = (); }
    /// # fn on_death(ctx: &mut Context<()>) {
    /// ctx.respawn(std::time::Duration::from_secs(20), Wolf { hp: 30 });
    /// # }
    /// ```
    pub fn respawn<E: Entity>(&mut self, delay: Duration, successor: E) {
        self.despawn();
        self.spawn_after(delay, successor, self.home());
        if let Some(HandlerEffect::Spawn { is_successor, .. }) = self.run.effects.last_mut() {
            *is_successor = true;
        }
    }

    /// The id of the world's one entity of a kind that is listed with `Game::singleton`.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Mail { Bid { lot: u32, gold: u32 } }
    /// # #[derive(State, Default)] struct AuctionHouse {}
    /// # impl Entity for AuctionHouse { type Mail = Mail; const BODY: Body = Body::NONE; }
    /// # fn handler(ctx: &mut Context<Mail>) -> Outcome {
    /// ctx.send(ctx.the::<AuctionHouse>(), Mail::Bid { lot: 7, gold: 50 });
    /// # Ok(()) }
    /// ```
    ///
    /// # Panics
    /// If it is not listed so.
    pub fn the<E: Entity>(&self) -> EntityId {
        let singletons = &self.run.view.global.singletons;
        let id = self.run.view.rules.kind_named(E::KIND).and_then(|kind| singletons.get(&kind));
        *id.unwrap_or_else(|| panic!("the game does not list `{}` as a singleton", E::KIND))
    }
}
