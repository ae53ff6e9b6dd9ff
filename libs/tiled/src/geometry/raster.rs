//! Finds the cells of a grid that a polygon covers.

use glam::{DVec2, IVec2};

use super::merge::CellRun;

/// Each side of a polygon, as its two ends.
pub(crate) fn sides<P: Copy>(corners: &[P]) -> impl Iterator<Item = (P, P)> {
    corners.iter().copied().zip(corners.iter().copied().cycle().skip(1))
}

/// How many times the sides of `corners` cross the middle of a row, which is the work of [`covered`].
pub(crate) fn crossings(corners: &[DVec2], min: IVec2, max: IVec2) -> usize {
    let row = |corner: DVec2| first_past(corner.y, min.y, max.y);
    sides(corners).map(|(from, to)| row(from).abs_diff(row(to)) as usize).sum()
}

/// The first column or row whose centre is past `edge`.
fn first_past(edge: f64, min: i32, max: i32) -> i32 {
    ((edge - 0.5).ceil() as i32).clamp(min, max)
}

/// The cells from `min` up to, but without, `max` whose centres are inside `corners`, which are in cells.
/// `shift` says by how many half cells a row is shifted.
pub(crate) fn covered(
    corners: &[DVec2],
    min: IVec2,
    max: IVec2,
    shift: impl Fn(i32) -> i32,
) -> Vec<CellRun> {
    let first_past = |edge: f64, axis: usize| first_past(edge, min[axis], max[axis]);
    let mut crossings = Vec::new();
    for (from, to) in sides(corners) {
        let (top, bottom) = if from.y < to.y { (from, to) } else { (to, from) };
        for row in first_past(top.y, 1)..first_past(bottom.y, 1) {
            let share = (f64::from(row) + 0.5 - top.y) / (bottom.y - top.y);
            let x = top.x + (bottom.x - top.x) * share - f64::from(shift(row)) / 2.0;
            crossings.push((row, first_past(x, 0)));
        }
    }
    crossings.sort_unstable();
    let runs =
        crossings.as_chunks().0.iter().map(|&[(row, from), (_, to)]| CellRun { row, from, to });
    runs.filter(|run| run.from < run.to).collect()
}
