//! Collects a world's changes, and decides what to commit and when. Every commit ends on a tick boundary.
//! While the disk is busy, a newer change to an entity replaces the older one, so a slow disk builds no
//! queue.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use zonecast_protocol::EntityId;
use zonecast_protocol::account::{AccountId, SavedAccount};
use zonecast_protocol::changes::{Batch, Feed, TickEnd};
use zonecast_protocol::cluster::ClusterChanges;
use zonecast_protocol::saved::{Envelope, EnvelopeId, Meta, Record, TransformDelta};

use crate::{Commit, StoreError, Transfers};

/// One round of work for a store: first the loads, then the commit.
///
/// That order is what makes a load current. Its record was not pending when it was asked for, so
/// the last job left it in the store, and only this job's commit could replace it with a later one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    /// The records to read.
    pub loads: Vec<EntityId>,
    /// What to write afterwards.
    pub commit: Option<Commit>,
}

/// The changes that a world has made and its store does not have yet.
#[derive(Debug, Default)]
pub struct CommitQueue {
    /// The batches of the tick that has not ended.
    open: Vec<Arc<Batch>>,
    /// The changes of the ticks that have.
    entities: BTreeMap<EntityId, Option<Record>>,
    /// The last tick's deltas. A checkpoint has one for everything that moves, and is usually committed at once,
    /// so they are looked up by id only if they have to wait.
    newest_deltas: Vec<(EntityId, TransformDelta)>,
    older_deltas: FxHashMap<EntityId, TransformDelta>,
    envelopes: BTreeMap<EnvelopeId, Option<Envelope>>,
    accounts: BTreeMap<AccountId, Option<SavedAccount>>,
    transfers: Transfers,
    /// The latest meta, once a commit is wanted.
    wanted: Option<Meta>,
    loads: Vec<EntityId>,
    /// The messages in the store or on their way to it. Only these need deleting from it. In a cluster it
    /// stays empty, since other worlds add to the store.
    stored_envelopes: BTreeSet<EnvelopeId>,
    is_in_cluster: bool,
    wants_fetch: bool,
    busy: bool,
}

impl CommitQueue {
    /// A commit queue for a store that holds this undelivered mail.
    pub fn new(stored_envelopes: BTreeSet<EnvelopeId>) -> CommitQueue {
        CommitQueue { stored_envelopes, ..CommitQueue::default() }
    }

    /// A commit queue for one world of a cluster.
    pub fn in_cluster() -> CommitQueue {
        CommitQueue { is_in_cluster: true, ..CommitQueue::default() }
    }

    /// Takes in what the world published. Returns those of the records it asked for that are still
    /// pending; the others are left to the next job.
    pub fn observe(&mut self, feed: Feed) -> Result<Vec<Record>, StoreError> {
        match feed {
            Feed::Zone(batch) => self.open.push(batch),
            Feed::End(end) => {
                self.end_tick(&end);
                return self.load(&end.loads);
            }
            Feed::Durable(_) => {}
        }
        Ok(Vec::new())
    }

    /// In a cluster every job ends with a fetch. This asks for a job even if there is nothing else to do.
    pub fn ask_for_fetch(&mut self) {
        self.wants_fetch = true;
    }

    /// What the store should do now. There is no other job until [`CommitQueue::finish_job`].
    pub fn start_job(&mut self) -> Option<Job> {
        if self.busy || (self.wanted.is_none() && self.loads.is_empty() && !self.wants_fetch) {
            return None;
        }
        (self.busy, self.wants_fetch) = (true, false);
        let commit = self.wanted.take().map(|meta| self.take_commit(meta));
        Some(Job { loads: mem::take(&mut self.loads), commit })
    }

    /// The job succeeded. One that fails is the commit queue's last: its changes are not kept.
    pub fn finish_job(&mut self) {
        self.busy = false;
    }

    fn end_tick(&mut self, end: &TickEnd) {
        let mut wanted = self.wanted.is_some() || end.checkpoint;
        self.age_deltas();
        self.newest_deltas.reserve(self.open.iter().map(|batch| batch.deltas.len()).sum());
        for batch in mem::take(&mut self.open) {
            wanted |= batch.urgent;
            for (id, record) in &batch.saves {
                self.older_deltas.remove(id);
                self.entities.insert(*id, record.clone());
            }
            self.add_deltas(&batch.deltas);
        }
        for (id, envelope) in &end.envelopes {
            self.transfers.posted.remove(id);
            if envelope.is_some() || self.is_in_cluster || self.stored_envelopes.contains(id) {
                self.envelopes.insert(*id, envelope.clone());
            } else {
                self.envelopes.remove(id);
            }
        }
        self.accounts.extend(end.accounts.iter().cloned());
        if let Some(cluster_changes) = &end.cluster_changes {
            self.add_cluster_changes(cluster_changes, &end.meta);
        }
        self.wanted = wanted.then(|| end.meta.clone());
    }

    fn age_deltas(&mut self) {
        self.older_deltas.extend(mem::take(&mut self.newest_deltas));
    }

    fn add_deltas(&mut self, deltas: &[(EntityId, TransformDelta)]) {
        for (id, delta) in deltas {
            match self.entities.get_mut(id) {
                Some(record) => record.iter_mut().for_each(|record| delta.apply(record)),
                None => self.newest_deltas.push((*id, delta.clone())),
            }
        }
    }

    fn add_cluster_changes(&mut self, cluster_changes: &ClusterChanges, meta: &Meta) {
        // An entity that is handed off may have been saved by its zone on the same tick.
        self.age_deltas();
        for record in &cluster_changes.records {
            self.older_deltas.remove(&record.id);
            self.entities.insert(record.id, Some(record.clone()));
        }
        self.add_deltas(&cluster_changes.deltas);
        for (id, envelope) in &cluster_changes.posted {
            self.envelopes.insert(*id, Some(envelope.clone()));
            self.transfers.posted.insert(*id);
        }
        self.transfers.placements.extend(cluster_changes.placements.iter().cloned());
        self.transfers.releases.extend(cluster_changes.releases.iter().copied());
        self.transfers.instances.extend(cluster_changes.instances.iter().cloned());
        self.transfers.wants_ids |= cluster_changes.wants_ids;
        if cluster_changes.saves_meta {
            self.transfers.meta = Some(meta.clone());
        }
    }

    fn load(&mut self, ids: &[EntityId]) -> Result<Vec<Record>, StoreError> {
        let mut pending = Vec::new();
        for &id in ids {
            match self.entities.get(&id) {
                Some(record) => pending.push(record.clone().ok_or(StoreError::NoRecord(id))?),
                None => self.loads.push(id),
            }
        }
        Ok(pending)
    }

    fn take_commit(&mut self, meta: Meta) -> Commit {
        for (id, envelope) in self.envelopes.iter().filter(|_| !self.is_in_cluster) {
            match envelope {
                Some(_) => self.stored_envelopes.insert(*id),
                None => self.stored_envelopes.remove(id),
            };
        }
        let (entities, envelopes) = (mem::take(&mut self.entities), mem::take(&mut self.envelopes));
        let (mut deltas, mut older) =
            (mem::take(&mut self.newest_deltas), mem::take(&mut self.older_deltas));
        deltas.iter().for_each(|(id, _)| _ = older.remove(id));
        deltas.extend(older);
        let (accounts, transfers) = (mem::take(&mut self.accounts), mem::take(&mut self.transfers));
        Commit { meta, entities, deltas, envelopes, accounts, transfers }
    }
}
