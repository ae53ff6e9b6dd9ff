//! What a handler can do to make and remove entities.

use std::sync::Arc;
use std::time::Duration;

use glam::IVec2;
use serde::Serialize;
use zonecast_protocol::{EntityId, KindId, Raw, Space};

use super::context::Context;
use super::entity::Entity;
use crate::handler::HandlerEffect;
use crate::limits::check_limit;
use crate::rules::{Address, KindRules, Refusal, fields_of};

/// An entity that a handler is about to spawn.
pub(crate) struct NewEntity {
    pub kind: KindId,
    pub fields: Arc<[Raw]>,
}

impl<M: Serialize> Context<'_, M> {
    /// Makes a new entity at `at`, or at the nearest place where it can stand. A solid one goes exactly there,
    /// whatever is in the way: [`Context::build`] looks first.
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
        self.spawn_in(self.run.space, delay, self.new_entity(entity), at)
    }

    /// Like [`Context::spawn`], for a kind that has no Rust type, since its rules are in a script. `state` is a struct or
    /// a map with any of its fields.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>) {
    /// ctx.spawn_named("chest", std::collections::BTreeMap::from([("gold", 25)]), ctx.position());
    /// # }
    /// ```
    ///
    /// # Panics
    /// If the game has no such kind, or that has no such fields.
    pub fn spawn_named(&mut self, kind: &str, state: impl Serialize, at: IVec2) -> EntityId {
        let new = self.new_named(kind, &state).unwrap_or_else(|mistake| panic!("{mistake}"));
        self.spawn_in(self.run.space, Duration::ZERO, new, at)
    }

    /// Like [`Context::spawn`], on a shared map. That is how an entity without a body puts one with a body in the
    /// world. It appears on the next tick. It refuses if there is no such map.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[derive(State, Default)] struct Dragon {}
    /// # impl Entity for Dragon { type Mail = (); }
    /// # fn at_midnight(ctx: &mut Context<()>) -> Outcome {
    /// ctx.spawn_on("peaks", Dragon {}, IVec2::splat(metres(80)))?;
    /// # Ok(()) }
    /// ```
    pub fn spawn_on<E: Entity>(
        &mut self,
        map: &str,
        entity: E,
        at: IVec2,
    ) -> Result<EntityId, Refusal> {
        let space = self.run.view.rules.shared_map(map)?;
        Ok(self.spawn_in(space, Duration::ZERO, self.new_entity(entity), at))
    }

    pub(super) fn new_entity<E: Entity>(&self, entity: E) -> NewEntity {
        let kind =
            self.run.view.rules.listed_kind(E::KIND).unwrap_or_else(|mistake| panic!("{mistake}"));
        NewEntity { kind, fields: fields_of(entity) }
    }

    pub(crate) fn new_named(
        &self,
        name: &str,
        state: &impl Serialize,
    ) -> Result<NewEntity, String> {
        let rules = &self.run.view.rules;
        let (kind, fields) =
            (rules.listed_kind(name)?, rules.fields_with(name, None, &Raw::of(state))?);
        rules
            .kind(kind)
            .fields
            .iter()
            .zip(&*fields)
            .for_each(|(field, value)| field.check_size(value.bytes()));
        Ok(NewEntity { kind, fields })
    }

    pub(crate) fn spawn_in(
        &mut self,
        space: Space,
        delay: Duration,
        NewEntity { kind, fields }: NewEntity,
        at: IVec2,
    ) -> EntityId {
        let rules = &self.run.view.rules;
        let &KindRules { ref name, body, is_singleton, .. } = rules.kind(kind);
        assert!(!is_singleton, "`{name}` is a singleton, so the world has its one");
        let has_map = space != rules.nowhere() || !body.is_on_map();
        assert!(
            has_map,
            "an entity without a body has no map to spawn a `{name}` on: use `spawn_on`"
        );
        if body.is_solid && body.is_on_map() {
            // A successor takes the place of one that counts already.
            let verdict = self.check_solid_count();
            let is_allowed = verdict.is_ok() || self.run.body.is_fixed && at == self.home();
            check_limit(is_allowed, || verdict.err().map(|it| it.0).unwrap_or_default());
            if space == self.run.space && delay.is_zero() {
                let solid = self.solid_of(body, at);
                self.run.claims_mut().solids.push(solid);
            }
        }
        let (id, due) = (self.run.quota.take_id(), self.tick_after(delay));
        let is_successor = kind == self.run.kind && space == self.run.space && at == self.home();
        self.run.effects.push(HandlerEffect::Spawn {
            id,
            kind,
            fields,
            space,
            at,
            due,
            is_successor,
        });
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
        self.respawn_as(delay, self.new_entity(successor));
    }

    pub(crate) fn respawn_as(&mut self, delay: Duration, successor: NewEntity) {
        self.despawn();
        self.spawn_in(self.run.space, delay, successor, self.home());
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
        self.singleton_named(E::KIND).unwrap_or_else(|mistake| panic!("{mistake}"))
    }

    pub(crate) fn singleton_named(&self, name: &str) -> Result<EntityId, String> {
        let singletons = &self.run.view.global.singletons;
        let id = self.run.view.rules.kind_named(name).and_then(|kind| singletons.get(&kind));
        id.copied().ok_or_else(|| format!("the game does not list `{name}` as a singleton"))
    }

    /// The same as an [`Address`], for a singleton with a mail type of its own. [`Context::send_to`] has an example.
    pub fn singleton<E: Entity>(&self) -> Address<E> {
        Address::new(self.the::<E>())
    }
}
