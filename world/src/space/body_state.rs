//! A body as its zone holds it: position, velocity and intent, in the units of one tick.

use std::sync::Arc;

use glam::{IVec2, IVec3};
use serde::{Deserialize, Serialize};
use zonecast_maths::controller::{ControllerState, Gait, Intent, Movement, StepContext};
use zonecast_maths::effects::{Effects, NO_EFFECTS};
use zonecast_maths::terrain::TerrainView;
use zonecast_protocol::Tick;
use zonecast_protocol::recorded::Shape;

/// One entity's place in space, and what it is trying to do there.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct BodyState {
    pub kinetics: ControllerState,
    pub intent: Intent,
    pub movement: Movement,
    /// `None` if there are none. They are never saved.
    pub effects: Option<Arc<Effects>>,
    pub hittable: bool,
    /// Whether it takes no notice of surfaces.
    pub flies: bool,
    /// Whether nothing but a teleport moves it: it is solid, or of a fixed kind.
    pub is_fixed: bool,
    /// Counts teleports and blinks, so that nobody draws a path through one.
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
            effects: None,
            hittable,
            flies: false,
            is_fixed: false,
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
        let [speed, radius, jump] = [speed, radius, jump].map(|it| it as i32);
        self.movement =
            Movement { speed, radius, jump, ..self.movement }.with_fine([acceleration, gravity]);
        self.hittable = hittable == 1;
    }

    fn parts(&self) -> [i64; 6] {
        let (Movement { speed, radius, jump, .. }, [acceleration, gravity]) =
            (self.movement, self.movement.fine());
        [speed.into(), acceleration, radius.into(), jump.into(), gravity, self.hittable.into()]
    }

    pub fn effects(&self) -> &Effects {
        self.effects.as_deref().unwrap_or(&NO_EFFECTS)
    }

    /// Gives it those of `effects` that apply on the tick `from` or later.
    pub fn set_effects(&mut self, effects: &Effects, from: Tick) {
        self.effects = Some(effects.left_at(from.0)).filter(|it| *it != NO_EFFECTS).map(Arc::new);
    }

    pub fn gait(&self, context: StepContext<'_>) -> Gait {
        self.kinetics.gait(
            &self.movement,
            self.effects(),
            StepContext { flies: self.flies, ..context },
        )
    }

    /// Whether it stands still, and will go on doing so.
    pub fn is_idle(&self, terrain: &TerrainView<'_>) -> bool {
        self.is_fixed
            || self.intent.direction == IVec2::ZERO
                && !self.intent.jump
                && self.kinetics.is_at_rest()
                && self.effects.is_none()
                && (self.flies
                    || self.movement.speed == 0
                    || terrain.surface_at(self.ground()).current == IVec2::ZERO)
    }

    /// The controller's state after this tick's move.
    pub fn stepped(&self, context: StepContext<'_>) -> ControllerState {
        if self.is_fixed {
            return ControllerState::at(self.ground().extend(0));
        }
        if self.is_idle(&context.terrain) {
            return self.kinetics;
        }
        let context = StepContext { flies: self.flies, ..context };
        self.kinetics.step(self.intent, &self.movement, self.effects(), context)
    }

    /// Makes this tick's move.
    pub fn step(&mut self, context: StepContext<'_>) {
        (self.kinetics, self.intent.jump) = (self.stepped(context), false);
        if let Some(effects) = self.effects.take() {
            self.set_effects(&effects, Tick(context.tick + 1));
        }
    }

    /// Where it lands if it is put at `wanted`.
    pub fn place_for(&self, wanted: IVec2, terrain: &TerrainView<'_>) -> IVec2 {
        match self.is_fixed {
            true => wanted.clamp(terrain.layout().min, terrain.layout().max),
            false => terrain.spot(wanted, self.movement.radius),
        }
    }

    /// That ends a dash.
    pub fn teleport(&mut self, to: IVec2) {
        self.kinetics = ControllerState::at(to.extend(0));
        self.effects.iter_mut().for_each(|effects| Arc::make_mut(effects).dash = None);
        self.note_snap();
        self.discontinuities = self.discontinuities.wrapping_add(1);
    }

    /// It has come to where it is without travelling.
    pub fn note_snap(&mut self) {
        self.snaps = self.snaps.wrapping_add(1);
    }

    pub fn set_hittable(&mut self, hittable: bool) {
        self.discontinuities =
            self.discontinuities.wrapping_add(u8::from(hittable != self.hittable));
        self.hittable = hittable;
    }
}

#[cfg(test)]
mod tests {
    use zonecast_maths::map::{Layout, Surface, SurfaceArea};
    use zonecast_maths::terrain::Terrain;
    use zonecast_protocol::TickRate;

    use super::*;
    use crate::game::Body;

    #[test]
    fn a_current_carries_neither_what_flies_nor_what_is_fixed() {
        let tag = String::new();
        let (min, max, rate) = (IVec2::ZERO, IVec2::splat(64_000), TickRate::default());
        let points = vec![min, min.with_x(max.x), max, min.with_y(max.y)];
        let surfaces =
            vec![SurfaceArea { tag, points, surface: Surface::new().current(IVec2::X * 2_000) }];
        let layout = Layout { min, max, zone_size: 64_000, surfaces, ..Layout::default() };
        let terrain = Terrain::new(layout);
        for (body, carried) in
            [(Body::new(), 100), (Body::new().flying(), 0), (Body::new().speed(0), 0)]
        {
            let standing = BodyState::standing(max / 2, body.movement(rate), true);
            let mut state = BodyState { flies: body.flies, ..standing };
            state.step(rate.step_to(Tick(1), terrain.view()));
            assert_eq!(state.ground().x, 32_000 + carried);
        }
    }
}
