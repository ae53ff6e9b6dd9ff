//! Ground that changes how bodies walk.

use glam::IVec2;
use serde::{Deserialize, Serialize};

/// What the ground does to a body that stands on it: water, mud, ice or a conveyor. Clients predict it.
///
/// ```
/// # use glam::IVec2;
/// # use zonecast_maths::map::Surface;
/// const ICE: Surface = Surface::new().friction(4_000);
/// const RIVER: Surface = Surface::new().speed(50).current(IVec2::new(1_500, 0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[must_use]
pub struct Surface {
    /// Walking speed, in percent of a body's own: 1 to 1,000.
    pub speed: i32,
    /// The most that walking changes a body's velocity in a second, in millimetres a second: up to
    /// 1,000,000, or 0 for no limit.
    pub friction: i32,
    /// How far it carries a body in a second, in millimetres: up to 50,000 along each axis.
    pub current: IVec2,
}

impl Default for Surface {
    fn default() -> Surface {
        Surface::new()
    }
}

impl Surface {
    /// Plain ground.
    pub const fn new() -> Surface {
        Surface { speed: 100, friction: 0, current: IVec2::ZERO }
    }

    /// Sets the walking speed, in percent.
    pub const fn speed(self, percent: i32) -> Surface {
        Surface { speed: percent, ..self }
    }

    /// Sets the friction. The less it is, the further bodies slide.
    pub const fn friction(self, friction: i32) -> Surface {
        Surface { friction, ..self }
    }

    /// Sets the current.
    pub const fn current(self, current: IVec2) -> Surface {
        Surface { current, ..self }
    }

    /// Says which of its values is out of range, if one is.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), &'static str> {
        if !(1..=1_000).contains(&self.speed) {
            Err("a speed is 1 to 1,000 percent")
        } else if !(0..=1_000_000).contains(&self.friction) {
            Err("friction is 0 to 1,000,000")
        } else if self.current.chebyshev_distance(IVec2::ZERO) > 50_000 {
            Err("a current is at most 50,000 along each axis")
        } else {
            Ok(())
        }
    }
}
