//! Merges several worlds' ticks into one rising sequence, without letting a slow world hold up the
//! rest.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use zonecast_protocol::changes::{Change, Private, Timing};
use zonecast_protocol::cluster::ClusterNodeId;
use zonecast_protocol::link::WorldUpdate;
use zonecast_protocol::{SessionId, Tick, TickRate, ZoneKey};

/// How a world keeps up.
#[derive(Default)]
struct WorldProgress {
    ended: Option<Tick>,
    /// It has missed a tick, and is not waited for until it has been in time for one.
    is_behind: bool,
}

/// The highest tick that any world has ended.
#[derive(Clone, Copy)]
struct LatestTick {
    tick: Tick,
    /// When the first world did, and how long after the tick's proper time that was.
    ended_at: Duration,
    late: Duration,
}

#[derive(Default)]
pub(super) struct TickMerger {
    /// How long the first world to end a tick waits for the others.
    max_wait: Duration,
    worlds: BTreeMap<ClusterNodeId, WorldProgress>,
    newest: Option<LatestTick>,
    /// The last tick that the workers have had.
    merged: Option<Tick>,
    /// What they get with the next. That is due as soon as any world passes `merged`, so these hold no
    /// more of a world's ticks than it is behind by.
    changes: Vec<(ZoneKey, Vec<Change>)>,
    private: Vec<(SessionId, Cow<'static, Private>)>,
}

impl TickMerger {
    pub fn new(rate: TickRate) -> TickMerger {
        TickMerger { max_wait: rate.period() / 2, ..TickMerger::default() }
    }

    pub fn link(&mut self, node: ClusterNodeId) {
        self.worlds.insert(node, WorldProgress::default());
    }

    pub fn unlink(&mut self, node: ClusterNodeId) {
        self.worlds.remove(&node);
    }

    pub fn publish(&mut self, zone: ZoneKey, changes: Vec<Change>) {
        self.changes.extend((!changes.is_empty()).then_some((zone, changes)));
    }

    pub fn push_private(&mut self, session: SessionId, update: Private) {
        self.private.push((session, Cow::Owned(update)));
    }

    /// The workers have had all earlier updates by the end of this tick, and get what is pushed now later.
    pub fn merged(&self) -> Tick {
        self.merged.unwrap_or_default()
    }

    /// The tick that some world has ended, and the workers have yet to have.
    pub fn open(&self) -> Option<Tick> {
        self.newest.map(|newest| newest.tick).filter(|&tick| Some(tick) > self.merged)
    }

    pub fn is_overtaken_by(&self, tick: Tick) -> bool {
        self.open().is_some_and(|open| open < tick)
    }

    pub fn ended(&mut self, node: ClusterNodeId, tick: Tick, timing: Timing, now: Duration) {
        self.newest.take_if(|newest| newest.tick < tick);
        let newest =
            self.newest.get_or_insert(LatestTick { tick, ended_at: now, late: timing.late });
        let after_first = now.saturating_sub(newest.ended_at);
        if tick == newest.tick {
            // A slow link only ever makes a tick's proper time look later.
            newest.late = newest.late.max(timing.late.saturating_sub(after_first));
        }
        let is_behind = tick < newest.tick || after_first > self.max_wait;
        self.worlds.insert(node, WorldProgress { ended: Some(tick), is_behind });
    }

    pub fn is_due(&self, now: Duration) -> bool {
        let (Some(tick), Some(newest)) = (self.open(), self.newest) else { return false };
        let is_done = |world: &WorldProgress| world.is_behind || world.ended == Some(tick);
        now >= newest.ended_at + self.max_wait || self.worlds.values().all(is_done)
    }

    /// Ends the open tick. A late world's changes bear its number too: a view looks only at what has
    /// changed since its last frame. Their motions keep their own ticks.
    pub fn finish(&mut self, now: Duration) -> impl Iterator<Item = WorldUpdate<'static>> {
        let LatestTick { tick, ended_at, late } = self.newest.expect("a tick is open");
        self.merged = Some(tick);
        self.worlds
            .values_mut()
            .for_each(|progress| progress.is_behind |= progress.ended != Some(tick));
        let timing = Timing { late: late + now.saturating_sub(ended_at), slipped: Duration::ZERO };
        let end = WorldUpdate::End { tick, timing, private: std::mem::take(&mut self.private) };
        let batches = self.changes.drain(..).map(move |(zone, changes)| WorldUpdate::Zone {
            zone,
            tick,
            changes: changes.into(),
            private: Vec::new(),
        });
        batches.chain([end])
    }
}
