//! Makes one run of rising ticks out of several worlds', without letting a slow one hold up the rest.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use zonecast_protocol::changes::{Change, Private, Timing};
use zonecast_protocol::cluster::NodeId;
use zonecast_protocol::link::WorldUpdate;
use zonecast_protocol::{SessionId, Tick, TickRate, ZoneKey};

/// How a world keeps up.
#[derive(Default)]
struct Pace {
    ended: Option<Tick>,
    /// It has missed a tick, and is not waited for until it has been in time for one.
    is_behind: bool,
}

/// The highest tick that any world has ended.
#[derive(Clone, Copy)]
struct Newest {
    tick: Tick,
    /// When the first world did, and how long after the tick's proper time that was.
    heard_at: Duration,
    late: Duration,
}

pub(super) struct Merge {
    /// How long the first world to end a tick waits for the others.
    patience: Duration,
    worlds: BTreeMap<NodeId, Pace>,
    newest: Option<Newest>,
    /// The last tick that the workers have had.
    merged: Option<Tick>,
    /// What they get with the next. That is due as soon as any world passes `merged`, so these hold no
    /// more of a world's ticks than it is behind by.
    changes: Vec<(ZoneKey, Vec<Change>)>,
    private: Vec<(SessionId, Cow<'static, Private>)>,
}

impl Merge {
    pub fn new(rate: TickRate) -> Merge {
        let (worlds, newest, merged, changes, private) = Default::default();
        Merge { patience: rate.period() / 2, worlds, newest, merged, changes, private }
    }

    pub fn link(&mut self, node: NodeId) {
        self.worlds.insert(node, Pace::default());
    }

    pub fn unlink(&mut self, node: NodeId) {
        self.worlds.remove(&node);
    }

    pub fn publish(&mut self, zone: ZoneKey, changes: Vec<Change>) {
        self.changes.extend((!changes.is_empty()).then_some((zone, changes)));
    }

    pub fn tell(&mut self, session: SessionId, news: Private) {
        self.private.push((session, Cow::Owned(news)));
    }

    /// The workers have had all earlier news by the end of this tick, and get what is told now later.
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

    pub fn ended(&mut self, node: NodeId, tick: Tick, timing: Timing, now: Duration) {
        self.newest.take_if(|newest| newest.tick < tick);
        let newest = self.newest.get_or_insert(Newest { tick, heard_at: now, late: timing.late });
        let after_first = now.saturating_sub(newest.heard_at);
        if tick == newest.tick {
            // A slow link only ever makes a tick's proper time look later.
            newest.late = newest.late.max(timing.late.saturating_sub(after_first));
        }
        let is_behind = tick < newest.tick || after_first > self.patience;
        self.worlds.insert(node, Pace { ended: Some(tick), is_behind });
    }

    pub fn is_due(&self, now: Duration) -> bool {
        let (Some(tick), Some(newest)) = (self.open(), self.newest) else { return false };
        now >= newest.heard_at + self.patience
            || self.worlds.values().all(|pace| pace.is_behind || pace.ended == Some(tick))
    }

    /// Ends the open tick. A late world's changes bear its number too: a view looks only at what has
    /// changed since its last frame. Their motions keep their own ticks.
    pub fn finish(&mut self, now: Duration) -> impl Iterator<Item = WorldUpdate<'static>> {
        let Newest { tick, heard_at, late } = self.newest.expect("a tick is open");
        self.merged = Some(tick);
        self.worlds.values_mut().for_each(|pace| pace.is_behind |= pace.ended != Some(tick));
        let timing = Timing { late: late + now.saturating_sub(heard_at), slipped: Duration::ZERO };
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
