//! What a tick gathers for the store and the gateways, apart from the zones' own batches, and the
//! decision whether the tick is committed to disk at once.

use std::mem;
use std::time::Duration;

use zonecast_protocol::account::{AccountId, SavedAccount};
use zonecast_protocol::changes::{Private, TickEnd, Timing};
use zonecast_protocol::cluster::ClusterChanges;
use zonecast_protocol::saved::{Envelope, EnvelopeId, Meta, Topic};
use zonecast_protocol::{Close, EntityId, SessionKey, Tick, TickRate, Verdict};

/// Positions are saved this often, which leaves a commit another second to keep them under 2 s old.
const CHECKPOINT: Duration = Duration::from_secs(1);

/// About the most outdated records that a checkpoint rewrites. A large world's, all in one commit, would keep
/// every player waiting for it, and take more memory than the world.
const REWRITES: usize = 1_000;

/// Skipping ticks breaks a recording, and a keyframe for each break would add to the overload that
/// caused it. So the next keyframe waits until none has been skipped for this long.
const SKIP_COOLDOWN: Duration = Duration::from_secs(10);

#[derive(Debug, Default)]
pub(crate) struct Commits {
    /// The world's own saved entry, which has the current tick.
    pub meta: Meta,
    /// Messages for single sessions that come from no zone.
    pub private: Vec<(SessionKey, Private)>,
    /// The offline characters that the store is to read.
    pub loads: Vec<EntityId>,
    /// The answers to what routes have asked.
    pub answers: Vec<(u64, Verdict)>,
    /// What passes to other worlds in this commit.
    pub cluster: ClusterChanges,
    /// Whether something waits for this tick to reach the disk.
    pub is_awaited: bool,
    /// Whether the world stops after this tick.
    pub is_last: bool,
    /// How many ticks were skipped just before this one.
    pub skipped: u64,
    cooldown_until: Tick,
    /// The last tick that is known to be on disk.
    durable: Tick,
    rate: TickRate,
}

impl Commits {
    pub fn new(meta: Meta, rate: TickRate) -> Commits {
        Commits { meta, rate, ..Commits::default() }
    }

    pub fn begin_tick(&mut self) {
        (self.meta.tick, self.skipped) = (self.meta.tick + 1, 0);
    }

    pub fn skip_ticks(&mut self, ticks: u64) {
        if !self.has_skipped_lately() {
            tracing::warn!(ticks, "the world has fallen behind its cluster, and leaves ticks out");
        }
        (self.meta.tick, self.skipped) = (self.meta.tick + ticks, ticks);
        self.cooldown_until = self.meta.tick + self.rate.ticks(SKIP_COOLDOWN);
    }

    pub fn has_skipped_lately(&self) -> bool {
        self.meta.tick < self.cooldown_until
    }

    /// Whether this tick saves every position that has changed.
    pub fn is_checkpoint(&self) -> bool {
        self.is_last || self.meta.tick.0 % self.rate.ticks(CHECKPOINT) <= self.skipped
    }

    /// Notes that a tick is on disk, and returns whether that has brought a checkpoint there.
    pub fn has_saved_checkpoint(&mut self, durable: Tick) -> bool {
        let every = self.rate.ticks(CHECKPOINT);
        mem::replace(&mut self.durable, durable).0 / every < durable.0 / every
    }

    pub fn next_checkpoint(&self) -> Tick {
        let every = self.rate.ticks(CHECKPOINT);
        Tick((self.meta.tick.0 / every + 1) * every)
    }

    /// How many checkpoints take turns to rewrite the outdated records of so many entities, and which this is.
    pub fn rewrite_turn(&self, entities: usize) -> (u64, u64) {
        let turns = if self.is_last { 1 } else { entities.div_ceil(REWRITES).max(1) as u64 };
        (turns, self.meta.tick.0 / self.rate.ticks(CHECKPOINT) % turns)
    }

    pub fn close_session(&mut self, session: SessionKey, close: Close) {
        self.private.push((session, Private::Closed(close)));
    }

    pub fn end_tick(
        &mut self,
        timing: Timing,
        accounts: Vec<(AccountId, Option<SavedAccount>)>,
        envelopes: Vec<(EnvelopeId, Option<Envelope>)>,
        cluster_changes: Option<Box<ClusterChanges>>,
    ) -> TickEnd {
        // A request leaves for its service or room only once it is on disk.
        let mut saved = envelopes.iter().flat_map(|(_, envelope)| envelope);
        let has_requests = saved.any(|it| matches!(it.topic, Topic::Service | Topic::Room));
        let (private, loads) = (mem::take(&mut self.private), mem::take(&mut self.loads));
        let is_awaited =
            mem::take(&mut self.is_awaited) || private.iter().any(|(_, it)| it.waits_for_disk());
        let answers = mem::take(&mut self.answers);
        let checkpoint = self.is_checkpoint() || has_requests || is_awaited || !answers.is_empty();
        let meta = self.meta.clone();
        TickEnd {
            meta,
            timing,
            private,
            accounts,
            envelopes,
            answers,
            loads,
            checkpoint,
            cluster_changes,
        }
    }
}
