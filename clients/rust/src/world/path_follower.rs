//! Follows a path that the server has found, by choosing a direction for each tick as a player
//! would. It holds one direction along each segment, so a segment costs a few inputs. The
//! JavaScript SDK has a twin, which need not agree to the bit: the server only sees the inputs.

use std::time::Duration;

use glam::{DVec2, IVec2};
use zonecast_maths::controller::{ControllerState, FULL, Gait};
use zonecast_protocol::{Tick, TickRate};

/// A corner this near, in millimetres, is reached. Directions are too coarse to do much better.
const NEAR: f64 = 20.0;
/// A body that has come no nearer to its corner for this long is stuck.
const STUCK_AFTER: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(crate) struct PathFollower {
    pub corners: Vec<IVec2>,
    /// The full-speed direction being held towards the first corner.
    heading: Option<DVec2>,
    /// The way that corner lay at first.
    approach: Option<DVec2>,
    /// The nearest that the body has been to that corner, and when.
    best: Option<(f64, Tick)>,
    /// The last tick steered, and how long after the one before it that was.
    last: Option<(Tick, u64)>,
}

impl PathFollower {
    pub fn new(corners: Vec<IVec2>) -> PathFollower {
        PathFollower { corners, ..PathFollower::default() }
    }

    /// The direction to hold from `tick` on, for a body that is at `body` just before it.
    pub fn steer(
        &mut self,
        tick: Tick,
        body: &ControllerState,
        gait: Gait,
        rate: TickRate,
    ) -> IVec2 {
        let (here, walk) = (body.position.truncate().as_dvec2(), body.walk.as_dvec2());
        let (top, acceleration) = (f64::from(gait.speed.max(1)), gait.acceleration as f64 / 256.0);
        // A client that updates less than once a tick holds each direction for longer.
        let (gap, before) = self.last.map_or((1, 1), |(last, gap)| (tick.since(last), gap));
        self.last = Some((tick, gap));
        let stride = gap.max(before) as f64;

        let can_stop = acceleration == 0.0 || walk.length() <= acceleration;
        let within = if acceleration > 0.0 { NEAR.max(walk.length() * stride) } else { NEAR };
        while match self.corners[..] {
            [] => return IVec2::ZERO,
            [end] => can_stop && here.distance(end.as_dvec2()) <= NEAR,
            [corner, ..] => {
                // A body that has drifted past a corner carries on instead of circling back to it.
                let way = corner.as_dvec2() - here;
                let is_past =
                    acceleration > 0.0 && self.approach.is_some_and(|first| first.dot(way) < 0.0);
                is_past || way.length() <= within
            }
        } {
            self.corners.remove(0);
            (self.heading, self.approach, self.best) = (None, None, None);
        }
        let corner = self.corners[0].as_dvec2();
        let (left, ahead) = (here.distance(corner), (corner - here).normalize_or_zero());

        self.approach.get_or_insert(ahead);
        let best = self.best.filter(|&(nearest, _)| nearest <= left).unwrap_or((left, tick));
        self.best = Some(best);
        let turning_ticks = if acceleration > 0.0 { (2.0 * top / acceleration) as u64 } else { 0 };
        if tick.since(best.1) > rate.ticks(STUCK_AFTER) + turning_ticks {
            self.corners.clear();
            return IVec2::ZERO;
        }

        // The gentler the turn, the more of the braking can wait until after it.
        let run_out = self.corners.get(1).map_or(0.0, |next| {
            let leg = next.as_dvec2() - corner;
            braking(top, acceleration).min(leg.length())
                * ahead.dot(leg.normalize_or_zero()).max(0.0).powi(2)
        });
        let speed = safe_speed(left + run_out, top, acceleration, stride);
        let is_on_course = |heading: &DVec2| {
            heading.dot(ahead) > 0.0
                && heading.perp_dot(ahead).abs() * left <= (left / 50.0).max(NEAR / 2.0)
        };
        self.heading = (speed >= top).then(|| self.heading.filter(is_on_course).unwrap_or(ahead));
        // Letting go brakes as hard as anything, and is one input however long it takes.
        let rest = here + walk.normalize_or_zero() * braking(walk.length(), acceleration);
        let coasts_there = self.corners.len() == 1 && rest.distance(corner) <= NEAR;
        let lets_go =
            acceleration > 0.0 && (coasts_there || speed <= walk.length() - acceleration + 1.0);
        let direction =
            self.heading.unwrap_or(if lets_go { DVec2::ZERO } else { ahead * speed / top });
        (direction * f64::from(FULL)).round().as_ivec2()
    }
}

/// How far a body goes after it lets go at `speed`.
fn braking(speed: f64, acceleration: f64) -> f64 {
    let ticks = if acceleration > 0.0 { (speed / acceleration).floor() } else { 0.0 };
    ticks * (speed - acceleration * (ticks + 1.0) / 2.0)
}

/// The highest speed, up to `top`, that a body can hold for `stride` ticks and still stop in `room`.
fn safe_speed(room: f64, top: f64, acceleration: f64, stride: f64) -> f64 {
    let longest = if acceleration > 0.0 { (top / acceleration) as u32 } else { 0 };
    let braking_for =
        |ticks: f64| (room + acceleration * ticks * (ticks + 1.0) / 2.0) / (stride + ticks);
    (0..=longest).map(f64::from).map(braking_for).fold(top, f64::min)
}
