//! The standard walker: a random heading at intervals uniform in 0 to 2 s, and a bounce at the edge.

use std::f32::consts::TAU;
use std::time::Duration;

use glam::{IVec2, Vec2};
use tokio::time::Instant;
use zonecast_client::Session;
use zonecast_maths::Random;
use zonecast_maths::map::Layout;

/// How near its body comes to the map's edge before it bounces, in millimetres: two steps.
const MARGIN: i32 = 500;
/// How often to look where it is while the edge is near.
const EDGE_POLL: Duration = Duration::from_millis(25);

/// One walker's heading, and when it next changes.
#[derive(Debug, Default)]
pub struct Walker {
    direction: IVec2,
    turns_at: Option<Instant>,
}

impl Walker {
    /// Steers, and returns how long it can be left alone.
    pub fn steer(&mut self, session: &mut Session, random: &mut Random) -> Duration {
        let body = session.me().map(|me| (me.position().truncate(), me.radius()));
        let (direction, wait) =
            self.heading(body.zip(session.terrain().map(|it| it.layout())), random);
        session.steer(direction);
        wait
    }

    /// The direction to hold, given the body's position and radius on a map, and for how long.
    pub fn heading(
        &mut self,
        place: Option<((IVec2, i32), &Layout)>,
        random: &mut Random,
    ) -> (IVec2, Duration) {
        let now = Instant::now();
        let turns_at = self.turns_at.filter(|&turns_at| turns_at > now).unwrap_or_else(|| {
            let angle = random.range(0..=255) as f32 * TAU / 256.0;
            self.direction = (Vec2::from_angle(angle) * 1000.0).round().as_ivec2();
            now + Duration::from_millis(random.range(0..=2000) as u64)
        });
        self.turns_at = Some(turns_at);
        let mut wait = turns_at - now;
        if let Some(((at, radius), map)) = place {
            let (low, high) = (at - map.min - radius, map.max - at - radius);
            let (margin, speed) = (IVec2::splat(MARGIN), self.direction.abs());
            self.direction = IVec2::select(
                low.cmple(margin),
                speed,
                IVec2::select(high.cmple(margin), -speed, self.direction),
            );
            if low.min(high).min_element() < 4 * MARGIN {
                wait = wait.min(EDGE_POLL);
            }
        }
        (self.direction, wait)
    }
}
