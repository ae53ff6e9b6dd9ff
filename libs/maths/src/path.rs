//! Finding a way around walls: A* on a lattice, in slices of work, so that no search can hold up a tick.
//! The pathfinding crate's search cannot be paused, and this one has to be saved in a keyframe too.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use glam::IVec2;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::geometry::{distance_squared, length, scale_vector};
use crate::map::Surface;
use crate::terrain::TerrainView;

/// The costs of a straight and a diagonal step.
const STRAIGHT: u64 = 1_000_000;
const DIAGONAL: u64 = 1_414_214;
/// How many lattice points ahead a corner may be cut to.
const LOOK_AHEAD: usize = 12;

/// Currents are weighed against someone who walks this many millimetres a second.
const WALKING_SPEED: i64 = 5_000;

/// How fast a body gets on at `point` when it heads along `way`, in percent of its speed on plain ground.
fn pace(terrain: &TerrainView<'_>, point: IVec2, way: IVec2) -> u64 {
    let (Surface { speed, current, .. }, way) = (terrain.surface_at(point), way.as_i64vec2());
    let help =
        if current == IVec2::ZERO { 0 } else { current.as_i64vec2().dot(way) / length(way).max(1) };
    (i64::from(speed) + 100 * help / WALKING_SPEED).max(1) as u64
}

/// The result of one slice of a search.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SearchStatus {
    /// It has used its budget.
    Unfinished,
    /// The lattice points from start to end, and then the goal itself.
    Found(Vec<IVec2>),
    /// There is no way on this lattice.
    Blocked,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Clearance {
    None,
    /// A wall may pass between this point and a neighbour.
    Tight,
    Ample,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct SearchNode {
    clearance: Clearance,
    /// The cheapest way found to here, and the point before. A start has none.
    reached: Option<(u64, Option<IVec2>)>,
}

/// The least total cost, the cost still to go, and the point.
type OpenEntry = Reverse<(u64, u64, [i32; 2])>;

/// A search for the quickest way in eight directions that cuts no corner.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Search {
    goal: IVec2,
    /// The lattice point from which the goal is reached.
    end: Option<IVec2>,
    radius: i32,
    step: i32,
    nodes: FxHashMap<IVec2, SearchNode>,
    open: BinaryHeap<OpenEntry>,
    /// Of the points that it has gone on from, the one nearest to the goal.
    nearest: Option<IVec2>,
}

impl Search {
    /// For a circle that can stand at `from` and at `goal`. The lattice's points are `step` apart,
    /// and include the centre of each square metre from the map's corner.
    pub fn new(
        terrain: &TerrainView<'_>,
        from: IVec2,
        goal: IVec2,
        radius: i32,
        step: i32,
    ) -> Search {
        let (nodes, open) = Default::default();
        let mut search = Search { goal, end: None, radius, step, nodes, open, nearest: None };
        search.end = search.nearest_lattice_point(terrain, goal);
        if let Some(start) =
            search.nearest_lattice_point(terrain, terrain.way_out(from, goal, radius))
        {
            search.relax(start, 0, None);
        }
        search
    }

    /// How many points it has looked at, which is what it holds in memory.
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    /// Where it is to lead.
    pub fn goal(&self) -> IVec2 {
        self.goal
    }

    /// Whether its lattice has a point from which the goal can be walked to.
    pub fn can_arrive(&self) -> bool {
        self.end.is_some()
    }

    /// Whether it has found a way to `point`.
    pub fn has_reached(&mut self, terrain: &TerrainView<'_>, point: IVec2) -> bool {
        self.nearest_lattice_point(terrain, point)
            .is_some_and(|it| self.nodes[&it].reached.is_some())
    }

    /// The lattice points from the start to as near to the goal as it has come.
    pub fn nearest_way(&self) -> Vec<IVec2> {
        let back = std::iter::successors(self.nearest, |point| self.nodes[point].reached?.1);
        let mut way: Vec<_> = back.collect();
        way.reverse();
        way
    }

    /// The nearest lattice point that can be walked to from `point`.
    fn nearest_lattice_point(&mut self, terrain: &TerrainView<'_>, point: IVec2) -> Option<IVec2> {
        let (origin, step) = (terrain.layout().min + 500, self.step);
        let corner = origin + (point - origin).div_euclid(IVec2::splat(step)) * step;
        let mut around: Vec<_> =
            (0..16).map(|n| corner + IVec2::new(n % 4 - 1, n / 4 - 1) * step).collect();
        around.sort_by_key(|other| other.distance_squared(point));
        around.into_iter().find(|&other| {
            self.clearance(terrain, other) != Clearance::None && terrain.can_cross(point, other)
        })
    }

    fn clearance(&mut self, terrain: &TerrainView<'_>, point: IVec2) -> Clearance {
        let measure = || match terrain.is_clear(point, self.radius.max(self.step * 3 / 2)) {
            true => Clearance::Ample,
            false if terrain.is_clear(point, self.radius) => Clearance::Tight,
            false => Clearance::None,
        };
        self.nodes
            .entry(point)
            .or_insert_with(|| SearchNode { clearance: measure(), reached: None })
            .clearance
    }

    fn relax(&mut self, point: IVec2, cost: u64, from: Option<IVec2>) {
        let node = self.nodes.get_mut(&point).expect("its clearance has been measured");
        if node.reached.is_some_and(|(best, _)| best <= cost) {
            return;
        }
        node.reached = Some((cost, from));
        let steps = (self.end.unwrap_or(self.goal) - point).abs() / self.step;
        let (long, short) = (steps.max_element() as u64, steps.min_element() as u64);
        let left = (long - short) * STRAIGHT + short * DIAGONAL;
        self.open.push(Reverse((cost + left, left, point.to_array())));
    }

    /// Goes on for as many points as `budget` has left, and takes them from it.
    pub fn run(&mut self, terrain: &TerrainView<'_>, budget: &mut u32) -> SearchStatus {
        while *budget > 0 {
            let Some(Reverse((total, left, point))) = self.open.pop() else {
                return SearchStatus::Blocked;
            };
            let (point, cost) = (IVec2::from(point), total - left);
            if self.nodes[&point].reached.is_some_and(|(best, _)| best < cost) {
                continue;
            }
            if Some(point) == self.end {
                self.nearest = self.end;
                return SearchStatus::Found([self.nearest_way(), vec![self.goal]].concat());
            }
            let away = |point| distance_squared(point, self.goal);
            self.nearest = self.nearest.filter(|&it| away(it) <= away(point)).or(Some(point));
            *budget -= 1;
            self.expand(terrain, point, cost);
        }
        SearchStatus::Unfinished
    }

    fn expand(&mut self, terrain: &TerrainView<'_>, point: IVec2, cost: u64) {
        let (is_ample, step) = (self.nodes[&point].clearance == Clearance::Ample, self.step);
        let mut step_to = |way: IVec2, price: u64| {
            let next = point + way * step;
            let price = price * 100 / pace(terrain, next, next - point);
            let is_open = self.clearance(terrain, next) != Clearance::None
                && (is_ample || terrain.can_cross(point, next));
            is_open.then(|| self.relax(next, cost + price, Some(point))).is_some()
        };
        let ways = [IVec2::X, IVec2::Y, IVec2::NEG_X, IVec2::NEG_Y];
        let open = ways.map(|way| step_to(way, STRAIGHT));
        for (one, other) in (0..4).map(|one| (one, (one + 1) % 4)) {
            if open[one] && open[other] {
                step_to(ways[one] + ways[other], DIAGONAL);
            }
        }
    }
}

/// Whether a circle can go straight from one point to another, at most brushing a corner, and over no
/// ground that is slower than at both of them.
pub fn is_direct(terrain: &TerrainView<'_>, from: IVec2, to: IVec2, radius: i32) -> bool {
    let span = (to - from).as_i64vec2();
    let steps = length(span) / i64::from(radius.max(250)) + 1;
    let along = |step| from + scale_vector(span, step, steps).as_ivec2();
    let pace_at = |point| pace(terrain, point, to - from);
    let least = pace_at(from).max(pace_at(to));
    let is_good = |point| terrain.is_clear(point, radius - radius / 16) && pace_at(point) >= least;
    terrain.can_cross(from, to) && (1..steps).map(along).all(is_good)
}

/// The corners of a way that goes straight wherever it can, from `from` along `points`.
pub fn straighten(
    terrain: &TerrainView<'_>,
    mut from: IVec2,
    mut points: &[IVec2],
    radius: i32,
) -> Vec<IVec2> {
    let mut corners: Vec<IVec2> = Vec::new();
    let mut before = from;
    while !points.is_empty() {
        let mut ahead = [LOOK_AHEAD, 6, 3, 1].into_iter().filter(|&index| index < points.len());
        let ahead = ahead.find(|&index| is_direct(terrain, from, points[index], radius));
        let next = points[ahead.unwrap_or(0)];
        let (last_leg, next_leg) = ((from - before).as_i64vec2(), (next - from).as_i64vec2());
        if last_leg.perp_dot(next_leg) == 0 && last_leg.dot(next_leg) >= 0 {
            corners.pop();
        }
        corners.push(next);
        (before, from, points) = (from, next, &points[ahead.unwrap_or(0) + 1..]);
    }
    corners
}
