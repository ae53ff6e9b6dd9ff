//! The recent changes to the screens of a worker's clients, from which a past screen is worked out for a shot.
//! They are one log for all, since a log for each client would be a cache miss on each of its frames.

use std::collections::VecDeque;

use zonecast_protocol::motion::Motion;
use zonecast_protocol::{EntityId, Tick};

/// One change to what is on a screen. The entity's next change, or else the present, says what came of it.
#[derive(Debug)]
pub(super) struct ScreenChange {
    pub frame: Tick,
    pub id: EntityId,
    /// `None` is off screen.
    pub before: Option<Motion>,
}

/// Names a screen's latest change. The default names none.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LatestChange(u64);

#[derive(Debug, Default)]
pub(crate) struct ScreenHistory {
    /// Oldest first, each with the one before it on the same screen.
    changes: VecDeque<(ScreenChange, LatestChange)>,
    /// How many have been forgotten. Changes are numbered from 1.
    forgotten: u64,
}

impl ScreenHistory {
    #[inline]
    pub(super) fn push(&mut self, latest: &mut LatestChange, change: ScreenChange) {
        self.changes.push_back((change, *latest));
        *latest = LatestChange(self.forgotten + self.changes.len() as u64);
    }

    /// One screen's changes, newest first.
    pub(super) fn of_screen(&self, latest: LatestChange) -> impl Iterator<Item = &ScreenChange> {
        let get =
            |it: LatestChange| self.changes.get(it.0.checked_sub(self.forgotten + 1)? as usize);
        std::iter::successors(get(latest), move |it| get(it.1)).map(|it| &it.0)
    }

    pub fn forget_before(&mut self, tick: Tick) {
        let count = self.changes.partition_point(|it| it.0.frame < tick);
        self.changes.drain(..count);
        self.forgotten += count as u64;
        // A rush of logins must not cost memory for good.
        if self.changes.len() < self.changes.capacity() / 4 {
            self.changes.shrink_to(self.changes.len() * 2);
        }
    }

    /// For another world, whose ticks can be earlier.
    pub fn clear(&mut self) {
        self.forget_before(Tick(u64::MAX));
    }
}
