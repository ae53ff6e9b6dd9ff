//! The store for many machines, on real PostgreSQL servers.

mod cluster;
mod connecting;
mod failover;
mod members;
mod model;
mod pooler;
mod schema;
pub mod server;
mod traffic;
