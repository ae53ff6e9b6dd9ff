//! Abilities. The server and a client's prediction start them with the same function, which has a twin in the
//! JavaScript SDK.

use glam::IVec2;
use serde::{Deserialize, Serialize};

use crate::controller::{ControllerState, Intent, MAX_SPEED, Movement, StepContext};
use crate::effects::{Effects, MAX_PERCENT, SpeedEffect};
use crate::geometry::{heading, length, scale_vector};

/// The longest blink, in millimetres.
pub const MAX_BLINK: i32 = 64_000;

/// What an ability does to a body, in millimetres and ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Move {
    /// It goes at this speed, in the direction that it held or else faced, whatever it holds meanwhile.
    Dash { speed: i32, ticks: u64 },
    /// It is at once this far along that direction, or as far as walls let it slide.
    Blink { distance: i32 },
    /// In the air, it jumps again with this upward speed, once before it lands.
    AirJump { speed: i32 },
    /// It gets a [`SpeedEffect`].
    Speed { key: u32, percent: i32, ticks: u64 },
}

impl Move {
    /// Whether its numbers are within what a server sends.
    pub fn is_in_range(self) -> bool {
        let lasts = |ticks: u64| ticks <= u32::MAX.into();
        match self {
            Move::Dash { speed, ticks } => (0..=MAX_SPEED).contains(&speed) && lasts(ticks),
            Move::Blink { distance } => (0..=MAX_BLINK).contains(&distance),
            Move::AirJump { speed } => (0..=MAX_SPEED).contains(&speed),
            Move::Speed { percent, ticks, .. } => {
                (0..=MAX_PERCENT).contains(&percent) && lasts(ticks)
            }
        }
    }

    /// Whether it takes a body elsewhere. A client then starts it without waiting for its tick to end.
    pub fn is_sudden(self) -> bool {
        matches!(self, Move::Dash { .. } | Move::Blink { .. })
    }

    /// Starts it, before the body's step on this tick. The error says why it cannot, and nothing has then changed.
    pub fn start(
        self,
        (body, effects): (&mut ControllerState, &mut Effects),
        intent: Intent,
        movement: &Movement,
        StepContext { terrain, tick, .. }: StepContext<'_>,
    ) -> Result<(), &'static str> {
        let way =
            if intent.direction == IVec2::ZERO { heading(intent.facing) } else { intent.direction };
        // Widened, since a short direction's length is too coarse to divide by.
        let way = way.as_i64vec2() * 1024;
        let along = |distance: i32| scale_vector(way, distance.into(), length(way)).as_ivec2();
        match self {
            Move::Speed { key, percent, ticks } => {
                if !effects.add(SpeedEffect { key, percent, until: tick + ticks }, tick) {
                    return Err("too many effects are on you");
                }
            }
            _ if movement.speed == 0 || effects.is_rooted(tick) => return Err("you cannot move"),
            Move::Dash { speed, ticks } => effects.dash = Some((along(speed), tick + ticks)),
            Move::Blink { distance } => {
                let end = terrain.slide(body.position.truncate(), along(distance), movement.radius);
                body.position = end.extend(body.position.z);
            }
            Move::AirJump { .. } if body.position.z == 0 || body.has_air_jumped => {
                return Err("that works once in each jump");
            }
            Move::AirJump { speed } => (body.rise, body.has_air_jumped) = (speed, true),
        }
        Ok(())
    }
}
