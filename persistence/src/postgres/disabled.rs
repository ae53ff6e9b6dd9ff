//! Stands in for this folder without the `postgres` feature. Connecting fails, so nothing else here runs, and
//! the code that uses a cluster's store needs no `cfg` of its own.

#![allow(missing_docs, reason = "the real types have them")]

use std::convert::Infallible;
use std::fmt;
use std::ops::RangeInclusive;
use std::path::Path;

use futures_util::future::BoxFuture;
use zonecast_protocol::EntityId;
use zonecast_protocol::cluster::{
    Candidate, ClusterState, Heartbeat, LeaseId, Membership, StoreDelivery,
};
use zonecast_protocol::index::{IndexKey, IndexQuery, SavedIndex, Unreadable};
use zonecast_protocol::saved::{Record, SavedEntry};

use crate::snapshot::{SnapshotError, SnapshotProgress, Summary};
use crate::store::{Commit, Cut, Receipt, Store, StoreError};

type Result<T, E = StoreError> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct PostgresStore(Infallible);
#[derive(Debug)]
pub struct ClusterSession(Infallible);
pub struct SetupLock(Infallible);

impl PostgresStore {
    pub async fn connect(_url: &str) -> Result<PostgresStore> {
        Err(StoreError::NoPostgres)
    }

    pub async fn lock_for_setup(&self, _: u64) -> Result<Option<SetupLock>> {
        match self.0 {}
    }

    pub async fn join(&self, _: Candidate) -> Result<(Membership, ClusterSession)> {
        match self.0 {}
    }

    pub async fn cluster_state(&self) -> Result<ClusterState> {
        match self.0 {}
    }

    pub fn receipt(&self) -> Option<Receipt> {
        match self.0 {}
    }

    pub fn set_receipt(&self, _: Receipt) {
        match self.0 {}
    }

    pub async fn accept_loss(&self) -> Result<bool> {
        match self.0 {}
    }

    pub fn restore(&self, _: &Path, _: SnapshotProgress) -> Result<Summary, SnapshotError> {
        match self.0 {}
    }
}

impl Store for PostgresStore {
    fn commit(&self, _: Commit) -> BoxFuture<'_, Result<()>> {
        match self.0 {}
    }

    fn load(&self, _: EntityId) -> BoxFuture<'_, Result<Option<Record>>> {
        match self.0 {}
    }

    fn cut(&self) -> Cut {
        match self.0 {}
    }
}

impl fmt::Display for PostgresStore {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {}
    }
}

impl ClusterSession {
    pub async fn heartbeat(&self, _: Heartbeat) -> Result<ClusterState> {
        match self.0 {}
    }

    pub async fn leave(&self) -> Result<()> {
        match self.0 {}
    }

    pub fn committed(&self) -> (u64, u64) {
        match self.0 {}
    }

    pub async fn exchange(&self, _: Option<Commit>) -> Result<StoreDelivery> {
        match self.0 {}
    }

    pub async fn load(&self, _: EntityId) -> Result<Option<Record>> {
        match self.0 {}
    }
}

impl SavedIndex for ClusterSession {
    fn find(&self, _: &[IndexQuery]) -> Result<Vec<Vec<SavedEntry>>, Unreadable> {
        match self.0 {}
    }

    fn count(&self, _: RangeInclusive<IndexKey>) -> Result<usize, Unreadable> {
        match self.0 {}
    }
}

impl SetupLock {
    pub async fn finish(self, _: &[LeaseId]) -> Result<()> {
        match self.0 {}
    }
}
