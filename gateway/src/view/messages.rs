//! Telling a client what is not a part of the scene: its own fields, replies, and the game's events.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use zonecast_protocol::changes::Audience;
use zonecast_protocol::downstream::{Notice, Reliable};
use zonecast_protocol::motion_record::Handle;
use zonecast_protocol::{Raw, Tick};

use super::budget::Budget;
use super::handles::Presence;
use super::interest::Survey;
use super::lanes::{Lanes, Stream};
use super::{Stage, View};
use crate::events::Occurrence;

/// The most bytes of replies and reliable events that may wait. Past it, the client starts over.
const MAX_BACKLOG_BYTES: usize = 128 * 1024;
/// The most expiring events that may wait. Past it, the oldest go.
const MAX_PASSING: usize = 64;
/// An expiring event is dropped at this age.
const PASSING_LIFE: Duration = Duration::from_millis(500);

#[derive(Debug, Default)]
pub(crate) struct Messages {
    /// The personal lane.
    pub(super) stream: Stream,
    /// The client has its character's public fields as of this tick.
    public_fields_at: Tick,
    owner_fields: BTreeMap<u8, Raw>,
    /// Encoded replies and answers.
    replies: Vec<u8>,
    /// Reliable events, oldest first.
    pub(super) notices: VecDeque<Arc<Occurrence>>,
    notice_bytes: usize,
    /// Expiring events, oldest first.
    pub(super) passing: VecDeque<Arc<Occurrence>>,
}

/// A little more than an event takes on the wire.
fn size_of(occurrence: &Occurrence) -> usize {
    occurrence.event.event.name.len() + occurrence.event.event.data.bytes().len() + 12
}

impl Messages {
    pub(super) fn new(welcomed_at: Tick) -> Messages {
        Messages { public_fields_at: welcomed_at, ..Messages::default() }
    }

    pub fn set_owner_field(&mut self, field: u8, value: Raw) {
        self.owner_fields.insert(field, value);
    }

    pub fn reply(&mut self, reply: &Reliable) {
        reply.put(&mut self.replies);
    }

    pub(super) fn queue_event(&mut self, occurrence: Arc<Occurrence>) {
        if occurrence.event.reliable {
            self.notice_bytes += size_of(&occurrence);
            return self.notices.push_back(occurrence);
        }
        if self.passing.len() == MAX_PASSING {
            self.passing.pop_front();
        }
        self.passing.push_back(occurrence);
    }

    /// Whether more is waiting than the client can be expected to catch up with.
    pub fn is_overwhelmed(&self) -> bool {
        self.replies.len() + self.notice_bytes > MAX_BACKLOG_BYTES
    }

    /// Drops the expiring events that are too old, or too large for any frame.
    pub(super) fn expire(&mut self, stage: Stage<'_>) {
        if self.passing.is_empty() {
            return;
        }
        let (life, largest) =
            (stage.policy.rate.ticks(PASSING_LIFE), Budget::largest(stage.policy));
        let fits = |event: &Occurrence| size_of(event) + Lanes::overhead(largest) <= largest;
        self.passing.retain(|event| stage.tick.since(event.tick) <= life && fits(event));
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
        let Messages { stream, public_fields_at, owner_fields, replies, .. } = &mut self.messages;
        if !stream.is_clear() {
            return;
        }
        let since = std::mem::replace(public_fields_at, stage.tick);
        let me = stage.replica.get(self.me).filter(|me| me.fields_changed_at > since);
        let mut fields = me.map_or_else(Vec::new, |me| me.fields_changed_after(since));
        fields.extend(std::mem::take(owner_fields));
        if !fields.is_empty() {
            stream.push(&Reliable::Change { handle: 0, fields });
        }
        stream.append(replies);
    }

    /// Sends the oldest reliable event, and as many more as start in half the room.
    pub(super) fn put_notices(&mut self, stage: Stage<'_>, survey: &Survey, lanes: &mut Lanes) {
        let floor = lanes.room / 2;
        while self.messages.stream.is_clear() && lanes.room > floor {
            let Some(event) = self.messages.notices.front() else { break };
            match self.subject(event, stage, survey) {
                Subject::Ready(from) => {
                    self.messages.stream.push(&Reliable::Event(notice(event, from)))
                }
                Subject::Coming => break,
                Subject::Unseen => {}
            }
            self.messages.notice_bytes -= size_of(event);
            self.messages.notices.pop_front();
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
            Subject::Ready(from) if !lanes.put_passing(&notice(event, from)) => Passed::NoRoom,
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
        match handle.map(|handle| self.handles.get(handle).presence) {
            Some(Presence::Shown) => Subject::Ready(handle),
            // It was on screen when this happened: its last act, such as an explosion.
            Some(Presence::Left(since)) if since >= occurrence.tick => Subject::Ready(handle),
            _ if survey.missing.iter().any(|missing| stage.replica.at(missing.slot).id == from) => {
                Subject::Coming
            }
            _ if occurrence.event.audience == Audience::Viewers => Subject::Unseen,
            _ => Subject::Ready(None),
        }
    }
}

fn notice(occurrence: &Occurrence, from: Option<Handle>) -> Notice {
    Notice { tick: occurrence.tick, from, event: occurrence.event.event.clone() }
}
