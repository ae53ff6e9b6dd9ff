//! The store for many machines. It keeps the rules that [`MemoryClusterStore`](crate::MemoryClusterStore) states, however many
//! nodes call at once. Those rules are in `sql/`; the rest is the way there and back.

mod changes;
mod cluster_state;
mod connection;
mod cut;
mod delivery;
mod failure;
mod founding;
mod joining;
mod receipt;
mod restore;
mod rows;
mod schema;
mod session;
mod tls;
mod url;
mod wire;
mod worker;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, Weak};

use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tokio_postgres::types::Type;
use zonecast_protocol::EntityId;
use zonecast_protocol::cluster::{Candidate, ClusterState, Membership};
use zonecast_protocol::saved::Record;

use self::changes::{Changes, MetaColumns, Parameter};
use self::cluster_state::Register;
use self::connection::{BULK_PATIENCE, Connection, PATIENCE};
use self::failure::Failure;
pub use self::founding::SetupLock;
pub use self::receipt::Receipt;
pub use self::session::NodeSession;
use self::url::Url;
use self::worker::Worker;
use crate::{Commit, Cut, Store, StoreError};

/// A world in a PostgreSQL database, of version 14 or later. A call that finds the database gone fails,
/// and the next connects again. Its futures may be awaited on any runtime.
#[derive(Clone)]
pub struct PostgresStore {
    worker: Worker,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    /// The connection of the last call that succeeded, unless another call has taken it.
    spare: Mutex<Option<Connection>>,
    /// That of the [`SetupLock`], while there is one.
    founder: Mutex<Weak<Connection>>,
    /// How many cuts have yet to take their moment, which no later commit may come before.
    opening_cuts: watch::Sender<usize>,
    receipt: Mutex<Option<Receipt>>,
}

impl PostgresStore {
    /// Connects to the host in `url` that takes writes, and creates or migrates the schema `zonecast`.
    pub async fn connect(url: &str) -> Result<PostgresStore, StoreError> {
        let url = Url::parse(url).map_err(StoreError::BadUrl)?;
        let shown = url.shown.clone();
        let worker = Worker::start(url).map_err(|error| {
            Failure::Refused(format!("cannot start its thread: {error}")).at(&shown)
        })?;
        let store = PostgresStore { worker, shared: Arc::default() };
        let own = store.clone();
        let open = async move {
            let url = own.worker.url();
            let connection = Connection::open(url).await?;
            connection.check_unpooled(&Connection::to(url, connection.host).await?).await?;
            schema::migrate(connection, url).await.map(|it| own.give_back(it))
        };
        store.worker.run(open).await?;
        Ok(store)
    }

    /// `None` if the world is shared out for `fingerprint`. Otherwise it waits for the right to make it
    /// so, or fails if worlds with another fingerprint are running.
    pub async fn lock_for_setup(&self, fingerprint: u64) -> Result<Option<SetupLock>, StoreError> {
        SetupLock::start(self, fingerprint).await
    }

    /// Adds a node to the cluster. A world needs the store to be shared out for its fingerprint, and
    /// after [`StoreError::NotSetUp`] should call [`PostgresStore::lock_for_setup`] again.
    pub async fn join(
        &self,
        candidate: Candidate,
    ) -> Result<(Membership, NodeSession), StoreError> {
        self.worker.run(NodeSession::take(self.clone(), candidate)).await
    }

    /// How the cluster would stand if those that have lapsed were expelled. It changes nothing.
    pub async fn cluster_state(&self) -> Result<ClusterState, StoreError> {
        let store = self.clone();
        let work = async move {
            let (connection, mut register) = (store.borrow().await?, Register::default());
            let values: [Parameter; _] = [(&register.seen(), Type::TEXT), (&false, Type::BOOL)];
            let call = connection.client.query_typed_one(cluster_state::QUERY, &values);
            let row = connection.within(PATIENCE, call).await?;
            store.give_back(connection);
            register.update(&row)
        };
        self.worker.run(work).await
    }

    async fn borrow(&self) -> Result<Connection, Failure> {
        let spare = lock(&self.shared.spare).take();
        match spare.filter(|connection| !connection.client.is_closed()) {
            Some(connection) => Ok(connection),
            None => schema::open(self.worker.url()).await,
        }
    }

    fn give_back(&self, connection: Connection) {
        *lock(&self.shared.spare) = Some(connection);
    }

    async fn commit_alone(self, meta: MetaColumns, changes: Changes) -> Result<(), Failure> {
        _ = self.shared.opening_cuts.subscribe().wait_for(|cuts| *cuts == 0).await;
        let (sql, parameters) =
            (changes::call("commit_alone", 4), changes.after(&meta.parameters()));
        let write = async |on: &Connection| {
            joining::sweep(on, None, PATIENCE).await?;
            on.within(BULK_PATIENCE, on.client.query_typed(&sql, &parameters)).await.map(drop)
        };
        let founder = lock(&self.shared.founder).upgrade();
        if let Some(founder) = founder {
            return write(&founder).await;
        }
        let connection = self.borrow().await?;
        write(&connection).await?;
        self.give_back(connection);
        Ok(())
    }
}

impl Store for PostgresStore {
    /// Refused while any world is a member. The world has to be shared out again afterwards.
    fn commit(&self, commit: Commit) -> BoxFuture<'_, Result<(), StoreError>> {
        Box::pin(async move {
            let (meta, changes) = (MetaColumns::of(&commit.meta), Changes::plain(commit));
            self.worker.run(self.clone().commit_alone(meta, changes)).await
        })
    }

    fn load(&self, id: EntityId) -> BoxFuture<'_, Result<Option<Record>, StoreError>> {
        let store = self.clone();
        let work = async move {
            let connection = store.borrow().await?;
            let record = rows::load(&connection, id).await?;
            store.give_back(connection);
            Ok(record)
        };
        Box::pin(async move { self.worker.run(work).await })
    }

    fn cut(&self) -> Cut {
        Box::new(cut::Reader::new(self.worker.clone(), self.shared.opening_cuts.clone()))
    }
}

/// The URL, without its password.
impl fmt::Display for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.worker.url().shown)
    }
}

impl fmt::Debug for PostgresStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("PostgresStore").field(&self.worker.url().shown).finish()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics while it has one of these")
}
