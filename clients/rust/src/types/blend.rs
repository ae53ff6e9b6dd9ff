//! Hides a correction: the drawn position stays where it was, and the difference eases away. It starts gently, so
//! that a blow which is heard of late looks like a shove and not like a jump.

use glam::{DVec3, IVec3};

/// How briskly, for each second. A correction is down to a tenth in 0.2 s.
const STIFFNESS: f64 = 20.0;

/// A critically damped spring.
#[derive(Clone, Debug, Default)]
pub(crate) struct Blend {
    error: DVec3,
    velocity: DVec3,
}

impl Blend {
    /// What was thought to be at `before` is really at `after`.
    pub fn absorb(&mut self, before: IVec3, after: IVec3) {
        self.error += before.as_dvec3() - after.as_dvec3();
    }

    pub fn is_over(&self) -> bool {
        self.error.length_squared() < 0.25
    }

    pub fn fade(&mut self, seconds: f64) {
        let (pull, kept) = (self.velocity + STIFFNESS * self.error, (-STIFFNESS * seconds).exp());
        self.error = (self.error + pull * seconds) * kept;
        self.velocity = (self.velocity - STIFFNESS * pull * seconds) * kept;
    }

    /// Where to draw something that is really at `position`.
    pub fn apply(&self, position: IVec3) -> IVec3 {
        let drawn = position.saturating_add(self.error.round().as_ivec3());
        drawn.with_z(drawn.z.max(0))
    }
}
