//! Builds a client's frame, which is where its byte budget is spent.
//!
//! The player's own body, fields and replies go first, and so do departures. Everything else
//! competes by urgency, as with a priority accumulator. Urgency grows while a thing waits, so
//! nothing starves but expiring events, which may be dropped.

use zonecast_maths::geometry::distance_squared;
use zonecast_protocol::crowd::CrowdEntry;
use zonecast_protocol::downstream::MAX_QUIET_TICKS;
use zonecast_protocol::motion_record::Packed;

use super::budget::Rate;
use super::crowd::{CrowdEncoder, CrowdView, FRAME_HEADER_BYTES};
use super::handles::{REMEMBERED, REMEMBERED_IN_CROWD};
use super::interest::Survey;
use super::lanes::Lanes;
use super::messages::{EmitterStatus, KnownEntities};
use super::reliable_events::EventQueue;
use super::screen::Visible;
use super::{View, ViewContext};
use crate::replica::{Replica, Slot};

/// With less room than this, a frame waits for more: its headers would be most of it.
const WORTH_A_FRAME: usize = 32;

/// The chunk lane's own header, and the empty lanes that it makes a frame spell out.
const CHUNK_HEADER_BYTES: usize = 8;

// Urgencies, before nearness and waiting. Motion's is its error, from 1 up to this.
const MOTION: f32 = 4.0;
const ARRIVAL: f32 = 4.0;
/// An arrival gains this much more as it comes in from the edge: a gap among the near is worse than
/// a late turn among the far.
const ARRIVAL_DEPTH: f32 = 80.0;
const FIELDS: f32 = 2.0;
/// This counts nearness twice, so that a distant fight loses its muzzle flashes before the view loses
/// any neighbours.
const EXPIRING: f32 = 0.25;
/// Reliable events, by [`EventQueue`].
const RELIABLE_EVENTS: [f32; 4] = [500.0, 100.0, 20.0, 2.0];

/// Something that could be sent.
#[derive(Clone, Copy, Debug)]
enum FrameItem {
    /// The motion of the entity with this index on the screen.
    Motion(usize),
    /// Its changed fields.
    Fields(usize),
    /// An entity that is not on screen yet.
    Arrival(Slot),
    /// `expiring[index]`.
    Expiring(usize),
    ReliableEvents,
}

/// Builds frames, for one view after another. It holds only working memory.
#[derive(Debug, Default)]
pub(crate) struct FrameBuilder {
    pub crowd_encoder: CrowdEncoder,
    survey: Survey,
    lanes: Lanes,
    /// The indices on the screen for which something may be owed.
    due: Vec<u16>,
    candidates: Vec<(f32, FrameItem)>,
    sent_events: Vec<usize>,
}

/// How much a thing matters for being near: 8 beside the player, 4 at 5 m, and towards 1 far away.
fn nearness(distance_squared: i64) -> f32 {
    1.0 + 7.0 / (1.0 + distance_squared as f32 / 19e6)
}

/// How much more a thing matters for having waited.
fn wait_factor(ticks: u64) -> f32 {
    (1.0 + ticks as f32 / 3.0).powi(2)
}

/// How far inside what is shown a thing is: 1 beside the player, and 0 at the edge.
fn depth(distance_squared: i64, edge_squared: i64) -> f32 {
    (1.0 - distance_squared as f32 / edge_squared as f32).max(0.0)
}

/// How much a change to a thing matters for where it is.
fn prominence(distance_squared: i64, edge_squared: i64) -> f32 {
    nearness(distance_squared) * (1.0 + 16.0 * depth(distance_squared, edge_squared).powi(2))
}

impl FrameBuilder {
    /// The frame that is due, unless there is no need for one on this tick.
    pub fn build(
        &mut self,
        view: &mut View,
        replica: &Replica,
        context: &mut ViewContext,
    ) -> Option<&[u8]> {
        let (now, config) = (replica.tick, &replica.config);
        let advance = now.since(view.last_frame);
        let leaves_crowd = view.try_to_leave_crowd(replica);
        self.lanes.begin(now, view.budget.refill(now, Rate::own(config)));
        let has_room = self.lanes.room >= WORTH_A_FRAME || advance >= MAX_QUIET_TICKS;
        if leaves_crowd {
            CrowdEntry::Clear.write(now, config.unit, &mut self.lanes.crowd);
        } else if !has_room && view.crowd().is_none() {
            return None;
        }

        (view.built_at, view.is_urgent) = (now, !has_room);
        // Motion records are read against the body's position, so nothing may overtake that.
        if view.own.as_ref().is_none_or(|own| self.lanes.put_own(own)) {
            view.own = None;
            if !leaves_crowd {
                self.put_crowd(view, replica, context);
            }
            let wait = if has_room { self.spend_budget(view, replica, context) } else { 0 };
            view.is_urgent |= wait > 0 || !view.entities.stream.is_clear();
            if view.crowd().is_none() {
                let (shown, level) = (view.shown(), view.budget.level(Rate::own(config)));
                view.interest.capacity.adjust(now, config.rate, shown, wait, level);
            }
        }

        let chunks = view.chunks.as_mut();
        let chunk_bytes =
            chunks.map_or(0, |it| it.fill(&view.interest, view.messages.takes_patches, replica));
        let streams = [&mut view.entities.stream, &mut view.messages.stream];
        let (crowd_bytes, crowd_events) = (self.lanes.crowd.len(), self.lanes.crowd_events);
        let chunks = view.chunks.as_mut().filter(|_| chunk_bytes > 0).map(|it| {
            it.budget.spend(chunk_bytes + CHUNK_HEADER_BYTES);
            &mut it.stream
        });
        let frame = self.lanes.finish(advance, streams, chunks, advance >= MAX_QUIET_TICKS)?;
        let chunk_share = if chunk_bytes > 0 { chunk_bytes + CHUNK_HEADER_BYTES } else { 0 };
        let mut own_bytes = (frame.len() - crowd_events).saturating_sub(chunk_share);
        if let Some(crowd) = view.crowd.as_mut().filter(|_| crowd_bytes + crowd_events > 0) {
            let share = own_bytes.min(crowd_bytes + FRAME_HEADER_BYTES);
            crowd.spend(share, crowd_events);
            own_bytes -= share;
        }
        if own_bytes > 0 {
            view.budget.spend(own_bytes);
        }
        // A late frame keeps the client's turn, or a busy moment would leave many with the same one.
        let frame_ticks = context.pacing.frame_ticks;
        let late = now.since(view.next_frame) % frame_ticks;
        (view.last_frame, view.next_frame) = (now, now + (frame_ticks - late));
        Some(frame)
    }

    /// Writes the crowd lane, if the client is in a crowd or now enters one.
    fn put_crowd(&mut self, view: &mut View, replica: &Replica, context: &mut ViewContext) {
        let View { crowd: Some(crowd), interest, entities, .. } = view else { return };
        let was_in_crowd = crowd.is_in_crowd();
        // The rest of an introduction must not follow the order to forget every handle.
        if was_in_crowd
            || (CrowdView::wants_to_enter(interest, replica) && entities.stream.is_clear())
        {
            crowd.put_lane(interest, &mut self.crowd_encoder, replica, &mut self.lanes.crowd);
        }
        if crowd.is_in_crowd() {
            self.lanes.crowd_room = crowd.spare_bytes(self.lanes.crowd.len(), &replica.config);
            if !was_in_crowd {
                entities.clear(replica.tick, &mut context.history);
            }
        }
    }

    /// Takes off screen those who no longer belong, and finds who is missing and who has changed.
    fn update_interest(&mut self, view: &mut View, replica: &Replica, context: &mut ViewContext) {
        let is_in_crowd = view.crowd().is_some();
        let View { entities, interest, .. } = view;
        let FrameBuilder { survey, lanes, due, .. } = self;
        survey.missing.clear();
        if is_in_crowd {
            return due.clear();
        }
        survey.marked.clear();
        survey.marked.extend(interest.marks.iter().filter_map(|&id| replica.entities.slot(id)));
        let now = replica.tick;
        if now >= interest.next_survey || entities.screen.find_due(now, &replica.entities, due) {
            interest.survey(&entities.screen, (replica, &context.pacing), survey);
            if !entities.put_departures(&survey.leaving, now, lanes, &mut context.history) {
                interest.next_survey = now;
            }
            entities.screen.find_due(now, &replica.entities, due);
        }
    }

    /// Fills the frame, most urgent first, until it has no room. Returns how many ticks the oldest motion
    /// that is left will have waited by the next; 0 if none is left.
    fn spend_budget(
        &mut self,
        view: &mut View,
        replica: &Replica,
        context: &mut ViewContext,
    ) -> u64 {
        self.update_interest(view, replica, context);
        let (lanes, View { entities, interest, messages, .. }) = (&mut self.lanes, &mut *view);
        messages.put_personal(interest.me, replica);
        // A long message takes turns with the rest instead of freezing the scene.
        lanes.put_stream(&mut messages.stream, lanes.room.div_ceil(2));
        lanes.put_stream(&mut entities.stream, lanes.room.div_ceil(2));
        // If that finished an event, replies go before the next one starts.
        messages.put_personal(interest.me, replica);
        self.candidates.clear();
        self.plan_changes(view, replica, context);
        self.plan_rest(view, replica);
        let FrameBuilder { survey, lanes, candidates, sent_events, .. } = self;
        let View { entities, interest, messages, crowd, .. } = view;
        let crowd = crowd.as_ref();
        let takes_chunks = interest.takes_chunks;
        let (me, is_crowded) = (interest.me, interest.capacity.horizon.is_some());

        let shown = entities.screen.visible.len();
        sent_events.clear();
        let stopped_at = candidates.iter().position(|&(_, item)| !match item {
            FrameItem::Motion(index) => {
                entities.put_motion(index, replica, lanes, &mut context.history)
            }
            FrameItem::Fields(index) => {
                let entity = replica.entities.at(entities.screen.slot(index));
                let handle = entities.screen.visible[index].handle;
                let had_room = entities.put_fields(handle, entity, lanes);
                if entities.handles.get(handle).fields_at >= entity.fields_changed_at {
                    entities.screen.visible[index].fields_owed = None;
                }
                had_room
            }
            FrameItem::Arrival(slot) => {
                // An event that is half sent may name any handle, so none is reused meanwhile.
                let usual = if is_crowded { REMEMBERED_IN_CROWD } else { REMEMBERED };
                let remembered = if messages.stream.is_clear() { usual } else { usize::MAX };
                entities.put_arrival(slot, remembered, replica, lanes, &mut context.history)
            }
            FrameItem::Expiring(index) => {
                let known = KnownEntities {
                    me,
                    takes_chunks,
                    handles: &entities.handles,
                    crowd,
                    survey,
                    replica,
                };
                let event = &messages.expiring[index];
                match known.emitter(event) {
                    EmitterStatus::Ready(from) if !lanes.put_expiring(event, from) => false,
                    EmitterStatus::Ready(_) | EmitterStatus::Unseen => {
                        sent_events.push(index);
                        true
                    }
                    EmitterStatus::Coming => true,
                }
            }
            FrameItem::ReliableEvents => {
                let known = KnownEntities {
                    me,
                    takes_chunks,
                    handles: &entities.handles,
                    crowd,
                    survey,
                    replica,
                };
                messages.put_reliable_events(&known, lanes);
                true
            }
        });
        if entities.screen.visible.len() < shown + survey.missing.len() {
            interest.next_survey = replica.tick;
        }
        sent_events.sort_unstable();
        sent_events.iter().rev().for_each(|&index| _ = messages.expiring.remove(index));

        // What did not fit has first call on the budget as it refills. Otherwise, what is over goes
        // to the long messages.
        let Some(stopped_at) = stopped_at else {
            lanes.put_stream(&mut entities.stream, usize::MAX);
            lanes.put_stream(&mut messages.stream, usize::MAX);
            return 0;
        };
        let waits = candidates[stopped_at..].iter().map(|&(_, item)| match item {
            FrameItem::Motion(index) => {
                1 + entities.screen.visible[index].motion_owed.map_or(0, u64::from)
            }
            FrameItem::Arrival(_) => 1,
            _ => 0,
        });
        waits.max().unwrap_or(0)
    }

    /// Lists what is owed of the entities on screen. Motion that is sure to fit with room to spare
    /// has nothing to compete for, and is sent at once.
    fn plan_changes(&mut self, view: &mut View, replica: &Replica, context: &mut ViewContext) {
        let View { entities, interest, .. } = view;
        let FrameBuilder { survey, lanes, due, candidates, .. } = self;
        let (edge, crowded) = (interest.edge(&replica.config), interest.capacity.horizon.is_some());
        let is_ample = 2 * due.len() * Packed::MAX_BYTES <= lanes.room;
        for index in due.iter().map(|&index| usize::from(index)) {
            let (slot, visible) = (entities.screen.slot(index), &entities.screen.visible[index]);

            let drawn =
                replica.entities.at(slot).draw_error(&visible.sent, replica.tick, &replica.config);
            let distance = distance_squared(drawn.place, interest.centre);
            // It has walked out of view since the last survey, and nothing more is told of it.
            if distance > i64::from(replica.config.reach).pow(2) {
                entities.screen.set_leaving(index);
                interest.next_survey = replica.tick;
                continue;
            }
            let distance = if survey.marked.contains(&slot) { 0 } else { distance };
            let depth = depth(distance, edge);
            // The edge of a crowd is only a few steps away, so the tolerance grows late there.
            let far = if crowded { (1.0 - depth).powi(2) } else { 1.0 - depth };
            let is_near = distance <= i64::from(replica.config.netcode.near_radius).pow(2);
            let is_prompt = is_near || !context.pacing.is_busy;
            let share = if is_ample { 1.0 } else { 0.4 };
            let judged = if is_prompt { drawn.looking_ahead(share) } else { drawn };
            let error = judged.severity(far, &replica.config);
            if entities.note_owed(index, &drawn, error, (replica, &context.pacing)) {
                entities.screen.set_leaving(index);
                interest.next_survey = replica.tick;
            }
            if is_ample && error >= 1.0 {
                entities.put_motion(index, replica, lanes, &mut context.history);
            }
            let Visible { motion_owed, fields_owed, .. } = entities.screen.visible[index];
            let urgency = |ticks: u8| prominence(distance, edge) * wait_factor(ticks.into());
            if let Some(ticks) = motion_owed {
                candidates.push((urgency(ticks) * error.min(MOTION), FrameItem::Motion(index)));
            }
            if let Some(ticks) = fields_owed {
                candidates.push((urgency(ticks) * FIELDS, FrameItem::Fields(index)));
            }
        }
        entities.screen.checked = (replica.tick, replica.entities.revision());
    }

    /// Adds all else that is worth sending, and puts the most urgent first.
    fn plan_rest(&mut self, view: &mut View, replica: &Replica) {
        let View { entities, interest, messages, .. } = view;
        let FrameBuilder { survey, candidates, .. } = self;
        let (now, edge) = (replica.tick, interest.edge(&replica.config));
        entities.arrival_owed =
            survey.missing.first().map(|_| entities.arrival_owed.unwrap_or(now));
        let waited = wait_factor(now.since(entities.arrival_owed.unwrap_or(now)));
        for missing in &survey.missing {
            let weight = nearness(missing.rank) * (1.0 + ARRIVAL_DEPTH * depth(missing.rank, edge));
            candidates.push((weight * waited * ARRIVAL, FrameItem::Arrival(missing.slot)));
        }

        messages.expire(replica);
        for (index, event) in messages.expiring.iter().enumerate() {
            let distance = event.place.map_or(0, |place| distance_squared(place, interest.centre));
            let urgency = prominence(distance, edge) * nearness(distance) * EXPIRING;
            candidates.push((urgency, FrameItem::Expiring(index)));
        }
        let waited = |queue| Some(wait_factor(now.since(messages.reliable_events.oldest(queue)?)));
        let queues = EventQueue::ALL.into_iter().zip(RELIABLE_EVENTS);
        let most = queues.filter_map(|(queue, it)| Some(waited(queue)? * it)).reduce(f32::max);
        candidates.extend(most.map(|urgency| (urgency, FrameItem::ReliableEvents)));
        candidates.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    }
}
