//! The store for many machines, on real PostgreSQL servers.

mod cluster;
mod connecting;
mod ledger;
mod members;
mod schema;
pub mod server;
mod traffic;
