//! [`PostgresStore`], the handle through which the rest of the server uses a database.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio_postgres::types::Type;
use zonecast_protocol::EntityId;
use zonecast_protocol::cluster::{Candidate, ClusterState, Membership};
use zonecast_protocol::saved::Record;

use super::changes::{self, MetaColumns, RowChanges};
use super::client::{BULK_TIMEOUT, Failure, Parameter, PostgresConnection, TIMEOUT, Url};
use super::cluster::lease_cache::{self, LeaseCache};
use super::cluster::membership;
use super::database::Database;
use super::{ClusterSession, SetupLock, cut, restore, rows, schema};
use crate::snapshot::{self, SnapshotError, SnapshotProgress, Summary};
use crate::system::{lock, unix_time};
use crate::{Commit, Cut, Receipt, Store, StoreError};

/// A world in a PostgreSQL database, of version 14 or later. A call that finds the database gone fails,
/// and the next connects again. Its futures may be awaited on any runtime.
#[derive(Clone)]
pub struct PostgresStore(Arc<Database>);

impl PostgresStore {
    /// Connects to the host in `url` that takes writes, and creates or migrates the schema `zonecast`.
    pub async fn connect(url: &str) -> Result<PostgresStore, StoreError> {
        let url = Url::parse(url).map_err(StoreError::BadUrl)?;
        let shown = url.shown.clone();
        let database = Database::start(url).map_err(|error| {
            Failure::Refused(format!("cannot start its thread: {error}")).at(&shown)
        })?;
        let store = PostgresStore(database.clone());
        let open = async move {
            let url = &database.url;
            let connection = PostgresConnection::open(url).await?;
            connection
                .check_unpooled(&PostgresConnection::open_host(url, connection.host).await?)
                .await?;
            schema::migrate(connection, url).await.map(|it| database.return_connection(it))
        };
        store.0.run(open).await?;
        Ok(store)
    }

    /// `None` if the database is already set up for `fingerprint`. Otherwise it waits for the lock that
    /// setting it up takes, or fails if worlds with another fingerprint are running.
    pub async fn lock_for_setup(&self, fingerprint: u64) -> Result<Option<SetupLock>, StoreError> {
        SetupLock::acquire(&self.0, fingerprint).await
    }

    /// Adds a node to the cluster. A world needs the database to be set up for its fingerprint, and
    /// after [`StoreError::NotSetUp`] should call [`PostgresStore::lock_for_setup`] again.
    pub async fn join(
        &self,
        candidate: Candidate,
    ) -> Result<(Membership, ClusterSession), StoreError> {
        self.0.run(ClusterSession::join(self.0.clone(), candidate)).await
    }

    /// The cluster's nodes and leases, leaving out nodes whose membership has expired. It changes nothing.
    pub async fn cluster_state(&self) -> Result<ClusterState, StoreError> {
        let database = self.0.clone();
        let work = async move {
            let mut lease_cache = LeaseCache::default();
            let values: [Parameter; _] =
                [(&lease_cache.last_snapshot(), Type::TEXT), (&false, Type::BOOL)];
            let rows = database.query(TIMEOUT, lease_cache::QUERY, &values).await?;
            lease_cache.update(&rows[0])
        };
        self.0.run(work).await
    }

    /// The receipt for the last commit of the worlds that have joined through this store or its clones.
    pub fn receipt(&self) -> Option<Receipt> {
        lock(&self.0.receipt).clone()
    }

    /// Has worlds that join present the receipt of an earlier process, until they have their own.
    pub fn set_receipt(&self, receipt: Receipt) {
        *lock(&self.0.receipt) = Some(receipt);
    }

    /// Lets worlds join again after [`StoreError::LostCommits`], with none of the ids or epochs that the
    /// lost commits may have had. Returns whether there was a loss. It blocks.
    pub async fn accept_loss(&self) -> Result<bool, StoreError> {
        if !self.has_row("select from zonecast.world where lost_tick is not null").await? {
            return Ok(false);
        }
        if let Some(meta) = self.meta()? {
            self.commit(Commit::new(meta.restored(unix_time()))).await?;
        }
        let sql = "update zonecast.world set lost_tick = null, accepted_below = epoch returning 1";
        self.has_row(sql).await
    }

    async fn has_row(&self, sql: &'static str) -> Result<bool, StoreError> {
        let database = self.0.clone();
        let work = async move { Ok(!database.query(TIMEOUT, sql, &[]).await?.is_empty()) };
        self.0.run(work).await
    }

    /// Fills a store that has no world from the snapshot at `path`. A restore that fails or is killed midway
    /// leaves it empty, and no new world starts in it. It blocks.
    pub fn restore(
        &self,
        path: &Path,
        progress: SnapshotProgress,
    ) -> Result<Summary, SnapshotError> {
        let was_restoring = restore::set_restoring(&self.0, true)?;
        let (file, summary) = match snapshot::open_verified(path, progress) {
            Ok(opened) => opened,
            Err(error) => return restore::set_restoring(&self.0, was_restoring).and(Err(error)),
        };
        restore::fill(&self.0, snapshot::read_for_restore(&file, progress)?)?;
        Ok(summary)
    }
}

async fn commit_alone(
    database: Arc<Database>,
    meta: MetaColumns,
    changes: RowChanges,
) -> Result<(), Failure> {
    _ = database.opening_cuts.subscribe().wait_for(|cuts| *cuts == 0).await;
    let (sql, parameters) =
        (changes::statement("commit_alone", 4), changes.parameters_after(&meta.parameters()));
    let write = async |on: &PostgresConnection| {
        membership::remove_nodes(on, None, TIMEOUT).await?;
        on.query(BULK_TIMEOUT, &sql, &parameters).await.map(drop)
    };
    let setup = lock(&database.setup).upgrade();
    if let Some(setup) = setup {
        return write(&setup).await;
    }
    let connection = database.take_connection().await?;
    write(&connection).await?;
    database.return_connection(connection);
    Ok(())
}

impl Store for PostgresStore {
    /// Refused while any world is a member. The database has to be set up again afterwards.
    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<(), StoreError>> {
        Box::pin(async move {
            let (meta, changes) =
                (MetaColumns::of(&commit.meta), RowChanges::without_cluster(commit));
            self.0.run(commit_alone(self.0.clone(), meta, changes)).await
        })
    }

    fn load(&self, id: EntityId) -> BoxFuture<'_, Result<Option<Record>, StoreError>> {
        let database = self.0.clone();
        let work = async move {
            let connection = database.take_connection().await?;
            let record = rows::load(&connection, id).await?;
            database.return_connection(connection);
            Ok(record)
        };
        Box::pin(async move { self.0.run(work).await })
    }

    fn cut(&self) -> Cut {
        cut::read(self.0.clone(), cut::EVERYTHING)
    }

    fn cut_for_start(&self) -> Cut {
        cut::read(self.0.clone(), cut::FOR_START)
    }
}

/// The URL, without its password.
impl fmt::Display for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.url.shown)
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PostgresStore").field(&self.0.url.shown).finish()
    }
}
