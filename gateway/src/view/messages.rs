//! Telling a client what is not a part of the scene: its own fields, replies, and the game's events.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use zonecast_protocol::changes::Audience;
use zonecast_protocol::downstream::{Notice, Reliable, Update};
use zonecast_protocol::motion_record::Handle;
use zonecast_protocol::{Raw, patch};

use super::handles::Presence;
use super::interest::Survey;
use super::lanes::{Lanes, Stream};
use super::notices::Notices;
use super::{Stage, View};
use crate::events::Occurrence;
use crate::field::Revision;
use crate::replica::Entity;

/// The most bytes of replies that may wait: more than a full window of calls can make. Past it, the
/// client starts over.
const MAX_REPLY_BYTES: usize = 320 * 1024;
/// The most expiring events that may wait. Past it, the oldest go.
const MAX_PASSING: usize = 64;
/// An expiring event is dropped at this age.
const PASSING_LIFE: Duration = Duration::from_millis(500);

#[derive(Debug, Default)]
pub(crate) struct Messages {
    /// The personal lane.
    pub(super) stream: Stream,
    /// The client has its character's public fields as of this revision.
    pub(super) public_fields_at: Revision,
    /// The owner fields as the client has them, and the newer values that it has yet to be sent.
    owner_fields_sent: BTreeMap<u8, Raw>,
    owner_fields: BTreeMap<u8, Raw>,
    /// Encoded replies and answers.
    replies: Vec<u8>,
    /// Reliable events.
    pub notices: Notices,
    /// The last one that was put in the lane, until all of it has been sent.
    unfinished: Option<Rc<Occurrence>>,
    /// Expiring events, oldest first.
    pub(super) passing: VecDeque<Rc<Occurrence>>,
}

impl Messages {
    pub(super) fn new(me: &Entity, owner_fields: &[Raw]) -> Messages {
        let numbers = (0..=u8::MAX).skip(me.values().len());
        Messages {
            public_fields_at: me.fields_changed_at,
            owner_fields_sent: numbers.zip(owner_fields.iter().cloned()).collect(),
            ..Messages::default()
        }
    }

    pub fn set_owner_field(&mut self, field: u8, value: Raw) {
        self.owner_fields.insert(field, value);
    }

    pub fn reply(&mut self, reply: &Reliable) {
        reply.put(&mut self.replies);
    }

    pub fn queue_event(&mut self, occurrence: Rc<Occurrence>) {
        if occurrence.event.reliable {
            return self.notices.push(occurrence);
        }
        if self.passing.len() == MAX_PASSING {
            self.passing.pop_front();
        }
        self.passing.push_back(occurrence);
    }

    /// Takes the reliable events that have not been sent and that hold on any map.
    pub fn salvage(&mut self) -> Notices {
        let mut notices = std::mem::take(&mut self.notices);
        if let Some(unfinished) = self.unfinished.take().filter(|_| !self.stream.is_clear()) {
            notices.put_back(unfinished);
        }
        notices.leave_map();
        notices
    }

    /// Whether more is waiting than the client can be expected to catch up with.
    pub fn is_overwhelmed(&self) -> bool {
        self.replies.len() > MAX_REPLY_BYTES
    }

    /// Drops the expiring events that are too old.
    pub(super) fn expire(&mut self, stage: Stage<'_>) {
        let too_old = |event: &mut Rc<Occurrence>| {
            stage.tick.since(event.tick) > stage.policy.rate.ticks(PASSING_LIFE)
        };
        while self.passing.pop_front_if(too_old).is_some() {}
    }
}

/// How an event stands to the entity that emitted it.
enum Subject {
    /// Send it, naming this handle.
    Ready(Option<Handle>),
    /// The entity is about to be shown, and has to come first.
    Coming,
    /// It is only for those who are shown the entity.
    Unseen,
}

/// What became of an expiring event.
#[derive(PartialEq, Eq)]
pub(super) enum Passed {
    Done,
    NotYet,
    NoRoom,
}

impl View {
    /// The character's fields go before the replies, so that a client sees a call's effects by the
    /// time the call returns.
    pub(super) fn put_personal(&mut self, stage: Stage<'_>) {
        if !self.messages.stream.is_clear() {
            return;
        }
        self.messages.unfinished = None;
        let dropped = std::mem::take(&mut self.messages.notices.dropped);
        let Messages { stream, public_fields_at, owner_fields_sent, owner_fields, replies, .. } =
            &mut self.messages;
        let me = std::mem::take(&mut self.own_fields_changed).then(|| stage.replica.get(self.me));
        let me = me.flatten().filter(|me| me.fields_changed_at > *public_fields_at);
        let mut fields =
            me.map_or_else(Vec::new, |me| me.catch_up(public_fields_at, self.takes_patches));
        for (field, value) in std::mem::take(owner_fields) {
            let sent =
                owner_fields_sent.insert(field, value.clone()).filter(|_| self.takes_patches);
            let patch = sent.and_then(|sent| patch::diff(&sent, &value));
            fields.push((field, patch.map_or(Update::Whole(value), Update::Patch)));
        }
        if !fields.is_empty() {
            stream.push(&Reliable::Change { handle: 0, fields });
        }
        stream.append(replies);
        if dropped > 0 {
            stream.push(&Reliable::Gap { events: dropped });
        }
    }

    /// Sends the next reliable event, and as many more as start in half the room.
    pub(super) fn put_notices(&mut self, stage: Stage<'_>, survey: &Survey, lanes: &mut Lanes) {
        let floor = lanes.room / 2;
        while self.messages.stream.is_clear() && lanes.room > floor {
            let Some((place, event)) = self.messages.notices.next(stage.tick) else { break };
            match self.subject(event, stage, survey) {
                Subject::Ready(from) => {
                    let notice =
                        Notice { tick: event.tick, from, event: event.event.event.clone() };
                    self.messages.unfinished = Some(event.clone());
                    self.messages.stream.push(&Reliable::Event(notice));
                }
                Subject::Coming => break,
                Subject::Unseen => {}
            }
            self.messages.notices.remove(place);
            let share = lanes.room - floor;
            lanes.carry(&mut self.messages.stream, share);
        }
    }

    pub(super) fn put_passing(
        &self,
        index: usize,
        stage: Stage<'_>,
        survey: &Survey,
        lanes: &mut Lanes,
    ) -> Passed {
        let event = &self.messages.passing[index];
        match self.subject(event, stage, survey) {
            Subject::Ready(from) if !lanes.put_passing(event, from) => Passed::NoRoom,
            Subject::Ready(_) | Subject::Unseen => Passed::Done,
            Subject::Coming => Passed::NotYet,
        }
    }

    fn subject(&self, occurrence: &Occurrence, stage: Stage<'_>, survey: &Survey) -> Subject {
        let from = occurrence.event.from;
        if from == self.me {
            return Subject::Ready(Some(0));
        }
        let handle = self.handles.of(from);
        match handle.map(|handle| self.handles.presence(handle)) {
            Some(Presence::Shown) => Subject::Ready(handle),
            // It was on screen when this happened: its last act, such as an explosion.
            Some(Presence::Left(since)) if since >= occurrence.tick => Subject::Ready(handle),
            _ if survey.missing.iter().any(|missing| stage.replica.id(missing.slot) == from) => {
                Subject::Coming
            }
            _ if occurrence.event.audience == Audience::Viewers => Subject::Unseen,
            _ => Subject::Ready(None),
        }
    }
}
