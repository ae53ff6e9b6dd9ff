//! Decides what to commit, and when. Every commit is a cut at the end of a tick, and changes that
//! wait for a slow disk replace each other instead of queueing.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use zonecast_protocol::EntityId;
use zonecast_protocol::account::{Account, AccountId};
use zonecast_protocol::changes::{Batch, Feed, TickEnd};
use zonecast_protocol::cluster::Crossings;
use zonecast_protocol::saved::{Drift, Letter, LetterId, Meta, Record};

use crate::{Commit, StoreError, Transfers};

/// One turn of a store: first the loads, then the commit.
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
pub struct Journal {
    /// The batches of the tick that has not ended.
    open: Vec<Arc<Batch>>,
    /// The changes of the ticks that have.
    entities: BTreeMap<EntityId, Option<Record>>,
    drifts: FxHashMap<EntityId, Drift>,
    letters: BTreeMap<LetterId, Option<Letter>>,
    accounts: BTreeMap<AccountId, Option<Account>>,
    transfers: Transfers,
    /// The latest meta, once a commit is wanted.
    wanted: Option<Meta>,
    loads: Vec<EntityId>,
    /// The letters in the store or on their way to it. Only these need deleting from it. In a cluster it
    /// stays empty, since other worlds add to the store.
    stored_letters: BTreeSet<LetterId>,
    is_shared: bool,
    wants_fetch: bool,
    busy: bool,
}

impl Journal {
    /// A journal for a store that holds these letters.
    pub fn new(stored_letters: BTreeSet<LetterId>) -> Journal {
        Journal { stored_letters, ..Journal::default() }
    }

    /// A journal for one world of a cluster.
    pub fn shared() -> Journal {
        Journal { is_shared: true, ..Journal::default() }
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

    /// What the store should do now. There is no other job until [`Journal::finish_job`].
    pub fn start_job(&mut self) -> Option<Job> {
        if self.busy || (self.wanted.is_none() && self.loads.is_empty() && !self.wants_fetch) {
            return None;
        }
        (self.busy, self.wants_fetch) = (true, false);
        let commit = self.wanted.take().map(|meta| self.take_commit(meta));
        Some(Job { loads: mem::take(&mut self.loads), commit })
    }

    /// The job succeeded. One that fails is the journal's last: its changes are not kept.
    pub fn finish_job(&mut self) {
        self.busy = false;
    }

    fn end_tick(&mut self, end: &TickEnd) {
        let mut wanted = self.wanted.is_some() || end.checkpoint;
        for batch in mem::take(&mut self.open) {
            wanted |= batch.urgent;
            for (id, record) in &batch.saves {
                self.drifts.remove(id);
                self.entities.insert(*id, record.clone());
            }
            self.drift(&batch.drifts);
        }
        for (id, letter) in &end.letters {
            self.transfers.posted.remove(id);
            if letter.is_some() || self.is_shared || self.stored_letters.contains(id) {
                self.letters.insert(*id, letter.clone());
            } else {
                self.letters.remove(id);
            }
        }
        self.accounts.extend(end.accounts.iter().cloned());
        if let Some(crossings) = &end.crossings {
            self.cross(crossings, &end.meta);
        }
        self.wanted = wanted.then(|| end.meta.clone());
    }

    fn drift(&mut self, drifts: &[(EntityId, Drift)]) {
        for (id, drift) in drifts {
            match self.entities.get_mut(id) {
                Some(record) => record.iter_mut().for_each(|record| drift.apply(record)),
                None => _ = self.drifts.insert(*id, drift.clone()),
            }
        }
    }

    fn cross(&mut self, crossings: &Crossings, meta: &Meta) {
        for record in &crossings.records {
            self.drifts.remove(&record.id);
            self.entities.insert(record.id, Some(record.clone()));
        }
        self.drift(&crossings.drifts);
        for (id, letter) in &crossings.posted {
            self.letters.insert(*id, Some(letter.clone()));
            self.transfers.posted.insert(*id);
        }
        self.transfers.placements.extend(crossings.placements.iter().cloned());
        self.transfers.releases.extend(crossings.releases.iter().copied());
        self.transfers.wants_ids |= crossings.wants_ids;
        if crossings.saves_meta {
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
        for (id, letter) in self.letters.iter().filter(|_| !self.is_shared) {
            match letter {
                Some(_) => self.stored_letters.insert(*id),
                None => self.stored_letters.remove(id),
            };
        }
        let (entities, letters) = (mem::take(&mut self.entities), mem::take(&mut self.letters));
        let room = FxHashMap::with_capacity_and_hasher(self.drifts.len(), Default::default());
        let drifts = mem::replace(&mut self.drifts, room);
        let (accounts, transfers) = (mem::take(&mut self.accounts), mem::take(&mut self.transfers));
        Commit { meta, entities, drifts, letters, accounts, transfers }
    }
}
