//! One run of one handler.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use glam::IVec2;
use serde::{Deserialize, Serialize};
use zonecast_maths::Random;
use zonecast_protocol::changes::Event;
use zonecast_protocol::link::ClientView;
use zonecast_protocol::saved::{EntityMeta, Envelope, MailStage, Timer, Topic};
use zonecast_protocol::schema::KindId;
use zonecast_protocol::{EntityId, Raw, Space, Tick};

use crate::atlas::MapRules;
use crate::body::BodyState;
use crate::history::{Pose, Scene};
use crate::limits::{MAX_MAIL_BYTES, MAX_REQUESTS, Quota, REQUEST_SHARE, check_limit, check_size};
use crate::throttle::cost;

/// Something a handler did to the world beyond its own state and body.
#[derive(Debug)]
pub(crate) enum Effect {
    Post(Envelope),
    Timer(Timer),
    Emit(Event),
    Spawn {
        id: EntityId,
        kind: KindId,
        fields: Arc<[Raw]>,
        at: IVec2,
        born: Tick,
        /// Whether it takes over from the entity that spawns it.
        is_successor: bool,
    },
    Travel(Space, IVec2),
    Despawn,
    Mark(Vec<EntityId>),
}

impl Effect {
    /// What the world will have to do for it.
    pub fn cost(&self) -> u32 {
        match self {
            Effect::Post(Envelope { topic: Topic::Service | Topic::Room, .. }) => cost::REQUEST,
            Effect::Post(envelope) => cost::ENVELOPE + cost::of_size(envelope.mail.bytes().len()),
            Effect::Timer(timer) => cost::TIMER + cost::of_size(timer.mail.bytes().len()),
            Effect::Emit(event) => cost::EVENT + cost::of_size(event.event.data.bytes().len()),
            Effect::Spawn { .. } => cost::SPAWN,
            Effect::Travel(..) => cost::TRAVEL,
            Effect::Despawn | Effect::Mark(_) => cost::EVENT,
        }
    }
}

/// What handlers know and change of a character that is in the world.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Persona {
    pub name: Arc<str>,
    /// It does not go offline before this.
    pub stays_until: Tick,
    /// When its player left, while nobody is logged in.
    #[serde(default)]
    pub left_at: Option<Tick>,
    /// When it will have paid off all that it has said.
    pub quiet_at: Tick,
}

/// One run of one handler: its working copy of the body, and its effects so far.
#[derive(Debug)]
pub(crate) struct Turn {
    pub scene: Arc<Scene>,
    pub id: EntityId,
    pub kind: KindId,
    pub space: Space,
    /// How many handlers its zone has run on this tick.
    pub wake: u64,
    /// Present if it is a player's character.
    pub persona: Option<Persona>,
    pub entity_meta: Arc<EntityMeta>,
    pub body: BodyState,
    pub sender: Option<EntityId>,
    pub client_view: Option<Box<ClientView>>,
    pub quota: Quota,
    /// How many timers the entity has.
    pub timers: usize,
    pub random: Random,
    pub effects: Vec<Effect>,
    pub reply: Option<Raw>,
    /// What it has cost so far, apart from its effects. Queries add to it too.
    pub cost: Cell<u32>,
}

impl Turn {
    pub fn map(&self) -> &MapRules {
        self.scene.rules.map(self.space)
    }

    pub fn charge(&self, cost: u32) {
        self.cost.set(self.cost.get().saturating_add(cost));
    }

    /// The bodies on its map whose centres were in a box at the end of `tick`.
    pub fn within(&self, tick: Tick, min: IVec2, max: IVec2) -> impl Iterator<Item = &Pose> {
        self.charge(cost::of_size(self.scene.count_around(tick, self.space, min, max)));
        self.scene.within(tick, self.space, min, max)
    }

    /// Ends the handler if its entity may make no more requests to services and rooms for now.
    pub fn check_requests(&self) {
        check_limit(!self.scene.heavy_askers.contains(&self.id), || {
            format!(
                "{MAX_REQUESTS} requests are unanswered, {REQUEST_SHARE} or more of them its own"
            )
        });
    }

    pub fn entity_meta_mut(&mut self) -> &mut EntityMeta {
        Arc::make_mut(&mut self.entity_meta)
    }

    #[track_caller]
    pub fn persona_mut(&mut self) -> &mut Persona {
        self.persona.as_mut().expect("only a player's character can do this")
    }

    pub fn post(&mut self, to: EntityId, leg: MailStage, topic: Topic, mail: &impl Serialize) {
        self.quota.take_envelope();
        self.post_unmetered(to, leg, topic, mail);
    }

    /// For a step of the engine's own that must not fail in a busy zone, and that cannot multiply.
    pub fn post_unmetered(
        &mut self,
        to: EntityId,
        leg: MailStage,
        topic: Topic,
        mail: &impl Serialize,
    ) {
        let envelope = Envelope { from: self.id, to, leg, topic, mail: encode_mail(mail) };
        self.effects.push(Effect::Post(envelope));
    }

    pub fn set_timer(&mut self, delay: Duration, topic: Topic, mail: &impl Serialize) {
        let due = self.scene.tick + self.scene.rules.rate.ticks(delay).max(1);
        self.effects.push(Effect::Timer(Timer { due, topic, mail: encode_mail(mail) }));
    }
}

fn encode_mail(mail: &impl Serialize) -> Raw {
    let mail = Raw::of(mail);
    check_size("a piece of mail", mail.bytes().len(), MAX_MAIL_BYTES);
    mail
}
