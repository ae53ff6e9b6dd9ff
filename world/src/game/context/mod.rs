//! What a handler can read and do. Nothing takes effect unless the handler ends with `Ok`.

mod moving;
mod players;
mod queries;
mod rooms;
mod turn;

use std::marker::PhantomData;
use std::time::Duration;

use glam::IVec2;
use serde::Serialize;
use zonecast_maths::Random;
use zonecast_protocol::saved::{MailStage, Request, Topic};
use zonecast_protocol::{EntityId, Raw, Tick};

pub use self::players::Channel;
pub use self::queries::{Found, Other};
pub use self::rooms::Booking;
pub(crate) use self::turn::{Effect, Persona, Turn};
use super::{Entity, fields_of};
use crate::limits::{MAX_REPLY_BYTES, MAX_TIMERS, check_limit, check_size};
use crate::post::OUTSIDE;

/// A handler's access to the world. `M` is the game's mail. Lengths are in millimetres.
///
/// Queries see the world as it was at the end of the last tick, and cross zone borders. Going past
/// a limit, such as 16 KiB for a piece of mail or 1,024 timers, ends the handler there with a refusal.
///
/// ```
/// # use zonecast::*;
/// # use std::time::Duration;
/// # fn handler(ctx: &mut Context<()>, ready_at: &mut Tick) -> Outcome {
/// if ctx.now() < *ready_at {
///     return refuse("not ready yet");
/// }
/// *ready_at = ctx.tick_after(Duration::from_secs(2));
/// let damage = ctx.random().range(5..=15);
/// ctx.reply((ctx.id(), damage));
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Context<'a, M> {
    pub(crate) turn: &'a mut Turn,
    mail: PhantomData<fn(M)>,
}

impl<'a, M: Serialize> Context<'a, M> {
    pub(crate) fn new(turn: &'a mut Turn) -> Self {
        Context { turn, mail: PhantomData }
    }

    /// This entity's id.
    pub fn id(&self) -> EntityId {
        self.turn.id
    }

    /// The tick being run.
    pub fn now(&self) -> Tick {
        self.turn.scene.tick
    }

    /// The first tick that is at least `delay` from now.
    ///
    /// ```
    /// # use zonecast::*;
    /// # use std::time::Duration;
    /// # fn handler(ctx: &mut Context<()>, stunned_until: &mut Tick) -> Outcome {
    /// *stunned_until = ctx.tick_after(Duration::from_millis(1_500));
    /// # Ok(()) }
    /// ```
    pub fn tick_after(&self, delay: Duration) -> Tick {
        self.now() + self.turn.scene.rules.rate.ticks(delay)
    }

    /// The time of day in seconds since 1970, UTC, for things like daily resets. Unlike ticks it
    /// runs on while the world is down, and it can jump. It is recorded, so replays get the same.
    ///
    /// ```
    /// # use zonecast::Context;
    /// # fn on_join(gold: &mut u32, last_day: &mut u64, ctx: &mut Context<()>) {
    /// let today = ctx.unix_time() / 86_400;
    /// if today > std::mem::replace(last_day, today) {
    ///     *gold += 10;
    /// }
    /// # }
    /// ```
    pub fn unix_time(&self) -> u64 {
        self.turn.scene.unix_time
    }

    /// Where the mail being handled came from; `None` for timers and services' answers, and in
    /// other handlers.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>) -> Outcome {
    /// // A wolf that is hit goes for whoever hit it.
    /// if let Some(attacker) = ctx.sender() {
    ///     ctx.follow(attacker, metres(1));
    /// }
    /// # Ok(()) }
    /// ```
    pub fn sender(&self) -> Option<EntityId> {
        self.turn.sender
    }

    /// Seeded random numbers.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, bag: &mut Vec<String>) -> Outcome {
    /// if ctx.random().chance(5) {
    ///     bag.push("pearl".into());
    /// }
    /// # Ok(()) }
    /// ```
    pub fn random(&mut self) -> &mut Random {
        &mut self.turn.random
    }

    /// Sends mail that is handled exactly once, across crashes too. It waits for a character who is
    /// offline. If it is refused, or its recipient is gone, it comes back to
    /// [`Entity::on_returned`].
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Mail { Gold(u32) }
    /// # fn handler(ctx: &mut Context<Mail>, gold: &mut u32) -> Outcome {
    /// *gold = gold.checked_sub(10).ok_or("too poor")?;
    /// ctx.send(ctx.sender().ok_or("nobody asked")?, Mail::Gold(10));
    /// # Ok(()) }
    /// ```
    pub fn send(&mut self, to: EntityId, mail: M) {
        self.turn.post(to, MailStage::Outward, Topic::Game, &mail);
    }

    /// Sends mail that matters only now, such as damage. It is dropped if it is refused, its
    /// recipient is gone or offline, or the world stops first.
    ///
    /// ```
    /// # use zonecast::*;
    /// # #[zonecast::data] enum Mail { Hit }
    /// # fn handler(ctx: &mut Context<Mail>, victim: EntityId) -> Outcome {
    /// ctx.signal(victim, Mail::Hit);
    /// # Ok(()) }
    /// ```
    pub fn signal(&mut self, to: EntityId, mail: M) {
        self.turn.post(to, MailStage::Signal, Topic::Game, &mail);
    }

    /// Sets a timer: this entity gets `mail` after `delay`, and on the next tick at the earliest.
    /// Timers are saved, and stand still while the world is down. One whose handler refuses or
    /// panics does not ring again: it is logged, and saved for the operator.
    ///
    /// ```
    /// # use zonecast::*;
    /// # use std::time::Duration;
    /// # #[zonecast::data] enum Mail { Regrow }
    /// # fn handler(ctx: &mut Context<Mail>) -> Outcome {
    /// ctx.after(Duration::from_secs(30), Mail::Regrow);
    /// # Ok(()) }
    /// ```
    pub fn after(&mut self, delay: Duration, mail: M) {
        check_limit(self.turn.timers < MAX_TIMERS, || {
            format!("an entity has at most {MAX_TIMERS} timers")
        });
        self.turn.timers += 1;
        self.turn.set_timer(delay, Topic::Game, &mail);
    }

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
        let rules = &self.turn.scene.rules;
        let kind = rules.kind_named(E::KIND).filter(|&kind| !rules.kind(kind).is_singleton);
        let kind = kind.unwrap_or_else(|| panic!("the game does not list the kind `{}`", E::KIND));
        let is_placed = self.turn.space != rules.nowhere() || !rules.kind(kind).body.is_solid;
        assert!(is_placed, "an entity without a body has no map to spawn a `{}` on", E::KIND);
        let (id, born) = (self.turn.quota.take_id(), self.tick_after(delay));
        let (fields, is_successor) =
            (fields_of(entity), kind == self.turn.kind && at == self.home());
        self.turn.effects.push(Effect::Spawn { id, kind, fields, at, born, is_successor });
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
        assert!(self.turn.persona.is_none(), "a player's character cannot be despawned");
        let kind = self.turn.scene.rules.kind(self.turn.kind);
        assert!(!kind.is_singleton, "a singleton cannot be despawned");
        self.turn.effects.push(Effect::Despawn);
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
        if let Some(Effect::Spawn { is_successor, .. }) = self.turn.effects.last_mut() {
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
        let scene = &self.turn.scene;
        let id = scene.rules.kind_named(E::KIND).and_then(|kind| scene.singletons.get(&kind));
        *id.unwrap_or_else(|| panic!("the game does not list `{}` as a singleton", E::KIND))
    }

    /// Asks an outside service that is listed with `Game::service`. The request leaves once this
    /// tick is on disk, and the answer arrives as mail, exactly once.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, code: String) -> Outcome {
    /// ctx.ask("coupons", code);
    /// # Ok(()) }
    /// ```
    ///
    /// While 10,000 requests are unanswered in the whole world, an entity that has 8 of them is refused.
    ///
    /// # Panics
    /// If there is no such service.
    pub fn ask(&mut self, service: &str, request: impl Serialize) {
        let Turn { scene, id, effects, wake, .. } = &*self.turn;
        assert!(
            scene.rules.services.iter().any(|it| it == service),
            "there is no service `{service}`"
        );
        self.turn.check_requests();
        let key = format!("{}-{}-{id}-{wake}-{}", scene.epoch, scene.tick, effects.len());
        let request = Request { service: service.into(), key, request: Raw::of(&request) };
        self.turn.post(OUTSIDE, MailStage::Outward, Topic::Service, &request);
    }

    /// Sets the value that the command being handled returns to its client. Without one, it is nil.
    ///
    /// ```
    /// # use zonecast::*;
    /// # fn handler(ctx: &mut Context<()>, gold: &mut u32) -> Outcome {
    /// let found = ctx.random().range(1..=6) as u32;
    /// *gold += found;
    /// ctx.reply(found);
    /// # Ok(()) }
    /// ```
    ///
    /// It may take up to 4 KiB.
    pub fn reply(&mut self, value: impl Serialize) {
        let value = Raw::of(&value);
        check_size("a reply", value.bytes().len(), MAX_REPLY_BYTES);
        self.turn.reply = Some(value);
    }
}
