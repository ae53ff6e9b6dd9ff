//! The standard walker: a random heading at intervals uniform in 0 to 2 s, and a bounce at the edge.

use std::f32::consts::TAU;
use std::time::Duration;

use glam::{IVec2, Vec2};
use tokio::time::Instant;
use zonecast_client::Session;

use crate::Random;

/// How near its body comes to the map's edge before it bounces, in millimetres: two steps.
const MARGIN: i32 = 500;
/// How often to look where it is while the edge is near.
const WATCH: Duration = Duration::from_millis(25);

#[derive(Default)]
pub(super) struct Walker {
    direction: IVec2,
    turns_at: Option<Instant>,
}

impl Walker {
    /// Steers, and returns how long it can be left alone.
    pub fn steer(&mut self, session: &mut Session, random: &mut Random) -> Duration {
        let now = Instant::now();
        let turns_at = self.turns_at.filter(|&turns_at| turns_at > now).unwrap_or_else(|| {
            let angle = random.range(0..=255) as f32 * TAU / 256.0;
            self.direction = (Vec2::from_angle(angle) * 1000.0).round().as_ivec2();
            now + Duration::from_millis(random.range(0..=2000) as u64)
        });
        self.turns_at = Some(turns_at);
        let mut alone = turns_at - now;
        if let (Some(me), Some(terrain)) = (session.me(), session.terrain()) {
            let at = me.position().truncate();
            let (low, high) =
                (at - terrain.layout().min - me.radius(), terrain.layout().max - at - me.radius());
            let (margin, speed) = (IVec2::splat(MARGIN), self.direction.abs());
            self.direction = IVec2::select(
                low.cmple(margin),
                speed,
                IVec2::select(high.cmple(margin), -speed, self.direction),
            );
            if low.min(high).min_element() < 4 * MARGIN {
                alone = alone.min(WATCH);
            }
        }
        session.steer(self.direction);
        alone
    }
}
