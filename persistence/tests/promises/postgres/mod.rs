//! The store for many machines, on real PostgreSQL servers.

mod ledger;
pub mod server;
