//! Telling a client about other entities: who arrives, moves, changes and leaves.

use glam::IVec3;
use zonecast_protocol::downstream::Reliable;
use zonecast_protocol::link::Region;
use zonecast_protocol::maths::turn;
use zonecast_protocol::motion::Motion;
use zonecast_protocol::motion_record::{Handle, Leave, MotionRecord};
use zonecast_protocol::{EntityId, Tick};

use super::handles::{Presence, REMEMBERED, REMEMBERED_IN_CROWD};
use super::lanes::Lanes;
use super::sight::Step;
use super::{Policy, Stage, View};
use crate::field::Revision;
use crate::replica::{Entity, Slot};

/// A facing may be this many 256ths of a turn out for someone near, and four times that far away.
const FACING_TOLERANCE: f32 = 8.0;
/// A change of facing alone is sent at most this many ticks apart, since aiming changes it on every one.
const FACING_TICKS: u64 = 4;
/// An entity that is this many tolerances out, and has waited this many ticks for a record, is taken off
/// screen until there is room. So no client, however starved, has a target that is long out of date.
const HOPELESS: (f32, u64) = (3.0, 8);
/// The room to wait for before introducing an entity, so that its first record usually fits too.
const INTRODUCTION_BYTES: usize = 24;

/// An entity that is on the client's screen.
#[derive(Debug)]
pub(super) struct Visible {
    pub id: EntityId,
    pub slot: Slot,
    pub handle: Handle,
    /// The last record, as the client read it, and the frame that carried it.
    pub sent: Motion,
    sent_at: Tick,
    /// Nothing about it needs sending before `quiet_until`, unless it changes after `checked_at`.
    pub checked_at: Tick,
    quiet_until: Tick,
    /// Since when a motion record has been owed, and since when some fields have.
    pub motion_owed: Option<Tick>,
    pub fields_owed: Option<Tick>,
    /// Its distance from the player, squared; 0 if it is marked.
    pub distance_squared: i64,
    /// Whether it is still among those to show.
    pub wanted: bool,
    /// Whether it is so wrong, with so little prospect of a record, that it is better off screen.
    hopeless: bool,
}

impl Visible {
    fn error(&self, entity: &Entity, now: Tick, far: f32, policy: &Policy) -> f32 {
        let netcode = &policy.netcode;
        let tolerance =
            netcode.tolerance as f32 + (netcode.far_tolerance - netcode.tolerance) as f32 * far;
        let offset =
            (entity.motion.at(now).as_i64vec3() - self.sent.at(now).as_i64vec3()).as_vec3();
        let offset = match netcode.tolerance_shape {
            Region::Circle => offset.length(),
            Region::Box => offset.abs().max_element(),
        };
        let twist = f32::from(turn(entity.motion.facing, self.sent.facing));
        let twist = if now.since(self.sent_at) < FACING_TICKS { 0.0 } else { twist };
        // Rounding alone puts a fresh record up to half a step out on each axis.
        (offset / tolerance.max(policy.unit as f32))
            .max((twist / (FACING_TOLERANCE * (1.0 + 3.0 * far))).min(1.0))
    }

    /// Compares what the client has with the truth, and notes what it is owed. Returns how wrong
    /// its position is, where 1 is the edge of what is tolerated.
    ///
    /// `far` runs from 0 beside the player to 1 at the edge of what is shown, and `fields_at` is the
    /// revision of the fields that the client has.
    pub fn check(&mut self, stage: Stage<'_>, far: f32, fields_at: Revision) -> f32 {
        let Stage { tick: now, replica, policy, .. } = stage;
        let entity = replica.at(self.slot);
        let error = self.error(entity, now, far, policy);
        let same_course = entity.motion.velocity == self.sent.velocity;
        let settled = same_course
            && entity.motion.velocity == IVec3::ZERO
            && entity.motion.tick <= self.sent_at;
        let refresh_at =
            if settled { Tick(u64::MAX) } else { self.sent_at + policy.longest_interval };
        let moved = error >= 1.0 || entity.snapped_at > self.sent_at || now >= refresh_at;
        let changed = entity.fields_changed_at > fields_at;
        let turning = entity.motion.tick > self.sent_at && now.since(self.sent_at) < FACING_TICKS;

        self.checked_at = now;
        self.quiet_until =
            if moved || changed || turning || !same_course { now } else { refresh_at };
        self.motion_owed = moved.then(|| self.motion_owed.unwrap_or(now));
        self.fields_owed = changed.then(|| self.fields_owed.unwrap_or(now));
        let overdue = |since| now.since(since) >= HOPELESS.1 + policy.frame_ticks;
        self.hopeless = error > HOPELESS.0 && self.motion_owed.is_some_and(overdue);
        error
    }

    /// Whether [`Visible::check`] could find anything owed.
    pub fn needs_checking(&self, stage: Stage<'_>) -> bool {
        self.wanted
            && (stage.replica.changed_at(self.slot) > self.checked_at
                || stage.tick >= self.quiet_until)
    }
}

/// Each of these returns false if the frame has no room for it.
impl View {
    pub(super) fn put_departures(&mut self, now: Tick, lanes: &mut Lanes) {
        self.visible.retain(|&Visible { id, handle, sent, wanted, hopeless, .. }| {
            let leaves = (!wanted || hopeless)
                && lanes
                    .put_leave(Leave { handle, generation: self.handles.get(handle).generation });
            if leaves {
                self.handles.hide(handle, now);
                self.steps.push_back(Step { frame: now, id, before: Some(sent), after: None });
            }
            !leaves
        });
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

    pub(super) fn put_motion(&mut self, index: usize, stage: Stage<'_>, lanes: &mut Lanes) -> bool {
        let Visible { id, slot, handle, sent: before, sent_at, .. } = self.visible[index];
        let entity = stage.replica.at(slot);
        let motion = Motion { snap: entity.snapped_at > sent_at, ..entity.motion };
        let Some(sent) = self.put_record(handle, motion, stage, lanes) else { return false };
        let visible = &mut self.visible[index];
        (visible.sent, visible.sent_at) = (sent, stage.tick);
        (visible.motion_owed, visible.hopeless) = (None, false);
        self.steps.push_back(Step {
            frame: stage.tick,
            id,
            before: Some(before),
            after: Some(sent),
        });
        true
    }

    pub(super) fn put_fields(
        &mut self,
        handle: Handle,
        entity: &Entity,
        lanes: &mut Lanes,
    ) -> bool {
        let known = self.handles.get_mut(handle);
        if lanes.room > 0 && self.stream.is_clear() && entity.fields_changed_at > known.fields_at {
            let fields = entity.catch_up(&mut known.fields_at, self.takes_patches);
            self.stream.push(&Reliable::Change { handle, fields });
            lanes.carry(&mut self.stream, usize::MAX);
        }
        lanes.room > 0
    }

    /// Introduces an entity if the client does not remember it, and shows it once that has been sent.
    pub(super) fn put_arrival(&mut self, slot: Slot, stage: Stage<'_>, lanes: &mut Lanes) -> bool {
        let (entity, now) = (stage.replica.at(slot), stage.tick);
        let Entity { id, kind, fields_changed_at, .. } = *entity;
        if !self.stream.is_clear() {
            return true;
        }
        let handle = match self.handles.of(id) {
            Some(handle) => handle,
            None if lanes.room < INTRODUCTION_BYTES => return false,
            None => {
                let Some(handle) = self.handles.meet(id, fields_changed_at, now, self.remembered())
                else {
                    return true;
                };
                self.stream.push(&Reliable::Meet { handle, id, kind, values: entity.values() });
                lanes.carry(&mut self.stream, usize::MAX);
                handle
            }
        };
        // Its fields may have changed while it was out of sight.
        if !self.put_fields(handle, entity, lanes) {
            return false;
        }
        // One that logged out and in again has a new slot, and first has to leave under its old one.
        if [Presence::Shown, Presence::Left(now)].contains(&self.handles.get(handle).presence) {
            return true;
        }
        let motion = Motion { snap: false, ..entity.motion };
        let Some(sent) = self.put_record(handle, motion, stage, lanes) else { return false };
        let sent = Motion { snap: true, ..sent };
        self.handles.show(handle);
        self.arrival_owed = None;
        self.steps.push_back(Step { frame: now, id, before: None, after: Some(sent) });
        self.visible.push(Visible {
            id,
            slot,
            handle,
            sent,
            sent_at: now,
            checked_at: now,
            quiet_until: now,
            motion_owed: None,
            fields_owed: None,
            distance_squared: 0,
            wanted: true,
            hopeless: false,
        });
        true
    }

    fn remembered(&self) -> usize {
        match (self.messages.stream.is_clear(), self.capacity.horizon.is_some()) {
            // An event that is half sent may name any handle.
            (false, _) => usize::MAX,
            (true, true) => REMEMBERED_IN_CROWD,
            (true, false) => REMEMBERED,
        }
    }
}
