//! The store for many machines, on real PostgreSQL servers.

mod cluster;
mod connecting;
mod failover;
mod ledger;
mod members;
mod pooler;
mod schema;
pub mod server;
mod traffic;
