//! Turns solid cells into as few polygons as there can be: one for each connected region that touches side to
//! side. A straight face is one edge, so a body that slides along it meets no join.

use glam::IVec2;

/// The cells of a row from column `from` up to, but without, `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct CellRun {
    pub row: i32,
    pub from: i32,
    pub to: i32,
}

/// A set of cells.
#[derive(Default)]
pub(crate) struct Cells(Vec<CellRun>);

impl Cells {
    pub fn add(&mut self, cell: IVec2) {
        self.add_run(CellRun { row: cell.y, from: cell.x, to: cell.x + 1 });
    }

    pub fn add_run(&mut self, run: CellRun) {
        match self.0.last_mut() {
            Some(last) if last.row == run.row && (last.from..=last.to).contains(&run.from) => {
                last.to = last.to.max(run.to);
            }
            _ => self.0.push(run),
        }
    }

    /// How many runs it holds, before those that overlap are joined.
    pub fn runs(&self) -> usize {
        self.0.len()
    }

    /// In order, and with gaps between those of a row.
    pub fn into_runs(mut self) -> Vec<CellRun> {
        self.0.sort_unstable();
        let mut joined = Cells::default();
        self.0.into_iter().for_each(|run| joined.add_run(run));
        joined.0
    }

    pub fn count(self) -> usize {
        self.into_runs().iter().map(|run| (run.to - run.from) as usize).sum()
    }

    /// The corners of rectangles that cover it without overlapping, in cells.
    pub fn rectangles(self) -> impl Iterator<Item = [IVec2; 4]> {
        let as_box = |CellRun { row, from, to }| (IVec2::new(from, row), IVec2::new(to, row + 1));
        let boxes = join_boxes(self.into_runs().into_iter().map(as_box).collect());
        boxes.into_iter().map(|(min, max)| [min, min.with_x(max.x), max, min.with_y(max.y)])
    }

    /// The outline of each connected region, in cells.
    ///
    /// Each run starts as a ring of its own four corners. Where it lies on a run of the next row, the
    /// two rings are spliced into one. If they already are one, the splice would part it into an
    /// outside and a hole, which a polygon cannot have. So the seam stays, hidden within the wall.
    pub fn outlines(self) -> Vec<Vec<IVec2>> {
        const TOP_RIGHT: usize = 1;
        const BOTTOM_RIGHT: usize = 2;
        let runs = self.into_runs();
        // Corners, each with the index of the next one clockwise.
        let mut rings = Vec::new();
        for (index, &CellRun { row, from, to }) in runs.iter().enumerate() {
            let corners = [(from, row), (to, row), (to, row + 1), (from, row + 1)];
            rings.extend((0..4).map(|at| (IVec2::from(corners[at]), 4 * index + (at + 1) % 4)));
        }
        let mut regions = UnionFind((0..runs.len()).collect());
        let mut first_above = 0;
        for (lower, run) in runs.iter().enumerate() {
            while (runs[first_above].row, runs[first_above].to) <= (run.row - 1, run.from) {
                first_above += 1;
            }
            let touches = |&upper: &usize| runs[upper].row < run.row && runs[upper].from < run.to;
            let mut last_on_top = 4 * lower;
            for upper in (first_above..).take_while(touches) {
                if regions.join(upper, lower) {
                    let (left, right) =
                        (runs[upper].from.max(run.from), runs[upper].to.min(run.to));
                    let (way_up, way_down) = (rings.len(), rings.len() + 1);
                    rings.push((IVec2::new(left, run.row), rings[4 * upper + BOTTOM_RIGHT].1));
                    rings.push((IVec2::new(right, run.row), 4 * lower + TOP_RIGHT));
                    rings[last_on_top].1 = way_up;
                    rings[4 * upper + BOTTOM_RIGHT].1 = way_down;
                    last_on_top = way_down;
                }
            }
        }
        let ring_from = |first: usize| {
            let next = |&at: &usize| Some(rings[at].1).filter(|&next| next != first);
            turns(std::iter::successors(Some(first), next).map(|at| rings[at].0).collect())
        };
        (0..runs.len()).filter(|&run| regions.0[run] == run).map(|run| ring_from(4 * run)).collect()
    }
}

/// For each run, an earlier one of the same connected region, or itself if it is the first.
struct UnionFind(Vec<usize>);

impl UnionFind {
    fn first(&mut self, mut run: usize) -> usize {
        while self.0[run] != run {
            self.0[run] = self.0[self.0[run]];
            run = self.0[run];
        }
        run
    }

    /// Returns whether they were apart.
    fn join(&mut self, one: usize, other: usize) -> bool {
        let (one, other) = (self.first(one), self.first(other));
        self.0[one.max(other)] = one.min(other);
        one != other
    }
}

/// The points of a ring at which it turns.
fn turns(mut ring: Vec<IVec2>) -> Vec<IVec2> {
    ring.dedup();
    let count = ring.len();
    let is_turn = |&at: &usize| {
        let (before, after) = (ring[(at + count - 1) % count], ring[(at + 1) % count]);
        before.x != after.x && before.y != after.y
    };
    (0..count).filter(is_turn).map(|at| ring[at]).collect()
}

/// Joins boxes, given by their least and greatest corners, that continue each other, as a fence's do.
pub(crate) fn join_boxes(mut boxes: Vec<(IVec2, IVec2)>) -> Vec<(IVec2, IVec2)> {
    for (along, across) in [(0, 1), (1, 0)] {
        boxes.sort_unstable_by_key(|(min, max)| (min[across], max[across], min[along], max[along]));
        boxes.dedup_by(|(min, max), (start, end)| {
            let continues = (min[across], max[across]) == (start[across], end[across])
                && min[along] <= end[along];
            if continues {
                *end = end.max(*max);
            }
            continues
        });
    }
    boxes
}
