//! Shares a client's budget between everything that it could be sent.
//!
//! The player's own body, fields and replies go first, and so do departures. Everything else
//! competes by urgency. Urgency grows while a thing waits, so nothing that is shown starves.

use glam::IVec3;
use zonecast_protocol::changes::Audience;
use zonecast_protocol::downstream::{MAX_QUIET_TICKS, Notice, Reliable};
use zonecast_protocol::link::Region;
use zonecast_protocol::maths::{distance_squared, turn};
use zonecast_protocol::motion::Motion;
use zonecast_protocol::motion_record::{Handle, MotionRecord};
use zonecast_protocol::{EntityId, Tick};

use super::budget::Budget;
use super::handles::Presence;
use super::interest::Survey;
use super::lanes::Lanes;
use super::sight::Step;
use super::{PASSING_LIFE, Policy, Stage, View, Visible, size_of_notice};
use crate::events::Occurrence;
use crate::replica::{Entity, Slot};

/// Those who have only drifted out of view leave together, this many ticks apart, to share a header.
const LEAVE_TICKS: u64 = 5;
/// A facing may be this many 256ths of a turn out for someone near, and four times that far away.
const FACING_TOLERANCE: f32 = 8.0;
/// The room to wait for before introducing an entity, so that its first record usually fits too.
const INTRODUCTION_BYTES: usize = 24;

/// Something that could be sent.
#[derive(Clone, Copy, Debug)]
enum Item {
    /// The motion of `visible[index]`.
    Motion(usize),
    /// Its changed fields.
    Fields(usize),
    /// An entity that is not on screen yet.
    Show(Slot),
    /// `passing[index]`.
    Passing(usize),
    /// The reliable events, in order.
    Notices,
}

/// Working memory that all views share.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    survey: Survey,
    lanes: Lanes,
    agenda: Vec<(f32, Item)>,
    passed: Vec<usize>,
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

/// How much a thing matters for being near: 8 beside the player, 4 at 5 m, and towards 1 far away.
fn nearness(distance_squared: i64) -> f32 {
    1.0 + 7.0 / (1.0 + distance_squared as f32 / 19e6)
}

/// How much more a thing matters for having waited.
fn patience(since: Tick, now: Tick) -> f32 {
    1.0 + now.since(since) as f32 / 4.0
}

impl Visible {
    /// How wrong the client is about this entity, where 1 is the edge of what is tolerated.
    fn error(&self, entity: &Entity, now: Tick, policy: &Policy) -> f32 {
        let netcode = &policy.netcode;
        let far = (self.distance_squared as f32 / (netcode.view_radius as f32).powi(2)).min(1.0);
        let tolerance =
            netcode.tolerance as f32 + (netcode.far_tolerance - netcode.tolerance) as f32 * far;
        let offset =
            (entity.motion.at(now).as_i64vec3() - self.sent.at(now).as_i64vec3()).as_vec3();
        let offset = match netcode.tolerance_shape {
            Region::Circle => offset.length(),
            Region::Box => offset.abs().max_element(),
        };
        let twist = f32::from(turn(entity.motion.facing, self.sent.facing));
        // Rounding alone puts a fresh record up to half a step out on each axis.
        (offset / tolerance.max(policy.unit as f32))
            .max((twist / (FACING_TOLERANCE * (1.0 + 3.0 * far))).min(1.5))
    }
}

impl View {
    /// The next frame, unless there is no need for one on this tick.
    pub fn frame(&mut self, stage: Stage<'_>, scratch: &mut Scratch) -> Option<Vec<u8>> {
        let (now, policy) = (stage.tick, stage.policy);
        let advance = now.since(self.last_frame);
        if advance < policy.frame_ticks {
            return None;
        }
        let Scratch { survey, lanes, agenda, passed } = scratch;
        lanes.begin(now, self.budget.refill(now, policy));
        // Motion records are read against the body's position, so nothing may overtake that.
        if self.own.is_none_or(|own| lanes.put_own(&own)) {
            self.own = None;
            self.survey(stage, survey);
            self.put_personal(stage);
            self.put_departures(stage);
            // A long message takes turns with motion instead of freezing the scene.
            lanes.drain(&mut self.stream, lanes.room.div_ceil(2));
            self.plan(stage, survey, agenda);
            let behind = self.carry_out(agenda, stage, survey, lanes, passed);
            lanes.drain(&mut self.stream, usize::MAX);
            self.capacity.review(now, self.visible.len(), behind, self.budget.level(policy));
        }
        while self.steps.pop_front_if(|step| now.since(step.frame) > policy.memory).is_some() {}
        if lanes.is_empty() && advance < MAX_QUIET_TICKS {
            return None;
        }
        let frame = lanes.encode(advance);
        self.budget.spend(frame.len());
        self.last_frame = now;
        Some(frame)
    }

    /// The character's fields go before the replies, so that a client sees a call's effects by the
    /// time the call returns.
    fn put_personal(&mut self, stage: Stage<'_>) {
        if !self.stream.is_clear() {
            return;
        }
        let me = stage.replica.get(self.me).filter(|me| me.fields_changed_at > self.own_fields_at);
        let mut fields = me.map_or_else(Vec::new, |me| me.fields_changed_after(self.own_fields_at));
        fields.extend(std::mem::take(&mut self.owner_fields));
        self.own_fields_at = stage.tick;
        if !fields.is_empty() {
            self.stream.push(&Reliable::Change { handle: 0, fields });
        }
        self.stream.append(&mut self.replies);
    }

    fn put_departures(&mut self, stage: Stage<'_>) {
        let now = stage.tick;
        let lapsed = |visible: &Visible| {
            let entity = stage.replica.at(visible.slot);
            let vanished =
                entity.gone || entity.id != visible.id || entity.snapped_at > visible.sent_at;
            vanished || (now.0 + self.me.0) % LEAVE_TICKS < stage.policy.frame_ticks
        };
        let leaving: Vec<_> =
            self.visible.extract_if(.., |visible| !visible.wanted && lapsed(visible)).collect();
        if leaving.is_empty() {
            return;
        }
        let end = self
            .stream
            .push(&Reliable::Leave(leaving.iter().map(|visible| visible.handle).collect()));
        for Visible { id, handle, sent, .. } in leaving {
            self.handles.hide(handle, now);
            self.handles.get_mut(handle).introduced_by = end;
            self.steps.push_back(Step { frame: now, id, before: Some(sent), after: None });
        }
    }

    /// Lists what is worth sending, most urgent first.
    fn plan(&mut self, stage: Stage<'_>, survey: &Survey, agenda: &mut Vec<(f32, Item)>) {
        let Stage { tick: now, replica, policy, .. } = stage;
        agenda.clear();
        for (index, visible) in self.visible.iter_mut().enumerate() {
            let quiet =
                replica.changed_at(visible.slot) <= visible.checked_at && now < visible.quiet_until;
            // One that is past the edge of the view is about to leave, and may not be described.
            if quiet || visible.distance_squared == i64::MAX {
                continue;
            }
            let entity = replica.at(visible.slot);
            let error = visible.error(entity, now, policy);
            let same_course = entity.motion.velocity == visible.sent.velocity;
            let settled = same_course
                && entity.motion.velocity == IVec3::ZERO
                && entity.motion.tick <= visible.sent_at;
            let refresh_at =
                if settled { Tick(u64::MAX) } else { visible.sent_at + policy.longest_interval };
            let moved = error >= 1.0 || entity.snapped_at > visible.sent_at || now >= refresh_at;
            let changed = entity.fields_changed_at > self.handles.get(visible.handle).fields_at;

            visible.checked_at = now;
            visible.quiet_until = if moved || changed || !same_course { now } else { refresh_at };
            visible.waiting_since =
                (moved || changed).then(|| visible.waiting_since.unwrap_or(now));
            let weight = nearness(visible.distance_squared)
                * patience(visible.waiting_since.unwrap_or(now), now);
            if moved && visible.wanted {
                agenda.push((weight * error.clamp(1.0, 4.0), Item::Motion(index)));
            }
            if changed {
                agenda.push((weight * 2.0, Item::Fields(index)));
            }
        }
        agenda.extend(
            survey
                .missing
                .iter()
                .map(|missing| (nearness(missing.rank) * 4.0, Item::Show(missing.slot))),
        );

        let life = policy.rate.ticks(PASSING_LIFE);
        let largest = Budget::largest(policy) - Lanes::overhead(Budget::largest(policy));
        self.passing
            .retain(|event| now.since(event.tick) <= life && size_of_notice(event) <= largest);
        for (index, event) in self.passing.iter().enumerate().rev() {
            let distance = event.place.map_or(0, |place| distance_squared(place, self.centre));
            agenda.push((nearness(distance) * 2.0, Item::Passing(index)));
        }
        if let Some(oldest) = self.notices.front() {
            let personal = matches!(oldest.event.audience, Audience::Player(_));
            agenda.push((
                patience(oldest.tick, now) * if personal { 16.0 } else { 2.0 },
                Item::Notices,
            ));
        }
        agenda.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    }

    /// Sends down the agenda until something does not fit, which then has first call on the budget
    /// as it refills. Returns whether any motion was left waiting.
    fn carry_out(
        &mut self,
        agenda: &[(f32, Item)],
        stage: Stage<'_>,
        survey: &Survey,
        lanes: &mut Lanes,
        passed: &mut Vec<usize>,
    ) -> bool {
        passed.clear();
        let stopped_at = agenda.iter().position(|&(_, item)| !match item {
            Item::Motion(index) => self.put_motion(index, stage, lanes),
            Item::Fields(index) => {
                let Visible { slot, handle, .. } = self.visible[index];
                lanes.room > 0 && {
                    self.put_fields(handle, stage.replica.at(slot), stage.tick, lanes);
                    true
                }
            }
            Item::Show(slot) => self.put_arrival(slot, stage, lanes),
            Item::Passing(index) => {
                let event = &self.passing[index];
                let done = match self.subject(event, stage, survey, stage.tick + 1) {
                    Subject::Ready(from) => lanes.put_passing(&notice(event, from)),
                    Subject::Coming => return false,
                    Subject::Unseen => true,
                };
                passed.extend(done.then_some(index));
                done
            }
            Item::Notices => self.put_notices(stage, survey, lanes),
        });
        passed.sort_unstable();
        passed.iter().rev().for_each(|&index| _ = self.passing.remove(index));
        let left = &agenda[stopped_at.unwrap_or(agenda.len())..];
        left.iter().any(|(_, item)| matches!(item, Item::Motion(_) | Item::Show(_)))
    }

    /// Writes a record, and returns the motion as the client will read it.
    fn put_record(
        &self,
        handle: Handle,
        motion: Motion,
        stage: Stage<'_>,
        lanes: &mut Lanes,
    ) -> Option<Motion> {
        let (generation, unit) = (self.handles.get(handle).generation, stage.policy.unit);
        let record = MotionRecord::new(handle, generation, &motion, stage.tick, unit);
        lanes.put_motion(&record, unit).then_some(record.motion)
    }

    fn put_motion(&mut self, index: usize, stage: Stage<'_>, lanes: &mut Lanes) -> bool {
        let Visible { id, slot, handle, sent: before, sent_at, .. } = self.visible[index];
        let entity = stage.replica.at(slot);
        let motion = Motion { snap: entity.snapped_at > sent_at, ..entity.motion };
        let Some(sent) = self.put_record(handle, motion, stage, lanes) else { return false };
        let visible = &mut self.visible[index];
        (visible.sent, visible.sent_at) = (sent, stage.tick);
        self.steps.push_back(Step {
            frame: stage.tick,
            id,
            before: Some(before),
            after: Some(sent),
        });
        true
    }

    fn put_fields(&mut self, handle: Handle, entity: &Entity, now: Tick, lanes: &mut Lanes) {
        let known = self.handles.get_mut(handle);
        if self.stream.is_clear() && entity.fields_changed_at > known.fields_at {
            let fields = entity.fields_changed_after(std::mem::replace(&mut known.fields_at, now));
            known.introduced_by = self.stream.push(&Reliable::Change { handle, fields });
            lanes.drain(&mut self.stream, usize::MAX);
        }
    }

    /// Introduces an entity if the client does not remember it, and shows it once that has been sent.
    fn put_arrival(&mut self, slot: Slot, stage: Stage<'_>, lanes: &mut Lanes) -> bool {
        let (entity, now) = (stage.replica.at(slot), stage.tick);
        let Entity { id, kind, .. } = *entity;
        let handle = match self.handles.of(id) {
            Some(handle) => handle,
            None if lanes.room < INTRODUCTION_BYTES => return false,
            None if !self.stream.is_clear() => return true,
            None => {
                let Some(handle) = self.handles.meet(id, now, self.capacity.crowded) else {
                    return true;
                };
                let meet = Reliable::Meet { handle, id, kind, values: entity.values() };
                self.handles.get_mut(handle).introduced_by = self.stream.push(&meet);
                lanes.drain(&mut self.stream, usize::MAX);
                handle
            }
        };
        // Its fields may have changed while it was out of sight.
        self.put_fields(handle, entity, now, lanes);
        let known = self.handles.get(handle);
        let current = known.fields_at >= entity.fields_changed_at
            && self.stream.has_sent(known.introduced_by);
        if !current || known.is_shown() {
            return true;
        }
        let motion = Motion { snap: false, ..entity.motion };
        let Some(sent) = self.put_record(handle, motion, stage, lanes) else { return false };
        let sent = Motion { snap: true, ..sent };
        self.handles.show(handle, now);
        self.steps.push_back(Step { frame: now, id, before: None, after: Some(sent) });
        self.visible.push(Visible {
            id,
            slot,
            handle,
            sent,
            sent_at: now,
            checked_at: now,
            quiet_until: now,
            waiting_since: None,
            distance_squared: 0,
            wanted: true,
        });
        true
    }

    /// Sends the oldest reliable event, and as many more as fit in half the room.
    fn put_notices(&mut self, stage: Stage<'_>, survey: &Survey, lanes: &mut Lanes) -> bool {
        let floor = lanes.room / 2;
        while let Some(event) =
            self.notices.front().filter(|_| self.stream.is_clear() && lanes.room > floor)
        {
            // A client reads the reliable lane before motion, so being shown in this frame is too late.
            match self.subject(event, stage, survey, stage.tick) {
                Subject::Ready(from) => _ = self.stream.push(&Reliable::Event(notice(event, from))),
                Subject::Coming => break,
                Subject::Unseen => {}
            }
            self.notice_bytes -= size_of_notice(event);
            self.notices.pop_front();
            lanes.drain(&mut self.stream, usize::MAX);
        }
        true
    }

    /// Whether an event can name the entity it came from, if that was shown before tick `before`.
    fn subject(
        &self,
        occurrence: &Occurrence,
        stage: Stage<'_>,
        survey: &Survey,
        before: Tick,
    ) -> Subject {
        let from: EntityId = occurrence.event.from;
        if from == self.me {
            return Subject::Ready(Some(0));
        }
        let handle = self.handles.of(from);
        let presence = handle.map(|handle| self.handles.get(handle).presence);
        match presence {
            Some(Presence::Shown(since)) if since < before => return Subject::Ready(handle),
            Some(Presence::Shown(_)) => return Subject::Coming,
            // It was on screen when this happened: its last act, such as an explosion.
            Some(Presence::Left(since)) if since >= occurrence.tick => {
                return Subject::Ready(handle);
            }
            _ => {}
        }
        if survey.missing.iter().any(|missing| stage.replica.at(missing.slot).id == from) {
            Subject::Coming
        } else if occurrence.event.audience == Audience::Viewers {
            Subject::Unseen
        } else {
            Subject::Ready(None)
        }
    }
}

fn notice(occurrence: &Occurrence, from: Option<Handle>) -> Notice {
    Notice { tick: occurrence.tick, from, event: occurrence.event.event.clone() }
}
