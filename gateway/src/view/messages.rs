//! Writes the rest of a client's frame: its own fields, replies, and the game's events.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use zonecast_protocol::changes::Audience;
use zonecast_protocol::downstream::{Emitter, EventNotice, Reliable, Update};
use zonecast_protocol::{EntityId, Raw, patch};

use super::crowd::CrowdView;
use super::handles::{HandleStatus, Handles};
use super::interest::Survey;
use super::lanes::{Lanes, ReliableLane};
use super::reliable_events::ReliableEvents;
use crate::replica::{Replica, ReplicaEntity, Revision, TickEvent};

/// The most bytes of replies that may wait: more than a full window of calls can make. Past it, the
/// client starts over.
const MAX_REPLY_BYTES: usize = 320 * 1024;
/// The most expiring events that may wait. Past it, the oldest go.
const MAX_EXPIRING: usize = 64;
/// An expiring event is dropped at this age.
const EXPIRING_LIFE: Duration = Duration::from_millis(500);

#[derive(Debug, Default)]
pub(crate) struct Messages {
    pub(super) takes_patches: bool,
    /// Whether the character has public fields that the client lacks.
    pub(super) own_fields_changed: bool,
    /// The personal lane.
    pub(super) stream: ReliableLane,
    /// The client has its character's public fields as of this revision.
    pub(super) public_fields_at: Revision,
    /// The owner fields as the client has them, and the newer values that it has yet to be sent.
    owner_fields_sent: BTreeMap<u8, Raw>,
    pub owner_fields: BTreeMap<u8, Raw>,
    /// Encoded replies and answers.
    replies: Vec<u8>,
    pub reliable_events: ReliableEvents,
    /// The last reliable event that was put in the lane, until all of it has been sent.
    unfinished: Option<Arc<TickEvent>>,
    /// Expiring events, oldest first.
    pub(super) expiring: VecDeque<Arc<TickEvent>>,
}

impl Messages {
    pub(super) fn new(me: &ReplicaEntity, owner_fields: &[Raw], takes_patches: bool) -> Messages {
        let numbers = (0..=u8::MAX).skip(me.values().len());
        Messages {
            takes_patches,
            public_fields_at: me.fields_changed_at,
            owner_fields_sent: numbers.zip(owner_fields.iter().cloned()).collect(),
            ..Messages::default()
        }
    }

    pub fn reply(&mut self, reply: &Reliable) {
        reply.put(&mut self.replies);
    }

    pub fn queue_event(&mut self, event: Arc<TickEvent>) {
        if event.event.reliable {
            return self.reliable_events.push(event);
        }
        if self.expiring.len() == MAX_EXPIRING {
            self.expiring.pop_front();
        }
        self.expiring.push_back(event);
    }

    /// Takes the reliable events that have not been sent and that hold on any map.
    pub fn take_unsent_events(&mut self) -> ReliableEvents {
        let mut reliable_events = std::mem::take(&mut self.reliable_events);
        if let Some(unfinished) = self.unfinished.take().filter(|_| !self.stream.is_clear()) {
            reliable_events.put_back(unfinished);
        }
        reliable_events.leave_map();
        reliable_events
    }

    /// Whether anything waits, other than expiring events.
    pub(super) fn has_any(&self) -> bool {
        self.own_fields_changed
            || !(self.owner_fields.is_empty() && self.replies.is_empty() && self.stream.is_clear())
            || !self.reliable_events.is_empty()
    }

    /// Whether more is waiting than the client can be expected to catch up with.
    pub fn is_overwhelmed(&self) -> bool {
        self.replies.len() > MAX_REPLY_BYTES
    }

    /// Drops the expiring events that are too old.
    pub(super) fn expire(&mut self, replica: &Replica) {
        let too_old = |event: &mut Arc<TickEvent>| {
            replica.tick.since(event.tick) > replica.config.rate.ticks(EXPIRING_LIFE)
        };
        while self.expiring.pop_front_if(too_old).is_some() {}
    }
}

/// Whether the client knows the entity that emitted an event.
pub(super) enum EmitterStatus {
    /// Send it, naming it so.
    Ready(Option<Emitter>),
    /// The entity is about to be shown, and has to come first.
    Coming,
    /// It is only for those who are shown the entity.
    Unseen,
}

/// Which entities a client has been shown, or is about to be.
pub(super) struct KnownEntities<'a> {
    pub me: EntityId,
    pub takes_chunks: bool,
    pub handles: &'a Handles,

    pub crowd: Option<&'a CrowdView>,
    pub survey: &'a Survey,
    pub replica: &'a Replica,
}

impl KnownEntities<'_> {
    pub fn emitter(&self, event: &TickEvent) -> EmitterStatus {
        let KnownEntities { me, takes_chunks, handles, crowd, survey, replica } = *self;
        let from = event.event.from;
        if from == me {
            return EmitterStatus::Ready(Some(Emitter::Handle(0)));
        }

        if takes_chunks && event.is_from_chunk_lane {
            return EmitterStatus::Ready(Some(Emitter::Id(from)));
        }
        let handle = handles.of(from);
        match handle.map(|handle| handles.get(handle)).map(|it| (it.status, it.since)) {
            Some((HandleStatus::Shown, _)) => EmitterStatus::Ready(handle.map(Emitter::Handle)),
            // It was on screen when this happened: its last act, such as an explosion.
            Some((HandleStatus::Left, since)) if since >= event.tick => {
                EmitterStatus::Ready(handle.map(Emitter::Handle))
            }
            _ if let Some(handle) =
                crowd.and_then(|it| it.handle_of(from, event.tick, replica)) =>
            {
                EmitterStatus::Ready(Some(Emitter::Handle(handle)))
            }
            _ if crowd.is_some_and(|it| it.is_coming(from, replica)) => EmitterStatus::Coming,
            _ if survey.missing.iter().any(|missing| replica.entities.id(missing.slot) == from) => {
                EmitterStatus::Coming
            }
            _ if event.event.audience == Audience::Viewers => EmitterStatus::Unseen,
            _ => EmitterStatus::Ready(None),
        }
    }
}

impl Messages {
    /// The character's fields go before the replies, so that a client sees a call's effects by the
    /// time the call returns.
    pub(super) fn put_personal(&mut self, me: EntityId, replica: &Replica) {
        if !self.stream.is_clear() {
            return;
        }
        self.unfinished = None;
        let dropped = std::mem::take(&mut self.reliable_events.dropped);
        let me = std::mem::take(&mut self.own_fields_changed).then(|| replica.entities.get(me));
        let me = me.flatten().filter(|me| me.fields_changed_at > self.public_fields_at);
        let mut fields = me.map_or_else(Vec::new, |me| {
            me.field_updates(&mut self.public_fields_at, self.takes_patches)
        });
        for (field, value) in std::mem::take(&mut self.owner_fields) {
            let sent =
                self.owner_fields_sent.insert(field, value.clone()).filter(|_| self.takes_patches);
            let patch = sent.and_then(|sent| patch::diff(&sent, &value));
            fields.push((field, patch.map_or(Update::Whole(value), Update::Patch)));
        }
        if !fields.is_empty() {
            self.stream.push(&Reliable::Change { handle: 0, fields });
        }
        self.stream.append(&mut self.replies);
        if dropped > 0 {
            self.stream.push(&Reliable::Gap { events: dropped });
        }
    }

    /// Sends the next reliable event, and as many more as start in half the room.
    pub(super) fn put_reliable_events(&mut self, known: &KnownEntities<'_>, lanes: &mut Lanes) {
        let floor = lanes.room / 2;
        while self.stream.is_clear() && lanes.room > floor {
            let Some((place, event)) = self.reliable_events.next(known.replica.tick) else { break };
            match known.emitter(event) {
                EmitterStatus::Ready(from) => {
                    let notice =
                        EventNotice { tick: event.tick, from, event: event.event.event.clone() };
                    self.unfinished = Some(event.clone());
                    self.stream.push(&Reliable::Event(notice));
                }
                EmitterStatus::Coming => break,
                EmitterStatus::Unseen => {}
            }
            self.reliable_events.remove(place);
            let share = lanes.room - floor;
            lanes.put_stream(&mut self.stream, share);
        }
    }
}
