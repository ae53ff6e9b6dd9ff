//! The motion records that clients extrapolate from (dead reckoning), and how wrong they have
//! become. Everyone who is sent an entity's motion on one tick shares one record, so it is encoded
//! once, and compared with the truth once a tick, however many they are.

use std::cell::Cell;

use glam::{IVec2, IVec3};
use zonecast_maths::geometry::turn;
use zonecast_protocol::link::Region;
use zonecast_protocol::motion::Motion;
use zonecast_protocol::motion_record::{MotionRecord, Packed};
use zonecast_protocol::{EntityId, Tick};

use crate::tuning::view_config::ViewConfig;

/// A change of facing alone is sent at most this many ticks apart, since aiming changes it on every one.
const FACING_TICKS: u64 = 4;
/// A facing may be this many 256ths of a turn out for someone near, and four times that far away.
const FACING_TOLERANCE: f32 = 8.0;

/// An entity's real motion, and the tick that brought its last teleport.
type TrueMotion<'a> = (&'a Motion, Tick);

/// One entity's motion record in the frames of one tick.
#[derive(Debug)]
// So that the id is beside the count of an `Rc`, and one fetch brings both.
#[repr(C)]
pub(crate) struct SharedMotion {
    pub id: EntityId,
    pub frame: Tick,
    /// As clients read it.
    pub motion: Motion,
    pub packed: Packed,
    /// The last one worked out, with its tick.
    draw_error: Cell<(Tick, DrawError)>,
}

/// How far a client's extrapolation of a record is from the truth, on one tick.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DrawError {
    /// Where the entity really is.
    pub place: IVec2,
    /// How far off it is drawn, in millimetres.
    pub offset: f32,
    /// How far off it faces, in 256ths of a turn.
    pub facing_offset: u8,
    /// Whether another record is due however small those are.
    pub must_resend: bool,
    /// Nothing about it can come due before this tick, unless the entity changes.
    pub quiet_until: Tick,
}

impl DrawError {
    /// How wrong that is, where 1 is the edge of what is tolerated. `far` runs from 0 beside the player to 1
    /// at the edge of what is shown.
    pub fn severity(&self, far: f32, config: &ViewConfig) -> f32 {
        let netcode = &config.netcode;
        let tolerance =
            netcode.tolerance as f32 + (netcode.far_tolerance - netcode.tolerance) as f32 * far;
        let faces_wrongly = f32::from(self.facing_offset) >= FACING_TOLERANCE * (1.0 + 3.0 * far);
        // Rounding alone puts a fresh record up to half a step out on each axis.
        (self.offset / tolerance.max(config.unit as f32))
            .max(f32::from(faces_wrongly | self.must_resend))
    }
}

impl SharedMotion {
    pub fn new(
        id: EntityId,
        truth: TrueMotion<'_>,
        snap: bool,
        frame: Tick,
        config: &ViewConfig,
    ) -> SharedMotion {
        let record = MotionRecord::new(0, false, &Motion { snap, ..*truth.0 }, frame, config.unit);
        let (motion, packed) = (record.motion, record.pack(frame, config.unit));
        let draw_error = Cell::new((frame, compare(&motion, frame, truth, frame, config)));
        SharedMotion { id, frame, motion, packed, draw_error }
    }

    #[inline]
    pub fn error(&self, truth: TrueMotion<'_>, now: Tick, config: &ViewConfig) -> DrawError {
        if self.draw_error.get().0 != now {
            self.draw_error.set((now, compare(&self.motion, self.frame, truth, now, config)));
        }
        self.draw_error.get().1
    }
}

fn compare(
    sent: &Motion,
    sent_at: Tick,
    truth: TrueMotion<'_>,
    now: Tick,
    config: &ViewConfig,
) -> DrawError {
    let (truth, snapped_at) = truth;
    let place = truth.at(now);
    let offset = (place.as_i64vec3() - sent.at(now).as_i64vec3()).as_vec3();
    let is_fresh = now.since(sent_at) < FACING_TICKS;
    let same_course = truth.velocity == sent.velocity;
    let settled = same_course && truth.velocity == IVec3::ZERO && truth.tick <= sent_at;
    let refresh_at = if settled { Tick(u64::MAX) } else { sent_at + config.longest_interval };
    let is_turning = truth.tick > sent_at && is_fresh;
    DrawError {
        place: place.truncate(),
        offset: match config.netcode.tolerance_shape {
            Region::Circle => offset.length(),
            Region::Box => offset.abs().max_element(),
        },
        facing_offset: if is_fresh { 0 } else { turn(truth.facing, sent.facing) },
        must_resend: snapped_at > sent_at || now >= refresh_at,
        quiet_until: if is_turning || !same_course { now } else { refresh_at },
    }
}
