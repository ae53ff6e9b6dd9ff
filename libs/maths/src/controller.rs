//! The character controller: the one function that moves a body, on the server and in a client's
//! prediction. The JavaScript SDK has a twin that gives the same result for every input.

use glam::{I64Vec2, IVec2, IVec3};
use serde::{Deserialize, Serialize};

use crate::geometry::{distance_squared, length, scale_vector};
use crate::terrain::Terrain;

/// The length of a direction that asks for full speed.
pub const FULL: i32 = 1000;
/// The most that speed, a jump or a push may be, in millimetres a tick. Their sum has to fit the
/// 16 bits of a motion record.
pub const MAX_SPEED: i32 = 8_000;
/// The smallest radius. Below it, a fast move would take thousands of steps.
pub const MIN_RADIUS: i32 = 50;
/// The largest radius, which bounds how far a query must look for bodies that reach into it.
pub const MAX_RADIUS: i32 = 8_000;

/// How a body moves, in millimetres and ticks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Movement {
    /// Top walking speed.
    pub speed: i32,
    /// The most its walking velocity changes in a tick; 0 changes it at once.
    pub acceleration: i32,
    /// How far it stays from walls.
    pub radius: i32,
    /// Upward speed at the start of a jump; 0 cannot jump.
    pub jump: i32,
    /// Upward speed lost each tick in the air.
    pub gravity: i32,
}

/// What a player or a game asks of a body.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Intent {
    /// Where to walk; a length of [`FULL`] or more is top speed.
    pub direction: IVec2,
    /// Where to look, in 256ths of a turn.
    pub facing: u8,
    /// Whether to jump on this tick.
    pub jump: bool,
}

/// Everything the controller carries from one tick to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ControllerState {
    /// Where the feet are.
    pub position: IVec3,
    /// The velocity that comes from walking.
    pub walk: IVec2,
    /// The velocity that comes from impulses. It loses a quarter each tick.
    pub push: IVec2,
    /// Upward velocity.
    pub rise: i32,
}

impl ControllerState {
    /// A body standing still.
    pub fn at(position: IVec3) -> ControllerState {
        ControllerState { position, ..ControllerState::default() }
    }

    /// Whether it will stay where it is unless asked to move.
    pub fn is_at_rest(&self) -> bool {
        *self == ControllerState::at(self.position.with_z(0))
    }

    /// The state one tick later.
    #[must_use]
    pub fn step(&self, intent: Intent, movement: &Movement, terrain: &Terrain) -> ControllerState {
        let direction = intent.direction.as_i64vec2();
        // Nearly every direction is this short, which saves a root and two real divisions.
        let is_short = distance_squared(intent.direction, IVec2::ZERO) < i64::from(FULL + 1).pow(2);
        let wish = match is_short {
            true => scale_vector(direction, movement.speed.into(), FULL.into()),
            false => scale_vector(direction, movement.speed.into(), length(direction)),
        };
        let mut change = wish - self.walk.as_i64vec2();
        let limit = i64::from(movement.acceleration);
        if limit > 0 && change != I64Vec2::ZERO && length(change) > limit {
            change = scale_vector(change, limit, length(change));
        }
        let walk = self.walk + change.as_ivec2();

        let rise = if intent.jump && self.position.z == 0 { movement.jump } else { self.rise };
        let z = (self.position.z + rise).max(0);

        let (ground, travel) = (self.position.truncate(), walk + self.push);
        let moves = travel != IVec2::ZERO;
        let ground = if moves { terrain.slide(ground, travel, movement.radius) } else { ground };
        ControllerState {
            position: ground.extend(z),
            walk,
            push: self.push * 3 / 4,
            rise: if z > 0 { (rise - movement.gravity).max(-MAX_SPEED) } else { 0 },
        }
    }
}
