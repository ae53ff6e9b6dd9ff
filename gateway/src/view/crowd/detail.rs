//! How much of a crowd a client's budget can pay for, found by trial. Far cells are sent less often before
//! any are left out, and all are shown again before any are sent more often.

use std::time::Duration;

use zonecast_protocol::Tick;

use crate::tuning::view_config::ViewConfig;
use crate::view::budget::Rate;

/// The detail is reconsidered this far apart, to let the last change show its effect.
const REVIEW_INTERVAL: Duration = Duration::from_millis(500);
/// However tight the budget, cells this near are sent on every frame.
const MIN_EXACT: i32 = 3_000;
/// Expiring events may spend what the budget holds above this, in percent.
pub(super) const FULL: i64 = 95;
/// When the budget is less full than this, spending more than comes in makes far cells slower.
pub(super) const SHORT: i64 = 90;
/// This much of it is kept for sudden changes. Once that is touched, and cells can be no slower, the farthest
/// are left out.
pub(super) const RESERVE: i64 = 50;
/// Detail is taken back while less than this share of the income is spent. Nearer to all of it, it would
/// soon have to be given up again.
const AMPLE: f32 = 0.85;
/// Spending this many times the income, twice running, does not wait for the reserve to be touched.
const OVERLOAD: f32 = 1.3;

#[derive(Debug, Default)]
pub(super) struct Detail {
    /// As in a [`CellSubscription`](super::subscription::CellSubscription).
    pub visible: i32,
    pub exact: i32,
    reviewed_at: Tick,
    /// The bytes since then.
    pub spent: usize,
    /// What was spent before the last review, as a share of the income.
    last_load: f32,
}

impl Detail {
    /// For a client that is shown nobody yet.
    pub fn new(now: Tick, config: &ViewConfig) -> Detail {
        Detail { visible: 0, exact: config.crowd_radius(), reviewed_at: now, ..Detail::default() }
    }

    pub fn is_review_due(&self, now: Tick, config: &ViewConfig) -> bool {
        now.since(self.reviewed_at) >= config.rate.ticks(REVIEW_INTERVAL)
    }

    /// Gives up detail or takes some back, by how full the budget is and what has been spent. `farthest` gives
    /// the distance of the last cell that has anyone in it. Returns how many bytes may go on showing more.
    pub fn review(
        &mut self,
        now: Tick,
        level: i64,
        mut farthest: impl FnMut() -> i32,
        config: &ViewConfig,
    ) -> usize {
        let income = Rate::crowd(config).bytes_in(now.since(self.reviewed_at));
        let load = std::mem::take(&mut self.spent) as f32 / income.max(1) as f32;
        let steady_load = load.min(std::mem::replace(&mut self.last_load, load));
        self.reviewed_at = now;
        let full = config.crowd_radius();
        if level < SHORT && load > 1.0 {
            let farthest = farthest();
            if self.exact == MIN_EXACT && (level < RESERVE || steady_load > OVERLOAD) {
                // Their cost goes with the area. One costly moment must not empty the screen.
                let share = (AMPLE / load).sqrt().max(0.8);
                self.visible = (self.visible.min(farthest) as f32 * share) as i32;
            }
            let share = if level < RESERVE { 0.25 } else { (0.95 / load).powi(2).max(0.25) };
            self.exact = ((self.exact.min(farthest) as f32 * share) as i32).max(MIN_EXACT);
        } else if self.visible < full {
            if self.exact > MIN_EXACT {
                return usize::MAX;
            }
            return if level >= SHORT && load < AMPLE { income } else { 0 };
        } else if self.exact < full && (level >= SHORT || load < AMPLE) {
            self.exact = if self.exact > farthest() {
                full
            } else {
                (self.exact + self.exact / 8).min(full)
            };
        }
        0
    }
}
