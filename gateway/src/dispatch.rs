//! Motion records as clients hold them. Everyone who is sent an entity's motion on one tick shares one
//! record, so it is encoded once, and compared with the truth once a tick, however many they are.

use std::cell::Cell;

use glam::{IVec2, IVec3};
use zonecast_maths::geometry::turn;
use zonecast_protocol::link::Region;
use zonecast_protocol::motion::Motion;
use zonecast_protocol::motion_record::{MotionRecord, Packed};
use zonecast_protocol::{EntityId, Tick};

use crate::policy::Policy;
use crate::replica::Entity;

/// A change of facing alone is sent at most this many ticks apart, since aiming changes it on every one.
const FACING_TICKS: u64 = 4;

/// One entity's motion record in the frames of one tick.
#[derive(Debug)]
// So that the id is beside the count of an `Rc`, and one fetch brings both.
#[repr(C)]
pub(crate) struct Dispatch {
    pub id: EntityId,
    pub frame: Tick,
    /// As clients read it.
    pub motion: Motion,
    pub packed: Packed,
    /// The last one worked out, with its tick.
    fit: Cell<(Tick, Fit)>,
}

/// How a record stands to the truth on one tick.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fit {
    /// Where the entity really is.
    pub place: IVec2,
    /// How far off it is drawn, in millimetres.
    pub offset: f32,
    /// How far off it faces, in 256ths of a turn.
    pub twist: u8,
    /// Whether another record is due however small those are.
    pub is_void: bool,
    /// Nothing about it can come due before this tick, unless the entity changes.
    pub quiet_until: Tick,
}

impl Dispatch {
    pub fn new(entity: &Entity, snap: bool, frame: Tick, policy: &Policy) -> Dispatch {
        let record =
            MotionRecord::new(0, false, &Motion { snap, ..entity.motion }, frame, policy.unit);
        let (motion, packed) = (record.motion, record.pack(frame, policy.unit));
        let fit = Cell::new((frame, compare(&motion, frame, entity, frame, policy)));
        Dispatch { id: entity.id, frame, motion, packed, fit }
    }

    #[inline]
    pub fn fit(&self, entity: &Entity, now: Tick, policy: &Policy) -> Fit {
        if self.fit.get().0 != now {
            self.fit.set((now, compare(&self.motion, self.frame, entity, now, policy)));
        }
        self.fit.get().1
    }
}

fn compare(sent: &Motion, sent_at: Tick, entity: &Entity, now: Tick, policy: &Policy) -> Fit {
    let (truth, place) = (&entity.motion, entity.motion.at(now));
    let offset = (place.as_i64vec3() - sent.at(now).as_i64vec3()).as_vec3();
    let is_fresh = now.since(sent_at) < FACING_TICKS;
    let same_course = truth.velocity == sent.velocity;
    let settled = same_course && truth.velocity == IVec3::ZERO && truth.tick <= sent_at;
    let refresh_at = if settled { Tick(u64::MAX) } else { sent_at + policy.longest_interval };
    let is_turning = truth.tick > sent_at && is_fresh;
    Fit {
        place: place.truncate(),
        offset: match policy.netcode.tolerance_shape {
            Region::Circle => offset.length(),
            Region::Box => offset.abs().max_element(),
        },
        twist: if is_fresh { 0 } else { turn(truth.facing, sent.facing) },
        is_void: entity.snapped_at > sent_at || now >= refresh_at,
        quiet_until: if is_turning || !same_course { now } else { refresh_at },
    }
}
