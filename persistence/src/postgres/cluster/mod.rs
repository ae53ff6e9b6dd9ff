//! The calls that a cluster's nodes make: setting the database up, joining, heartbeats and commits.

mod delivery;
pub mod lease_cache;
pub mod membership;
pub mod session;
pub mod setup;
