//! The store for a cluster, in PostgreSQL. It keeps the rules that
//! [`MemoryClusterStore`](crate::MemoryClusterStore) states plainly, however many nodes call at once.
//!
//! The rules themselves are stored procedures, in `sql/`. `client/` connects to the server, and `cluster/` makes
//! the calls of a cluster's members. The rest converts rows, and serves a store that no cluster is running on.
//!
//! The released SQL cannot change, so it keeps some older words: a `letter` is an envelope, a `drift` a transform
//! delta, a `parcel` handoff state, the `commons` the global shard, a `seat` a node's session, the `roll` the
//! cluster's state, and a `founding` a setup.

mod changes;
mod client;
mod cluster;
mod cut;
mod database;
mod index;
mod restore;
mod rows;
mod schema;
mod store;

pub use self::cluster::session::ClusterSession;
pub use self::cluster::setup::SetupLock;
pub use self::store::PostgresStore;
