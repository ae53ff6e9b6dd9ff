//! Dead reckoning: motion as it is published, and the one rule that turns it into a position.
//! Clients draw by this rule and the gateway judges their shots by it, which is why what you see is
//! what you hit.

use std::collections::VecDeque;
use std::time::Duration;

use glam::IVec3;
use serde::{Deserialize, Serialize};

use crate::{Moment, Tick, TickRate};
use zonecast_maths::geometry::between;

/// A client's view time stops this many ticks past its newest frame, so that a stalled connection
/// freezes the scene rather than sending everyone through the walls.
pub fn max_coast_ticks(rate: TickRate) -> u64 {
    rate.ticks(Duration::from_millis(500)).max(10)
}

/// The most ticks that [`Track::ease_to`] takes.
pub const MAX_EASE_TICKS: u64 = 16;
/// How many millimetres a tick it adds to a body's own speed, unless that would take longer.
const EASE_SPEED: u32 = 200;

/// Where a body was on one tick, and how it was moving.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Motion {
    /// The tick described.
    pub tick: Tick,
    /// Where its feet were.
    pub position: IVec3,
    /// How far it had come since the tick before.
    pub velocity: IVec3,
    /// Where it looked, in 256ths of a turn.
    pub facing: u8,
    /// Whether it got here without travelling.
    pub snap: bool,
}

impl Motion {
    /// Where this motion leads at `tick`, which is not before its own.
    #[inline]
    pub fn at(&self, tick: Tick) -> IVec3 {
        let ticks = tick.since(self.tick).min(i32::MAX as u64) as i32;
        let position =
            self.position.saturating_add(self.velocity.saturating_mul(IVec3::splat(ticks)));
        position.with_z(position.z.max(0))
    }

    /// The same motion, described at a later tick.
    #[must_use]
    pub fn advanced_to(&self, tick: Tick) -> Motion {
        Motion { tick: tick.max(self.tick), position: self.at(tick), ..*self }
    }
}

/// The position at `time`, from records in the order they were received.
pub fn position_at<'a>(
    records: impl DoubleEndedIterator<Item = &'a Motion>,
    time: Moment,
) -> Option<IVec3> {
    let (tick, mut next) = (time.floor(), None::<&Motion>);
    for record in records.rev() {
        if record.tick <= tick {
            let end = match next {
                Some(next) if next.tick == tick + 1 && !next.snap => next.position,
                _ => record.at(tick + 1),
            };
            return Some(between(record.at(tick), end, time.fraction()));
        }
        // A record is replaced by any received after it that describes the same or an earlier tick.
        if next.is_none_or(|next| record.tick < next.tick) {
            next = Some(record);
        }
    }
    next.map(|first| first.position)
}

/// One entity's recent motion records, in order of tick.
#[derive(Clone, Debug, Default)]
pub struct Track(VecDeque<Motion>);

impl Track {
    /// Adds a record, which replaces those of the same or a later tick.
    pub fn push(&mut self, motion: Motion) {
        while self.0.back().is_some_and(|last| last.tick >= motion.tick) {
            self.0.pop_back();
        }
        self.0.push_back(motion);
    }

    /// Adds a record that may have come long after the turn which it reports. The body goes in a straight
    /// line from where it is drawn until it has caught up, and so does not jump.
    pub fn ease_to(&mut self, motion: Motion) {
        let start = motion.tick.back(1);
        let Some(from) = self.position_at(start.into()) else { return self.push(motion) };
        // A record can be sent twice, and must not start its easing again.
        let is_repeat = |end: &Motion| {
            end.tick > motion.tick
                && (end.velocity, end.facing) == (motion.velocity, motion.facing)
                && end.position.chebyshev_distance(motion.at(end.tick)) <= EASE_SPEED
        };
        if self.newest().is_some_and(is_repeat) {
            return;
        }
        let ideal = motion.position.saturating_sub(motion.velocity);
        let gap = ideal.truncate().chebyshev_distance(from.truncate());
        let ticks = u64::from(gap.div_ceil(EASE_SPEED)).min(MAX_EASE_TICKS);
        if ticks <= 1 {
            return self.push(motion);
        }
        let end = motion.advanced_to(start + ticks);
        let velocity = end.position.saturating_sub(from) / ticks as i32;
        self.push(Motion { position: from + velocity, velocity, ..motion });
        self.push(end);
    }

    /// Drops every record.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Drops the records that no time from `tick` on depends on.
    pub fn forget_before(&mut self, tick: Tick) {
        while self.0.get(1).is_some_and(|second| second.tick <= tick) {
            self.0.pop_front();
        }
    }

    /// Its latest record.
    pub fn newest(&self) -> Option<&Motion> {
        self.0.back()
    }

    /// Starts to fetch its latest record.
    #[doc(hidden)]
    pub fn prefetch(&self) {
        self.0.back().into_iter().for_each(zonecast_maths::prefetch);
    }

    /// The record in force at `time`.
    pub fn record_at(&self, time: Moment) -> Option<&Motion> {
        self.0.iter().rev().find(|record| record.tick <= time.floor()).or(self.0.front())
    }

    /// The position at `time`; `None` until there is a record.
    pub fn position_at(&self, time: Moment) -> Option<IVec3> {
        position_at(self.0.iter(), time)
    }
}
