//! Writes other entities into a client's frame: who arrives, moves, changes and leaves.

use std::time::Duration;

use zonecast_protocol::Tick;
use zonecast_protocol::downstream::Reliable;
use zonecast_protocol::motion_record::{Handle, Leave};

use super::handles::{HandleEntry, HandleStatus, Handles};
use super::history::ScreenHistory;
use super::lanes::{Lanes, ReliableLane};
use super::screen::{Screen, Visible};
use crate::replica::{DrawError, Replica, ReplicaEntity, Slot};
use crate::tuning::pacing::Pacing;

/// An entity that is this many tolerances out, and has waited this long for a record, is taken off
/// screen until there is room. So no client, however starved, has a target that is long out of date.
const TOO_STALE: (f32, Duration) = (3.0, Duration::from_millis(400));
/// The room to wait for before introducing an entity, so that its first record usually fits too.
const INTRODUCTION_BYTES: usize = 24;

/// What a client has been sent of other entities. Each `put_` that returns a `bool` returns false if the
/// frame has no room.
#[derive(Debug, Default)]
pub(super) struct EntitySync {
    pub handles: Handles,
    pub screen: Screen,
    /// The lane that introduces other entities and changes their fields.
    pub stream: ReliableLane,
    /// Since when someone has been missing from the screen and nobody has arrived.
    pub arrival_owed: Option<Tick>,
    pub takes_patches: bool,
}

impl EntitySync {
    /// Notes what is owed of an entity on screen that is drawn with this `error`. Returns whether it is too stale to stay.
    #[inline]
    pub fn note_owed(
        &mut self,
        index: usize,
        drawn: &DrawError,
        error: f32,
        (replica, pacing): (&Replica, &Pacing),
    ) -> bool {
        let entity = replica.entities.at(self.screen.slot(index));
        let ((checked_at, revision), now) = (self.screen.checked, replica.tick);
        let visible = &mut self.screen.visible[index];
        let elapsed = now.since(checked_at).min(u8::MAX.into()) as u8;
        let owed = |before: Option<u8>| before.map_or(0, |ticks| ticks.saturating_add(elapsed));
        let has_changed = (visible.fields_owed.is_some() || entity.fields_changed_at > revision)
            && entity.fields_changed_at > self.handles.get(visible.handle).fields_at;
        visible.motion_owed = (error >= 1.0).then(|| owed(visible.motion_owed));
        visible.fields_owed = has_changed.then(|| owed(visible.fields_owed));
        let overdue =
            |ticks| u64::from(ticks) >= replica.config.rate.ticks(TOO_STALE.1) + pacing.frame_ticks;
        let is_too_stale = error > TOO_STALE.0 && visible.motion_owed.is_some_and(overdue);
        let is_owed = error >= 1.0 || has_changed;
        self.screen.set_quiet_until(index, if is_owed { now } else { drawn.quiet_until });
        is_too_stale
    }

    /// The client has been told to forget every handle.
    pub fn clear(&mut self, now: Tick, history: &mut ScreenHistory) {
        (0..self.screen.visible.len())
            .rev()
            .for_each(|index| self.screen.remove(index, now, history));
        (self.handles, self.arrival_owed) = Default::default();
    }

    /// Takes the entities with these indices, which are in order, off screen.
    pub fn put_departures(
        &mut self,
        leaving: &[u16],
        now: Tick,
        lanes: &mut Lanes,
        history: &mut ScreenHistory,
    ) -> bool {
        let mut had_room = true;
        for index in leaving.iter().rev().map(|&index| usize::from(index)) {
            let Visible { handle, generation, .. } = self.screen.visible[index];
            if lanes.put_leave(Leave { handle, generation }) {
                self.handles.hide(handle, now);
                self.screen.remove(index, now, history);
            } else {
                self.screen.set_leaving(index);
                had_room = false;
            }
        }
        had_room
    }

    #[inline]
    pub fn put_motion(
        &mut self,
        index: usize,
        replica: &Replica,
        lanes: &mut Lanes,
        history: &mut ScreenHistory,
    ) -> bool {
        let (entity, visible) =
            (replica.entities.at(self.screen.slot(index)), &self.screen.visible[index]);
        let snap = entity.snapped_at > visible.sent.frame;
        let (sent, packed) = entity.record(snap, replica.tick, &replica.config);
        let fits = lanes.put_motion(&packed, visible.handle, visible.generation);
        if fits {
            self.screen.update(
                index,
                sent,
                sent.refresh_at(&entity.motion, &replica.config),
                history,
            );
        }
        fits
    }

    pub fn put_fields(
        &mut self,
        handle: Handle,
        entity: &ReplicaEntity,
        lanes: &mut Lanes,
    ) -> bool {
        let known = self.handles.get_mut(handle);
        if lanes.room > 0 && self.stream.is_clear() && entity.fields_changed_at > known.fields_at {
            if entity.radius_changed_at > known.fields_at {
                self.stream.push(&Reliable::Radius { handle, radius: entity.radius });
            }
            let fields = entity.field_updates(&mut known.fields_at, self.takes_patches);
            if !fields.is_empty() {
                self.stream.push(&Reliable::Change { handle, fields });
            }
            lanes.put_stream(&mut self.stream, usize::MAX);
        }
        lanes.room > 0
    }

    /// Introduces an entity if the client does not remember it, and shows it once that has been sent.
    pub fn put_arrival(
        &mut self,
        slot: Slot,
        remembered: usize,
        replica: &Replica,
        lanes: &mut Lanes,
        history: &mut ScreenHistory,
    ) -> bool {
        let (entity, now) = (replica.entities.at(slot), replica.tick);
        let ReplicaEntity { id, kind, fields_changed_at, .. } = *entity;
        if !self.stream.is_clear() {
            return true;
        }
        let handle = match self.handles.of(id) {
            Some(handle) => handle,
            None if lanes.room < INTRODUCTION_BYTES => return false,
            None => {
                let rate = replica.config.rate;
                let Some(handle) = self.handles.meet(id, fields_changed_at, now, remembered, rate)
                else {
                    return true;
                };
                self.stream.push(&Reliable::Meet { handle, id, kind, values: entity.values() });
                if entity.radius.is_some() {
                    self.stream.push(&Reliable::Radius { handle, radius: entity.radius });
                }
                lanes.put_stream(&mut self.stream, usize::MAX);
                handle
            }
        };
        // Its fields may have changed while it was out of sight.
        if !self.put_fields(handle, entity, lanes) {
            return false;
        }
        let HandleEntry { status, since, generation, .. } = *self.handles.get(handle);
        // One that logged out and in again has a new slot, and first has to leave under its old one.
        if status == HandleStatus::Shown || (status == HandleStatus::Left && since == now) {
            return true;
        }
        let (sent, packed) = entity.record(false, now, &replica.config);
        if !lanes.put_motion(&packed, handle, generation) {
            return false;
        }
        self.handles.show(handle);
        self.arrival_owed = None;
        let visible =
            Visible { id, sent, handle, generation, motion_owed: None, fields_owed: None };
        self.screen.add(slot, visible, sent.refresh_at(&entity.motion, &replica.config), history);
        true
    }
}
