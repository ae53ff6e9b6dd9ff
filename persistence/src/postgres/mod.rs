//! The store for a cluster, in PostgreSQL. It keeps the rules that
//! [`MemoryClusterStore`](crate::MemoryClusterStore) states plainly, however many nodes call at once.
//!
//! The rules themselves are stored procedures, in `sql/`. `client/` connects to the server, and `cluster/` makes
//! the calls of a cluster's members. The rest converts rows, and serves a store that no cluster is running on.

mod changes;
mod client;
mod cluster;
mod cut;
mod database;
mod restore;
mod rows;
mod schema;
mod store;

pub use self::cluster::session::NodeSession;
pub use self::cluster::setup::SetupLock;
pub use self::store::PostgresStore;
