//! Path finding and steering for `walk_to` and `follow`. A search is spread over ticks, within a budget for
//! each zone. Only the goal is saved: after a restart the path is found again.

use std::collections::VecDeque;

use glam::IVec2;
use serde::{Deserialize, Serialize};
use zonecast_maths::controller::{FULL, StepContext};
use zonecast_maths::geometry::{bearing, distance_squared, length, with_length};
use zonecast_maths::path::{Search, SearchStatus, is_direct, straighten};
use zonecast_maths::terrain::{Solid, TerrainView};
use zonecast_protocol::TickRate;

use super::body::metres;
use super::body_state::BodyState;
use super::spacing::Circling;

/// How many lattice points all the searches of one zone may expand in a second.
const ZONE_BUDGET: u32 = 20_480;
/// The least and the most for one of them.
const SLICE: (u32, u32) = (8, 256);
/// A search that has looked at this many points gives up. It then holds about 3 MB.
const MAX_SEARCH: usize = 100_000;
/// The lattices to try. The second finds gaps that the first steps over.
const STEPS: [i32; 2] = [1_000, 500];
/// A search that has looked at this many points may be for a goal that is walled in. Another then sets
/// out from the goal, which shows that long before the first has been all over the map, unless the
/// walls hold more than the second number.
const REVERSE_SEARCH: (usize, usize) = (512, 16_384);
/// How many such closed places a character's goal is moved out of.
const MAX_CLOSED: usize = 4;
/// What a character's search gets on a tick however busy its zone is.
const GUARANTEED: u32 = 32;
/// Beyond this, checking for a straight path costs more than searching.
const MAX_DIRECT: i32 = metres(64);
/// A body that has not come nearer to its next corner for half a second looks for another path, and
/// gives up if that does not help.
const STUCK_MS: i32 = 500;
const MAX_RETRIES: u8 = 3;

/// What a zone has left to spend on finding paths in one tick.
#[derive(Debug)]
pub(crate) struct PathBudget {
    /// For looking for a straight path, so that long searches never hold up a short walk.
    direct_checks: u32,
    points: u32,
    slice: u32,
}

impl PathBudget {
    /// Shared evenly between this many searches, and one that may begin.
    pub fn among(searches: usize, rate: TickRate) -> PathBudget {
        let points = ZONE_BUDGET / rate.per_second();
        let slice = (points / (searches as u32 + 1)).clamp(SLICE.0, SLICE.1);
        PathBudget { direct_checks: points, points, slice }
    }

    /// Leaves enough for one search to get on.
    pub fn guarantee(&mut self) {
        (self.direct_checks, self.points) =
            (self.direct_checks.max(1), self.points.max(GUARANTEED));
        self.slice = self.slice.max(GUARANTEED);
    }

    fn run(&mut self, search: &mut Search, terrain: &TerrainView<'_>) -> SearchStatus {
        let mut slice = self.slice.min(self.points);
        self.points -= slice;
        let progress = search.run(terrain, &mut slice);
        self.points += slice;
        progress
    }
}

/// How far the search for a path has got.
#[derive(Clone, Copy)]
pub(crate) enum PathStatus<'a> {
    Pending,
    /// The corners that are still ahead.
    Found(&'a VecDeque<IVec2>),
    /// There is none. For a character, these corners lead to the nearest point that it can reach.
    Blocked(&'a VecDeque<IVec2>),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PathFollower {
    /// Where `corners`, or the search, lead.
    aim: Option<IVec2>,
    corners: VecDeque<IVec2>,
    /// With the number of its lattice.
    search: Option<(usize, Search)>,
    /// From the goal backwards, until that has shown nothing.
    reverse: Option<Search>,
    /// The closed places that the goal has been moved out of, each as the search that filled it.
    closed: Vec<Search>,
    falls_short: bool,
    nearest: Option<i64>,
    stuck_for: u8,
    retries: u8,
    /// In place of a path, for the last few metres to a prey that it shares with a pack.
    circling: Option<Circling>,
}

impl PathFollower {
    /// Drops its path, if any of these stands on it.
    pub fn avoid<'a>(&mut self, body: &BodyState, mut obstacles: impl Iterator<Item = &'a Solid>) {
        let is_on_path = |solid: &Solid| {
            let starts = std::iter::once(body.ground()).chain(self.corners.iter().copied());
            let mut legs = starts.zip(&self.corners);
            solid.blocks && legs.any(|(from, &to)| solid.is_beside(from, to, body.movement.radius))
        };
        if !self.corners.is_empty() && obstacles.any(is_on_path) {
            *self = PathFollower::default();
        }
    }

    /// Drops its path, and gives its state among a pack.
    pub fn circling(&mut self) -> &mut Circling {
        *self = PathFollower { circling: self.circling, ..PathFollower::default() };
        self.circling.get_or_insert_default()
    }

    /// Other bodies have held it up, which is not being stuck.
    pub fn note_queueing(&mut self) {
        self.stuck_for = 0;
    }

    pub fn is_searching(&self) -> bool {
        self.search.is_some()
    }

    /// Works on the path to `goal`. The old path is kept while the goal has moved only a little, and is
    /// walked while a new one is sought.
    pub fn plan(
        &mut self,
        body: &BodyState,
        goal: IVec2,
        is_character: bool,
        terrain: &TerrainView<'_>,
        budget: &mut PathBudget,
    ) -> PathStatus<'_> {
        let (here, radius) = (body.ground(), body.movement.radius);
        let slack = (distance_squared(here, goal) / 25).max(300 * 300);
        let is_stale = self.aim.is_none_or(|aim| distance_squared(aim, goal) > slack);
        if self.search.is_none()
            && (is_stale || self.corners.is_empty())
            && budget.direct_checks > 0
        {
            let distance = length((goal - here).as_i64vec2()).min(MAX_DIRECT.into()) as i32;
            budget.direct_checks = budget.direct_checks.saturating_sub(1 + distance as u32 / 500);
            (self.aim, self.nearest) = (Some(goal), None);
            if distance < MAX_DIRECT && is_direct(terrain, here, goal, radius) {
                self.corners = [goal].into();
            } else {
                self.begin(terrain, here, goal, radius);
            }
        }
        if let Some((lattice, mut search)) = self.search.take() {
            let way = match (budget.run(&mut search, terrain), STEPS.get(lattice + 1)) {
                (SearchStatus::Found(points), _) => Some(points),
                (SearchStatus::Unfinished, _) if search.size() < MAX_SEARCH => {
                    let is_long = search.size() > REVERSE_SEARCH.0;
                    self.search = Some((lattice, search));
                    if is_long && self.is_walled_in(terrain, budget) {
                        let outside =
                            is_character.then(|| self.outside(terrain, goal, here, radius));
                        (self.search, self.falls_short) = (None, true);
                        outside.flatten().inspect(|&it| self.begin(terrain, here, it, radius));
                    }
                    None
                }
                (SearchStatus::Blocked, Some(&step)) => {
                    let again = Search::new(terrain, here, search.goal(), radius, step);
                    self.search = Some((lattice + 1, again));
                    None
                }
                _ => {
                    self.falls_short = true;
                    is_character.then(|| search.nearest_way())
                }
            };
            if let Some(points) = way {
                budget.points = budget.points.saturating_sub(2 * points.len() as u32);
                self.corners = straighten(terrain, here, &points, radius).into();
                (self.nearest, self.reverse) = (None, None);
            }
        }
        match self.retries > MAX_RETRIES || self.falls_short && self.search.is_none() {
            true => PathStatus::Blocked(&self.corners),
            false if self.corners.is_empty() => PathStatus::Pending,
            false => PathStatus::Found(&self.corners),
        }
    }

    fn begin(&mut self, terrain: &TerrainView<'_>, from: IVec2, to: IVec2, radius: i32) {
        let on = |lattice: usize| (lattice, Search::new(terrain, from, to, radius, STEPS[lattice]));
        self.search = Some(on(0)).filter(|(_, it)| it.can_arrive()).or_else(|| Some(on(1)));
        self.reverse = (self.closed.len() < MAX_CLOSED)
            .then(|| Search::new(terrain, to, from, radius, STEPS[1]));
    }

    /// Goes on with the search from the goal, and says whether that has run out of places.
    fn is_walled_in(&mut self, terrain: &TerrainView<'_>, budget: &mut PathBudget) -> bool {
        let Some(mut reverse) = self.reverse.take() else { return false };
        match budget.run(&mut reverse, terrain) {
            SearchStatus::Blocked => {
                self.closed.push(reverse);
                return true;
            }
            SearchStatus::Unfinished if reverse.size() < REVERSE_SEARCH.1 => {
                self.reverse = Some(reverse)
            }
            _ => {}
        }
        false
    }

    /// The nearest place to `goal` that is not known to be walled in.
    fn outside(
        &mut self,
        terrain: &TerrainView<'_>,
        goal: IVec2,
        from: IVec2,
        radius: i32,
    ) -> Option<IVec2> {
        terrain.spot_towards(goal, from, radius, |spot| {
            let holds_it = |it: &mut Search| it.has_reached(terrain, spot);
            spot != goal && !self.closed.iter_mut().any(holds_it)
        })
    }

    /// Sets the body's intent for this tick. Returns whether it has come to the end of its path.
    pub fn steer(&mut self, body: &mut BodyState, context: StepContext<'_>) -> bool {
        let gait = body.gait(context);
        let (here, speed) = (body.ground(), i64::from(gait.speed.max(1)));
        let distance = |corner: &IVec2| length((*corner - here).as_i64vec2());
        // A body that cannot stop at once would circle a point that it had to hit exactly.
        let within = if gait.acceleration > 0 { speed.max(100) } else { 10 }
            + length(gait.drift.as_i64vec2());
        while self.corners.pop_front_if(|corner| distance(corner) <= within).is_some() {
            (self.nearest, self.retries) = (None, 0);
        }
        let Some(corner) = self.corners.front() else {
            body.intent.direction = IVec2::ZERO;
            return self.search.is_none();
        };
        let (way, left) = (*corner - here, distance(corner));
        // Holding one heading for a whole leg is what keeps it to one motion record.
        let heading = body.intent.direction.as_i64vec2();
        let aside = heading.perp_dot(way.as_i64vec2()).abs() / i64::from(FULL);
        let is_on_course = length(heading) >= i64::from(FULL) - 2
            && heading.dot(way.as_i64vec2()) > 0
            && aside <= (left / 50).max(10);
        if left < speed || !is_on_course {
            body.intent.direction =
                with_length(way, (i64::from(FULL) * left.min(speed) / speed).max(1) as i32);
            body.intent.facing = bearing(way);
        }

        let gains = self.nearest.is_none_or(|nearest| left < nearest) || gait.speed == 0;
        self.stuck_for = if gains { 0 } else { self.stuck_for + 1 };
        self.nearest = Some(self.nearest.map_or(left, |nearest| nearest.min(left)));
        if i32::from(self.stuck_for) * 1000 > STUCK_MS * context.ticks_per_second {
            *self = PathFollower { retries: self.retries + 1, ..PathFollower::default() };
        }
        false
    }
}
