//! The motion record that a client extrapolates from (dead reckoning), and how wrong it has become.

use glam::{IVec2, IVec3};
use zonecast_maths::geometry::turn;
use zonecast_protocol::Tick;
use zonecast_protocol::link::Region;
use zonecast_protocol::motion::Motion;

use crate::tuning::view_config::{ROUNDING, ViewConfig};

/// A facing may be this many 256ths of a turn out for someone near, and four times that far away.
const FACING_TOLERANCE: f32 = 8.0;
/// A change of velocity is no part of a curve once it is more than the speed divided by this.
const SHARP_TURN: f32 = 3.0;

/// One entity's motion record in a frame.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SentMotion {
    pub frame: Tick,
    /// As clients read it.
    pub motion: Motion,
}

impl SentMotion {
    /// When it has to be sent again, if the entity goes on as in `truth`, which is as this says.
    #[inline]
    pub fn refresh_at(&self, truth: &Motion, config: &ViewConfig) -> Tick {
        let stands = truth.velocity == IVec3::ZERO && self.motion.velocity == IVec3::ZERO;
        let is_settled = stands && truth.tick <= self.frame;
        if is_settled { Tick(u64::MAX) } else { self.frame + config.longest_interval }
    }

    /// Compares it with the `truth`, of an entity whose last teleport came on the tick `snapped_at`.
    #[inline]
    pub fn error(
        &self,
        truth: &Motion,
        snapped_at: Tick,
        now: Tick,
        config: &ViewConfig,
    ) -> DrawError {
        let (place, refresh_at) = (truth.at(now), self.refresh_at(truth, config));
        let offset = (place.as_i64vec3() - self.motion.at(now).as_i64vec3()).as_vec3();
        let is_fresh = now.since(self.frame) < config.facing_ticks;
        let is_turning = truth.tick > self.frame && is_fresh;
        let is_off_course = truth.velocity != self.motion.velocity;
        let swerve = (truth.velocity.as_vec3() - self.motion.velocity.as_vec3()).length();
        // Someone who goes round a curve turns on every tick, and is left to the tolerance.
        let is_sharp = (SHARP_TURN * swerve).powi(2) > truth.velocity.as_vec3().length_squared();
        let leaves_line = !is_fresh && offset.length() <= swerve + ROUNDING as f32;
        let is_new_turn = truth.tick == now && (is_sharp || leaves_line);
        DrawError {
            place: place.truncate(),
            swerve: if is_new_turn { swerve * config.look_ahead_ticks } else { 0.0 },
            offset: match config.netcode.tolerance_shape {
                Region::Circle => offset.length(),
                Region::Box => offset.abs().max_element(),
            },
            facing_offset: if is_fresh { 0 } else { turn(truth.facing, self.motion.facing) },
            must_resend: snapped_at > self.frame || now >= refresh_at,
            quiet_until: if is_turning || is_off_course { now } else { refresh_at },
        }
    }
}

/// How far a client's extrapolation of a record is from the truth, on one tick.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DrawError {
    /// Where the entity really is.
    pub place: IVec2,
    /// How far off it is drawn, in millimetres.
    pub offset: f32,
    /// If it has just left the line that it is drawn on, how far off that will soon take it.
    swerve: f32,
    /// How far off it faces, in 256ths of a turn.
    pub facing_offset: u8,
    /// Whether another record is due however small those are.
    pub must_resend: bool,
    /// Nothing about it can come due before this tick, unless the entity changes.
    pub quiet_until: Tick,
}

impl DrawError {
    /// What a new turn will have made of it after this share of the look-ahead time. Its record would follow
    /// anyway, so it costs little sooner.
    #[must_use]
    pub fn looking_ahead(self, share: f32) -> DrawError {
        DrawError { offset: self.offset.max(share * self.swerve), ..self }
    }

    /// How wrong that is, where 1 is the edge of what is tolerated. `far` runs from 0 beside the player to 1
    /// at the edge of what is shown.
    #[inline]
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
