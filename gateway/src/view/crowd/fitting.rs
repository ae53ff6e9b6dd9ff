//! Fits a lane to what a client can afford on one frame, by how far its cells are shown.

use std::ops::Range;
use std::rc::Rc;

use super::detail::{RESERVE, SHORT};
use super::encoder::LaneSize;
use super::subscription::CellSubscription;
use crate::tuning::view_config::{CROWD_SLACK, ViewConfig};
use crate::view::budget::Rate;

/// A frame that shows more of the crowd grows to this size at most, so that it does not hold up the next.
const GROWTH_BYTES: usize = 32 * 1024;

#[derive(Clone, Copy)]
pub(super) struct LaneLimits {
    /// The bytes in the budget, and how full that is, in percent.
    pub allowed: usize,
    pub level: i64,
    /// How many of them may go on showing more.
    pub growth: usize,
    /// How many entities the client's own budget would show.
    pub own_limit: usize,
}

impl LaneLimits {
    /// Narrows or widens `next`, whose lane has this `size`. Returns the size of the lane that was planned last.
    pub fn fit(
        self,
        next: &mut Rc<CellSubscription>,
        size: LaneSize,
        plan: &mut impl FnMut(&CellSubscription) -> LaneSize,
        config: &ViewConfig,
    ) -> LaneSize {
        let LaneLimits { allowed, level, growth, own_limit } = self;
        let within = |bytes: usize| move |it: LaneSize| it.bytes <= bytes;
        if !within(allowed)(size) {
            // Such as after a teleport, when many appear at once.
            return widest(next, 0..next.visible, within(allowed), plan).0;
        } else if growth == 0 || next.visible >= config.crowd_radius() {
            return size;
        }
        let spare = allowed.saturating_sub(Rate::crowd(config).bytes_at_level(RESERVE));
        let step = within(growth.min(spare).min(GROWTH_BYTES).max(size.bytes));
        let (grown, too_far) = widest(next, next.visible..config.crowd_radius(), step, plan);
        if grown.shown > size.shown.max(own_limit) {
            return grown;
        }
        // One cell can be larger than a step, and must not hide those behind it.
        let most = if level >= SHORT { allowed } else { spare.max(grown.bytes) };
        widest(next, next.visible..too_far, within(most), plan).0
    }
}

/// Has `next` show as far as `fits` allows, from the start of `visible` to its end. Returns the size of that
/// lane, which is the one planned last, and the least distance that was found too far.
fn widest(
    next: &mut Rc<CellSubscription>,
    visible: Range<i32>,
    fits: impl Fn(LaneSize) -> bool,
    plan: &mut impl FnMut(&CellSubscription) -> LaneSize,
) -> (LaneSize, i32) {
    let next = Rc::make_mut(next);
    let mut plan_to = |distance| {
        next.visible = distance;
        plan(next)
    };
    let Range { start: mut near, end: mut far } = visible;
    let size = plan_to(far);
    if fits(size) {
        return (size, far);
    }
    while far - near > CROWD_SLACK / 4 {
        let middle = near.midpoint(far);
        *(if fits(plan_to(middle)) { &mut near } else { &mut far }) = middle;
    }
    (plan_to(near), far)
}
