//! A body as its zone holds it: position, velocity and intent, in the units of one tick.

use glam::{IVec2, IVec3};
use serde::{Deserialize, Serialize};
use zonecast_maths::controller::{ControllerState, Intent, Movement};
use zonecast_maths::terrain::Terrain;
use zonecast_protocol::recorded::Shape;

/// One entity's place in space, and what it is trying to do there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct BodyState {
    pub kinetics: ControllerState,
    pub intent: Intent,
    pub movement: Movement,
    pub hittable: bool,
    /// Counts teleports, so that nobody draws a path through one.
    pub snaps: u8,
    /// Counts teleports and changes of `hittable`, so that nobody is rewound through either.
    pub discontinuities: u8,
}

impl BodyState {
    pub fn standing(at: IVec2, movement: Movement, hittable: bool) -> BodyState {
        let kinetics = ControllerState::at(at.extend(0));
        BodyState {
            kinetics,
            intent: Intent::default(),
            movement,
            hittable,
            snaps: 0,
            discontinuities: 0,
        }
    }

    pub fn position(&self) -> IVec3 {
        self.kinetics.position
    }

    pub fn ground(&self) -> IVec2 {
        self.kinetics.position.truncate()
    }

    pub fn shape(&self) -> Shape {
        Shape { radius: self.movement.radius, hittable: self.hittable }
    }

    /// A bit for each part of it that differs from `other`'s, as in `EntityMeta::own_body`.
    pub fn differences(&self, other: &BodyState) -> u8 {
        let parts = self.parts().into_iter().zip(other.parts());
        parts.enumerate().map(|(bit, (own, other))| u8::from(own != other) << bit).sum()
    }

    /// Takes the parts of `other` that have one of these bits.
    pub fn take_parts(&mut self, other: &BodyState, bits: u8) {
        let (own, other) = (self.parts(), other.parts());
        let [speed, acceleration, radius, jump, gravity, hittable] =
            std::array::from_fn(|bit| if bits >> bit & 1 == 1 { other[bit] } else { own[bit] });
        self.movement = Movement { speed, acceleration, radius, jump, gravity };
        self.hittable = hittable == 1;
    }

    fn parts(&self) -> [i32; 6] {
        let Movement { speed, acceleration, radius, jump, gravity } = self.movement;
        [speed, acceleration, radius, jump, gravity, self.hittable.into()]
    }

    /// Whether it stands still, and will go on doing so.
    pub fn is_idle(&self) -> bool {
        self.intent.direction == IVec2::ZERO && !self.intent.jump && self.kinetics.is_at_rest()
    }

    /// The controller's state after this tick's move.
    pub fn stepped(&self, terrain: &Terrain) -> ControllerState {
        if self.is_idle() {
            return self.kinetics;
        }
        self.kinetics.step(self.intent, &self.movement, terrain)
    }

    pub fn teleport(&mut self, to: IVec2) {
        self.kinetics = ControllerState::at(to.extend(0));
        self.snaps = self.snaps.wrapping_add(1);
        self.discontinuities = self.discontinuities.wrapping_add(1);
    }

    pub fn set_hittable(&mut self, hittable: bool) {
        self.discontinuities =
            self.discontinuities.wrapping_add(u8::from(hittable != self.hittable));
        self.hittable = hittable;
    }
}
