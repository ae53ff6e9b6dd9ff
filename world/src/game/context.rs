//! What a handler can read and do. Nothing takes effect unless the handler ends with `Ok`.

use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use glam::IVec2;
use serde::Serialize;
use zonecast_protocol::changes::{Audience, Event};
use zonecast_protocol::controller::{FULL, MAX_SPEED};
use zonecast_protocol::link::Sight;
use zonecast_protocol::maths::{bearing, distance_squared, length, with_length};
use zonecast_protocol::pack::Named;
use zonecast_protocol::saved::{Leg, Letter, Timer, Topic};
use zonecast_protocol::schema::KindId;
use zonecast_protocol::{EntityId, Random, Raw, Space, Tick};

use super::{Body, Entity, Lag, Seen, State, fields_of};
use crate::body::BodyState;
use crate::history::{Pose, Scene};
use crate::limits::{
    MAX_FLASH_BYTES, MAX_MAIL_BYTES, MAX_MARKS, MAX_REPLY_BYTES, MAX_SHOWN_BYTES, MAX_TIMERS,
    Quota, check_size,
};
use crate::rules::MapRules;

/// Something a handler did to the world beyond its own state and body.
#[derive(Debug)]
pub(crate) enum Effect {
    Post(Letter),
    Timer(Timer),
    Emit(Event),
    Spawn { id: EntityId, kind: KindId, fields: Arc<[Raw]>, at: IVec2 },
    Despawn,
    Mark(Vec<EntityId>),
}

/// One run of one handler: its working copy of the body, and its effects so far.
#[derive(Debug)]
pub(crate) struct Turn {
    pub scene: Arc<Scene>,
    pub id: EntityId,
    pub kind: KindId,
    pub space: Space,
    pub is_character: bool,
    pub body: BodyState,
    pub sender: Option<EntityId>,
    pub sight: Option<Box<Sight>>,
    pub quota: Quota,
    /// How many timers the entity has.
    pub timers: usize,
    pub random: Random,
    pub effects: Vec<Effect>,
    pub reply: Option<Raw>,
}

impl Turn {
    pub fn map(&self) -> &MapRules {
        self.scene.rules.map(self.space)
    }

    pub fn post(&mut self, to: EntityId, leg: Leg, topic: Topic, mail: &impl Serialize) {
        self.quota.take_send();
        self.post_unmetered(to, leg, topic, mail);
    }

    /// For a step of the engine's own that must not fail in a busy zone, and that cannot multiply.
    pub fn post_unmetered(&mut self, to: EntityId, leg: Leg, topic: Topic, mail: &impl Serialize) {
        let letter = Letter { from: self.id, to, leg, topic, mail: encode_mail(mail) };
        self.effects.push(Effect::Post(letter));
    }

    pub fn set_timer(&mut self, delay: Duration, topic: Topic, mail: &impl Serialize) {
        let due = self.scene.tick + self.scene.rules.rate.ticks(delay).max(1);
        self.effects.push(Effect::Timer(Timer { due, topic, mail: encode_mail(mail) }));
    }
}

/// Another entity, as a query found it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Other {
    /// Who it is.
    pub id: EntityId,
    /// Where it is.
    pub position: IVec2,
    /// The radius of its body.
    pub radius: i32,
    /// Whether shots can hit it.
    pub hittable: bool,
    kind: Arc<str>,
}

impl Other {
    pub(crate) fn of(pose: &Pose, scene: &Scene) -> Other {
        let Pose { id, position, radius, hittable, kind, .. } = *pose;
        Other {
            id,
            position: position.truncate(),
            radius,
            hittable,
            kind: scene.rules.kind(kind).name.clone(),
        }
    }

    /// Whether it is of kind `E`.
    pub fn is<E: State>(&self) -> bool {
        *self.kind == *E::KIND
    }
}

/// A handler's access to the world. `M` is the game's mail. Lengths are in millimetres.
///
/// Queries see the world as it was at the end of the last tick, and cross zone borders. Going past a
/// limit, such as 16 KiB for a piece of mail or 1,024 timers, panics and so undoes the handler.
#[derive(Debug)]
pub struct Context<'a, M> {
    pub(super) turn: &'a mut Turn,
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
    pub fn tick_after(&self, delay: Duration) -> Tick {
        self.now() + self.turn.scene.rules.rate.ticks(delay)
    }

    /// Where the mail being handled came from; `None` in other handlers and for timers.
    pub fn sender(&self) -> Option<EntityId> {
        self.turn.sender
    }

    /// Seeded random numbers.
    pub fn random(&mut self) -> &mut Random {
        &mut self.turn.random
    }

    /// Where this entity stands.
    pub fn position(&self) -> IVec2 {
        self.turn.body.ground()
    }

    /// Walks at top speed in `direction`, and faces that way, until told otherwise. Zero stops.
    pub fn walk(&mut self, direction: IVec2) {
        self.turn.body.intent.direction = with_length(direction, FULL);
        self.face(direction);
    }

    /// Looks in `direction`, unless it is zero.
    pub fn face(&mut self, direction: IVec2) {
        if direction != IVec2::ZERO {
            self.turn.body.intent.facing = bearing(direction);
        }
    }

    /// Shoves the body about `distance` in `direction`, over the next half second. Walls stop it.
    pub fn push(&mut self, direction: IVec2, distance: i32) {
        // A push loses a quarter each tick, so it travels four times its first step.
        let push = self.turn.body.kinetics.push + with_length(direction, distance / 4);
        let speed = length(push.as_i64vec2()).min(MAX_SPEED.into());
        self.turn.body.kinetics.push = with_length(push, speed as i32);
    }

    /// Moves the body to `to` at once, or to the nearest place where it can stand.
    pub fn teleport(&mut self, to: IVec2) {
        let spot = self.turn.map().spot(to, self.turn.body.movement.radius);
        self.turn.body.teleport(spot);
    }

    /// One of the map's starting points, at random.
    pub fn start_point(&mut self) -> IVec2 {
        let Turn { scene, space, body, random, .. } = self.turn;
        scene.rules.map(*space).start(body.movement.radius, random)
    }

    /// Gives this entity another body, such as `Self::BODY.speed(0).hittable(false)` while it is
    /// dead. Its height stays that of its kind.
    pub fn set_body(&mut self, body: Body) {
        self.turn.body.movement = body.movement(self.turn.scene.rules.rate);
        self.turn.body.set_hittable(body.hittable);
    }

    /// The other entities whose centres are within `radius`, nearest first.
    pub fn nearby(&self, radius: i32) -> Vec<Other> {
        let (Turn { scene, space, id, .. }, here) = (&*self.turn, self.position());
        let reach = IVec2::splat(radius);
        let poses = scene.within(
            scene.latest(),
            *space,
            here.saturating_sub(reach),
            here.saturating_add(reach),
        );
        let mut found: Vec<_> = poses
            .filter(|pose| pose.id != *id)
            .filter(|pose| {
                distance_squared(pose.position.truncate(), here) <= i64::from(radius).pow(2)
            })
            .map(|pose| Other::of(pose, scene))
            .collect();
        found.sort_by_key(|other| (distance_squared(other.position, here), other.id));
        found
    }

    /// How far this entity is from `point`.
    pub fn distance_to(&self, point: IVec2) -> i32 {
        length(point.as_i64vec2() - self.position().as_i64vec2()).try_into().unwrap_or(i32::MAX)
    }

    /// Whether no wall stands between this entity and `point`.
    pub fn can_see(&self, point: IVec2) -> bool {
        let terrain = &self.turn.map().terrain;
        let on_map = point.clamp(terrain.layout().min, terrain.layout().max) == point;
        on_map && terrain.ray(self.position(), point).is_none()
    }

    /// Whether `point` is inside a landmark with this tag.
    pub fn is_within(&self, tag: &str, point: IVec2) -> bool {
        self.turn.map().terrain.layout().landmarks.iter().any(|landmark| {
            landmark.tag == tag
                && distance_squared(landmark.at, point) <= i64::from(landmark.radius).pow(2)
        })
    }

    /// The world as the player saw it on giving the command being handled, for judging shots. In
    /// other handlers, it is the world at the end of the last tick.
    pub fn as_seen(&self) -> Seen<'_> {
        Seen::new(self.turn)
    }

    /// The world as a player with this lag is seeing it now, from where this entity stands. It leaves
    /// out that player, and whoever was hidden from it when the lag was taken. Positions are the true
    /// ones at that time, which is what the player is about to be sent.
    pub fn as_seen_with<'s>(&'s self, lag: &'s Lag) -> Seen<'s> {
        Seen::lagging(self.turn, lag)
    }

    /// Sends mail that is handled exactly once, across crashes too. It waits for a character who is
    /// offline. If it is refused, or its recipient is gone, it comes back to
    /// [`Entity::on_returned`].
    pub fn send(&mut self, to: EntityId, mail: M) {
        self.turn.post(to, Leg::Outward, Topic::Game, &mail);
    }

    /// Sends mail that matters only now, such as damage. It is dropped if it is refused, its
    /// recipient is gone or offline, or the world stops first.
    pub fn signal(&mut self, to: EntityId, mail: M) {
        self.turn.post(to, Leg::Signal, Topic::Game, &mail);
    }

    /// Sets a timer: this entity gets `mail` after `delay`, and on the next tick at the earliest.
    /// Timers are saved, and stand still while the world is down. One whose handler refuses or
    /// panics does not ring again: it is logged, and saved for the operator.
    pub fn after(&mut self, delay: Duration, mail: M) {
        assert!(self.turn.timers < MAX_TIMERS, "an entity has at most {MAX_TIMERS} timers");
        self.turn.timers += 1;
        self.turn.set_timer(delay, Topic::Game, &mail);
    }

    /// Makes a new entity at `at`, or at the nearest place where it can stand.
    ///
    /// # Panics
    /// If the game does not list its kind, past 1,024 spawns in a zone in one tick, or in the
    /// fourth of a chain of spawn hooks.
    pub fn spawn<E: Entity>(&mut self, entity: E, at: IVec2) -> EntityId {
        let kind = self.turn.scene.rules.kind_named(E::KIND);
        let kind = kind.unwrap_or_else(|| panic!("the game does not list the kind `{}`", E::KIND));
        let id = self.turn.quota.take_id();
        self.turn.effects.push(Effect::Spawn { id, kind, fields: fields_of(entity), at });
        id
    }

    /// Removes this entity for good, with its timers.
    ///
    /// # Panics
    /// If it is a player's character.
    pub fn despawn(&mut self) {
        assert!(!self.turn.is_character, "a player's character cannot be despawned");
        self.turn.effects.push(Effect::Despawn);
    }

    /// Sends players an event that waits its turn and arrives once. `event` is a variant of an enum
    /// marked `#[zonecast::data]`.
    ///
    /// Events keep their order within those for one player, for a place and for everyone. They are not saved: a player
    /// who reconnects, or is over 64 KiB of them behind, misses some. Keep what matters in a field.
    ///
    /// # Panics
    /// If it is not a variant of an enum, or is over 32 KiB.
    pub fn emit(&mut self, audience: Audience, event: impl Serialize) {
        self.event(audience, true, &event);
    }

    /// Like [`Context::emit`], for an event that is only worth showing now, such as a muzzle flash.
    /// It is dropped for a player who has no room for it within half a second, and keeps no order.
    ///
    /// # Panics
    /// If it is not a variant of an enum, or is over 200 bytes.
    pub fn flash(&mut self, audience: Audience, event: impl Serialize) {
        self.event(audience, false, &event);
    }

    fn event(&mut self, audience: Audience, reliable: bool, event: &impl Serialize) {
        let event = Named::of(event).expect("an event must be a variant of an enum");
        let limit = if reliable { MAX_SHOWN_BYTES } else { MAX_FLASH_BYTES };
        check_size(&event.name, event.name.len() + event.data.bytes().len(), limit);
        self.turn.quota.take_send();
        self.turn.effects.push(Effect::Emit(Event { from: self.id(), audience, reliable, event }));
    }

    /// Names the entities that matter most to this character's player, such as its target and its
    /// party. While in view, they are shown and kept accurate as if they stood beside it, however
    /// large the crowd. This replaces the last list, and lasts until the character goes offline.
    ///
    /// # Panics
    /// If there are more than 16, or this entity is not a character.
    pub fn mark(&mut self, entities: impl IntoIterator<Item = EntityId>) {
        let marks: Vec<_> = entities.into_iter().collect();
        assert!(self.turn.is_character, "only a player's character can mark entities");
        assert!(
            marks.len() <= MAX_MARKS,
            "{} marks are over the limit of {MAX_MARKS}",
            marks.len()
        );
        self.turn.effects.push(Effect::Mark(marks));
    }

    /// Sets the value that the command being handled returns to its client. Without one, it is nil.
    ///
    /// # Panics
    /// If it is over 4 KiB.
    pub fn reply(&mut self, value: impl Serialize) {
        let value = Raw::of(&value);
        check_size("a reply", value.bytes().len(), MAX_REPLY_BYTES);
        self.turn.reply = Some(value);
    }
}

fn encode_mail(mail: &impl Serialize) -> Raw {
    let mail = Raw::of(mail);
    check_size("a piece of mail", mail.bytes().len(), MAX_MAIL_BYTES);
    mail
}
