//! The character controller: the one function that moves a body, on the server and in a client's
//! prediction. The JavaScript SDK has a twin that gives the same result for every input.

use glam::{I64Vec2, IVec2, IVec3};
use serde::{Deserialize, Serialize};

use crate::effects::Effects;
use crate::geometry::{distance_squared, length, scale, scale_vector};
use crate::map::Surface;
pub use crate::solid::MAX_RADIUS;
use crate::terrain::TerrainView;

/// The length of a direction that asks for full speed.
pub const FULL: i32 = 1000;
/// The most that speed, a jump or a push may be, in millimetres a tick. Their sum has to fit the
/// 16 bits of a motion record.
pub const MAX_SPEED: i32 = 8_000;
/// The smallest radius. Below it, a fast move would take thousands of steps.
pub const MIN_RADIUS: i32 = 50;

/// How a body moves, in millimetres and ticks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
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
    /// The 256ths of a millimetre by which `acceleration` and `gravity` fall short. In short ticks both are only a
    /// few millimetres. It has to stay the last field, since it is left out when there are none.
    #[serde(default, skip_serializing_if = "are_none")]
    pub fractions: [u8; 2],
}

fn are_none(fractions: &[u8; 2]) -> bool {
    *fractions == [0; 2]
}

impl Movement {
    /// Its acceleration and gravity, in 256ths of a millimetre.
    pub fn fine(&self) -> [i64; 2] {
        let fine = |whole: i32, fraction: u8| i64::from(whole) * 256 + i64::from(fraction);
        [fine(self.acceleration, self.fractions[0]), fine(self.gravity, self.fractions[1])]
    }

    /// The same, with this acceleration and gravity in 256ths of a millimetre.
    #[must_use]
    pub fn with_fine(self, fine: [i64; 2]) -> Movement {
        let [acceleration, gravity] = fine.map(|it| (it / 256) as i32);
        Movement { acceleration, gravity, fractions: fine.map(|it| it as u8), ..self }
    }
}

/// Where and when a body takes a step.
#[derive(Clone, Copy, Debug)]
pub struct StepContext<'a> {
    /// Its map, on that tick.
    pub terrain: TerrainView<'a>,
    /// The tick that the step leads to.
    pub tick: u64,
    /// The world's tick rate.
    pub ticks_per_second: i32,
    /// Whether the body takes no notice of surfaces. No predicted one does.
    pub flies: bool,
}

impl StepContext<'_> {
    /// This tick's whole millimetres of so many 256ths, so that the fractions add up over the ticks.
    fn whole(&self, fine: i64) -> i64 {
        let phase = (self.tick % 256) as i64;
        fine * (phase + 1) / 256 - fine * phase / 256
    }

    /// What is left of a push after this tick. It halves in about 0.12 s.
    pub fn fade(&self, push: IVec2) -> IVec2 {
        push * (7 * self.ticks_per_second - 20) / (7 * self.ticks_per_second + 20)
    }
}

/// How a body walks on one tick, once its effects and the ground have had their say.
#[derive(Clone, Copy, Debug)]
pub struct Gait {
    /// Its top speed.
    pub speed: i32,
    /// The most its walking velocity changes, in 256ths of a millimetre; 0 changes it at once.
    pub acceleration: i64,
    /// How far a current carries it.
    pub drift: IVec2,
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
    /// The velocity that comes from impulses. It [fades](StepContext::fade).
    pub push: IVec2,
    /// Upward velocity.
    pub rise: i32,
    /// Whether it has jumped in the air since it left the ground.
    #[serde(default)]
    pub has_air_jumped: bool,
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

    /// How it walks on this tick.
    #[inline]
    pub fn gait(&self, movement: &Movement, effects: &Effects, context: StepContext<'_>) -> Gait {
        let (speed, [own, _]) =
            (effects.speed(movement.speed, context.tick, MAX_SPEED), movement.fine());
        let surface = context.terrain.surface_at(self.position.truncate());
        // What cannot walk is fixed to the ground.
        if surface == Surface::new() || self.position.z > 0 || context.flies || movement.speed == 0
        {
            return Gait { speed, acceleration: own, drift: IVec2::ZERO };
        }
        let rate = i64::from(context.ticks_per_second);
        let friction = scale(surface.friction.into(), 256, rate * rate).max(1);
        Gait {
            speed: scale(speed.into(), surface.speed.into(), 100).min(MAX_SPEED.into()) as i32,
            acceleration: if surface.friction > 0 && (own == 0 || friction < own) {
                friction
            } else {
                own
            },
            drift: scale_vector(surface.current.as_i64vec2(), 1, rate).as_ivec2(),
        }
    }

    /// The state one tick later.
    #[must_use]
    pub fn step(
        &self,
        intent: Intent,
        movement: &Movement,
        effects: &Effects,
        context: StepContext<'_>,
    ) -> ControllerState {
        let Gait { speed, acceleration, drift } = self.gait(movement, effects, context);
        let direction = intent.direction.as_i64vec2();
        // Nearly every direction is this short, which saves a root and two real divisions.
        let is_short = distance_squared(intent.direction, IVec2::ZERO) < i64::from(FULL + 1).pow(2);
        let wish = match is_short {
            true => scale_vector(direction, speed.into(), FULL.into()),
            false => scale_vector(direction, speed.into(), length(direction)),
        };
        let mut change = wish - self.walk.as_i64vec2();
        let limit = context.whole(acceleration);
        if acceleration > 0 && change != I64Vec2::ZERO && length(change) > limit {
            change = scale_vector(change, limit, length(change));
        }
        let walk = self.walk + change.as_ivec2();

        let jumps = intent.jump && self.position.z == 0 && !effects.is_rooted(context.tick);
        let rise = if jumps { movement.jump } else { self.rise };
        let z = (self.position.z + rise).max(0);
        let gravity = context.whole(movement.fine()[1]) as i32;

        let travel = effects.dash_at(context.tick).unwrap_or(walk + drift) + self.push;
        let (ground, moves) = (self.position.truncate(), travel != IVec2::ZERO);
        let ground =
            if moves { context.terrain.slide(ground, travel, movement.radius) } else { ground };
        ControllerState {
            position: ground.extend(z),
            walk,
            push: context.fade(self.push),
            rise: if z > 0 { (rise - gravity).max(-MAX_SPEED) } else { 0 },
            has_air_jumped: self.has_air_jumped && z > 0,
        }
    }
}
