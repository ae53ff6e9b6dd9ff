//! Bodies that keep apart. Each looks only at where the others were on the last tick, so the result does not
//! depend on who moves first. Two that near each other may each use half the gap between them, and so never meet.

use std::time::Duration;

use glam::{I64Vec2, IVec2};
use serde::{Deserialize, Serialize};
use zonecast_maths::controller::FULL;
use zonecast_maths::geometry::{
    bearing, distance_squared, heading, length, scale_vector, with_length,
};
use zonecast_protocol::{EntityId, TickRate};

/// A smaller gap than this is left as it is. Halving it for ever would be a motion record on every tick.
const CLOSE_ENOUGH: i64 = 40;
/// Two bodies may overlap by this fraction of the sum of their radii, so that a crowd comes to rest.
const TOLERANCE: i64 = 10;
/// How far ahead a body looks for a way round the others.
const LOOK_AHEAD: i32 = 700;
/// How long it looks for a free place beside a prey that stands still. It then waits behind the others.
const PATIENCE: Duration = Duration::from_secs(3);
/// A prey that has moved this far has places free again.
const PREY_MOVED: i64 = 500;

/// Another body that keeps apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Neighbour {
    pub id: EntityId,
    /// From it to the body in question.
    pub away: I64Vec2,
    /// The sum of their radii.
    pub reach: i64,
    pub is_standing: bool,
}

impl Neighbour {
    fn gap(&self) -> i64 {
        length(self.away) - self.reach
    }

    fn overlaps(&self) -> bool {
        self.gap() < -self.reach / TOLERANCE
    }

    /// How much nearer `travel` goes, and how much nearer it may.
    fn approach(&self, travel: I64Vec2) -> (i64, i64) {
        let allowed = if self.gap() < CLOSE_ENOUGH { 0 } else { self.gap() / 2 };
        (-travel.dot(self.away) / length(self.away).max(1), allowed)
    }

    /// Whether a move ends in it, and deeper than it began.
    pub fn is_entered_by(&self, travel: IVec2) -> bool {
        length(self.away + travel.as_i64vec2()) < length(self.away).min(self.reach - CLOSE_ENOUGH)
    }

    fn is_in_the_way(&self, direction: IVec2, distance: i32) -> bool {
        let way = with_length(direction, FULL).as_i64vec2();
        let along = (-self.away.dot(way) / i64::from(FULL)).min(distance.into());
        along > 0 && length(self.away + scale_vector(way, along, FULL.into())) < self.reach
    }
}

/// What is left of `travel` once it slides round the neighbours.
pub(crate) fn slide_round(travel: IVec2, neighbours: &[Neighbour]) -> IVec2 {
    let mut travel = travel.as_i64vec2();
    for neighbour in neighbours {
        let (approach, allowed) = neighbour.approach(travel);
        if approach > allowed {
            travel += scale_vector(neighbour.away, approach - allowed, length(neighbour.away));
        }
    }
    // Sliding round one may have led into another. A millimetre or two is rounding.
    for neighbour in neighbours {
        let (approach, allowed) = neighbour.approach(travel);
        if approach > allowed + 2 {
            travel = scale_vector(travel, allowed, approach);
        }
    }
    travel.as_ivec2()
}

/// A step of at most `speed` out of the neighbours that a body overlaps.
pub(crate) fn step_apart(id: EntityId, speed: i32, neighbours: &[Neighbour]) -> IVec2 {
    let push = |other: &Neighbour| {
        // Two on the same point go opposite ways, which their ids choose.
        let arbitrary =
            heading(((id.0 + other.id.0) % 256 * 97) as u8) * if id < other.id { 1 } else { -1 };
        let way = if other.away == I64Vec2::ZERO { arbitrary } else { other.away.as_ivec2() };
        with_length(way, (-other.gap() / 2) as i32)
    };
    let sum: IVec2 = neighbours.iter().filter(|it| it.overlaps()).map(push).sum();
    if length(sum.as_i64vec2()) > speed.into() { with_length(sum, speed) } else { sum }
}

/// How one of a pack gets to its prey: straight if that way is free, or else round the others until it is.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Circling {
    /// Where the prey stood when this began.
    prey: IVec2,
    ticks: u64,
    /// Which way round it goes, once it has chosen.
    turns_left: Option<bool>,
}

impl Circling {
    /// The direction to walk in, to get within `distance` of the prey.
    pub fn steer(
        &mut self,
        (here, prey): (IVec2, IVec2),
        distance: i32,
        neighbours: &[Neighbour],
        rate: TickRate,
    ) -> IVec2 {
        if distance_squared(self.prey, prey) > PREY_MOVED.pow(2) {
            *self = Circling { prey, ticks: 0, ..*self };
        }
        let (way, left) = (prey - here, length((prey - here).as_i64vec2()) as i32 - distance);
        let standing = || neighbours.iter().filter(|it| it.is_standing);
        let is_free = |way, distance| !standing().any(|it| it.is_in_the_way(way, distance));
        if is_free(way, left) {
            return way;
        }
        if self.ticks >= rate.ticks(PATIENCE) {
            let is_held =
                neighbours.iter().any(|it| it.is_in_the_way(way, 2 * CLOSE_ENOUGH as i32));
            return if is_held { IVec2::ZERO } else { way };
        }
        self.ticks += 1;
        let offset = || standing().map(|it| way.as_i64vec2().perp_dot(it.away)).sum::<i64>();
        let turns_left = *self.turns_left.get_or_insert_with(|| offset() >= 0);
        let turned = |turn: u8| {
            heading(bearing(way).wrapping_add(if turns_left { turn } else { turn.wrapping_neg() }))
        };
        (0..=80).step_by(8).map(turned).find(|&it| is_free(it, LOOK_AHEAD)).unwrap_or_default()
    }
}
