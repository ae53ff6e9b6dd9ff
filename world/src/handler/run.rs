//! One run of one handler: its working copy of the entity, and the effects that it has asked for. The zone
//! applies both if the handler succeeds, and drops them if it does not.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use glam::IVec2;
use serde::{Deserialize, Serialize};
use zonecast_maths::Random;
use zonecast_maths::terrain::TerrainView;
use zonecast_protocol::changes::PublishedEvent;
use zonecast_protocol::link::ClientView;
use zonecast_protocol::saved::{
    EntityMeta, Envelope, MailStage, NamedTimer, ReplyTo, Returned, Timer, Topic,
};
use zonecast_protocol::{EntityId, KindId, Raw, Space, Tick};

use super::claims::Claims;
use super::view::WorldView;
use crate::limits::{
    MAX_MAIL_BYTES, MAX_REQUESTS, Quota, REQUEST_SHARE, check_limit, check_size, cost,
};
use crate::rules::TileEdit;
use crate::space::{BodyState, MapRules, Segment};

/// A query pays for this many of a zone's entities whatever it finds, and beyond that for those it finds.
const CHARGED_AT_ONCE: usize = 256;

/// Stands for the outside services and the rooms in a message. No entity has this id.
pub(crate) const OUTSIDE: EntityId = EntityId(0);

/// Something a handler did to the world beyond its own state and body.
#[derive(Clone, Debug)]
pub(crate) enum HandlerEffect {
    Mail(Envelope),
    Timer(Timer),
    CancelTimer(String),
    Emit(PublishedEvent),
    Spawn {
        id: EntityId,
        kind: KindId,
        fields: Arc<[Raw]>,
        space: Space,
        at: IVec2,
        due: Tick,
        /// Whether it takes over from the entity that spawns it.
        is_successor: bool,
    },
    /// `id` is for the entity that carries the edit to its square.
    EditTiles {
        id: EntityId,
        square: IVec2,
        edit: TileEdit,
    },
    Travel(Space, IVec2),
    Despawn,
    Mark(Vec<EntityId>),
}

impl HandlerEffect {
    /// What the world will have to do for it.
    pub fn cost(&self) -> u32 {
        match self {
            Self::Mail(Envelope { topic: Topic::Service | Topic::Room, .. }) => cost::REQUEST,
            Self::Mail(envelope) => cost::ENVELOPE + cost::of_size(envelope.mail.bytes().len()),
            Self::Timer(timer) => cost::TIMER + cost::of_size(timer.mail.bytes().len()),
            Self::Emit(event) => cost::EVENT + cost::of_size(event.event.data.bytes().len()),
            Self::CancelTimer(_) => cost::TIMER,
            Self::Spawn { .. } | Self::EditTiles { .. } => cost::SPAWN,
            Self::Travel(..) => cost::TRAVEL,
            Self::Despawn | Self::Mark(_) => cost::EVENT,
        }
    }
}

/// What handlers know and change of a character that is in the world.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PlayerInfo {
    pub name: Arc<str>,
    /// It does not go offline before this.
    pub stays_until: Tick,
    /// When its player left, while nobody is logged in.
    pub left_at: Option<Tick>,
    /// When its chat rate limit will have recovered in full.
    pub chat_rested_at: Tick,
}

#[derive(Clone, Debug)]
pub(crate) struct HandlerRun {
    pub view: Arc<WorldView>,
    pub id: EntityId,
    pub kind: KindId,
    pub space: Space,
    /// How many handlers its zone has run on this tick.
    pub number: u64,
    /// Present if it is a player's character.
    pub player_info: Option<PlayerInfo>,
    pub meta: Arc<EntityMeta>,
    pub body: BodyState,
    pub sender: Option<EntityId>,
    /// Why the mail being handled has come back.
    pub returned: Option<Returned>,
    /// Who waits for its answer, unless it has passed that on.
    pub reply_to: Option<ReplyTo>,
    /// What those who forwarded that call get if it is refused.
    pub refunds: Vec<(EntityId, Raw)>,
    /// `None` until there are any.
    pub claims: Option<Arc<Claims>>,
    pub client_view: Option<Box<ClientView>>,
    pub quota: Quota,
    /// How many timers the entity has.
    pub timers: usize,
    pub random: Random,
    pub effects: Vec<HandlerEffect>,
    pub reply: Option<Raw>,
    /// What it has cost so far, apart from its effects. Queries add to it too.
    pub cost: Cell<u32>,
}

impl HandlerRun {
    pub fn map(&self) -> &MapRules {
        self.view.rules.map(self.space)
    }

    /// Its map on this tick, as its own body meets it.
    pub fn terrain(&self) -> TerrainView<'_> {
        self.view.terrain(self.space).for_walker(self.id.0, &*self.meta)
    }

    pub fn claims_mut(&mut self) -> &mut Claims {
        Arc::make_mut(self.claims.get_or_insert_default())
    }

    pub fn charge(&self, cost: u32) {
        self.cost.set(self.cost.get().saturating_add(cost));
    }

    /// The segments of the bodies on its map whose centres were in a box at the end of `tick`, in no order.
    pub fn within(&self, tick: Tick, min: IVec2, max: IVec2) -> impl Iterator<Item = &Segment> {
        self.view.zones(self.space, min, max).flat_map(move |zone| {
            // Or those who have built a great deal would make every query in their zone dear.
            self.charge(cost::of_size(zone.count().min(CHARGED_AT_ONCE)));
            zone.segments_within(tick, min, max).enumerate().map(|(found, segment)| {
                self.charge(
                    cost::of_size(found.max(CHARGED_AT_ONCE) + 1)
                        - cost::of_size(found.max(CHARGED_AT_ONCE)),
                );
                segment
            })
        })
    }

    /// Ends the handler if its entity may make no more requests to services and rooms for now.
    pub fn check_requests(&self) {
        check_limit(!self.view.global.heavy_askers.contains(&self.id), || {
            format!(
                "{MAX_REQUESTS} requests are unanswered, {REQUEST_SHARE} or more of them its own"
            )
        });
    }

    pub fn meta_mut(&mut self) -> &mut EntityMeta {
        Arc::make_mut(&mut self.meta)
    }

    #[track_caller]
    pub fn player_info_mut(&mut self) -> &mut PlayerInfo {
        self.player_info.as_mut().expect("only a player's character can do this")
    }

    pub fn send_mail(
        &mut self,
        to: EntityId,
        stage: MailStage,
        topic: Topic,
        mail: &impl Serialize,
    ) {
        self.post(Envelope::new(self.id, to, stage, topic, encode_mail(mail)));
    }

    pub fn post(&mut self, envelope: Envelope) {
        self.quota.take_envelope();
        self.effects.push(HandlerEffect::Mail(envelope));
    }

    pub fn set_timer(
        &mut self,
        delay: Duration,
        topic: Topic,
        mail: &impl Serialize,
        named: Option<NamedTimer>,
    ) {
        let due = self.view.tick + self.view.rules.rate.ticks(delay).max(1);
        let (mail, named) = (encode_mail(mail), named.map(Box::new));
        self.effects.push(HandlerEffect::Timer(Timer { due, topic, mail, named }));
    }
}

pub(crate) fn encode_mail(mail: &impl Serialize) -> Raw {
    let mail = Raw::of(mail);
    check_size("a piece of mail", mail.bytes().len(), MAX_MAIL_BYTES);
    mail
}
