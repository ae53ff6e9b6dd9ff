//! The gateway stands between clients and the world: it keeps their connections, and sends each
//! what it can see, within a byte budget. It knows no game rule.
//!
//! [`Gateway`] is the state machine, and [`net`] gives it sockets and an actor. Inside, `clients`
//! has connections and logins, `replica` is its copy of the world, `view` is what one client is
//! sent, and `frames` decides when. A [`ClusterRouter`] makes a cluster look like one world to it.
//! This crate is a part of `zonecast`, which is the one a game should import.

mod clients;
mod frames;
mod gateway;
mod limits;
pub mod net;
mod output;
mod replica;
mod router;
mod tuning;
mod view;
mod watched_zones;

pub use gateway::Gateway;
pub use limits::{Limits, RateLimiter};
pub use output::{ConnectionId, Output};
pub use replica::{SharedReplica, TickSummary};
pub use router::{ClusterRouter, RouterOutput, ZoneSubscription};
